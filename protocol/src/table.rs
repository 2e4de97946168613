//! The terms of a match: its game and its clocks.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use turnstone_games::{ParamError, Params};

const HOUR_MS: u64 = 3_600_000;

/// A match's clocks, in milliseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Limits {
    /// The time to answer `start`.
    pub init_ms: u64,
    /// The time to answer `turn`.
    pub turn_ms: u64,
    /// Each seat's bank for the match, which pays for late moves.
    pub overtime_ms: u64,
    /// Allowed on top of each limit, for the network.
    pub grace_ms: u64,
    /// How long, in all, a match waits for a seat that is away.
    pub reconnect_ms: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { init_ms: 5000, turn_ms: 3000, overtime_ms: 0, grace_ms: 250, reconnect_ms: 10_000 }
    }
}

/// A table as it is asked for. Whatever is `None` takes its default.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are those of `Params`, `Limits` and `Terms`")]
pub struct Table {
    pub game: String,
    pub size: Option<usize>,
    pub seats: Option<usize>,
    pub k: Option<usize>,
    pub max_voids: Option<usize>,
    pub opening: Option<usize>,
    /// House bots, each of which takes a seat.
    pub bots: Option<Vec<String>>,
    pub init_ms: Option<u64>,
    pub turn_ms: Option<u64>,
    pub overtime_ms: Option<u64>,
    pub grace_ms: Option<u64>,
    pub reconnect_ms: Option<u64>,
    /// Makes the deals and the seating repeat.
    pub seed: Option<u64>,
}

/// A checked table with its defaults filled in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Terms {
    /// The game's name.
    pub game: String,
    /// Its size and so on.
    #[serde(flatten)]
    pub params: Params,
    /// Its clocks.
    #[serde(flatten)]
    pub limits: Limits,
    /// How many random moves open each match, in a game that has such openings.
    #[serde(default)]
    pub opening: usize,
}

impl Terms {
    /// How many play.
    pub fn seats(&self) -> usize {
        self.params.seats.unwrap_or(2)
    }
}

impl Table {
    /// A table for `game`, with every default.
    pub fn new(game: impl Into<String>) -> Self {
        Self { game: game.into(), ..Self::default() }
    }

    /// Checks the table, and fills in the game's defaults and the clocks from `defaults`.
    /// With no `seats`, there are two, or one more than the bots.
    pub fn terms(&self, defaults: Limits) -> Result<Terms, ParamError> {
        let bots = self.bots.as_ref().map_or(0, Vec::len);
        let mut params = Params::new(self.size, self.seats.or(Some(2.max(bots + 1))), self.k);
        params.max_voids = self.max_voids;
        let params = turnstone_games::complete(&self.game, params)?;
        if params.seats.is_some_and(|seats| bots >= seats) {
            return Err(ParamError::new(
                "bots",
                format!("{bots} `bots` leave no seat for an agent"),
            ));
        }
        let limits = Limits {
            init_ms: time("init_ms", self.init_ms.unwrap_or(defaults.init_ms), 1..=HOUR_MS)?,
            turn_ms: time("turn_ms", self.turn_ms.unwrap_or(defaults.turn_ms), 1..=HOUR_MS)?,
            overtime_ms: time(
                "overtime_ms",
                self.overtime_ms.unwrap_or(defaults.overtime_ms),
                0..=HOUR_MS,
            )?,
            grace_ms: time("grace_ms", self.grace_ms.unwrap_or(defaults.grace_ms), 0..=HOUR_MS)?,
            reconnect_ms: time(
                "reconnect_ms",
                self.reconnect_ms.unwrap_or(defaults.reconnect_ms),
                0..=HOUR_MS,
            )?,
        };
        let opening = self.opening.unwrap_or(0);
        if opening > 0 && !turnstone_games::has_openings(&self.game) {
            return Err(ParamError::new(
                "opening",
                format!("{} has no random `opening`", self.game),
            ));
        }
        Ok(Terms { game: self.game.clone(), params, limits, opening })
    }
}

fn time(key: &'static str, ms: u64, range: RangeInclusive<u64>) -> Result<u64, ParamError> {
    if range.contains(&ms) {
        return Ok(ms);
    }
    let (low, high) = range.into_inner();
    Err(ParamError::new(key, format!("`{key}` must be {low} to {high} milliseconds, not {ms}")))
}
