//! Plays one sample game of a phase, and observes what its seats are asked.
//!
//! The built-in agents play as they would in the tournament. A quick search stands in for each program.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::de::IgnoredAny;
use turnstone_agents::Catalog;
use turnstone_games::GameType;
use turnstone_protocol::{Record, Reply, Seat, ServerMessage, Step, Table};
use turnstone_sdk::host::{DriverOutput, SeatDriver};
use turnstone_sdk::rand::rngs::StdRng;
use turnstone_sdk::rand::{RngExt, SeedableRng};
use turnstone_sdk::{Error, LocalMatch, Notice, Player, rand};
use turnstone_tournament::Phase;

/// A game that has lasted this long is cut short, and the rest of it is estimated.
pub(crate) const LONGEST_GAME: Duration = Duration::from_secs(2);
/// How many positions the stand-in for a program searches for a move.
const STAND_IN_NODES: u64 = 100;
/// A baseline that plays by the clock gets this long for a move. If it uses half, it is taken to use any clock fully.
pub(crate) const SHORT_TURN_MS: u64 = 20;
/// The limit on a game of [`self_play`]. It allows all of a game on 15 by 15, and five moves on 100 by 100.
const MOST_BYTES: usize = 1_000_000;
const HOUR_MS: u64 = 3_600_000;

/// Plays the sample game with this `index`.
pub(crate) fn play(
    catalog: &Catalog,
    phase: &Phase,
    size: Option<usize>,
    agents: &[Option<String>],
    index: usize,
) -> Result<(Record, Observed)> {
    let games = catalog.games();
    let terms = phase.terms(games, size, agents.len())?;
    let opening = phase.openings.as_ref().map(|openings| openings.moves(index, &terms, games));
    let mut game = untimed(phase.table(size, agents.len())).opening(opening.unwrap_or_default());
    let strongest = catalog.agents_for(&phase.game).pop().unwrap_or("random");
    let mut seats = Vec::new();
    for (seat, agent) in Seat::all(agents.len()).zip(agents) {
        let nodes = if agent.is_some() { phase.nodes() } else { Some(STAND_IN_NODES) };
        if nodes.is_none() {
            game = game.hurry(seat, SHORT_TURN_MS);
        }
        seats.push((catalog.player(agent.as_deref().unwrap_or(strongest))?, nodes));
    }
    let limit = Limit::Time(Instant::now() + LONGEST_GAME);
    play_to_limit(game, games.get(&phase.game)?, seats, rand::random(), limit)
}

/// Plays `player` against itself, in the same way on any machine. On a very large board, it plays only the first moves.
pub(crate) fn self_play(
    catalog: &Catalog,
    phase: &Phase,
    player: &Player,
    seed: u64,
) -> Result<Record> {
    let seats = vec![(player.clone(), Some(phase.nodes().unwrap_or(1))); phase.seats()];
    let (game, game_type) = (untimed(phase.usual_table()), catalog.games().get(&phase.game)?);
    let (mut record, _) = play_to_limit(game, game_type, seats, seed, Limit::Bytes(MOST_BYTES))?;
    // After a seat has left, the referee may move for it at random.
    let cut = record.steps.iter().position(|step| matches!(step, Step::Faults { .. }));
    record.steps.truncate(cut.unwrap_or(usize::MAX));
    Ok(record)
}

/// A match in which no seat can be late, however slow the machine is.
fn untimed(mut table: Table) -> LocalMatch {
    (table.init_ms, table.turn_ms) = (Some(HOUR_MS), Some(HOUR_MS));
    (table.clock_ms, table.increment_ms) = (None, None);
    LocalMatch::new(table)
}

/// Each of `seats` is a player, with its budget of positions if it does not play by the clock.
fn play_to_limit(
    game: LocalMatch,
    game_type: &GameType,
    seats: Vec<(Player, Option<u64>)>,
    seed: u64,
    limit: Limit,
) -> Result<(Record, Observed)> {
    let observed = Arc::new(Mutex::new(Observed::default()));
    let mut rng = StdRng::seed_from_u64(seed);
    let mut players = Vec::new();
    for (player, nodes) in seats {
        let (observed, own_seed) = (Arc::clone(&observed), rng.random());
        players.push(Player::external("sample", vec![game_type.clone()], move |wake| {
            let driver = player.driver(wake, nodes, Some(own_seed));
            Box::new(Observer { driver, observed: Arc::clone(&observed), limit, left_at: None })
        }));
    }
    let record = game.seed(seed).watch(&players, |_, _| {})?;
    let observed = observed.lock().map(|observed| *observed);
    Ok((record, observed.unwrap_or_default()))
}

