//! Plays one sample game of a phase, and observes what its seats are asked.
//!
//! The built-in agents play as they would in the tournament. A quick search stands in for each program.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::de::IgnoredAny;
use turnstone_agents::Catalog;
use turnstone_protocol::{Record, Reply, Seat, ServerMessage};
use turnstone_sdk::host::{DriverOutput, SeatDriver};
use turnstone_sdk::{Error, LocalMatch, Notice, Player, rand};
use turnstone_tournament::Phase;

/// A game that has lasted this long is cut short, and the rest of it is estimated.
pub(crate) const LONGEST_GAME: Duration = Duration::from_secs(2);
/// How many positions the stand-in for a program searches for a move.
const STAND_IN_NODES: u64 = 100;
/// A baseline that plays by the clock gets this long for a move. If it uses half, it is taken to use any clock fully.
pub(crate) const SHORT_TURN_MS: u64 = 20;

/// Plays the sample game with this `index`.
pub(crate) fn play(
    catalog: &Catalog,
    phase: &Phase,
    size: Option<usize>,
    agents: &[Option<String>],
    index: usize,
) -> Result<(Record, Observed)> {
    let (games, observed) = (catalog.games(), Arc::new(Mutex::new(Observed::default())));
    let terms = phase.terms(games, size, agents.len())?;
    let opening = phase.openings.as_ref().map(|openings| openings.moves(index, &terms, games));
    // This `nodes` only lifts the clocks. Each seat has its own budget.
    let mut game = LocalMatch::new(phase.table(size, agents.len()))
        .nodes(1)
        .opening(opening.unwrap_or_default());
    let strongest = catalog.agents_for(&phase.game).pop().unwrap_or("random");
    let mut players = Vec::new();
    for (seat, agent) in Seat::all(agents.len()).zip(agents) {
        let nodes = if agent.is_some() { phase.nodes() } else { Some(STAND_IN_NODES) };
        if nodes.is_none() {
            game = game.hurry(seat, SHORT_TURN_MS);
        }
        let player = catalog.player(agent.as_deref().unwrap_or(strongest))?;
        let (observed, until) = (Arc::clone(&observed), Instant::now() + LONGEST_GAME);
        players.push(Player::external(
            "sample",
            vec![games.get(&phase.game)?.clone()],
            move |wake| {
                let driver = player.driver(wake, nodes, Some(rand::random()));
                Box::new(Observer {
                    driver,
                    observed: Arc::clone(&observed),
                    until,
                    has_left: false,
                })
            },
        ));
    }
    let record = game.watch(&players, |_, _| {})?;
    let observed = observed.lock().map(|observed| *observed);
    Ok((record, observed.unwrap_or_default()))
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

/// Watches a seat's turns, and leaves the game at the first that comes after `until`.
struct Observer {
    driver: Box<dyn SeatDriver>,
    observed: Arc<Mutex<Observed>>,
    until: Instant,
    has_left: bool,
}

impl SeatDriver for Observer {
    fn hear(&mut self, message: &ServerMessage, arrived: Instant) -> Result<(), Error> {
        if let (ServerMessage::Turn(turn), Ok(mut observed)) = (message, self.observed.lock()) {
            observed.thinking += 1;
            observed.are_turns_simultaneous |= observed.thinking > 1;
            if observed.first_choices == 0 {
                observed.first_choices = count_items(turn.legal.get());
            } else if arrived > self.until {
                observed.choices_at_cut = Some(count_items(turn.legal.get()));
                self.has_left = true;
                return Ok(());
            }
        }
        self.driver.hear(message, arrived)
    }

    fn deadline(&self) -> Option<Instant> {
        if self.has_left { Some(self.until) } else { self.driver.deadline() }
    }

    fn poll(&mut self, watch: &mut dyn FnMut(Notice<'_>)) -> Result<Option<DriverOutput>, Error> {
        if std::mem::take(&mut self.has_left) {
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
