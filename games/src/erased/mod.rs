//! Games with their types erased: a [`GameType`] stands for a game, and a [`DynGame`] for a position.

mod game_type;
mod state;

pub use game_type::GameType;
pub use state::{DynGame, EncodedEvent, MoveError};
