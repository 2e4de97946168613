//! The dry run's forecast: the schedule, and how long it will take. It plays the whole tournament on paper.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet};
use std::ops::Range;
use std::time::Duration;

use rand::Rng;
use rand::seq::{IndexedRandom, SliceRandom};
use turnstone_games::Games;
use turnstone_protocol::counted;
use turnstone_protocol::work::Program;

use crate::config::rubric::{Kind, percent};
use crate::matches::{SeatOutcome, WIN};
use crate::pairing::league::Shape;
use crate::{
    ActionError, Availability, Build, Content, Dispatcher, Entry, Fixture, FixtureId, Format,
    JournalEntry, MatchSummary, PhaseId, ReceivedSubmission, TournamentState, csv_export, play,
};

/// Where the number of games depends on the results, the estimate is for a class whose true means are spread
/// evenly over this range.
const LIKELY_MEANS: Range<f64> = 0.3..0.95;

/// Says how long a fixture's match takes, if every program uses its time.
pub type MatchTime<'a> = dyn FnMut(&TournamentState, &Fixture) -> Duration + 'a;

/// The tournament as it would go if everyone came.
pub struct Forecast {
    games: Games,
    /// How many workers play a hosted tournament.
    workers: usize,
    /// With only the games that are sure to be played.
    least: PaperRun,
    likely: PaperRun,
    /// With every student right at a line of the rubric.
    most: PaperRun,
}

/// How strong the students are taken to be.
#[derive(Clone, Copy, PartialEq)]
enum Class {
    /// Every grade is settled by the first games.
    Clear,
    Spread,
    Close,
}

/// A tournament that is played on paper.
#[derive(Clone)]
struct PaperRun {
    tournament: TournamentState,
    /// How long each phase takes.
    times: Vec<Duration>,
    /// The time of all its matches, added up.
    core_time: Duration,
}

impl Forecast {
    /// `games` are those with which the tournament was created. If it is hosted, every submission is taken to build; and if there are none yet, to come.
    pub fn new(
        mut tournament: TournamentState,
        games: &Games,
        workers: usize,
        match_time: &mut MatchTime<'_>,
        rng: &mut dyn Rng,
    ) -> Result<Self, ActionError> {
        suppose_all_are_built(&mut tournament);
        play::check_field(&tournament, &vec![true; tournament.entrants.len()])?;
        let has_range = tournament.config.phase_ids().any(|phase| may_play_on(&tournament, phase));
        let least = PaperRun::of(&tournament, Class::Clear, workers, match_time, rng);
        let [likely, most] = [Class::Spread, Class::Close].map(|class| match has_range {
            true => PaperRun::of(&tournament, class, workers, match_time, rng),
            false => least.clone(),
        });
        Ok(Self { games: games.clone(), workers, least, likely, most })
    }

    /// About how long it all takes.
    pub fn time(&self) -> Duration {
        self.likely.time()
    }

    /// Each phase in a sentence.
    pub fn summary(&self) -> Vec<String> {
        let phases =
            self.least.tournament.config.phase_ids().map(|phase| self.describe_phase(phase));
        let total = format!(
            "the total time is about {}, if every program uses all its time",
            format_duration(self.time())
        );
        phases.chain([total]).chain(self.range()).chain(self.cores()).collect()
    }

    fn range(&self) -> Option<String> {
        let shortest = format_duration(self.least.time().min(self.time()));
        let longest = format_duration(self.most.time().max(self.time()));
        (shortest != longest).then(|| {
            format!(
                "the time can range from {shortest} (if every grade is clear at once) to {longest} \
             (if every grade needs the most matches); the estimate assumes that students' means are \
             spread from {} to {}",
                percent(LIKELY_MEANS.start),
                percent(LIKELY_MEANS.end),
            )
        })
    }

    fn describe_phase(&self, phase: PhaseId) -> String {
        let tournament = &self.least.tournament;
        let TournamentState { config, schedule, .. } = tournament;
        let (is_hosted, config) = (config.is_hosted(), &config.phases[phase]);
        let start = format!("phase {}: {}", phase.number(), config.game);
        let entrants = schedule.first_stage(phase).map_or(0, |stage| stage.field.len());
        let rounds = schedule.results_of(phase).map(|(_, fixture, _)| fixture.round + 1);
        let rounds = rounds.max().unwrap_or(0);
        let matches = |count| counted(count, "match");
        let [least, likely, most] =
            [&self.least, &self.likely, &self.most].map(|run| run.matches_in(phase));
        let may_grow = may_play_on(tournament, phase) && most.max(likely) > least;
        let at_least = if may_grow { "at least " } else { "" };
        let format = match config.format {
            Format::Ladder => {
                let games = matches(config.games());
                return format!(
                    "{start}, a ladder of {games} for each version, until uploads close"
                );
            }
            Format::League => {
                let round_games =
                    Shape::of(config, tournament.quota(phase), entrants, is_hosted).round_games;
                format!("a league of {at_least}{} each", matches(rounds * round_games))
            }
            Format::Positions => format!("a test of {} each", counted(rounds, "position")),
            Format::Knockout => "a knockout".to_owned(),
            Format::Gauntlet => {
                format!("a gauntlet of {at_least}{} each", matches(rounds * config.seats()))
            }
        };
        let time = format_duration(self.likely.times[phase]);
        if may_grow {
            let (likely, most) = (matches(likely), most.max(likely));
            return format!(
                "{start}, {entrants} entrants in {format}: about {likely} in total ({least} to {most}), about {time}"
            );
        }
        let (all, rounds) = (matches(least), counted(rounds, "round"));
        format!("{start}, {entrants} entrants in {format}: {all} in {rounds}, about {time}")
    }

