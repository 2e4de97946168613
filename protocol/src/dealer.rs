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

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;
    use std::time::Duration;

    use serde_json::json;

    use super::*;
    use crate::{Effect, Games, Input, Limits, Occupant, Plan, Record, Referee, Reply, Table};

    /// A match in which each seat plays its last legal move.
    fn play(terms: &Terms, seed: u8, first_moves: &[Value]) -> Record {
        let players = vec![Occupant::new("a", 1), Occupant::new("b", 1)];
        let mut plan = Plan::new(String::new(), terms.clone(), players, [seed; 32]);
        plan.first_moves = first_moves.to_vec();
        let (mut referee, effects) = Referee::begin(&Games::built_in(), plan).unwrap();
        let mut effects = VecDeque::from(effects);
        loop {
            match effects.pop_front().unwrap() {
                Effect::Ask(seat, id, line) => {
                    let request: Value = serde_json::from_str(&line).unwrap();
                    let choice =
                        request["legal"].as_array().and_then(|legal| legal.last()).cloned();
                    let reply = choice.map_or(Reply::Ready { id }, |choice| Reply::Move {
                        id,
                        choice,
                        info: None,
                    });
                    for input in [Input::Written(id), Input::Reply(reply)] {
                        effects.extend(referee.hear(Duration::ZERO, seat, input));
                    }
                }
                Effect::Finished(record) => return *record,
                _ => {}
            }
        }
    }

    fn terms(game: &str, opening: usize) -> Terms {
        let table = Table { size: Some(6), opening: Some(opening), ..Table::new(game) };
        table.terms(&Games::built_in(), Limits::default()).unwrap()
    }

    fn holds(record: &Record, terms: &Terms, seed: u8, first_moves: &[Value]) -> bool {
        record.verify_deal(&Games::built_in(), terms, [seed; 32], first_moves).is_ok()
    }

    #[test]
    fn a_record_holds_only_on_its_own_seed() {
        for terms in [terms("tsuro", 0), terms("ttt", 3)] {
            let record = play(&terms, 1, &[]);
            assert!(holds(&record, &terms, 1, &[]) && !holds(&record, &terms, 2, &[]));
        }
        let terms = terms("ttt-simultaneous", 0);
        assert!(holds(&play(&terms, 1, &[]), &terms, 1, &[]));
    }

    #[test]
    fn an_opening_cannot_be_left_out_changed_or_added() {
        let (plain, random) = (terms("ttt", 0), terms("ttt", 2));
        let [given, other] = [0, 1].map(|col| vec![json!({"row": 0, "col": col})]);
        let deals = [(&plain, &[][..]), (&random, &[]), (&plain, &given), (&plain, &other)];
        for (played, (terms, first_moves)) in deals.iter().enumerate() {
            let record = play(terms, 1, first_moves);
            for (asked, (terms, first_moves)) in deals.iter().enumerate() {
                assert_eq!(
                    holds(&record, terms, 1, first_moves),
                    played == asked,
                    "{played}, {asked}"
                );
            }
        }
    }
}
