//! The top of the exact search. For each move it asks two questions, ever more deeply: do I then
//! win, and does the other side?

use std::num::NonZero;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use turnstone_sdk::ttt::{Board, Mark, Move};
use turnstone_sdk::{Budget, Error};

use super::CutOffs;
use super::prover::{ProofResult, Prover, Query, forced_move, worthwhile};
use crate::ttt::gomoku::{ProofSearch, Proofs};
use crate::ttt::grid::{Cell, ForcedMove, Grid};
use crate::ttt::node_counter::{NodeCounter, Stop};
use crate::ttt::transposition::Keys;

const MINE: usize = 0;
const THEIRS: usize = 1;
/// A search that has not found a win in this many nodes is most likely showing a draw.
const LONG_SEARCH: u64 = 500_000;

/// What a position is worth to the side to move, with best play by both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Value {
    /// The other side can force a line.
    Loss,
    /// Neither side can force a line.
    Draw,
    /// The side to move can force a line.
    Win,
}

impl Value {
    /// As a share of the win: 0, a half or 1.
    pub(crate) fn share(self) -> f64 {
        f64::from(self as u8) / 2.0
    }
}

pub(super) struct Candidate {
    pub(super) cell: Cell,
    /// Whether I win after this move, and whether the other side does.
    results: [ProofResult; 2],
    /// The move's place in the order of attack.
    rank: u32,
}

impl Candidate {
    /// The least and the most that the move can be worth.
    pub(super) fn bounds(&self) -> (Value, Value) {
        match self.results {
            [ProofResult::Wins(_), _] => (Value::Win, Value::Win),
            [_, ProofResult::Wins(_)] => (Value::Loss, Value::Loss),
            [mine, theirs] => (
                if theirs == ProofResult::Held { Value::Draw } else { Value::Loss },
                if mine == ProofResult::Held { Value::Draw } else { Value::Win },
            ),
        }
    }
}

pub(super) struct Solver<'a> {
    pub(super) grid: &'a mut Grid,
    prover: &'a Prover,
    mover: Mark,
    keys: Keys,
    /// Among moves of equal value, the earlier is preferred.
    pub(super) candidates: Vec<Candidate>,
    depth: u16,
}

impl<'a> Solver<'a> {
    /// The game must not be over.
    pub(super) fn new(grid: &'a mut Grid, prover: &'a Prover, mover: Mark) -> Self {
        let keys = Keys::of(grid);
        let cut_offs = prover.cut_offs;
        let forced_move = forced_move(grid, mover, cut_offs);
        let mut cells = match forced_move {
            ForcedMove::Win(cell) | ForcedMove::Block(cell) | ForcedMove::Lose(cell) => vec![cell],
            ForcedMove::Free => worthwhile(grid, mover, mover, cut_offs),
        };
        if cells.is_empty() {
            let fork = grid.forks(mover.other()).next().map(|(cell, _)| cell);
            cells.extend(fork.or(grid.empty_cells().next()));
        }
        let mut seen = std::collections::HashSet::new();
        cells.retain(|&cell| seen.insert(keys.with(grid, cell, mover).key(cut_offs.symmetry)));
        let mine = if matches!(forced_move, ForcedMove::Win(_)) {
            ProofResult::Wins(1)
        } else {
            ProofResult::Open
        };
        let candidate = |(rank, cell)| Candidate { cell, results: [mine, ProofResult::Open], rank };
        prover.max_marks.store(grid.played.len() + 1, Relaxed);
        Self {
            grid,
            prover,
            mover,
            keys,
            candidates: (1..).zip(cells).map(candidate).collect(),
            depth: 0,
        }
    }

    /// How many plies ahead the longest line has gone.
    pub(super) fn plies_seen(&self) -> usize {
        self.prover.max_marks.load(Relaxed) - self.grid.played.len()
    }

    /// The first of the moves that are sure of the most.
    fn best(&self) -> &Candidate {
        let lost = |candidate: &Candidate| candidate.bounds().1 == Value::Loss;
        let preference = |candidate: &&Candidate| (candidate.bounds().0, !lost(candidate));
        self.candidates.iter().rev().max_by_key(preference).expect("there is a move")
    }

    pub(super) fn best_move(&self) -> Move {
        self.grid.choice(self.best().cell)
    }

    pub(super) fn value(&self) -> Option<Value> {
        let least = self.best().bounds().0;
        self.candidates.iter().all(|candidate| candidate.bounds().1 <= least).then_some(least)
    }

    fn side(&self, whose: usize) -> Mark {
        [self.mover, self.mover.other()][whose]
    }

    fn query(&self, whose: usize, plies: u16, depth: u16) -> Query {
        let attacker = self.side(whose);
        Query { keys: self.keys, attacker, mover: self.mover, plies, depth }
    }

    /// Whether *strategy stealing* applies. If the other side can hold me from an empty board, then I
    /// can hold it by the same strategy, whatever my first move. So its win need not be asked about.
    fn may_steal(&self) -> bool {
        self.prover.cut_offs.stealing && self.grid.played.is_empty()
    }

