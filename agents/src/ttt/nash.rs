//! The player of simultaneous tic-tac-toe. It draws its move from a mixed equilibrium, so that
//! knowing its strategy is no help to an opponent.
//!
//! Each round is a matrix game, whose payoffs are the values of the next rounds: 1 for a win, 0 for a
//! draw and -1 for a loss. Linear programs solve it.

use std::cmp::Reverse;

use microlp::{ComparisonOp, OptimizationDirection, Problem, Variable};
use turnstone_sdk::rand::rngs::StdRng;
use turnstone_sdk::rand::seq::IndexedRandom;
use turnstone_sdk::ttt::{Board, Event, Mark, Move, Setup, Simultaneous};
use turnstone_sdk::{Agent, Analysis, Budget, Start, Turn};

use super::grid::{Cell, Grid};
use super::lookahead::{Evaluator, share};
use super::node_counter::{NodeCounter, Stop};
use super::transposition::{Keys, TranspositionTable};

/// With more empty cells than this, the agent considers only the [`NARROW`] most promising.
const WIDE: usize = 16;
const NARROW: usize = 8;

pub(crate) struct Nash {
    /// Kept for the match, so that each round starts with what the last one solved.
    rounds: Rounds,
    rng: StdRng,
}

impl Agent for Nash {
    type Game = Simultaneous;

    fn new(start: &Start<Simultaneous>) -> Self {
        let Setup { size, k, max_voids, .. } = *start.setup;
        let rounds = Rounds::new(Grid::new(size, k), Mark::of(start.seat), max_voids.unwrap_or(1));
        Self { rounds, rng: start.rng() }
    }

    fn choose(&mut self, turn: &Turn<Simultaneous>) -> Move {
        let rounds = &mut self.rounds;
        rounds.grid = Grid::of(&turn.view.board, turn.setup.k);
        rounds.width = if rounds.grid.free() <= WIDE { WIDE } else { NARROW };
        let voids = turn
            .history
            .iter()
            .rev()
            .take_while(|event| matches!(event, Event::Void { .. }))
            .count();
        let keys = Keys::of(&rounds.grid);
        let mut counter = NodeCounter::new(turn.budget, u64::MAX);
        let mut choice = *turn.legal.choose(&mut self.rng).unwrap_or(&turn.legal[0]);
        for depth in 1..=rounds.grid.free() / 2 {
            turn.propose(choice);
            let Ok(solved) = rounds.solve(keys, voids, depth, &mut counter) else { break };
            let Some(mix) = mix(rounds, &solved, turn.view.mark) else { break };
            choice =
                mix.choose_weighted(&mut self.rng, |pick| pick.1).map_or(choice, |pick| pick.0);
            // Every move of an equilibrium is worth the same against the other side's.
            let worth = mix.iter().map(|&(cell, _)| (cell, (solved.value + 1.0) / 2.0));
            let mut analysis = Analysis::new(worth.collect(), depth, counter.nodes);
            analysis.moves.sort_by_key(|&(cell, _)| cell != choice);
            analysis.proven = solved.exact;
            turn.report(&analysis);
            if solved.exact {
                break;
            }
        }
        choice
    }
}

/// The cells that the equilibrium plays, with their chances. Cells that mirror each other share equally.
fn mix(rounds: &Rounds, solved: &Solved, me: Mark) -> Option<Vec<(Move, f64)>> {
    let chances = solved.matrix.strategy(solved.value)?;
    let keys = Keys::of(&rounds.grid);
    let classes: Vec<u64> =
        solved.cells.iter().map(|&cell| keys.with(&rounds.grid, cell, me).canonical()).collect();
    let shared = |(&cell, class)| {
        let alike = || classes.iter().zip(&chances).filter(move |(other, _)| *other == class);
        (
            rounds.grid.choice(cell),
            alike().map(|(_, chance)| chance).sum::<f64>() / alike().count() as f64,
        )
    };
    let mut mix: Vec<(Move, f64)> = solved.cells.iter().zip(&classes).map(shared).collect();
    mix.retain(|&(_, chance)| chance > 1e-5);
    let total: f64 = mix.iter().map(|(_, chance)| chance).sum();
    Some(mix.into_iter().map(|(cell, chance)| (cell, rounded(chance / total))).collect())
}

