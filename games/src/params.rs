use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

/// The choices that shape a match. Whatever is `None` takes the game's default.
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

pub(crate) fn within(
    game: &str,
    key: &'static str,
    value: usize,
    range: RangeInclusive<usize>,
) -> Result<usize, ParamError> {
    if range.contains(&value) {
        return Ok(value);
    }
    let (low, high) = range.into_inner();
    let choices = if low == high { low.to_string() } else { format!("{low} to {high}") };
    Err(ParamError::new(key, format!("`{key}` must be {choices} in {game}, not {value}")))
}

pub(crate) fn unused(
    game: &str,
    key: &'static str,
    value: Option<usize>,
) -> Result<(), ParamError> {
    match value {
        Some(_) => Err(ParamError::new(key, format!("{game} has no `{key}`; leave it out"))),
        None => Ok(()),
    }
}