    /// The moves for which a query is open and still matters, in the order to ask it.
    fn open(&self, whose: usize) -> Vec<usize> {
        if whose == THEIRS && self.may_steal() {
            return Vec::new();
        }
        let enough = [Value::Win, Value::Draw][whose];
        let matters = |&index: &usize| {
            let (least, most) = self.candidates[index].bounds();
            least < enough && most >= enough
        };
        let mut open: Vec<usize> = (0..self.candidates.len()).filter(matters).collect();
        if whose == MINE {
            open.sort_by_key(|&index| self.candidates[index].rank);
        }
        if self.best().bounds().0 >= enough { Vec::new() } else { open }
    }

    /// Runs one more iteration of the deepening, over the moves whose value is still open.
    pub(super) fn deepen(&mut self, counter: &mut NodeCounter) -> Result<(), Stop> {
        let before = counter.nodes;
        for whose in [MINE, THEIRS] {
            let mut rank = 1_u32;
            for index in self.open(whose) {
                let cost = rank.ilog2() as u16;
                if cost > self.depth {
                    break;
                }
                let query = self.query(whose, self.grid.free() as u16, self.depth);
                let answer = self.prover.after(
                    self.grid,
                    &query,
                    self.candidates[index].cell,
                    cost,
                    counter,
                )?;
                self.candidates[index].results[whose] = answer;
                match (whose, answer) {
                    (_, ProofResult::Open) => rank += 1,
                    (MINE, ProofResult::Wins(_)) | (THEIRS, ProofResult::Held) => break,
                    _ => {}
                }
            }
        }
        // Draws are mostly shown by Breaker, so it gets a good share of the work while it has any.
        let share = if counter.nodes < LONG_SEARCH { 2 } else { 8 };
        let allowance = share * (counter.nodes - before) + 256;
        for whose in [THEIRS, MINE] {
            let _paused = counter.within(allowance, |counter| self.spoil(whose, counter));
        }
        if self.may_steal()
            && self.candidates.iter().all(|candidate| candidate.results[MINE] == ProofResult::Held)
        {
            for candidate in &mut self.candidates {
                candidate.results[THEIRS] = ProofResult::Held;
            }
        }
        self.depth += 1;
        counter.count(1)
    }

    /// Tries to close one query for each move by the search of one side's lines alone.
    fn spoil(&mut self, whose: usize, counter: &mut NodeCounter) -> Result<(), Stop> {
        let maker = self.side(whose);
        for index in self.open(whose) {
            self.grid.place(self.candidates[index].cell, self.mover);
            let gaps = self.prover.breaker.gaps(self.grid, maker);
            self.grid.undo();
            let Some(gaps) = gaps else { break };
            if self.prover.breaker.holds(gaps, whose == THEIRS, counter)? {
                self.candidates[index].results[whose] = ProofResult::Held;
                if whose == THEIRS {
                    break;
                }
            }
        }
        Ok(())
    }

    /// The answer for one move when only a win in `plies` counts, deepened until it is known.
    fn prove_within(
        &mut self,
        whose: usize,
        cell: Cell,
        plies: u16,
        counter: &mut NodeCounter,
    ) -> Result<ProofResult, Stop> {
        let mut depth = 0;
        loop {
            let query = self.query(whose, plies, depth);
            match self.prover.after(self.grid, &query, cell, 0, counter)? {
                ProofResult::Open => depth += 2,
                answer => return Ok(answer),
            }
        }
    }

    /// In a position that is won or lost, puts first the quickest win or the slowest loss.
    /// If it is stopped, the first move still keeps the value.
    pub(super) fn refine(&mut self, counter: &mut NodeCounter) -> Result<(), Stop> {
        let whose = match self.value() {
            Some(Value::Win) => MINE,
            Some(Value::Loss) => THEIRS,
            _ => return Ok(()),
        };
        let length = |candidate: &Candidate| match candidate.results[whose] {
            ProofResult::Wins(plies) => plies,
            _ => u16::MAX,
        };
        self.candidates.sort_by_key(|candidate| {
            if whose == MINE { length(candidate) } else { u16::MAX - length(candidate) }
        });
        let longest = length(&self.candidates[0]);
        for plies in (2..longest).filter(|plies| plies % 2 == longest % 2) {
            let mut found = None;
            for index in 0..self.candidates.len() {
                let answer =
                    self.prove_within(whose, self.candidates[index].cell, plies, counter)?;
                // I look for a move that wins this soon, or one that does not lose this soon.
                if matches!(answer, ProofResult::Wins(_)) == (whose == MINE) {
                    found = Some((index, answer));
                    break;
                }
            }
            match (found, whose) {
                (None, MINE) => {}
                (None, _) => break,
                (Some((index, _)), THEIRS) => self.candidates[..=index].rotate_right(1),
                (Some((index, answer)), _) => {
                    self.candidates[index].results[MINE] = answer;
                    self.candidates[..=index].rotate_right(1);
                    break;
                }
            }
        }
        Ok(())
    }
}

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
            // If the system has no thread to spare, the search continues with fewer.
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
