//! The tic-tac-toe players. `docs/tic-tac-toe.md` in the repository explains them.

mod alphabeta;
mod grid;
mod lookahead;
mod meter;
mod nash;
#[cfg(test)]
mod plain;
mod table;
mod tactics;
mod tally;
mod threat;

pub(crate) use self::alphabeta::AlphaBeta;
pub use self::alphabeta::{Solution, Value, solve_ttt};
pub(crate) use self::nash::Nash;
pub use self::nash::{Equilibrium, solve_simultaneous};
pub(crate) use self::threat::{Threat, fit};
