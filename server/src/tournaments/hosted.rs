//! Hosted play: workers build the submissions and play their matches, a few jobs at a time.

use std::collections::{BTreeSet, VecDeque};

use tokio::time::Instant;
use tracing::warn;
use turnstone_protocol::printable;
use turnstone_protocol::work::{BuildJob, Built, HostFault, Job};
use turnstone_tournament::{
    Build, BuildQueue, Dispatcher, Entry, FixtureId, HostedProgress, TournamentState, play,
};

use super::Stopwatch;
use super::command::{Command, FailedJob};
use super::host_faults::{HostFaults, Work};
use super::jobs::{JobSender, checked_build, checked_match};
use super::ladder::LadderPlay;
use super::result_queue::MatchResult;
use crate::lobby::Attendance;
use crate::store::HostedRow;
use crate::workers::Priority;

/// The time left is judged from this many of the latest matches.
const PACE_MATCHES: usize = 200;

pub(super) struct HostedPlay {
    jobs: JobSender,
    pub(super) ladder: LadderPlay,
    pub(super) faults: HostFaults,
    /// The versions that have been given to the workers.
    building: BTreeSet<String>,
    /// When the latest matches ended.
    ends: VecDeque<Instant>,
}

impl HostedPlay {
    pub(super) fn new(jobs: JobSender) -> Self {
        Self {
            ladder: LadderPlay::new(jobs.clone()),
            jobs,
            faults: HostFaults::default(),
            building: BTreeSet::new(),
            ends: VecDeque::new(),
        }
    }

    /// An entrant is there if it has a program that can play.
    pub(super) fn attendance(tournament: &TournamentState) -> Vec<Attendance> {
        let programs =
            tournament.entrants.ids().map(|entrant| tournament.programs.in_play(entrant));
        programs.map(|program| program.map_or(Attendance::Away, |_| Attendance::Ready)).collect()
    }

    pub(super) fn builds_under_way(&self) -> usize {
        self.building.len()
    }

    /// Each worker has one job and another waiting, so that none is idle while a result is stored.
    /// A ladder's matches do not count, so they never hold up a build.
    fn has_room_for_a_job(&self, dispatcher: &Dispatcher) -> bool {
        let context = &self.jobs.context;
        self.building.len() + dispatcher.running().len()
            < (2 * context.workers.worker_count()).max(1)
            && !context.shutdown.draining.is_cancelled()
    }

    pub(super) fn start_builds(&mut self, tournament: &TournamentState, dispatcher: &Dispatcher) {
        let mut awaited = play::awaited_builds(tournament);
        while self.has_room_for_a_job(dispatcher)
            && let Some((_, version)) = awaited.next()
        {
            let work = Work::Build(version.to_owned());
            if self.faults.is_set_aside(&work) || !self.building.insert(version.to_owned()) {
                continue;
            }
            let job = play::build_job(tournament, version, self.jobs.context.catalog.games())
                .expect("the phases are playable");
            let pool = self.jobs.context.schedule_pool.clone();
            self.jobs.submit(
                &tournament.config.name,
                Job::Build(job.clone()),
                Priority::Normal,
                async move |output| {
                    let built =
                        pool.run(|| checked_build(output)).await.map_err(HostFault::new)??;
                    Ok(Command::BuildOver(Box::new((job, built))))
                },
                FailedJob::Build(version.to_owned()),
            );
        }
    }

    pub(super) fn start_matches(
        &self,
        tournament: &TournamentState,
        dispatcher: &mut Dispatcher,
        clock: Stopwatch,
    ) {
        let is_set_aside = |fixture| self.faults.is_set_aside(&Work::Match(fixture));
        while self.has_room_for_a_job(dispatcher)
            && let Some(fixture) = dispatcher.pick_hosted(tournament, clock.elapsed(), is_set_aside)
        {
            let games = self.jobs.context.catalog.games().clone();
            let match_id = uuid::Uuid::new_v4().to_string();
            let job = play::match_job(tournament, fixture, match_id, &games)
                .expect("the phase is playable");
            let entrants = tournament.schedule[fixture].seats.clone();
            let allows_busy = tournament.config.allows_busy();
            self.jobs.submit(
                &tournament.config.name,
                Job::Match(job.clone()),
                Priority::Normal,
                async move |output| {
                    let (record, logs) = checked_match(output, &job, &entrants, &games)?;
                    if !allows_busy {
                        HostFault::check_thinking_time(&record)?;
                    }
                    let result = MatchResult::of_fixture(fixture, &record, logs, clock, None);
                    Ok(Command::Played(Box::new(result)))
                },
                FailedJob::Match(fixture),
            );
        }
    }

