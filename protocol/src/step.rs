//! The steps that a match is made of, as its record stores them.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use turnstone_games::Seat;

use crate::{Fault, MoveInfo};

/// One thing that happened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Step {
    /// Chance acted: in Tsuro, a tile was drawn.
    Chance {
        /// What it did.
        outcome: Value,
    },
    /// A seat moved.
    Move {
        /// Who moved.
        seat: Seat,
        /// The move.
        #[serde(rename = "move")]
        choice: Value,
        /// How long the reply took; `None` for a move of a random opening. With a clock for the
        /// whole game, it is what the move cost on that clock.
        think_ms: Option<f64>,
        /// What the agent said of it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        info: Option<Box<MoveInfo>>,
    },
    /// Some seats forfeited at once.
    Faults {
        /// Who, and why.
        faults: Vec<Penalty>,
    },
    /// A seat came back on a new connection.
    Reconnect {
        /// Who came back.
        seat: Seat,
    },
}

impl Step {
    /// If this is a move that `seat` chose, how long that took.
    pub fn think_ms_of(&self, seat: Seat) -> Option<f64> {
        match self {
            Self::Move { seat: mover, think_ms, .. } if *mover == seat => *think_ms,
            _ => None,
        }
    }

    /// For a seat that is to move: whether this step is its move, or its failure to make one.
    pub(crate) fn ends_turn_of(&self, seat: Seat) -> bool {
        match self {
            Self::Move { seat: mover, .. } => *mover == seat,
            Self::Faults { faults } => faults
                .iter()
                .any(|penalty| penalty.seat == seat && penalty.fault != Fault::InitTimeout),
            _ => false,
        }
    }
}

/// One seat's fault.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Penalty {
    /// Whose it is.
    pub seat: Seat,
    /// Its kind.
    pub fault: Fault,
    /// The fault in words.
    pub detail: String,
}
