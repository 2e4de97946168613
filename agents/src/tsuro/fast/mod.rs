//! Tsuro for search. It has the same rules as [`Tsuro`](turnstone_sdk::tsuro::Tsuro), but keeps
//! only what still matters: the ends of the paths, and the kinds of the tiles.

mod board;
mod effects;
mod round;
#[cfg(test)]
pub(crate) mod tests;
mod tiles;

pub(crate) use self::board::{Board, CELLS, Cell, End};
pub(crate) use self::effects::{Effects, Likeness};
pub(crate) use self::round::{Round, Seats};
pub use self::tiles::{Deck, KINDS, Kind, OrientedTile};
pub(crate) use self::tiles::{Hand, Kinds, OrientedTileSet};
pub use round::Deal;