    /// What is to be stored of a build. That is nothing if, while it ran, an edit changed the terms,
    /// `undo` called it off, or another worker's build fixed other tools.
    pub(super) fn build_ended(
        &mut self,
        tournament: &TournamentState,
        job: BuildJob,
        Built { language, log, result, tools }: Built,
    ) -> Option<(Entry, Vec<HostedRow>)> {
        let version = job.version.clone();
        self.building.remove(&version);
        let games = self.jobs.context.catalog.games();
        let wanted = play::build_job(tournament, &version, games).ok()?;
        let is_wanted = wanted.tools.agrees_with(&tools)
            && BuildJob { tools: job.tools.clone(), ..wanted } == job;
        if !is_wanted || tournament.programs.is_built(&version) {
            return None;
        }
        let mut rows = vec![HostedRow::BuildLog { version: version.clone(), log }];
        let result = result.map(|(program, zip)| {
            rows.push(HostedRow::Files { hash: program.hash.clone(), zip: zip.0 });
            program
        });
        Some((
            Entry::Built { version, build: Build { language, result, tools: Some(tools) } },
            rows,
        ))
    }

    /// With no `fault`, the build was only withdrawn.
    pub(super) fn build_failed(
        &mut self,
        tournament: &TournamentState,
        version: String,
        fault: Option<HostFault>,
    ) {
        self.building.remove(&version);
        let Some(HostFault { why, .. }) = fault else { return };
        let author = play::awaited_builds(tournament)
            .find(|(_, awaited)| *awaited == version)
            .map_or("an entrant", |(entrant, _)| &tournament.entrants[entrant].name);
        warn!("cannot build a submission: {}", printable(&why));
        let why = format!("cannot build and try out the submission of {author}: {why}");
        self.faults.failed(Work::Build(version), &[], why);
    }

    /// Gives the entry that notes the fault, unless the fixture is no longer in the schedule.
    pub(super) fn match_failed(
        &mut self,
        tournament: &TournamentState,
        fixture: FixtureId,
        HostFault { why, seat, is_busy }: HostFault,
    ) -> Option<Entry> {
        let seats = &tournament.schedule.fixtures().get(fixture.0)?.seats;
        if is_busy {
            self.faults.found_busy(Work::Match(fixture), why.clone());
        } else {
            let blamed = seat.and_then(|seat| seats.get(seat));
            let mut suspects = blamed.map_or(seats.clone(), |&entrant| vec![entrant]);
            suspects.retain(|&entrant| tournament.entrants[entrant].bot().is_none());
            self.faults.failed(Work::Match(fixture), &suspects, why.clone());
        }
        Some(Entry::HostFailed { fixture, why })
    }

    pub(super) fn match_ended(&mut self, fixture: FixtureId) {
        self.faults.succeeded(&Work::Match(fixture));
        self.ends.push_back(Instant::now());
        if self.ends.len() > PACE_MATCHES {
            self.ends.pop_front();
        }
    }

    pub(super) fn forget_pace(&mut self) {
        self.ends.clear();
    }

    pub(super) fn build_queue(&self) -> BuildQueue {
        BuildQueue {
            workers: self.jobs.context.workers.worker_count(),
            delayed: self.faults.delayed_builds().cloned().collect(),
        }
    }

    /// Adds what the journal cannot say: what the workers are doing, and how long they will take.
    pub(super) fn complete_progress(&self, progress: &mut HostedProgress, matches_left: usize) {
        progress.trouble = self.faults.worst_trouble().cloned();
        progress.workers = self.jobs.context.workers.workers();
        if let Some(first) = self.ends.front().filter(|_| self.ends.len() >= 3 && progress.is_busy)
        {
            let each = first.elapsed().as_secs_f64() / (self.ends.len() - 1) as f64;
            progress.seconds_left = Some((each * matches_left as f64).ceil() as u64);
        }
    }
}
