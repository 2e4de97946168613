//! The Tsuro players. `docs/tsuro-agent.md` in the repository explains `minimax`.

pub(crate) mod bench;
mod eval;
mod fast;
mod mcts;
mod minimax;
mod position;
mod safe;
pub(crate) mod train;
mod window;

pub(crate) use self::mcts::Mcts;
pub(crate) use self::minimax::{Minimax, Settings};
pub use self::minimax::{analyse_tsuro, forecast_tsuro};
pub(crate) use self::safe::Safe;
