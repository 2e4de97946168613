//! What agents are told of tic-tac-toe, and what they answer.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Board;
use crate::Seat;

/// What is fixed for a match.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "TttSetup"))]
#[non_exhaustive]
pub struct Setup {
    /// The board's side.
    pub size: usize,
    /// How many in a row win. If it is over `size`, the game is a draw.
    pub k: usize,
    /// In the simultaneous game, how many collisions in a row make a draw.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_voids: Option<usize>,
}

impl Setup {
    pub(super) fn picture(self, history: &[Event]) -> String {
        let mut board = Board::new(self.size);
        for event in history {
            if let Event::Moved { seat, choice } = event
                && board.check_free(*choice).is_ok()
            {
                board.put(*choice, Mark::of(*seat));
            }
        }
        board.to_string()
    }
}

/// A side. Seat 0 is `x`, and goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Mark {
    /// Seat 0.
    X,
    /// Seat 1.
    O,
}

impl Mark {
    /// The mark that `seat` plays.
    pub const fn of(seat: Seat) -> Mark {
        if seat.index() == 0 { Mark::X } else { Mark::O }
    }

    /// The seat that plays this mark.
    pub const fn seat(self) -> Seat {
        Seat::new(self as usize)
    }

    /// The opponent's mark.
    pub const fn other(self) -> Mark {
        match self {
            Mark::X => Mark::O,
            Mark::O => Mark::X,
        }
    }

    /// `x` or `o`.
    pub const fn letter(self) -> char {
        match self {
            Mark::X => 'x',
            Mark::O => 'o',
        }
    }
}

/// A cell to mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "TttMove"))]
pub struct Move {
    /// 0 is on top.
    pub row: usize,
    /// 0 is on the left.
    pub col: usize,
}

impl fmt::Display for Move {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "row {} col {}", self.row, self.col)
    }
}

/// What one seat may know.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "TttView"))]
#[non_exhaustive]
pub struct View {
    /// The marks so far.
    pub board: Board,
    /// This seat's mark.
    pub mark: Mark,
}

impl fmt::Display for View {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.board.fmt(f)
    }
}

/// Something that happened.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "TttEvent"))]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// A seat marked a cell.
    #[non_exhaustive]
    Moved {
        /// Who marked it.
        seat: Seat,
        /// The cell.
        #[serde(rename = "move")]
        choice: Move,
    },
    /// In the simultaneous game, both picked the same cell, and must choose again.
    #[non_exhaustive]
    Void {
        /// Always `None`: it happened to both.
        seat: Option<Seat>,
        /// The cell, which stays empty.
        #[serde(rename = "move")]
        choice: Move,
    },
    /// A seat forfeited.
    #[non_exhaustive]
    Out {
        /// Who forfeited.
        seat: Seat,
        /// The fault, such as `turn_timeout`.
        reason: String,
    },
}
