//! The steps of a match that no seat chooses: its draws, and the moves of its opening.

use rand::SeedableRng;
use rand_chacha::ChaCha20Rng;
use serde_json::Value;
use turnstone_games::{DynGame, GameType, RuleError};

use crate::{Step, Terms};

/// The referee deals with one, and a replay checks a record's deal with another.
pub(crate) struct Dealer {
    rng: ChaCha20Rng,
    /// The given first moves that are still to be made.
    first_moves: std::vec::IntoIter<Value>,
    /// How many random opening moves are still to be made.
    opening: usize,
}

impl Dealer {
    /// Sets up a game from `seed`, and gives its dealer with it.
    pub(crate) fn set_up(
        game: &GameType,
        terms: &Terms,
        seed: [u8; 32],
        first_moves: &[Value],
    ) -> Result<(Self, Box<dyn DynGame>), RuleError> {
        let mut rng = ChaCha20Rng::from_seed(seed);
        let game = game.start(&terms.params, &mut rng)?;
        let first_moves = Vec::from(first_moves).into_iter();
        Ok((Self { rng, first_moves, opening: terms.opening }, game))
    }

    /// A draw that is due, or the next move of an opening.
    pub(crate) fn next_step(&mut self, game: &dyn DynGame) -> Option<Step> {
        if let Some(outcome) = game.random_chance(&mut self.rng) {
            return Some(Step::Chance { outcome });
        }
        if let Some(choice) = self.first_moves.next() {
            let seat = *game.actor().seats().first()?;
            return Some(Step::Move { seat, choice, think_ms: None, info: None });
        }
        let left = std::mem::take(&mut self.opening).checked_sub(1)?;
        let seat = *game.actor().seats().first()?;
        let choice = game.random_opening(&mut self.rng)?;
        self.opening = left;
        Some(Step::Move { seat, choice, think_ms: None, info: None })
    }
}
