//! How long a tournament's matches take if every program uses its time. It is found from a few real games.
//!
//! The built-in agents play those games as they would in the tournament, and are timed. A quick search stands in
//! for each program, which is then charged its time for each of its moves.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::de::IgnoredAny;
use turnstone_agents::Catalog;
use turnstone_protocol::{Record, Reply, Seat, ServerMessage};
use turnstone_sdk::host::{DriverOutput, SeatDriver};
use turnstone_sdk::{Error, LocalMatch, Notice, Player, rand};
use turnstone_tournament::{EntrantId, Fixture, Phase, PhaseId, TournamentState};

/// Each kind of table is tried this often, or for this long if that is less.
const MOST_GAMES: u32 = 60;
const SAMPLING_TIME: Duration = Duration::from_millis(700);
/// Games vary in length, so a slow or busy machine takes longer to play this many, up to the time of one long game.
const FEWEST_GAMES: u32 = 16;
/// A game that has lasted this long is cut short, and the rest of it is estimated.
const LONGEST_GAME: Duration = Duration::from_secs(2);
/// How many positions the stand-in for a program searches for a move.
const STAND_IN_NODES: u64 = 100;
/// A baseline that plays by the clock gets this long for a move. If it uses half, it is taken to use any clock fully.
const SHORT_TURN_MS: u64 = 20;
/// The share of a turn's time that a program is charged. A starter's `should_stop` ends a search at 80%.
const USED_SHARE: f64 = 0.9;
/// What a hosted program takes in each match, to start in its sandbox and to end. It is about that of Python.
const PROGRAM_START: Duration = Duration::from_millis(70);

/// A phase, a size, and for each seat in some order the built-in agent that has it, or `None` for a program.
type TableKind = (PhaseId, Option<usize>, Vec<Option<String>>);

pub(crate) struct MatchTimes<'a> {
    catalog: &'a Catalog,
    means: HashMap<TableKind, Duration>,
    /// The first error, after which every match is given no time.
    error: Option<anyhow::Error>,
}

impl<'a> MatchTimes<'a> {
    pub(crate) fn new(catalog: &'a Catalog) -> Self {
        Self { catalog, means: HashMap::new(), error: None }
    }

    /// The mean time of matches like this fixture's.
    pub(crate) fn of(&mut self, tournament: &TournamentState, fixture: &Fixture) -> Duration {
        let built_in = |&id: &EntrantId| {
            tournament.entrants[id].bot().filter(|name| !tournament.config.is_reference(name))
        };
        let mut agents: Vec<_> =
            fixture.seats.iter().map(|id| built_in(id).map(str::to_owned)).collect();
        agents.sort();
        let kind = (fixture.phase, fixture.size, agents);
        if !self.means.contains_key(&kind) && self.error.is_none() {
            match self.measure(tournament, &kind) {
                Ok(mean) => return *self.means.entry(kind).or_insert(mean),
                Err(error) => self.error = Some(error),
            }
        }
        self.means.get(&kind).copied().unwrap_or_default()
    }

    /// Fails if any sample game could not be played.
    pub(crate) fn finish(self) -> Result<()> {
        self.error
            .map_or(Ok(()), Err)
            .context("cannot play a sample game, to see how long one takes")
    }

    fn measure(
        &self,
        tournament: &TournamentState,
        (phase, size, agents): &TableKind,
    ) -> Result<Duration> {
        let (phase, is_hosted) = (&tournament.config.phases[*phase], tournament.config.is_hosted());
        let terms = phase.terms(self.catalog.games(), *size, agents.len())?;
        if phase.positions.is_some() {
            return Ok(terms.thinking_time(self.catalog.games(), 1, USED_SHARE) + PROGRAM_START);
        }
        let mut agents = agents.clone();
        let (began, mut total, mut games) = (Instant::now(), Duration::ZERO, 0);
        while needs_more_samples(games, began.elapsed()) {
            let (record, observed) = self.play(phase, *size, &agents, games as usize)?;
            let seats = Seat::all(agents.len()).zip(&agents).map(|(seat, agent)| {
                let (moves, think_ms) = moves_and_time(&record, seat);
                let scale = observed.whole_over_played();
                let is_quick = think_ms < moves * SHORT_TURN_MS as f64 / 2.0;
                if agent.is_some() && (phase.nodes().is_some() || is_quick) {
                    Duration::from_secs_f64(scale * think_ms / 1000.0)
                } else {
                    terms.thinking_time(
                        self.catalog.games(),
                        (scale * moves).round() as usize,
                        USED_SHARE,
                    )
                }
            });
            // A worker has one core, so it asks one seat at a time.
            let are_at_once = observed.are_turns_simultaneous && !is_hosted;
            total += if are_at_once { seats.max().unwrap_or_default() } else { seats.sum() };
            agents.rotate_left(1);
            games += 1;
        }
        let sandboxes = agents.iter().filter(|agent| is_hosted && agent.is_none()).count();
        Ok(total / games + PROGRAM_START * sandboxes as u32)
    }

    /// Plays the sample game with this `index`.
    fn play(
        &self,
        phase: &Phase,
        size: Option<usize>,
        agents: &[Option<String>],
        index: usize,
    ) -> Result<(Record, Observed)> {
        let (games, observed) = (self.catalog.games(), Arc::new(Mutex::new(Observed::default())));
        let terms = phase.terms(games, size, agents.len())?;
        let opening = phase.openings.as_ref().map(|openings| openings.moves(index, &terms, games));
        // This `nodes` only lifts the clocks. Each seat has its own budget.
        let mut game = LocalMatch::new(phase.table(size, agents.len()))
            .nodes(1)
            .opening(opening.unwrap_or_default());
        let strongest = self.catalog.agents_for(&phase.game).pop().unwrap_or("random");
        let mut players = Vec::new();
        for (seat, agent) in Seat::all(agents.len()).zip(agents) {
            let nodes = if agent.is_some() { phase.nodes() } else { Some(STAND_IN_NODES) };
            if nodes.is_none() {
                game = game.hurry(seat, SHORT_TURN_MS);
            }
            let player = self.catalog.player(agent.as_deref().unwrap_or(strongest))?;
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
}

fn needs_more_samples(games: u32, elapsed: Duration) -> bool {
    match games {
        0 => true,
        1..FEWEST_GAMES => elapsed < LONGEST_GAME,
        _ => games < MOST_GAMES && elapsed < SAMPLING_TIME,
    }
}

/// How many moves a seat chose, and how many milliseconds it thought in all.
fn moves_and_time(record: &Record, seat: Seat) -> (f64, f64) {
    let think_times = record.steps.iter().filter_map(|step| step.think_ms_of(seat));
    (think_times.clone().count() as f64, think_times.sum())
}

/// What the seats of a sample game were asked.
#[derive(Clone, Copy, Default)]
struct Observed {
    /// How many seats are thinking.
    thinking: usize,
    are_turns_simultaneous: bool,
    /// How many legal moves the first turn had.
    first_choices: usize,
    /// The same for the turn at which the game was cut short, if it was.
    choices_at_cut: Option<usize>,
}

impl Observed {
    /// How many times longer the whole game is than what was played. One that was cut short is assumed to continue
    /// until its legal moves have run out, at the rate so far, as they do on a board that fills up.
    fn whole_over_played(self) -> f64 {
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