/// When a sample game is cut short.
#[derive(Clone, Copy)]
enum Limit {
    Time(Instant),
    /// Once its turns have listed this many bytes of legal moves.
    Bytes(usize),
}

/// What the seats of a sample game were asked.
#[derive(Clone, Copy, Default)]
pub(crate) struct Observed {
    /// How many seats are thinking.
    thinking: usize,
    pub(crate) are_turns_simultaneous: bool,
    /// How many legal moves the first turn had.
    first_choices: usize,
    /// The same for the turn at which the game was cut short, if it was.
    choices_at_cut: Option<usize>,
    /// The size of all the turns' lists of legal moves.
    legal_bytes: usize,
}

impl Observed {
    /// How many times longer the whole game is than what was played. One that was cut short is assumed to continue
    /// until its legal moves have run out, at the rate so far, as they do on a board that fills up.
    pub(crate) fn whole_over_played(self) -> f64 {
        match self.choices_at_cut {
            Some(left) if left < self.first_choices => {
                self.first_choices as f64 / (self.first_choices - left) as f64
            }
            _ => 1.0,
        }
    }
}

/// Watches a seat's turns, and leaves the game at the first that comes after the `limit`.
struct Observer {
    driver: Box<dyn SeatDriver>,
    observed: Arc<Mutex<Observed>>,
    limit: Limit,
    /// When it decided to leave, until it has told the referee.
    left_at: Option<Instant>,
}

impl SeatDriver for Observer {
    fn hear(&mut self, message: &ServerMessage, arrived: Instant) -> Result<(), Error> {
        if let (ServerMessage::Turn(turn), Ok(mut observed)) = (message, self.observed.lock()) {
            observed.thinking += 1;
            observed.are_turns_simultaneous |= observed.thinking > 1;
            observed.legal_bytes += turn.legal.get().len();
            let is_past_limit = match self.limit {
                Limit::Time(until) => arrived > until,
                Limit::Bytes(most) => observed.legal_bytes > most,
            };
            if observed.first_choices == 0 {
                observed.first_choices = count_items(turn.legal.get());
            } else if is_past_limit {
                observed.choices_at_cut = Some(count_items(turn.legal.get()));
                self.left_at = Some(arrived);
                return Ok(());
            }
        }
        self.driver.hear(message, arrived)
    }

    fn deadline(&self) -> Option<Instant> {
        self.left_at.or_else(|| self.driver.deadline())
    }

    fn poll(&mut self, watch: &mut dyn FnMut(Notice<'_>)) -> Result<Option<DriverOutput>, Error> {
        if self.left_at.take().is_some() {
            return Ok(Some(DriverOutput::Left));
        }
        let output = self.driver.poll(watch)?;
        if let (Some(DriverOutput::Reply(Reply::Move { .. })), Ok(mut observed)) =
            (&output, self.observed.lock())
        {
            observed.thinking = observed.thinking.saturating_sub(1);
        }
        Ok(output)
    }
}

fn count_items(json_list: &str) -> usize {
    serde_json::from_str::<Vec<IgnoredAny>>(json_list).map_or(0, |items| items.len())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn moves_of_self_play(size: usize, k: usize) -> usize {
        let catalog = Catalog::built_in();
        let phase = serde_json::from_value(json!({"game": "ttt", "size": size, "k": k})).unwrap();
        self_play(&catalog, &phase, &catalog.player("random").unwrap(), 0).unwrap().steps.len()
    }

    #[test]
    fn self_play_is_cut_short_only_on_a_very_large_board() {
        assert_eq!(moves_of_self_play(15, 15), 15 * 15);
        assert_eq!(moves_of_self_play(100, 100), 5);
    }
}
