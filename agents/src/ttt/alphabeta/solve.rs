//! Solves a position to the end, on all the cores.

use std::num::NonZero;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use turnstone_sdk::ttt::{Board, Mark, Move};
use turnstone_sdk::{Budget, Error};

use super::CutOffs;
use super::prover::Prover;
use super::solver::{Solver, Value};
use crate::ttt::gomoku::{ProofSearch, Proofs};
use crate::ttt::grid::Grid;
use crate::ttt::node_counter::NodeCounter;

/// Most positions are solved in fewer nodes than this, for which other threads are not worth starting.
const NODES_ALONE: u64 = 50_000;
/// Where the prover for five in a row sees a win to look for, it gets this many nodes for each of the general one's.
const GOMOKU_SHARE: u64 = 32;
/// A line of play on the largest board is 10,000 calls deep.
const STACK_BYTES: usize = 64 << 20;

/// The exact value of a position, and a move that keeps it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Solution {
    /// For the side to move; `None` if the budget ran out first.
    pub value: Option<Value>,
    /// `None` if the value is not known, or the game is over.
    pub best: Option<Move>,
    /// The work done, in positions. One of the costlier kinds counts as several.
    pub nodes: u64,
}

/// Solves the tic-tac-toe position on `board`, with `k` in a row to win and `mover` to move.
/// Another thread can follow its progress, or stop it, through `budget`.
///
/// It uses all the cores, unless the budget is one of nodes, under which it repeats exactly.
///
/// ```
/// use turnstone_agents::{Value, solve_ttt};
/// use turnstone_sdk::{Budget, ttt::Mark};
///
/// let solution = solve_ttt(&"x../.../..o".parse()?, 3, Mark::X, &Budget::unlimited());
/// assert_eq!(solution.value, Some(Value::Win));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Panics
/// If `k` is 0.
pub fn solve_ttt(board: &Board, k: usize, mover: Mark, budget: &Budget) -> Solution {
    solve(board, k, mover, CutOffs::ALL, budget)
}

/// [`solve_ttt`] with some cut-offs switched off, by settings such as `pairing=off,table=off`.
pub fn solver_with(
    settings: &str,
) -> Result<impl Fn(&Board, usize, Mark, &Budget) -> Solution + use<>, Error> {
    let cut_offs = CutOffs::parse(settings).map_err(|why| Error::Setup(why.to_string()))?;
    Ok(move |board: &Board, k, mover, budget: &Budget| solve(board, k, mover, cut_offs, budget))
}

fn solve(board: &Board, k: usize, mover: Mark, cut_offs: CutOffs, budget: &Budget) -> Solution {
    let over = |value| Solution { value: Some(value), best: None, nodes: 0 };
    match [mover.other(), mover].map(|side| board.has_line(side, k)) {
        [true, _] => return over(Value::Loss),
        [_, true] => return over(Value::Win),
        _ if board.free() == 0 => return over(Value::Draw),
        _ => {}
    }
    let task = Task::new(board, k, mover, cut_offs);
    let repeats = budget.nodes_left().is_some();
    let mut counter = NodeCounter::new(budget, if repeats { u64::MAX } else { NODES_ALONE });
    let mut solution = task.attempt(&mut counter);
    if solution.value.is_none() && !repeats && !budget.is_spent() {
        solution = task
            .attempt_together(std::thread::available_parallelism().map_or(1, NonZero::get), budget);
        solution.nodes += counter.nodes;
    }
    solution
}

/// A position that is not over, and what all the threads have found out about it.
pub(super) struct Task<'a> {
    board: &'a Board,
    k: usize,
    mover: Mark,
    prover: Prover,
    gomoku: Option<Proofs>,
}

impl<'a> Task<'a> {
    pub(super) fn new(board: &'a Board, k: usize, mover: Mark, cut_offs: CutOffs) -> Self {
        let gomoku = (cut_offs.gomoku && Proofs::suit(board.size(), k)).then(Proofs::new);
        Self { board, k, mover, prover: Prover::new(cut_offs), gomoku }
    }

    fn attempt(&self, counter: &mut NodeCounter) -> Solution {
        let mut grid = Grid::of(self.board, self.k);
        let mut solver = Solver::new(&mut grid, &self.prover, self.mover);
        let mut gomoku = self
            .gomoku
            .as_ref()
            .and_then(|proofs| ProofSearch::new(proofs, self.board, self.mover, counter));
        let mut before = counter.nodes;
        while solver.value().is_none() && solver.deepen(counter).is_ok() {
            let Some(search) = gomoku.as_mut().filter(|_| solver.value().is_none()) else {
                continue;
            };
            let allowance = GOMOKU_SHARE * (counter.nodes - before);
            if let Ok(Some((winner, best))) =
                counter.within(allowance, |counter| search.resume(counter))
            {
                let value = if winner == self.mover { Value::Win } else { Value::Loss };
                return Solution { value: Some(value), best: Some(best), nodes: counter.nodes };
            }
            before = counter.nodes;
        }
        let value = solver.value();
        Solution { value, best: value.map(|_| solver.best_move()), nodes: counter.nodes }
    }

    /// The first thread to finish stops the others.
    pub(super) fn attempt_together(&self, threads: usize, budget: &Budget) -> Solution {
        let is_answered = AtomicBool::new(false);
        let attempt = || {
            let solution = self.attempt(&mut NodeCounter::until(budget, &is_answered));
            is_answered.store(true, Relaxed);
            solution
        };
        std::thread::scope(|scope| {
            // If the system has no thread to spare, the search goes on with fewer.
            let start = |_| {
                std::thread::Builder::new()
                    .stack_size(STACK_BYTES)
                    .spawn_scoped(scope, attempt)
                    .ok()
            };
            let others: Vec<_> = (1..threads).filter_map(start).collect();
            let own = attempt();
            let others =
                others.into_iter().map(|thread| thread.join().expect("the solver does not panic"));
            others.fold(own, |one, other| Solution {
                nodes: one.nodes + other.nodes,
                ..if one.value.is_some() { one } else { other }
            })
        })
    }
}
