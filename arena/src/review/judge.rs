//! What a judge of moves is, and how one is taken through a record.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use turnstone_protocol::{Record, Step};
use turnstone_sdk::{Budget, Game, Seat};

/// A move that gives up this much of the chance of winning is marked.
const SLIP: f64 = 0.1;

/// Weighs one move beside the best one. It gives `None` for a position that it cannot judge.
pub type Judge<G> = fn(&PlayedMove<'_, G>) -> Option<Verdict<<G as Game>::Move>>;

/// A move that is to be judged.
#[non_exhaustive]
pub struct PlayedMove<'a, G: Game> {
    /// The match's setup.
    pub setup: &'a G::Setup,
    /// The position before the move. A fair judge looks only at the mover's view of it.
    pub game: &'a G,
    /// The mover.
    pub seat: Seat,
    /// The move.
    pub choice: G::Move,
    budget: &'a dyn Fn() -> Budget,
}

impl<G: Game> PlayedMove<'_, G> {
    /// A new budget, for one search.
    pub fn budget(&self) -> Budget {
        (self.budget)()
    }
}

/// What a judge made of a move. Each chance is the mover's expected share of the win, from 0 to 1.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Verdict<M> {
    /// The chance after the move that was played; `None` if it is known only to be a slip.
    pub chance: Option<f64>,
    /// The best move found.
    pub best: M,
    /// The chance after the best move.
    pub best_chance: f64,
    /// Whether `best_chance` is exact.
    pub proven: bool,
}

/// One move, beside the best one.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Remark {
    /// Its place among the record's `steps`, from 0.
    pub step: usize,
    /// Its number among the match's moves, from 1.
    pub number: usize,
    /// The move, in words.
    pub played: String,
    /// The seat's expected share of the win after it; `None` if that is not known.
    pub chance: Option<f64>,
    /// The best move found, in words.
    pub best: String,
    /// The share after that one.
    pub best_chance: f64,
    /// Whether the best move's share is exact.
    pub proven: bool,
    /// Whether the move gave up 10 points or more, or in the simultaneous game is outside the best mix found.
    pub slip: bool,
}

impl<M: fmt::Display + Copy> Verdict<M> {
    /// A verdict that proves nothing.
    pub fn estimated(chance: f64, best: M, best_chance: f64) -> Self {
        Self { chance: Some(chance), best, best_chance, proven: false }
    }

    fn remark(self, step: usize, number: usize, played: M) -> Remark {
        let Self { chance, proven, .. } = self;
        let (best, best_chance) = match chance {
            Some(chance) if chance >= self.best_chance => (played, chance),
            _ => (self.best, self.best_chance),
        };
        let slip = chance.is_none_or(|chance| best_chance - chance >= SLIP);
        let played = played.to_string();
        Remark { step, number, played, chance, best: best.to_string(), best_chance, proven, slip }
    }
}

type RemarksFn = dyn Fn(&Record, Seat, &dyn Fn() -> Budget) -> Option<Vec<Remark>> + Send + Sync;

/// A judge with its game's type erased.
#[derive(Clone)]
pub(super) struct DynJudge {
    pub(super) game: &'static str,
    /// How many searches it makes for one move.
    pub(super) searches: u32,
    /// Judges each of a seat's moves in a record that has been verified.
    pub(super) remarks: Arc<RemarksFn>,
}

impl DynJudge {
    pub(super) fn new<G: Game>(judge: Judge<G>, searches: u32) -> Self {
        Self {
            game: G::NAME,
            searches,
            remarks: Arc::new(move |record, seat, budget| remarks(record, seat, judge, budget)),
        }
    }
}

impl fmt::Debug for DynJudge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the judge of {}", self.game)
    }
}

fn remarks<G: Game>(
    record: &Record,
    own: Seat,
    judge: Judge<G>,
    budget: &dyn Fn() -> Budget,
) -> Option<Vec<Remark>> {
    let setup = G::Setup::deserialize(&record.setup).ok()?;
    let mut game = G::new(&setup).ok()?;
    let mut remarks = Vec::new();
    let mut number = 0;
    for (index, step) in record.steps.iter().enumerate() {
        match step {
            Step::Chance { outcome, .. } => {
                game.resolve(G::Chance::deserialize(outcome).ok()?).ok()?;
            }
            Step::Faults { faults, .. } => {
                game.forfeit(&faults.iter().map(|penalty| penalty.seat).collect::<Vec<_>>());
            }
            Step::Move { seat, choice, think_ms, .. } => {
                let choice = G::Move::deserialize(choice).ok()?;
                number += 1;
                let played = PlayedMove { setup: &setup, game: &game, seat: own, choice, budget };
                // A move of a random opening has no `think_ms`, and was nobody's choice.
                if *seat == own
                    && think_ms.is_some()
                    && let Some(verdict) = judge(&played)
                {
                    remarks.push(verdict.remark(index, number, choice));
                }
                game.apply(*seat, choice);
            }
            _ => {}
        }
    }
    Some(remarks)
}
