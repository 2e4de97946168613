//! The choices that shape a match, such as the size of the board.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// One whole number that can be chosen for a game's matches, such as `rows`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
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

    /// This map with `params` laid over it.
    #[must_use]
    pub fn merged(&self, params: Params) -> Self {
        let mut merged = self.clone();
        merged.0.extend(Self::from(params).0);
        merged
    }

    /// Takes out the keys that [`Params`] has fields for. The second map holds the others.
    pub fn split(mut self) -> (Params, Self) {
        let params = Params {
            size: self.get("size"),
            seats: self.get("seats"),
            k: self.get("k"),
            max_voids: self.get("max_voids"),
        };
        self.0.retain(|key, _| !Params::KEYS.contains(&key.as_str()));
        (params, self)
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

    /// Fails if this map asks for one of `keys` that is not among `game`'s own `params`.
    pub(crate) fn refuse_foreign(
        &self,
        game: &str,
        params: &[Param],
        keys: impl IntoIterator<Item = &'static str>,
    ) -> Result<(), ParamError> {
        let is_own = |key: &str| key == "seats" || params.iter().any(|param| param.key == key);
        match keys.into_iter().find(|key| self.has(key) && !is_own(key)) {
            Some(key) => Err(ParamError::new(key, format!("{game} has no `{key}`; leave it out"))),
            None => Ok(()),
        }
    }
}

impl<const N: usize> From<[(&str, usize); N]> for ParamMap {
    fn from(pairs: [(&str, usize); N]) -> Self {
        Self(pairs.into_iter().map(|(key, value)| (key.to_owned(), value.into())).collect())
    }
}

impl From<Params> for ParamMap {
    fn from(Params { size, seats, k, max_voids }: Params) -> Self {
        let pairs = Params::KEYS.into_iter().zip([size, seats, k, max_voids]);
        Self(pairs.filter_map(|(key, value)| Some((key.to_owned(), value?.into()))).collect())
    }
}

/// The parameters of the built-in games, as plain fields. Whatever is `None` takes the game's default.
/// A [`ParamMap`] holds those of any game.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Params {
    /// The board's side.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<usize>,
    /// How many play.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seats: Option<usize>,
    /// Tic-tac-toe: how many in a row win.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub k: Option<usize>,
    /// Simultaneous tic-tac-toe: how many collisions in a row make a draw.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_voids: Option<usize>,
}

impl Params {
    /// The names of the fields, in order.
    pub(crate) const KEYS: [&str; 4] = ["size", "seats", "k", "max_voids"];

    /// The three usual choices.
    pub fn new(size: Option<usize>, seats: Option<usize>, k: Option<usize>) -> Self {
        Self { size, seats, k, max_voids: None }
    }
}

/// A choice that a game does not offer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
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