/// Drops the digits that are only the solver's rounding. Adding 0 turns a negative zero into a plain one.
fn rounded(number: f64) -> f64 {
    (number * 1e6).round() / 1e6 + 0.0
}

/// A position of the simultaneous game, solved for one side. Values run from -1, a sure loss, to 1.
#[derive(Clone, Debug, PartialEq)]
pub struct Equilibrium {
    /// What the side can be sure of on average. The other side's value is the negative of this.
    pub value: f64,
    /// Each cell that the side should play next, with the chance. It is empty if the game is over.
    pub strategy: Vec<(Move, f64)>,
    /// The payoff matrix of this round. Each empty cell comes with the side's value if it picks that
    /// cell, for each of the other side's picks, in the same order.
    pub payoffs: Vec<(Move, Vec<f64>)>,
    /// What the side can be sure of with no random choice, against an opponent who knows its strategy.
    pub pure_value: f64,
    /// The work done, in positions. A linear program counts as many.
    pub nodes: u64,
}

/// Solves the position on `board` for `side`, with `k` in a row to win, and a draw after `max_voids`
/// collisions in a row. It gives `None` if `budget` runs out first.
///
/// # Panics
/// If `k` is 0.
pub fn solve_simultaneous(
    board: &Board,
    k: usize,
    max_voids: usize,
    side: Mark,
    budget: &Budget,
) -> Option<Equilibrium> {
    let [won, lost] = [side, side.other()].map(|mark| board.has_line(mark, k));
    if won || lost || board.free() <= 1 {
        let value = f64::from(won) - f64::from(lost);
        let (strategy, payoffs) = Default::default();
        return Some(Equilibrium { value, strategy, payoffs, pure_value: value, nodes: 0 });
    }
    let mut rounds = Rounds::new(Grid::of(board, k), side, max_voids);
    let mut counter = NodeCounter::new(budget, u64::MAX);
    let keys = Keys::of(&rounds.grid);
    let solved = rounds.solve(keys, 0, EXACT - 1, &mut counter).ok()?;
    let pure_value = if rounds.holds_purely(keys, &mut counter).ok()? { 0.0 } else { -1.0 };
    let value = rounded(solved.value);
    let cells = solved.cells.iter().map(|&cell| rounds.grid.choice(cell));
    let rows = solved.matrix.0.iter().map(|row| row.iter().copied().map(rounded).collect());
    Some(Equilibrium {
        value,
        strategy: mix(&rounds, &solved, side)?,
        payoffs: cells.zip(rows).collect(),
        pure_value,
        nodes: counter.nodes,
    })
}

#[derive(Clone, Copy, Default)]
struct TableEntry {
    value: f64,
    /// How many rounds ahead the search looked; [`EXACT`] if it guessed at nothing.
    rounds: usize,
}

const EXACT: usize = usize::MAX;

struct Rounds {
    grid: Grid,
    me: Mark,
    max_voids: usize,
    /// Only this many of the most promising cells are considered.
    width: usize,
    values: TranspositionTable<TableEntry>,
    pure: TranspositionTable<bool>,
}

/// A round, solved.
struct Solved {
    cells: Vec<Cell>,
    matrix: Matrix,
    value: f64,
    exact: bool,
}

impl Rounds {
    fn new(grid: Grid, me: Mark, max_voids: usize) -> Self {
        Self {
            grid,
            me,
            max_voids,
            width: usize::MAX,
            values: TranspositionTable::new(),
            pure: TranspositionTable::new(),
        }
    }

