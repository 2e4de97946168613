//! The choices that shape a match, such as the size of the board.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// One whole number that can be chosen for a game's matches, such as `rows`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Param {
    /// Its key in settings files, in a `table` on the wire and after `--param`.
    pub key: &'static str,
    /// Its name on a form.
    pub label: &'static str,
    /// The values that it may have.
    pub range: RangeInclusive<usize>,
    /// Its value if none is asked for.
    pub default: usize,
}

impl Param {
    /// A parameter with these four fields.
    pub const fn new(
        key: &'static str,
        label: &'static str,
        range: RangeInclusive<usize>,
        default: usize,
    ) -> Self {
        Self { key, label, range, default }
    }

    /// The parameter `seats`, which every game has. Its default is the fewest.
    pub(crate) const fn seats(range: RangeInclusive<usize>) -> Self {
        let fewest = *range.start();
        Self::new("seats", "Seats", range, fewest)
    }

    /// Its value in `params`, or else its default.
    pub fn of(&self, params: &ParamMap) -> usize {
        params.get(self.key).unwrap_or(self.default)
    }

    /// Fails unless `value` is in range. The error names `game`.
    pub fn check(&self, game: &str, value: usize) -> Result<usize, ParamError> {
        if self.range.contains(&value) { Ok(value) } else { Err(self.refusal(game, &value.into())) }
    }

    fn refusal(&self, game: &str, value: &Value) -> ParamError {
        let key = self.key;
        let (low, high) = self.range.clone().into_inner();
        let choices = if low == high { low.to_string() } else { format!("{low} to {high}") };
        let kind = if value.is_u64() { "" } else { "a whole number, " };
        ParamError::new(key, format!("`{key}` must be {kind}{choices} in {game}, not {value}"))
    }
}

/// Parameters by key. The map is open, so a new game's keys need no change anywhere else.
///
/// One that was read from a file or a message may hold anything, until a game has checked it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ParamMap(BTreeMap<String, Value>);

impl ParamMap {
    /// The value of `key`, if it has one that is a whole number.
    pub fn get(&self, key: &str) -> Option<usize> {
        self.0.get(key)?.as_u64()?.try_into().ok()
    }

    /// Gives `key` this value.
    pub fn set(&mut self, key: &str, value: usize) {
        self.0.insert(key.to_owned(), value.into());
    }

    /// Whether anything is asked for under `key`. A JSON `null` asks for nothing.
    pub fn has(&self, key: &str) -> bool {
        self.0.get(key).is_some_and(|value| !value.is_null())
    }

    /// Every key, in alphabetical order.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// A value for `seats` and for each of `params`: the one in this map, checked, or the default.
    /// Other keys are left out. Errors name `game`.
    pub fn filled(
        &self,
        game: &str,
        seats: RangeInclusive<usize>,
        params: &[Param],
    ) -> Result<Self, ParamError> {
        let mut filled = Self::default();
        for param in params.iter().chain([&Param::seats(seats)]) {
            if self.has(param.key) && self.get(param.key).is_none() {
                return Err(param.refusal(game, &self.0[param.key]));
            }
            filled.set(param.key, param.check(game, param.of(self))?);
        }
        Ok(filled)
    }
}

impl<const N: usize> From<[(&str, usize); N]> for ParamMap {
    fn from(pairs: [(&str, usize); N]) -> Self {
        Self(pairs.into_iter().map(|(key, value)| (key.to_owned(), value.into())).collect())
    }
}

impl<'a> Extend<(&'a str, Option<usize>)> for ParamMap {
    /// Sets each key that has a value, and leaves the others as they are.
    fn extend<I: IntoIterator<Item = (&'a str, Option<usize>)>>(&mut self, pairs: I) {
        for (key, value) in pairs {
            if let Some(value) = value {
                self.set(key, value);
            }
        }
    }
}

/// A choice that a game does not offer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ParamError {
    /// The key at fault, such as `size`.
    pub key: &'static str,
    /// What is wrong, and what would be right.
    pub message: String,
}

impl ParamError {
    /// An error about `key`.
    pub fn new(key: &'static str, message: impl Into<String>) -> Self {
        Self { key, message: message.into() }
    }
}
