//! How long a tournament's matches take if every program uses its time. It is found from a few real games.
//!
//! A built-in agent is charged the time that it took. A program is charged its allowed time for each of its moves.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use turnstone_agents::Catalog;
use turnstone_protocol::{Record, Seat};
use turnstone_tournament::{EntrantId, Fixture, PhaseId, TournamentState};

use crate::sample_game::{self, LONGEST_GAME, SHORT_TURN_MS};

/// Each kind of table is tried this often, or for this long if that is less.
const MOST_GAMES: u32 = 60;
const SAMPLING_TIME: Duration = Duration::from_millis(700);
/// Games vary in length, so a slow or busy machine takes longer to play this many, up to the time of one long game.
const FEWEST_GAMES: u32 = 16;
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
        self.error.map_or(Ok(()), Err).context("cannot play a sample game to estimate the time")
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
            let (record, observed) =
                sample_game::play(self.catalog, phase, *size, &agents, games as usize)?;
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
