//! The rules of Turnstone's games, behind one [`Game`] trait.
//!
//! Code that is written for one game uses its types. Code that serves any game looks a [`GameType`]
//! up in [`Games`], and plays on a [`DynGame`].
//!
//! Nothing here does I/O, reads a clock or draws a number from a generator that it was not handed.

mod check_case;
mod erased;
mod game;
mod params;
mod registry;
mod rules;
#[cfg(feature = "schema")]
mod schema;
mod seat;
pub mod svg;
pub mod testing;
pub mod tsuro;
pub mod ttt;

pub use check_case::{CheckCase, CheckKind};
pub use erased::{DynGame, EncodedEvent, GameType, MoveError};
pub use game::{Game, Wire};
pub use params::{Param, ParamError, ParamMap};
pub use registry::Games;
pub use rules::{Actor, RuleError, Told};
#[cfg(feature = "schema")]
pub use schema::WireSchemas;
pub use seat::Seat;
