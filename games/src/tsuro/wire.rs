//! What agents are told of Tsuro, and what they answer.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Paths, Port, Tile, TileId};
use crate::Seat;

/// What is fixed for a match.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "TsuroSetup"))]
#[non_exhaustive]
pub struct Setup {
    /// The board's side.
    pub size: usize,
    /// Every tile, in id order.
    pub deck: Vec<Tile>,
    /// Where each seat's stone begins.
    #[serde(default)]
    pub starts: Vec<Stone>,
}

/// A stone: the empty cell it faces, and the port by which it will enter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Stone {
    /// The cell's row; 0 is on top.
    pub row: usize,
    /// The cell's column; 0 is on the left.
    pub col: usize,
    /// The port of that cell on which the stone stands.
    pub port: Port,
}

/// A tile on the board.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Placed {
    /// Which tile it is.
    pub tile: TileId,
    /// How it was turned.
    pub rotation: u8,
    /// Its paths as it lies, already rotated.
    pub paths: Paths,
}

/// A tile from the hand, to be laid on the cell that the mover's stone faces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "TsuroMove"))]
pub struct Move {
    /// Which tile.
    pub tile: TileId,
    /// 0 to 3 clockwise quarter turns.
    pub rotation: u8,
}

impl fmt::Display for Move {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "tile {} rotation {}", self.tile, self.rotation)
    }
}

/// What one seat may know.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "TsuroView"))]
#[non_exhaustive]
pub struct View {
    /// The cells, by row and then column.
    pub board: Vec<Vec<Option<Placed>>>,
    /// Each seat's stone; `None` once it is out.
    pub stones: Vec<Option<Stone>>,
    /// This seat's tiles.
    pub hand: Vec<Tile>,
    /// How many tiles each seat holds.
    pub hand_sizes: Vec<usize>,
    /// How many tiles are in the pile.
    pub pile: usize,
    /// The seats that are owed a tile, first served first.
    pub waiting: Vec<Seat>,
    /// The tiles that are neither on the board nor in this hand, in id order.
    pub unseen: Vec<TileId>,
}

/// Something that happened.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "TsuroEvent"))]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// A seat drew a tile.
    #[non_exhaustive]
    Dealt {
        /// Who drew.
        seat: Seat,
        /// The tile, if it is yours.
        tile: Option<Tile>,
    },
    /// A seat laid a tile.
    #[non_exhaustive]
    Moved {
        /// Who laid it.
        seat: Seat,
        /// The tile and its rotation.
        #[serde(rename = "move")]
        choice: Move,
        /// The row it went on.
        row: usize,
        /// The column it went on.
        col: usize,
        /// Every stone, after following its path.
        stones: Vec<Option<Stone>>,
    },
    /// A seat is out, and its hand is back in the pile.
    #[non_exhaustive]
    Out {
        /// Who is out.
        seat: Seat,
        /// `off_board`, or a fault such as `turn_timeout`.
        reason: String,
    },
}
