//! The `alphabeta` agent, which solves tic-tac-toe positions exactly.
//!
//! Read `prover` first, and then `solver`. The modules `breaker` and `gaps` prove that a position is a draw.

mod breaker;
mod gaps;
mod pairing;
mod prover;
mod solver;
#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

use turnstone_sdk::ttt::{Board, Mark, Move, Ttt};
use turnstone_sdk::{Agent, Analysis, Budget, Start, Turn};

use super::grid::Grid;
use super::lookahead::{Lookahead, share};
use super::node_counter::NodeCounter;
use super::variety::Variety;
use crate::settings::{Setting, SettingError};
use prover::Prover;
use solver::{Candidate, Solver};
pub use solver::{Solution, Value, solve_ttt, solver_with};

/// The node budget for each millisecond of a turn. A desktop core gets through it in about half the
/// time. On a much slower one the clock ends the search first, and then it may not repeat.
const NODES_PER_MS: u64 = 900;

pub(crate) struct AlphaBeta {
    turn_time: Duration,
    /// Kept from turn to turn, so that a win once found is not lost.
    prover: Prover,
    variety: Variety,
}

impl Agent for AlphaBeta {
    type Game = Ttt;

    fn new(start: &Start<Ttt>) -> Self {
        Self::with(CutOffs::ALL, start)
    }

    fn choose(&mut self, turn: &Turn<Ttt>) -> Move {
        self.turn_time = turn.clock.map_or(self.turn_time, |clock| clock.share);
        let mut grid = Grid::of(&turn.view.board, turn.setup.k);
        let mut analysis =
            self.analyse(&mut grid, turn.view.mark, turn.budget, |choice| turn.propose(choice));
        self.variety.reorient(&mut analysis, &turn.view.board);
        turn.report(&analysis);
        analysis.moves[0].0
    }
}

impl AlphaBeta {
    pub(crate) fn with(cut_offs: CutOffs, start: &Start<Ttt>) -> Self {
        Self {
            turn_time: start.turn_time,
            prover: Prover::new(cut_offs),
            variety: Variety::of_match(start),
        }
    }

    /// Analyses a position with no help from earlier turns. `budget` stands for the whole turn.
    pub(super) fn analyse_board(
        board: &Board,
        k: usize,
        mover: Mark,
        budget: &Budget,
    ) -> Analysis<Move> {
        let turn_time = time_left(budget).unwrap_or_default();
        let mut agent =
            Self { turn_time, prover: Prover::new(CutOffs::ALL), variety: Variety::default() };
        agent.analyse(&mut Grid::of(board, k), mover, budget, |_| {})
    }

    fn node_budget(&self, budget: &Budget) -> u64 {
        // A house bot gets much less than a turn. Its budget goes down by halves, so that small delays change nothing.
        let left = time_left(budget);
        let mut time = self.turn_time;
        while left.is_some_and(|left| left < time / 2) {
            time /= 2;
        }
        budget.nodes_left().unwrap_or(time.as_micros() as u64 * NODES_PER_MS / 1000)
    }

    fn analyse(
        &mut self,
        grid: &mut Grid,
        mover: Mark,
        budget: &Budget,
        propose: impl Fn(Move),
    ) -> Analysis<Move> {
        let nodes = self.node_budget(budget);
        let mut counter = NodeCounter::new(budget, nodes);

        // A guess comes first: it is the move if nothing is proven, and picks among moves of equal value.
        let mut guess = Lookahead::new(grid, mover).with_variety(self.variety);
        propose(grid.choice(guess.moves[0].0));
        counter.within(nodes / 4, |counter| {
            while guess.can_deepen(grid) && guess.deepen(grid, counter).is_ok() {}
        });
        let rank = |cell| guess.moves.iter().position(|&(guessed, _)| guessed == cell);

        let mut solver = Solver::new(grid, &self.prover, mover);
        solver.candidates.sort_by_key(|candidate| rank(candidate.cell).unwrap_or(usize::MAX));
        propose(solver.best_move());
        while solver.value().is_none() && solver.deepen(&mut counter).is_ok() {
            propose(solver.best_move());
        }
        let _stopped = counter.within(nodes / 4, |counter| solver.refine(counter));

        let best = solver.best_move();
        let valued = |candidate: &Candidate| {
            let choice = solver.grid.choice(candidate.cell);
            let (least, most) = candidate.bounds();
            let guessed = rank(candidate.cell).map(|rank| share(guess.moves[rank].1));
            let value = guessed.or((least == most || choice == best).then_some(0.5))?;
            Some((choice, value.clamp(least.share(), most.share())))
        };
        let moves = solver.candidates.iter().filter_map(valued).collect();
        let mut analysis =
            Analysis::new(moves, solver.plies_seen().max(guess.depth), counter.nodes);
        analysis.moves.sort_by_key(|&(other, _)| other != best);
        analysis.proven = solver.value().is_some();
        analysis
    }
}

fn time_left(budget: &Budget) -> Option<Duration> {
    budget.deadline().map(|deadline| deadline.saturating_duration_since(Instant::now()))
}

/// Each cut-off can be switched off, to measure what it saves. None of them changes a value.
///
/// They can follow `alphabeta:` in an agent's name, as in `pairing=off,table=off`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CutOffs {
    table: bool,
    symmetry: bool,
    ordering: bool,
    forced: bool,
    dead: bool,
    dominated: bool,
    bound: bool,
    breaker: bool,
    pairing: bool,
    zones: bool,
    stealing: bool,
    gomoku: bool,
}

impl CutOffs {
    const KEYS: [&str; 12] = [
        "table",
        "symmetry",
        "ordering",
        "forced",
        "dead",
        "dominated",
        "bound",
        "breaker",
        "pairing",
        "zones",
        "stealing",
        "gomoku",
    ];

    pub(crate) const ALL: Self = Self {
        table: true,
        symmetry: true,
        ordering: true,
        forced: true,
        dead: true,
        dominated: true,
        bound: true,
        breaker: true,
        pairing: true,
        zones: true,
        stealing: true,
        gomoku: true,
    };

    pub(crate) fn parse(text: &str) -> Result<Self, SettingError> {
        let mut cut_offs = Self::ALL;
        for setting in Setting::all_in(text) {
            let switch = match setting.key {
                "table" => &mut cut_offs.table,
                "symmetry" => &mut cut_offs.symmetry,
                "ordering" => &mut cut_offs.ordering,
                "forced" => &mut cut_offs.forced,
                "dead" => &mut cut_offs.dead,
                "dominated" => &mut cut_offs.dominated,
                "bound" => &mut cut_offs.bound,
                "breaker" => &mut cut_offs.breaker,
                "pairing" => &mut cut_offs.pairing,
                "zones" => &mut cut_offs.zones,
                "stealing" => &mut cut_offs.stealing,
                "gomoku" => &mut cut_offs.gomoku,
                _ => return Err(setting.not_among(&Self::KEYS)),
            };
            *switch = setting.on_or_off()?;
        }
        Ok(cut_offs)
    }
}
