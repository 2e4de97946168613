//! The player of simultaneous tic-tac-toe. It draws its move from a mixed equilibrium, so that
//! knowing its strategy is no help to an opponent.

mod matrix;
mod rounds;

use turnstone_sdk::rand::{rngs::StdRng, seq::IndexedRandom};
use turnstone_sdk::ttt::{Board, Event, Mark, Move, Setup, Simultaneous};
use turnstone_sdk::{Agent, Analysis, Budget, Start, Turn};

use self::rounds::{EXACT, Rounds, Solved};
use super::grid::Grid;
use super::node_counter::NodeCounter;
use super::transposition::Keys;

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
        return Some(Equilibrium { value, strategy: Vec::new(), pure_value: value, nodes: 0 });
    }
    let mut rounds = Rounds::new(Grid::of(board, k), side, max_voids);
    let mut counter = NodeCounter::new(budget, u64::MAX);
    let keys = Keys::of(&rounds.grid);
    let solved = rounds.solve(keys, 0, EXACT - 1, &mut counter).ok()?;
    let pure_value = if rounds.holds_purely(keys, &mut counter).ok()? { 0.0 } else { -1.0 };
    let value = rounded(solved.value);
    Some(Equilibrium {
        value,
        strategy: mix(&rounds, &solved, side)?,
        pure_value,
        nodes: counter.nodes,
    })
}
