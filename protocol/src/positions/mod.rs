//! Test positions. Each is played as a match that begins with given moves, and ends after one more.

mod file;
mod playthrough;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use turnstone_games::{Actor, DynGame, RuleError, Seat};

pub use self::file::{MOST_BYTES, MOST_POSITIONS, Moves, PositionLine, lines_in};
pub use self::playthrough::Playthrough;
use crate::Step;

/// A position in which one seat is asked for one move, with the answers that count as right.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TestPosition {
    /// The match's setup, in a game that would draw one at random.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub setup: Option<Value>,
    /// Each move and each outcome of chance that leads here from the start.
    pub moves: Vec<Value>,
    /// The seat that is to move.
    pub seat: Seat,
    /// Every right move.
    pub best: Vec<Value>,
}

impl TestPosition {
    /// Fails unless its moves lead from `game` to a turn of its seat. `made` of them have been made.
    /// If the rules are a program, only the next one can be checked.
    pub fn check(&self, mut game: Box<dyn DynGame>, made: usize) -> Result<(), RuleError> {
        for (number, step) in (1..).zip(&self.moves).skip(made) {
            let taken = playthrough::take_step(game.as_mut(), step);
            taken.map_err(|why| RuleError::new(format!("move {number}: {why}")))?;
            if game.awaited().is_some() {
                return Ok(());
            }
        }
        if game.actor() != Actor::Seat(self.seat) {
            return Err(RuleError::new(format!("seat {} is not to move there", self.seat)));
        }
        Ok(())
    }
}

/// How far the match of a test position has come.
pub(crate) struct Attempt {
    pub(crate) position: TestPosition,
    /// How many of the position's own moves have been made.
    made: usize,
    /// Set once the seat has moved or forfeited, which ends the match.
    pub(crate) is_right: Option<bool>,
}

impl Attempt {
    pub(crate) fn new(position: &TestPosition) -> Self {
        Self { position: position.clone(), made: 0, is_right: None }
    }

    /// Fails unless [`Attempt::next_step`] can be taken in `game`.
    pub(crate) fn check(&self, game: &dyn DynGame) -> Result<(), RuleError> {
        match self.is_right {
            None => self.position.check(game.boxed_clone(), self.made),
            Some(_) => Ok(()),
        }
    }

    /// The next step on the way to the position, if it has not been reached.
    pub(crate) fn next_step(&self, game: &dyn DynGame) -> Option<Step> {
        let given = self.position.moves.get(self.made).filter(|_| self.is_right.is_none())?.clone();
        Some(match game.actor().seats().first() {
            Some(&seat) => Step::Move { seat, choice: given, think_ms: None, info: None },
            None => Step::Chance { outcome: given },
        })
    }

    /// Takes note of a step that is about to be taken in `game`.
    pub(crate) fn follow(&mut self, step: &Step, game: &dyn DynGame) -> Result<(), RuleError> {
        match (step, self.next_step(game)) {
            (Step::Reconnect { .. }, _) => {}
            (Step::Faults { .. }, _) => self.is_right = Some(false),
            (_, Some(due)) if *step == due => self.made += 1,
            (Step::Move { choice, .. }, None) if self.is_right.is_none() => {
                self.is_right = Some(self.position.best.contains(choice));
            }
            _ => return Err(RuleError::new("this step is not part of the test position")),
        }
        Ok(())
    }
}
