//! A dry run: simulates the whole tournament, to see its schedule and how long it will take.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap, HashSet};
use std::time::Duration;

use rand::Rng;
use rand::seq::IndexedRandom;
use turnstone_games::{GameType, Games};
use turnstone_protocol::work::Program;
use turnstone_protocol::{Terms, counted};

use crate::journal::SeatOutcome;
use crate::pairing::league::Shape;
use crate::{
    ActionError, Availability, Build, Content, Dispatcher, EntrantId, Entry, Format, HandIn,
    JournalEntry, MatchSummary, TournamentState, csv_export, play,
};

/// How many games are played to learn how long one is.
const MOST_SAMPLES: usize = 40;
/// Long games vary less and cost more, so sampling also stops once about this many moves have been listed.
const MOST_WORK: usize = 20_000_000;

/// The tournament as it would go if everyone came and used all of `turn_ms`.
pub struct Forecast {
    tournament: TournamentState,
    games: Games,
    /// How long each phase takes.
    pub times: Vec<Duration>,
    /// How many workers play a hosted tournament.
    workers: usize,
    /// The time of all its matches, added up.
    core_time: Duration,
}

impl Forecast {
    /// `games` are those with which the tournament was created.
    pub fn of(
        tournament: TournamentState,
        games: &Games,
        rng: &mut dyn Rng,
    ) -> Result<Self, ActionError> {
        Self::with_workers(tournament, games, 1, rng)
    }

    /// If it is hosted, every hand-in is taken to build; and if there are none yet, to come.
    pub fn with_workers(
        mut tournament: TournamentState,
        games: &Games,
        workers: usize,
        rng: &mut dyn Rng,
    ) -> Result<Self, ActionError> {
        suppose_all_are_built(&mut tournament);
        let mut core_time = Duration::ZERO;
        let everyone = vec![true; tournament.entrants.len()];
        play::check_field(&tournament, &everyone)?;
        let mut times = vec![Duration::ZERO; tournament.config.phases.len()];
        let mut lengths = HashMap::new();
        loop {
            let entry = play::next_entry(&tournament, &everyone, rng);
            let Entry::Scheduled { stage, .. } = &entry else {
                return Ok(Self { tournament, games: games.clone(), times, workers, core_time });
            };
            let phase = stage.phase;
            tournament.apply(&JournalEntry { at_ms: 0, entry });
            times[phase] += simulate(&mut tournament, games, workers, |terms| {
                let key = (phase, terms.params.get("size"), terms.seats());
                let turns: &Vec<u32> = lengths.entry(key).or_insert_with(|| {
                    games
                        .get(&terms.game)
                        .map(|game| sample_lengths(game, terms, rng))
                        .unwrap_or_default()
                });
                let time = Duration::from_millis(terms.limits.turn_ms)
                    * turns.choose(rng).copied().unwrap_or(0);
                core_time += time;
                time
            });
        }
    }

    /// Each phase in a sentence.
    pub fn summary(&self) -> Vec<String> {
        let line = |(phase, time): (usize, &Duration)| {
            let tournament = &self.tournament;
            let config = &tournament.config.phases[phase];
            let entrants =
                tournament.schedule.stages_of(phase).next().map_or(0, |stage| stage.field.len());
            let played: Vec<_> = tournament
                .schedule
                .results()
                .filter(|(_, fixture, _)| fixture.phase == phase)
                .collect();
            let rounds = played.iter().map(|(_, fixture, _)| fixture.round + 1).max().unwrap_or(0);
            let each = match config.format {
                Format::League => format!(
                    "a league of {} each",
                    counted(
                        rounds
                            * Shape::of(config, entrants, tournament.config.is_hosted())
                                .round_games,
                        "match"
                    )
                ),
                Format::Ladder => {
                    let games = counted(config.games(), "match");
                    return format!(
                        "phase 1: {}, a ladder of {games} for each version, until uploads close",
                        config.game
                    );
                }
                Format::Knockout => "a knockout".to_owned(),
                Format::Gauntlet => {
                    format!("a gauntlet of {} each", counted(rounds * config.seats(), "match"))
                }
            };
            let matches = counted(played.len(), "match");
            let rounds = counted(rounds, "round");
            format!(
                "phase {}: {}, {entrants} entrants in {each}: {matches} in {rounds}, about {}",
                phase + 1,
                config.game,
                format_duration(*time)
            )
        };
        let total = format!(
            "in all about {}, if every move takes all of turn_ms",
            format_duration(self.times.iter().sum())
        );
        self.times.iter().enumerate().map(line).chain([total]).chain(self.cores()).collect()
    }

    /// What a hosted tournament asks of its machines.
    fn cores(&self) -> Option<String> {
        let rules = &self.tournament.config;
        let limits = rules.hosted.as_ref()?.limits();
        let seats = rules.phases.iter().map(|phase| phase.seats() as u64).max()?;
        let hours = self.core_time.as_secs_f64() / 3600.0;
        Some(format!(
            "that is with {}, each on a core of its own and with {} MB of memory; it is {hours:.2} \
             core-hours of play, so {} would end it within the hour",
            counted(self.workers, "worker"),
            limits.memory_for(seats).max(limits.for_build().memory_for(1)),
            counted(hours.ceil().max(1.0) as usize, "core"),
        ))
    }

