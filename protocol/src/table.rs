//! The terms of a match: its game and its clocks.

use std::time::Duration;

use rand::SeedableRng;
use rand_chacha::ChaCha20Rng;
use serde::{Deserialize, Serialize};
use turnstone_games::{Games, ParamError, ParamMap};

use crate::codec::whole_number;
use crate::game_clock::{even_share_ms, thinking_time};
use crate::limits::{HOUR_MS, Limits};

/// A table as it is asked for. Whatever is `None` takes its default.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[allow(missing_docs, reason = "the fields are those of `Limits` and `Terms`")]
pub struct Table {
    pub game: String,
    #[serde(default, deserialize_with = "whole_number")]
    pub size: Option<usize>,
    #[serde(default, deserialize_with = "whole_number")]
    pub seats: Option<usize>,
    #[serde(default, deserialize_with = "whole_number")]
    pub opening: Option<usize>,
    /// House bots, each of which takes a seat.
    pub bots: Option<Vec<String>>,
    #[serde(default, deserialize_with = "whole_number")]
    pub init_ms: Option<u64>,
    #[serde(default, deserialize_with = "whole_number")]
    pub turn_ms: Option<u64>,
    #[serde(default, deserialize_with = "whole_number", skip_serializing_if = "Option::is_none")]
    pub clock_ms: Option<u64>,
    #[serde(default, deserialize_with = "whole_number", skip_serializing_if = "Option::is_none")]
    pub increment_ms: Option<u64>,
    #[serde(default, deserialize_with = "whole_number")]
    pub overtime_ms: Option<u64>,
    #[serde(default, deserialize_with = "whole_number")]
    pub grace_ms: Option<u64>,
    #[serde(default, deserialize_with = "whole_number")]
    pub reconnect_ms: Option<u64>,
    /// Makes the deals and the seating repeat.
    #[serde(default, deserialize_with = "whole_number")]
    pub seed: Option<u64>,
    /// The game's own parameters, such as `k`. On the wire they stand beside the other keys.
    #[serde(flatten)]
    #[cfg_attr(feature = "schema", schemars(skip))]
    pub params: ParamMap,
}

/// A checked table with its defaults filled in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Terms {
    /// The game's name.
    pub game: String,
    /// Its clocks.
    #[serde(flatten)]
    pub limits: Limits,
    /// How many random moves open each match, in a game that has such openings.
    #[serde(default)]
    pub opening: usize,
    /// All of the game's parameters, `seats` among them. On the wire they stand beside the other keys.
    // It takes every key that is left, so it must come after `limits`.
    #[serde(flatten)]
    #[cfg_attr(feature = "schema", schemars(skip))]
    pub params: ParamMap,
}

impl Terms {
    /// How many play.
    pub fn seats(&self) -> usize {
        self.params.get("seats").unwrap_or(2)
    }

    /// The `turn_ms` that a `start` tells. With a clock for the whole game, it is an even share of that.
    pub fn even_share_ms(&self, games: &Games) -> u64 {
        even_share_ms(self.limits, self.most_moves(games))
    }

    /// How long a seat thinks over this many of its own `moves`, if it spends the share `used` of each turn's `time_ms`.
    pub fn thinking_time(&self, games: &Games, moves: usize, used: f64) -> Duration {
        thinking_time(self.limits, self.most_moves(games), moves, used)
    }

    /// The most moves that one seat can have, if the game can tell.
    fn most_moves(&self, games: &Games) -> Option<usize> {
        let game = games.get(&self.game).ok().filter(|game| game.program.is_none())?;
        game.start(&self.params, &mut ChaCha20Rng::seed_from_u64(0)).ok()?.most_moves_left()
    }
}

impl Table {
    /// A table for `game`, with every default.
    pub fn new(game: impl Into<String>) -> Self {
        Self { game: game.into(), ..Self::default() }
    }