    /// Looks at the position after I take `mine` and the other side `theirs`; or gives the result,
    /// if that ends the game.
    fn after<T>(
        &mut self,
        keys: Keys,
        [mine, theirs]: [Cell; 2],
        look: impl FnOnce(&mut Self, Keys) -> T,
    ) -> Result<T, f64> {
        let moves = [(mine, self.me), (theirs, self.me.other())];
        let [won, lost] = moves.map(|(cell, side)| self.grid.tally(cell, side).lacking(1) > 0);
        if won || lost || self.grid.free() <= 3 {
            return Err(f64::from(won) - f64::from(lost));
        }
        let mut keys = keys;
        for (cell, side) in moves {
            keys = keys.with(&self.grid, cell, side);
            self.grid.place(cell, side);
        }
        let seen = look(self, keys);
        for _ in moves {
            self.grid.undo();
        }
        Ok(seen)
    }

    fn is_dead(&self) -> bool {
        self.grid.live_lines(Mark::X) + self.grid.live_lines(Mark::O) == 0
    }

    fn evaluate(
        &mut self,
        keys: Keys,
        rounds: usize,
        counter: &mut NodeCounter,
    ) -> Result<TableEntry, Stop> {
        counter.count(2)?;
        if self.is_dead() {
            return Ok(TableEntry { value: 0.0, rounds: EXACT });
        }
        if let Some(entry) =
            self.values.get(keys.canonical()).filter(|entry| entry.rounds >= rounds)
        {
            return Ok(entry);
        }
        if rounds == 0 {
            let lead = self.grid.score(self.me) - self.grid.score(self.me.other());
            return Ok(TableEntry { value: share(lead) - 0.5, rounds });
        }
        let Solved { value, exact, .. } = self.solve(keys, 0, rounds, counter)?;
        let entry = TableEntry { value, rounds: if exact { EXACT } else { rounds } };
        self.values.put(keys.canonical(), entry);
        Ok(entry)
    }

    /// Solves the round in hand, after this many collisions in a row, looking `rounds` ahead.
    fn solve(
        &mut self,
        keys: Keys,
        voids: usize,
        rounds: usize,
        counter: &mut NodeCounter,
    ) -> Result<Solved, Stop> {
        let mut cells: Vec<Cell> = self.grid.empty_cells().collect();
        let mut exact = cells.len() <= self.width;
        if !exact {
            counter.count(cells.len() as u64 / 8)?;
            cells.sort_by_cached_key(|&cell| {
                (Reverse(self.grid.move_priority(cell, self.me)), self.grid.off_centre(cell))
            });
            cells.truncate(self.width);
        }
        let mut matrix = Matrix(Vec::new());
        for &mine in &cells {
            let payoff = |&theirs: &Cell| {
                let next = (mine != theirs).then(|| {
                    self.after(keys, [mine, theirs], |this, keys| {
                        this.evaluate(keys, rounds - 1, counter)
                    })
                });
                let entry = next
                    .unwrap_or(Err(0.0))
                    .unwrap_or_else(|value| Ok(TableEntry { value, rounds: EXACT }))?;
                exact &= entry.rounds == EXACT;
                Ok(entry.value)
            };
            matrix.0.push(cells.iter().map(payoff).collect::<Result<_, _>>()?);
        }
        // A collision leads to this same round with one fewer to spare, and the last is a draw.
        // So work back from the last, until the value settles.
        let mut value = 0.0;
        for _ in voids..self.max_voids.max(voids + 1) {
            for (at, row) in matrix.0.iter_mut().enumerate() {
                row[at] = value;
            }
            counter.count(cells.len().pow(2) as u64)?;
            let earlier = std::mem::replace(&mut value, matrix.value().ok_or(Stop)?);
            if (earlier - value).abs() < TOLERANCE {
                break;
            }
        }
        Ok(Solved { cells, matrix, value, exact })
    }