    /// What a hosted tournament asks of its machines.
    fn cores(&self) -> Option<String> {
        let rules = &self.least.tournament.config;
        let limits = rules.hosted.as_ref()?.limits();
        let seats = rules.phases.iter().map(|phase| phase.seats() as u64).max()?;
        let hours = self.likely.core_time.as_secs_f64() / 3600.0;
        let mut needs = format!(
            "this estimate is for {}; a worker needs its own core and {} MB of memory; the \
             matches take {hours:.2} core-hours in total",
            counted(self.workers, "worker"),
            limits.memory_for(seats).max(limits.for_build().memory_for(1)),
        );
        let for_an_hour = hours.ceil() as usize;
        if for_an_hour > self.workers.max(1) {
            needs += &format!(", so you would need {for_an_hour} workers to finish in an hour");
        }
        Some(needs)
    }

    /// The schedule as CSV, as far as it is known. Where a pairing depends on results, entrants are shown by their seed.
    pub fn schedule_csv(&self) -> String {
        let fixtures = self.least.tournament.schedule.fixtures();
        let widest = fixtures.iter().map(|fixture| fixture.seats.len()).max().unwrap_or(0);
        let header = ["phase", "round", "game", "size"].map(str::to_owned).into_iter();
        let header = header.chain((0..widest).map(|seat| format!("seat {seat}"))).collect();
        csv_export::write([header].into_iter().chain(fixtures.iter().map(|next| self.row(next))))
    }

    fn row(&self, fixture: &Fixture) -> Vec<String> {
        let TournamentState { config, schedule, entrants, .. } = &self.least.tournament;
        let phase = &config.phases[fixture.phase];
        let is_first_round = fixture.phase == config.first_graded_phase() && fixture.round == 0;
        let is_known = phase.top.is_none() && (phase.format != Format::Knockout || is_first_round);
        let seeds = schedule.first_stage(fixture.phase).map_or(&[][..], |stage| &stage.field);
        let terms = phase.terms(&self.games, fixture.size, fixture.seats.len());
        let size = terms.ok().and_then(|terms| terms.params.get("size"));
        let mut row = vec![fixture.phase.number().to_string(), (fixture.round + 1).to_string()];
        row.extend([phase.game.clone(), size.map(|size| size.to_string()).unwrap_or_default()]);
        for entrant in &fixture.seats {
            row.push(if is_known || !fixture.contestants().contains(entrant) {
                csv_export::text(&entrants[*entrant].name)
            } else {
                format!("seed {}", 1 + seeds.iter().take_while(|&seed| seed != entrant).count())
            });
        }
        row
    }
}

/// Makes every submission ready to play. If they are yet to come, everyone has one.
fn suppose_all_are_built(tournament: &mut TournamentState) {
    let are_to_come = tournament.programs.authors().next().is_none()
        || tournament.config.upload_terms().is_some();
    let is_all_supposed = tournament.config.is_hosted() && are_to_come;
    let ready = Build { language: String::new(), result: Ok(Program::default()), tools: None };
    for entrant in tournament.entrants.ids() {
        let programs = tournament.programs_mut();
        if is_all_supposed {
            let submission = ReceivedSubmission::new(Content::Files(String::new()));
            programs.import(&[(entrant, submission)], None, None, 0, 0);
        }
        for version in programs.versions(entrant).to_vec() {
            programs.add_build(version.hash().unwrap_or_default(), ready.clone());
        }
    }
}

fn format_duration(time: Duration) -> String {
    match time.as_secs() {
        seconds @ ..120 => format!("{seconds} s"),
        seconds @ ..10_800 => format!("{} min", (seconds + 30) / 60),
        _ => format!("{:.1} h", time.as_secs_f64() / 3600.0),
    }
}

