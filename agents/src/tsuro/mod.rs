//! The Tsuro players. `docs/students/reference/tsuro-agent.md` in the repository explains `minimax`.

pub(crate) mod choices;
pub(crate) mod eval;
pub(crate) mod fast;
mod mcts;
pub(crate) mod minimax;
pub(crate) mod position;
mod safe;
mod window;

pub(crate) use self::mcts::Mcts;
pub use self::minimax::analyse_tsuro;
pub(crate) use self::minimax::forecast_tsuro;
pub(crate) use self::minimax::{Minimax, Settings};
pub(crate) use self::safe::Safe;