    /// Sets any parameter by its key.
    pub fn set_param(&mut self, key: &str, value: usize) {
        match key {
            "size" => self.size = Some(value),
            "seats" => self.seats = Some(value),
            _ => self.params.set(key, value),
        }
    }

    /// Checks the table, and fills in the game's defaults and the clocks from `defaults`.
    /// With no `seats`, there are as many as the game usually has, or one more than the bots.
    pub fn terms(&self, games: &Games, defaults: Limits) -> Result<Terms, ParamError> {
        let game = games.get(&self.game)?;
        let bots = self.bots.as_ref().map_or(0, Vec::len);
        let mut asked = self.params.clone();
        asked.extend([("size", self.size), ("seats", self.seats)]);
        if !asked.has("seats") {
            let least = if bots == 0 { game.usual_seats } else { *game.seats.start() };
            asked.set("seats", (bots + 1).max(least));
        }
        let params = games.complete(&self.game, &asked)?;
        if params.get("seats").is_some_and(|seats| bots >= seats) {
            let why = format!("{bots} `bots` leave no seat for an agent");
            return Err(ParamError::new("bots", why));
        }
        let limits = self.limits(defaults)?;
        let opening = self.opening.unwrap_or(0);
        if opening > 0 && !game.has_openings {
            let why = format!("{} has no random `opening`", self.game);
            return Err(ParamError::new("opening", why));
        }
        Ok(Terms { game: self.game.clone(), params, limits, opening })
    }

    /// Checks the table's clocks alone, and fills in those that it leaves out from `defaults`.
    pub fn limits(&self, defaults: Limits) -> Result<Limits, ParamError> {
        let defaults = self.inherited(defaults);
        let limits = Limits {
            init_ms: time("init_ms", self.init_ms.unwrap_or(defaults.init_ms), 1)?,
            turn_ms: time("turn_ms", self.turn_ms.unwrap_or(defaults.turn_ms), 1)?,
            clock_ms: self.clock_ms.map_or(Ok(defaults.clock_ms), |ms| time("clock_ms", ms, 1))?,
            increment_ms: time(
                "increment_ms",
                self.increment_ms.unwrap_or(defaults.increment_ms),
                0,
            )?,
            overtime_ms: time("overtime_ms", self.overtime_ms.unwrap_or(defaults.overtime_ms), 0)?,
            grace_ms: time("grace_ms", self.grace_ms.unwrap_or(defaults.grace_ms), 0)?,
            reconnect_ms: time(
                "reconnect_ms",
                self.reconnect_ms.unwrap_or(defaults.reconnect_ms),
                0,
            )?,
        };
        if limits.clock_ms == 0 && limits.increment_ms > 0 {
            let why =
                "`increment_ms` is added to a clock for the whole game, so set `clock_ms` too";
            return Err(ParamError::new("increment_ms", why));
        }
        if limits.clock_ms > 0 && limits.overtime_ms > 0 {
            let why =
                "`overtime_ms` cannot be used with `clock_ms`; add that time to `clock_ms` instead";
            return Err(ParamError::new("overtime_ms", why));
        }
        Ok(limits)
    }

    /// A table that says how its moves are timed takes no other timing from `defaults`. So a default
    /// `turn_ms` never cuts a long clock short, nor a default clock a long `turn_ms`.
    fn inherited(&self, defaults: Limits) -> Limits {
        match (self.clock_ms, self.turn_ms) {
            (Some(_), _) => {
                Limits { turn_ms: HOUR_MS, increment_ms: 0, overtime_ms: 0, ..defaults }
            }
            (None, Some(_)) => Limits { clock_ms: 0, increment_ms: 0, ..defaults },
            (None, None) => defaults,
        }
    }
}

fn time(key: &'static str, ms: u64, least: u64) -> Result<u64, ParamError> {
    if (least..=HOUR_MS).contains(&ms) {
        return Ok(ms);
    }
    Err(ParamError::new(
        key,
        format!("`{key}` must be {least} to {HOUR_MS} milliseconds, not {ms}"),
    ))
}
