//! A tournament of one submission, played in this process with no server and no store.
//!
//! The server's director does not play it. In an autograder the program has no sandbox, so it could
//! reach a server's port, and its first job that keeps failing must end the command with no grade.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use indicatif::ProgressBar;
use rayon::ThreadPoolBuilder;
use turnstone_agents::Catalog;
use turnstone_course::{Files, Limits, Recipe, Submissions, new_tournament};
use turnstone_protocol::Record;
use turnstone_protocol::work::{BuildJob, HostFault, MatchJob, Played, Program, SeatPlayer};
use turnstone_runner::JobRunner;
use turnstone_sdk::rand;
use turnstone_tournament::{
    Build, EntrantId, EntrantLogs, Entry, FaultReport, FixtureId, JournalEntry, MatchSummary,
    Person, State, TournamentConfig, TournamentState, play,
};

/// The one entrant that is graded.
const STUDENT: EntrantId = EntrantId(0);
/// Its name.
pub(super) const ENTRANT: &str = "your program";
/// How often a job is tried, if it fails through the host's fault.
const TRIES: usize = 5;
/// How long a job waits after a busy machine has spoiled it.
const BUSY_WAIT: Duration = Duration::from_secs(2);

/// A sample is given this many matches at a time, since each batch starts its workers afresh.
const SAMPLE_BATCH: usize = 200;

/// A run that only estimates a grade, for calibration.
#[derive(Clone, Copy)]
pub(super) struct Sample<'a> {
    /// No match is begun once it has played for this long.
    pub(super) time: Duration,
    /// The built-in agent that plays in the place of the submission.
    pub(super) built_in: Option<&'a str>,
}

pub(super) struct LocalRun<'a> {
    pub(super) tournament: TournamentState,
    pub(super) records: Vec<Record>,
    workers: Workers<'a>,
    sample: Option<Sample<'a>>,
    build_log: String,
    faults: Vec<FaultReport>,
}

pub(super) struct Workers<'a> {
    pub(super) catalog: &'a Catalog,
    pub(super) count: usize,
    pub(super) has_sandbox: bool,
    /// The zips of the submissions and of the built programs, by their hashes.
    pub(super) zips: HashMap<String, Vec<u8>>,
}

impl<'a> LocalRun<'a> {
    /// Builds the submissions, and if the entrant's can play, plays every phase on fresh secret deals.
    pub(super) fn play(
        config: &TournamentConfig,
        submissions: Submissions,
        mut workers: Workers<'a>,
        sample: Option<Sample<'a>>,
    ) -> Result<Self> {
        let catalog = workers.catalog;
        let person = Person { name: ENTRANT.to_owned(), extra: Vec::new() };
        let tournament = submissions.added_to(new_tournament(config, vec![person], catalog)?)?;
        workers.zips.extend(submissions.files.into_iter().map(|files| (files.hash, files.zip)));

        let mut run = Self {
            tournament,
            records: Vec::new(),
            workers,
            sample,
            build_log: String::new(),
            faults: Vec::new(),
        };
        run.build_all()?;
        if run.is_ready() {
            play::check_field(&run.tournament, &[])?;
            run.play_all()?;
        }
        Ok(run)
    }

    pub(super) fn is_ready(&self) -> bool {
        self.tournament.programs.in_play(STUDENT).is_some()
    }

    pub(super) fn logs(&self) -> EntrantLogs {
        let submission = self.tournament.programs.submission(STUDENT, ENTRANT);
        let newest = self.tournament.programs.versions(STUDENT).last();
        let notes = newest.map(|version| version.submission.notes.clone()).unwrap_or_default();
        EntrantLogs { submission, build_log: notes + &self.build_log, faults: self.faults.clone() }
    }

    fn built_in(&self) -> Option<&str> {
        self.sample?.built_in
    }

    fn apply(&mut self, entry: Entry) {
        self.tournament.apply(&JournalEntry { at_ms: 0, entry });
    }

    fn build_all(&mut self) -> Result<()> {
        let awaited = play::awaited_builds(&self.tournament);
        for (entrant, version) in
            awaited.map(|(entrant, hash)| (entrant, hash.to_owned())).collect::<Vec<_>>()
        {
            if entrant == STUDENT && self.built_in().is_some() {
                let build =
                    Build { language: String::new(), result: Ok(Program::default()), tools: None };
                self.apply(Entry::Built { version: version.clone(), build });
            }
            if self.tournament.programs.is_built(&version) {
                continue;
            }
            let job = play::build_job(&self.tournament, &version, self.workers.catalog.games())?;
            self.workers.check_turns(&job)?;
            let built = self
                .workers
                .run(vec![job], None, &ProgressBar::hidden(), |runner, job, fetch| {
                    runner.build(job, fetch)
                })?
                .remove(0);
            if entrant == STUDENT {
                self.build_log = built.log;
            }
            let result = built.result.and_then(|(program, zip)| {
                self.workers.zips.insert(program.hash.clone(), zip.0);
                program
                    .copied_work()
                    .filter(|_| entrant == STUDENT && self.sample.is_none())
                    .map_or(Ok(program), Err)
            });
            let build = Build { language: built.language, result, tools: Some(built.tools) };
            self.apply(Entry::Built { version, build });
        }
        Ok(())
    }

