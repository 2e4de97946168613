//! Openings that are chosen beforehand: each is some moves, which the referee makes for the seats.

use rand::SeedableRng;
use rand_chacha::ChaCha20Rng;
use serde_json::Value;
use turnstone_games::{Actor, DynGame, Games, RuleError};

use crate::Terms;

/// The most that a file of openings may hold.
pub const MOST_BYTES: usize = 1 << 20;

/// The lines of a file that hold an opening, each with its number. A `#` begins a comment.
pub fn lines_in(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = text.lines().map(|line| line.split('#').next().unwrap_or_default().trim());
    (1..).zip(lines).filter(|(_, line)| !line.is_empty())
}

/// The moves of one line, in the game's own notation, if they can open a match on these terms.
pub fn read(line: &str, terms: &Terms, games: &Games) -> Result<Vec<Value>, RuleError> {
    let game = games.get(&terms.game)?;
    let moves = game.read_opening(line)?;
    check_opening(game.start(&terms.params, &mut ChaCha20Rng::seed_from_u64(0))?, &moves)?;
    Ok(moves)
}

/// Fails unless the moves are legal, and leave the game to the agents.
pub(crate) fn check_opening(mut game: Box<dyn DynGame>, moves: &[Value]) -> Result<(), RuleError> {
    for (number, choice) in (1..).zip(moves) {
        let Actor::Seat(seat) = game.actor() else {
            return Err(RuleError::new("this game cannot start from given opening moves"));
        };
        game.play(seat, choice).map_err(|why| RuleError::new(format!("move {number}: {why}")))?;
        if game.actor() == Actor::Over {
            return Err(RuleError::new(format!("move {number} ends the game")));
        }
    }
    Ok(())
}
