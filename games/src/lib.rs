//! The rules of Turnstone's games, behind one [`Game`] trait.
//!
//! Code that is written for one game uses its types. Code that serves any game looks a [`GameType`]
//! up in [`Games`], and plays on a [`DynGame`].
//!
//! Nothing here does I/O, reads a clock or draws a number from a generator that its caller did not pass in.

mod erased;
mod game;
mod game_type;
mod params;
pub mod picture;
pub mod program;
mod registry;
mod rules;
pub mod svg;
pub mod testing;
pub mod tsuro;
pub mod ttt;

pub use erased::{DynGame, EncodedEvent, MoveError};
#[cfg(feature = "schema")]
pub use game::WireSchemas;
pub use game::{CheckCase, CheckKind, Game, Wire};
pub use game_type::GameType;
pub use params::{Param, ParamError, ParamMap};
pub use registry::Games;
pub use rules::{Actor, RuleError, Seat, Told};