    /// Whether I can avoid losing with no random choice, against an opponent who knows what I will pick.
    /// I could never win that way, as it could pick the same cell until the game is drawn.
    fn holds_purely(&mut self, keys: Keys, counter: &mut NodeCounter) -> Result<bool, Stop> {
        counter.count(2)?;
        if let Some(holds) = self.pure.get(keys.canonical()).or(self.is_dead().then_some(true)) {
            return Ok(holds);
        }
        let cells: Vec<Cell> = self.grid.empty_cells().collect();
        let mut holds = false;
        'mine: for &mine in &cells {
            for &theirs in cells.iter().filter(|&&theirs| theirs != mine) {
                let next =
                    self.after(keys, [mine, theirs], |this, keys| this.holds_purely(keys, counter));
                if !next.unwrap_or_else(|result| Ok(result >= 0.0))? {
                    continue 'mine;
                }
            }
            holds = true;
            break;
        }
        self.pure.put(keys.canonical(), holds);
        Ok(holds)
    }
}

/// Differences below this are the solver's rounding.
const TOLERANCE: f64 = 1e-7;

/// My payoff for each of my choices, a row each, against each of the other side's.
struct Matrix(Vec<Vec<f64>>);

impl Matrix {
    /// What I can be sure of on average, with my best mix. `None` if the solver breaks down.
    fn value(&self) -> Option<f64> {
        let worst = |row: &Vec<f64>| row.iter().copied().fold(f64::MAX, f64::min);
        let best = |col| self.0.iter().map(|row: &Vec<f64>| row[col]).fold(f64::MIN, f64::max);
        let floor = self.0.iter().map(worst).fold(f64::MIN, f64::max);
        // At a saddle point neither side needs to mix.
        if (0..self.0[0].len()).any(|col| best(col) <= floor + TOLERANCE) {
            return Some(floor);
        }
        let (problem, _) = self.program(|_| 0.0, (1.0, floor));
        Some(problem.solve().ok()?.into_solution().ok()?.objective())
    }

    /// The chance of each row in a mix that is sure of `value`. Of those, it is the one that does
    /// best against an opponent who picks at random.
    fn strategy(&self, value: f64) -> Option<Vec<f64>> {
        let (problem, chances) = self.program(|row| row.iter().sum(), (0.0, value - TOLERANCE));
        let solution = problem.solve().ok()?.into_solution().ok()?;
        Some(chances.iter().map(|&chance| solution.var_value(chance).max(0.0)).collect())
    }

    /// Chances that add up to 1, and a payoff that they are sure of against every column.
    /// `gain` is what each chance adds to the objective, and `sure` is the payoff's gain and its least value.
    fn program(&self, gain: impl Fn(&[f64]) -> f64, sure: (f64, f64)) -> (Problem, Vec<Variable>) {
        let mut problem = Problem::new(OptimizationDirection::Maximize);
        let chances: Vec<Variable> =
            self.0.iter().map(|row| problem.add_var(gain(row), (0.0, 1.0))).collect();
        let payoff = problem.add_var(sure.0, (sure.1, f64::INFINITY));
        problem.add_constraint(chances.iter().map(|&chance| (chance, 1.0)), ComparisonOp::Eq, 1.0);
        for col in 0..self.0[0].len() {
            let terms = chances.iter().zip(&self.0).map(|(&chance, row)| (chance, row[col]));
            problem.add_constraint(terms.chain([(payoff, -1.0)]), ComparisonOp::Ge, 0.0);
        }
        (problem, chances)
    }
}

#[test]
fn a_game_with_no_saddle_point_is_mixed() {
    // Each column pays 1/7 against 3/7 of the first row and 4/7 of the second.
    let matrix = Matrix(vec![vec![3.0, -1.0], vec![-2.0, 1.0]]);
    let value = matrix.value().unwrap();
    assert!((value - 1.0 / 7.0).abs() < 1e-6);
    assert!((matrix.strategy(value).unwrap()[0] - 3.0 / 7.0).abs() < 1e-6);
}
