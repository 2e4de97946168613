//! Tic-tac-toe on an n-by-n board where k in a row wins, in turns or with both seats moving at once.

mod board;
pub mod notation;
mod params;
mod simultaneous;
mod svg;
mod turns;
mod wire;

pub use board::Board;
pub use simultaneous::Simultaneous;
pub use turns::Ttt;
pub use wire::{Event, Mark, Move, Setup, View};

/// The side of the largest board.
pub const MAX_SIZE: usize = 100;