/// Whether the results decide how many games a phase has.
fn may_play_on(tournament: &TournamentState, phase: PhaseId) -> bool {
    let config = &tournament.config.phases[phase];
    let has_threshold = !tournament.config.rubric().thresholds(phase).is_empty();
    tournament.is_adaptive(phase) || (config.most_deals() > config.deals() && has_threshold)
}

impl Class {
    /// Each entrant's odds of a win in `phase`, against a gauntlet's opponents together.
    fn odds(self, tournament: &TournamentState, phase: PhaseId, rng: &mut dyn Rng) -> Vec<f64> {
        let count = tournament.entrants.len();
        let hardest = tournament.config.rubric().kinds_in(phase).find_map(|kind| match kind {
            Kind::Threshold(mean) => Some(mean.clamp(0.01, 0.99)),
            Kind::Slope(low, high) => Some(low.midpoint(high)),
            _ => None,
        });
        let Range { start, end } = LIKELY_MEANS;
        let mean = |place: usize| match self {
            Self::Close => hardest.unwrap_or(0.5),
            Self::Clear | Self::Spread => {
                start + (end - start) * (place as f64 + 0.5) / count as f64
            }
        };
        let mut odds: Vec<f64> = (0..count).map(mean).map(|mean| mean / (1.0 - mean)).collect();
        odds.shuffle(rng);
        odds
    }
}

impl PaperRun {
    fn of(
        tournament: &TournamentState,
        class: Class,
        workers: usize,
        match_time: &mut MatchTime<'_>,
        rng: &mut dyn Rng,
    ) -> Self {
        let times = vec![Duration::ZERO; tournament.config.phases.len()];
        let mut run = Self { tournament: tournament.clone(), times, core_time: Duration::ZERO };
        let everyone = vec![true; tournament.entrants.len()];
        loop {
            let entry = play::next_entry(&run.tournament, &everyone, rng);
            let Entry::Scheduled { stage, .. } = &entry else { return run };
            let phase = stage.phase;
            let odds = class.odds(tournament, phase, rng);
            let mut next = Some(entry);
            while let Some(entry) = next.take() {
                run.apply(entry);
                let time = run.play_scheduled(&odds, workers, match_time, rng);
                run.times[phase] += time;
                if class != Class::Clear {
                    next = play::extra_games(&run.tournament, workers, rng);
                }
            }
        }
    }

    fn time(&self) -> Duration {
        self.times.iter().sum()
    }

    fn matches_in(&self, phase: PhaseId) -> usize {
        self.tournament.schedule.results_of(phase).count()
    }

    fn apply(&mut self, entry: Entry) {
        self.tournament.apply(&JournalEntry { at_ms: 0, entry });
    }

    /// Plays what is scheduled, in the order that a server would, and gives the time that it takes.
    fn play_scheduled(
        &mut self,
        odds: &[f64],
        workers: usize,
        match_time: &mut MatchTime<'_>,
        rng: &mut dyn Rng,
    ) -> Duration {
        let mut dispatcher = Dispatcher::new(&self.tournament, HashSet::new());
        let mut availability =
            vec![Availability::Expected(self.tournament.config.connections()); odds.len()];
        let mut now = Duration::ZERO;
        let mut ends = BinaryHeap::new();
        loop {
            let tournament = &self.tournament;
            let picked = if tournament.config.is_hosted() {
                let next = || dispatcher.pick_hosted(tournament, now, |_| false);
                std::iter::from_fn(next).take(workers - ends.len()).collect()
            } else {
                dispatcher.pick(tournament, &mut availability, now)
            };
            for number in picked {
                let time = match_time(tournament, &tournament.schedule[number]);
                self.core_time += time;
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
            self.draw_result(fixture, odds, rng);
        }
        if let Some(entry) = dispatcher.cut() {
            self.apply(entry);
        }
        now
    }

    /// Gives the win to a seat with a chance that goes by its entrant's `odds`.
    fn draw_result(&mut self, fixture: FixtureId, odds: &[f64], rng: &mut dyn Rng) {
        let Fixture { seats, tested_seat, .. } = &self.tournament.schedule[fixture];
        let is_opponent = |seat: usize| tested_seat.is_some_and(|tested| tested != seat);
        let weight = |&seat: &usize| {
            if is_opponent(seat) { 1.0 / (seats.len() - 1) as f64 } else { odds[seats[seat]] }
        };
        let places: Vec<usize> = (0..seats.len()).collect();
        let winner = places.choose_weighted(rng, weight).map_or(0, |&winner| winner);
        let mut seats = vec![SeatOutcome::default(); places.len()];
        seats[winner].shares = WIN;
        let outcome = MatchSummary { seats, ..MatchSummary::default() };
        self.apply(Entry::Played { fixture, outcome, elapsed_ms: 0 });
    }
}
