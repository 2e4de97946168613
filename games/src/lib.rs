//! The rules of Turnstone's games, behind one [`Game`] trait.
//!
//! Nothing here does I/O, reads a clock or draws a number from a generator that it was not handed.

mod game;
mod params;
mod registry;
mod seat;
#[doc(hidden)]
pub mod svg;
pub mod tsuro;
pub mod ttt;

pub use game::{Actor, Game, RuleError, Told, Wire};
pub use params::{ParamError, Params};
pub use registry::{GAMES, Visitor, complete, has_openings, visit};
pub use seat::Seat;
