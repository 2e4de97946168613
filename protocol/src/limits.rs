//! A match's limits on time.

use serde::{Deserialize, Serialize};

pub(crate) const HOUR_MS: u64 = 3_600_000;

/// A match's clocks, in milliseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Limits {
    /// The time to answer `start`.
    pub init_ms: u64,
    /// The time to answer `turn`. Beside `clock_ms` it is an hour, unless the table sets both.
    pub turn_ms: u64,
    /// Each seat's time for the whole game. The JSON leaves it out if it is 0, which is no such clock.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub clock_ms: u64,
    /// What is added to that clock after each of the seat's moves.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub increment_ms: u64,
    /// Each seat's bank for the match, which pays for late moves.
    pub overtime_ms: u64,
    /// Allowed on top of each limit, for the network. A clock for the whole game gets it once.
    pub grace_ms: u64,
    /// How long, in all, a match waits for a seat that is away.
    pub reconnect_ms: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            init_ms: 5000,
            turn_ms: 3000,
            clock_ms: 0,
            increment_ms: 0,
            overtime_ms: 0,
            grace_ms: 250,
            reconnect_ms: 10_000,
        }
    }
}

impl Limits {
    /// The limit on each move; `None` if only a clock for the whole game limits it.
    pub fn turn_cap(self) -> Option<u64> {
        (self.clock_ms == 0 || self.turn_ms < HOUR_MS).then_some(self.turn_ms)
    }

    /// The time for the moves, such as "60 s for the whole game, plus 1 s after each move".
    pub fn in_words(self) -> String {
        if self.clock_ms == 0 {
            return format!("{} for each move", time_in_words(self.turn_ms));
        }
        let mut words = format!("{} for the whole game", time_in_words(self.clock_ms));
        if self.increment_ms > 0 {
            words += &format!(", plus {} after each move", time_in_words(self.increment_ms));
        }
        if let Some(turn_ms) = self.turn_cap() {
            words += &format!(", and at most {} for one move", time_in_words(turn_ms));
        }
        words
    }
}

/// A time in seconds if it is a whole number of them, and otherwise in milliseconds.
pub fn time_in_words(ms: u64) -> String {
    if ms.is_multiple_of(1000) { format!("{} s", ms / 1000) } else { format!("{ms} ms") }
}

pub(crate) fn is_zero(number: &u64) -> bool {
    *number == 0
}