    fn play_all(&mut self) -> Result<()> {
        let bar = ProgressBar::new(0);
        let rng = &mut rand::rng();
        let deadline = self.sample.map(|sample| Instant::now() + sample.time);
        let batch = if deadline.is_some() { SAMPLE_BATCH } else { self.workers.count };
        self.apply(Entry::Started { present: false });
        // No phase here depends on another, so they are all scheduled at once.
        while self.tournament.state != State::Finished {
            self.apply(play::next_entry(&self.tournament, &[], rng));
        }
        loop {
            bar.set_length(play::scheduled(&self.tournament) as u64);
            let jobs = self.open_jobs()?;
            let allows_busy = self.tournament.config.allows_busy();
            let all_played =
                self.workers.run(jobs, deadline, &bar, |runner, job: &MatchJob, fetch| {
                    let played = runner.play(job.clone(), fetch)?;
                    if !allows_busy {
                        HostFault::check_thinking_time(&played.record)?;
                    }
                    Ok(played)
                })?;
            for played in all_played {
                self.keep(played)?;
            }
            let extra = play::extra_games(&self.tournament, batch, rng);
            let Some(extra) = extra.filter(|_| !has_passed(deadline)) else {
                break;
            };
            self.apply(extra);
        }
        bar.finish_and_clear();
        Ok(())
    }

    /// A job for each match that is yet to be played, in the order of the deals.
    fn open_jobs(&self) -> Result<Vec<MatchJob>> {
        let (tournament, games) = (&self.tournament, self.workers.catalog.games());
        let mut open: Vec<FixtureId> =
            tournament.schedule.ids().filter(|&id| tournament.schedule.is_open(id)).collect();
        open.sort_by_key(|&id| tournament.schedule[id].deal);
        let mut jobs = Vec::new();
        for id in open {
            let mut job = play::match_job(tournament, id, id.0.to_string(), games)?;
            let fixture = &tournament.schedule[id];
            if let Some((name, seat)) = self.built_in().zip(fixture.tested_seat) {
                let nodes = tournament.config.phases[fixture.phase].nodes();
                job.seats[seat].player = SeatPlayer::BuiltIn { name: name.to_owned(), nodes };
            }
            jobs.push(job);
        }
        Ok(jobs)
    }

    fn keep(&mut self, Played { record, logs }: Played) -> Result<()> {
        let Some(fixture) = record.tournament.as_ref().map(|tag| FixtureId(tag.fixture)) else {
            bail!("a record has no fixture")
        };
        let own = self.tournament.schedule[fixture]
            .tested_seat
            .and_then(|seat| logs.into_iter().nth(seat));
        if let Some(verdict) = own.and_then(|log| log.verdict) {
            self.faults.push(FaultReport {
                match_id: record.match_id.clone(),
                version: String::new(),
                verdict,
            });
        }
        self.apply(Entry::Played { fixture, outcome: MatchSummary::of(&record), elapsed_ms: 0 });
        self.records.push(record);
        Ok(())
    }
}

type Fetch<'a> = dyn Fn(&str) -> Result<Files, HostFault> + 'a;

impl Workers<'_> {
    fn fetch(&self, hash: &str) -> Result<Files, HostFault> {
        let zip = self.zips.get(hash).map_or(&[][..], Vec::as_slice);
        Files::from_zip(zip, Limits::PROGRAM).map_err(HostFault::new)
    }

    /// Turns that are too short for a program's framework are the rubric's fault, and earn no zero.
    fn check_turns(&self, job: &BuildJob) -> Result<()> {
        let library = job.library.as_deref().map(|hash| self.fetch(hash)).transpose()?;
        match Recipe::of(
            &self.fetch(&job.version)?,
            library.as_ref(),
            &job.defaults,
            job.rules.first(),
        ) {
            Ok(recipe) => {
                recipe.check_turns(job.trials.iter().map(|game| &game.terms)).context("no grade")
            }
            Err(_) => Ok(()),
        }
    }

    /// Does `work` on each job, on threads that have a core each. The results come in any order.
    /// After any `deadline`, each thread takes no job but its first.
    fn run<J: Send, T: Send>(
        &self,
        jobs: Vec<J>,
        deadline: Option<Instant>,
        bar: &ProgressBar,
        work: impl Fn(&mut JobRunner, &J, &Fetch<'_>) -> Result<T, HostFault> + Sync,
    ) -> Result<Vec<T>> {
        let threads =
            ThreadPoolBuilder::new().num_threads(self.count.min(jobs.len()).max(1)).build()?;
        let queue = Mutex::new(jobs.into_iter());
        let next_job = || queue.lock().ok()?.next();
        let fetch = |hash: &str| self.fetch(hash);
        let by_thread = threads.broadcast(|_| {
            let mut runner = match self.has_sandbox {
                true => JobRunner::sandboxed(self.catalog)?,
                false => JobRunner::without_sandbox(self.catalog)?,
            };
            let mut results = Vec::new();
            while let Some(job) = next_job() {
                results.push(with_retries(|| work(&mut runner, &job, &fetch))?);
                bar.inc(1);
                if has_passed(deadline) {
                    break;
                }
            }
            Ok(results)
        });
        let by_thread: Result<Vec<Vec<T>>, HostFault> = by_thread.into_iter().collect();
        let by_thread = by_thread.context(
            "there is no grade, because this machine had a problem that your agent did not cause",
        )?;
        Ok(by_thread.into_iter().flatten().collect())
    }
}

fn has_passed(deadline: Option<Instant>) -> bool {
    deadline.is_some_and(|deadline| Instant::now() >= deadline)
}

fn with_retries<T>(mut job: impl FnMut() -> Result<T, HostFault>) -> Result<T, HostFault> {
    for _ in 1..TRIES {
        match job() {
            Err(fault) if fault.is_busy => std::thread::sleep(BUSY_WAIT),
            Err(_) => {}
            done => return done,
        }
    }
    job()
}
