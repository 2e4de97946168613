//! The tic-tac-toe players. `docs/students/reference/tic-tac-toe.md` in the repository explains them.

mod alphabeta;
pub(crate) mod gomoku;
mod grid;
pub(crate) mod lookahead;
mod nash;
pub(crate) mod node_counter;
#[cfg(test)]
mod plain;
mod threads;
mod threat;
mod transposition;
mod variety;

use turnstone_sdk::ttt::{Board, Mark, Move};
use turnstone_sdk::{Analysis, Budget};

pub(crate) use self::alphabeta::{AlphaBeta, CutOffs};
pub use self::alphabeta::{Solution, Value, solve_ttt, solver_with};
pub(crate) use self::nash::Nash;
pub use self::nash::{Equilibrium, solve_simultaneous};
pub(crate) use self::threat::{Settings as ThreatSettings, Threat};

/// What the stronger agent for this board makes of a position that is not over.
pub fn analyse_ttt(board: &Board, k: usize, mover: Mark, budget: &Budget) -> Analysis<Move> {
    let analyse_board =
        if board.size() > 8 && k > 4 { Threat::analyse_board } else { AlphaBeta::analyse_board };
    analyse_board(board, k, mover, budget)
}

/// A number that is the same for a board, its turns and its reflections.
pub(crate) fn canonical_key(board: &Board, k: usize) -> u64 {
    transposition::Keys::of(&grid::Grid::of(board, k)).canonical()
}
