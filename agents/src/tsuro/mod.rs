//! The Tsuro players.

mod minimax;
mod safe;

pub(crate) use self::minimax::Minimax;
pub(crate) use self::safe::Safe;