    /// The schedule as CSV. Where a pairing depends on results, entrants are shown by their seed.
    pub fn schedule_csv(&self) -> String {
        let tournament = &self.tournament;
        let widest = tournament
            .schedule
            .fixtures()
            .iter()
            .map(|fixture| fixture.seats.len())
            .max()
            .unwrap_or(0);
        let header = ["phase", "round", "game", "size"].map(str::to_owned).into_iter();
        let header = header.chain((0..widest).map(|seat| format!("seat {seat}"))).collect();
        let rows = tournament.schedule.fixtures().iter().map(|fixture| {
            let config = &tournament.config.phases[fixture.phase];
            let is_known = config.top.is_none()
                && (config.format != Format::Knockout
                    || (fixture.phase, fixture.round)
                        == (tournament.config.first_graded_phase(), 0));
            let seeds = tournament
                .schedule
                .stages_of(fixture.phase)
                .next()
                .map_or(&[][..], |stage| &stage.field);
            let name = |&entrant: &EntrantId| match is_known
                || !fixture.contestants().contains(&entrant)
            {
                true => csv_export::text(&tournament.entrants[entrant].name),
                false => format!(
                    "seed {}",
                    1 + seeds.iter().take_while(|&&other| other != entrant).count()
                ),
            };
            let terms = config.terms(&self.games, fixture.size, fixture.seats.len());
            let size = terms.ok().and_then(|terms| terms.params.get("size"));
            let cells = [
                (fixture.phase + 1).to_string(),
                (fixture.round + 1).to_string(),
                config.game.clone(),
                size.map(|size| size.to_string()).unwrap_or_default(),
            ];
            cells.into_iter().chain(fixture.seats.iter().map(name)).collect()
        });
        csv_export::write(std::iter::once(header).chain(rows))
    }
}

/// Makes every submission ready to play. If they are yet to come, everyone has one.
fn suppose_all_are_built(tournament: &mut TournamentState) {
    let are_to_come = tournament.programs.authors().next().is_none()
        || tournament.config.upload_terms().is_some();
    let is_all_supposed = tournament.config.is_hosted() && are_to_come;
    let ready = Build { language: String::new(), result: Ok(Program::default()) };
    for entrant in tournament.entrants.ids() {
        let programs = tournament.programs_mut();
        if is_all_supposed {
            programs.import(
                &[(entrant, HandIn::new(Content::Files(String::new())))],
                None,
                None,
                0,
                0,
            );
        }
        for version in programs.versions(entrant).to_vec() {
            programs.add_build(version.hash().unwrap_or_default(), ready.clone());
        }
    }
}

fn format_duration(time: Duration) -> String {
    match time.as_secs() {
        seconds @ ..120 => format!("{seconds} s"),
        seconds => format!("{} min", (seconds + 30) / 60),
    }
}

/// Plays what is scheduled, in the order that a server would, and gives the time that it takes.
fn simulate(
    tournament: &mut TournamentState,
    games: &Games,
    workers: usize,
    mut length: impl FnMut(&Terms) -> Duration,
) -> Duration {
    let mut dispatcher = Dispatcher::new(tournament, HashSet::new());
    let mut availability =
        vec![Availability::Expected(tournament.config.connections()); tournament.entrants.len()];
    let mut now = Duration::ZERO;
    let mut ends = BinaryHeap::new();
    loop {
        let picked = if tournament.config.is_hosted() {
            let next = || dispatcher.pick_hosted(tournament, now, |_| false);
            std::iter::from_fn(next).take(workers - ends.len()).collect()
        } else {
            dispatcher.pick(tournament, &mut availability, now)
        };
        for number in picked {
            let fixture = &tournament.schedule[number];
            let terms = tournament.config.phases[fixture.phase].terms(
                games,
                fixture.size,
                fixture.seats.len(),
            );
            let time = terms.map_or(Duration::ZERO, |terms| length(&terms));
            ends.push(Reverse((now + time, number)));
        }
        let Some(Reverse((end, fixture))) = ends.pop() else { break };
        now = end;
        dispatcher.finish(fixture, tournament, true);
        for &entrant in tournament.schedule[fixture].contestants() {
            if let Availability::Expected(free) = &mut availability[entrant] {
                *free += 1;
            }
        }
        let seats = vec![SeatOutcome::default(); tournament.schedule[fixture].seats.len()];
        let outcome = MatchSummary {
            match_id: String::new(),
            seats,
            processor: None,
            built_in_release: None,
            game_hash: None,
        };
        tournament.apply(&JournalEntry {
            at_ms: 0,
            entry: Entry::Played { fixture, outcome, elapsed_ms: 0 },
        });
    }
    if let Some(entry) = dispatcher.cut() {
        tournament.apply(&JournalEntry { at_ms: 0, entry });
    }
    now
}

/// How many turns some random games take, between players that only avoid losing at once.
fn sample_lengths(game: &GameType, terms: &Terms, rng: &mut dyn Rng) -> Vec<u32> {
    let mut lengths = Vec::new();
    let mut work = 0;
    while lengths.len() < MOST_SAMPLES && work < MOST_WORK {
        let Some((turns, choices)) = sample_length(game, terms, rng) else { break };
        lengths.push(turns);
        work += turns as usize * choices;
    }
    lengths
}

/// One random game's turns, and how many moves there were to choose from in its first.
fn sample_length(game: &GameType, terms: &Terms, rng: &mut dyn Rng) -> Option<(u32, usize)> {
    let mut position = game.start(&terms.params, rng).ok()?;
    let mut turns = 0;
    let mut choices = 0;
    loop {
        while let Some(chance) = position.random_chance(rng) {
            position.resolve(&chance).ok()?;
        }
        let actor = position.actor();
        let Some(&first) = actor.seats().first() else { return Some((turns, choices)) };
        if turns == 0 {
            choices = position.legal(first).len();
        }
        turns += 1;
        for &seat in actor.seats() {
            let choice =
                position.random_safe_move(seat, rng).or_else(|| position.legal(seat).pop());
            position.play(seat, &choice?).ok()?;
        }
    }
}
