//! How a director runs a hosted tournament: it gives builds and matches to the workers, a few at a time.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::{Instant, sleep};
use tracing::{Instrument, warn};
use turnstone_protocol::printable;
use turnstone_protocol::work::{BuildJob, Built, HostFault, Job, Output};
use turnstone_tournament::{Build, Entry, FixtureId, Format, HostedProgress, State, play};

use super::Director;
use crate::store::HostedRow;
use crate::tournaments::command::Command;
use crate::tournaments::host_faults::{HostFaults, Remedy, Work};
use crate::tournaments::job_results::{checked_build, checked_match};
use crate::workers::{JobResult, Priority};

/// How long a job that has failed waits before it is tried again.
const RETRY_WAIT: Duration = Duration::from_millis(300);
/// The same after a busy machine has spoiled it, so that a short burst of other work can end.
const BUSY_WAIT: Duration = Duration::from_secs(2);
/// The time left is judged from this many of the latest matches.
const PACE_MATCHES: usize = 200;

#[derive(Default)]
pub(super) struct HostedPlay {
    /// The versions that have been given to the workers.
    building: BTreeSet<String>,
    pub(super) faults: HostFaults,
    /// When the latest matches ended.
    pub(super) ends: VecDeque<Instant>,
    /// When the builds that the host had failed were last let through again.
    pub(super) last_retry: Option<Instant>,
}

impl Director {
    /// Its builds and scheduled matches that are with the workers. A ladder's matches do not hold those up.
    pub(super) fn jobs_out(&self) -> usize {
        self.hosted.building.len() + self.dispatcher.running().len()
    }

    /// Each worker has one job and another waiting, so that none is idle while a result is stored.
    fn has_room_for_a_job(&self) -> bool {
        self.jobs_out() < (2 * self.context.workers.worker_count()).max(1)
            && !self.context.shutdown.draining.is_cancelled()
    }

    /// Builds go on whatever the tournament's state, so that hand-ins have verdicts before the start.
    pub(super) fn start_builds(&mut self) {
        let tournament = Arc::clone(&self.tournament);
        let mut awaited = play::awaited_builds(&tournament);
        while self.unplayable.is_none()
            && self.has_room_for_a_job()
            && let Some((_, version)) = awaited.next()
        {
            let work = Work::Build(version.to_owned());
            if self.hosted.faults.is_set_aside(&work)
                || !self.hosted.building.insert(version.to_owned())
            {
                continue;
            }
            let job = play::build_job(&tournament, version, &self.context.house.games())
                .expect("the phases are playable");
            let result = self.context.workers.submit(
                &tournament.config.name,
                Job::Build(job.clone()),
                Priority::Normal,
            );
            let (director, pool) = (self.sender.clone(), self.context.schedule_pool.clone());
            self.follow(
                result,
                |fault| Command::JobFailed { work, fault },
                move |output| async move {
                    let built =
                        pool.run(|| checked_build(output)).await.map_err(HostFault::new)??;
                    let _ = director.send(Command::BuildOver(Box::new((job, built)))).await;
                    Ok(())
                },
            );
        }
    }

    pub(super) fn start_hosted_matches(&mut self) {
        let games = self.context.house.games();
        while self.has_room_for_a_job() {
            let is_set_aside = |number| self.hosted.faults.is_set_aside(&Work::Match(number));
            let next =
                self.dispatcher.pick_hosted(&self.tournament, self.clock.elapsed(), is_set_aside);
            let Some(number) = next else { return };
            let match_id = uuid::Uuid::new_v4().to_string();
            let job = play::match_job(&self.tournament, number, match_id, &games)
                .expect("the phase is playable");
            let result = self.context.workers.submit(
                &self.tournament.config.name,
                Job::Match(job.clone()),
                Priority::Normal,
            );
            let entrants = self.tournament.schedule[number].seats.clone();
            let (results, games) = (self.fixture_handle(number), games.clone());
            let failed = move |fault| Command::JobFailed { work: Work::Match(number), fault };
            let allows_busy = self.tournament.config.allows_busy();
            self.follow(result, failed, move |output| async move {
                let (record, logs) = checked_match(output, &job, &entrants, &games)?;
                if !allows_busy {
                    HostFault::check_thinking_time(&record)?;
                }
                results.store_result(&record, logs).await;
                Ok(())
            });
        }
    }

    /// Takes back the jobs that wait, forgets the host's faults, and queues the builds afresh.
    pub(super) fn restart_jobs(&mut self) {
        self.context.workers.withdraw(&self.tournament.config.name);
        self.hosted.faults = Default::default();
        self.ladder.forget_faults();
        self.start_builds();
    }

    /// Waits for a job on a task of its own, and gives its output to `accept`. If either fails,
    /// tells the director with the command that `failed` makes.
    pub(super) fn follow<F: Future<Output = Result<(), HostFault>> + Send>(
        &self,
        result: oneshot::Receiver<JobResult>,
        failed: impl FnOnce(Option<HostFault>) -> Command + Send + 'static,
        accept: impl FnOnce(Output) -> F + Send + 'static,
    ) {
        let director = self.sender.clone();
        let task = async move {
            let fault = match result.await {
                Ok(Ok(output)) => match accept(output).await {
                    Ok(()) => return,
                    Err(fault) => Some(fault),
                },
                Ok(Err(fault)) => Some(fault),
                Err(_withdrawn) => None,
            };
            if let Some(fault) = &fault {
                sleep(if fault.is_busy { BUSY_WAIT } else { RETRY_WAIT }).await;
            }
            let _ = director.send(failed(fault)).await;
        };
        let shutdown = &self.context.shutdown;
        shutdown.spawn(shutdown.stopping.clone().run_until_cancelled_owned(task.in_current_span()));
    }

    pub(super) async fn finish_build(
        &mut self,
        job: BuildJob,
        Built { language, log, result }: Built,
    ) {
        let version = job.version.clone();
        let work = Work::Build(version.clone());
        // An edit may have changed the terms while it was being built.
        if play::build_job(&self.tournament, &version, &self.context.house.games()).ok()
            != Some(job)
        {
            return self.job_failed(work, None).await;
        }
        let mut rows = vec![HostedRow::BuildLog { version: version.clone(), log }];
        let result = result.map(|(program, zip)| {
            rows.push(HostedRow::Files { hash: program.hash.clone(), zip: zip.0 });
            program
        });
        self.hosted.building.remove(&version);
        match self
            .commit_with(vec![Entry::Built { version, build: Build { language, result } }], rows)
            .await
        {
            Ok(()) => self.hosted.faults.succeeded(&work),
            Err(why) => {
                self.job_failed(work, Some(HostFault::new(format!("it cannot be stored: {why}"))))
                    .await
            }
        }
    }

    /// With no `fault`, the job was only withdrawn.
    pub(super) async fn job_failed(&mut self, work: Work, fault: Option<HostFault>) {
        match &work {
            Work::Build(version) => drop(self.hosted.building.remove(version)),
            Work::Match(number) => self.dispatcher.finish(*number, &self.tournament, false),
        }
        let Some(HostFault { why, seat, is_busy }) = fault else { return };
        let Work::Match(fixture) = work else {
            let awaited = play::awaited_builds(&self.tournament);
            let mut authors =
                awaited.filter(|(_, version)| work == Work::Build((*version).to_owned()));
            let author =
                authors.next().map_or("an entrant", |(one, _)| &self.tournament.entrants[one].name);
            warn!("cannot build a submission: {}", printable(&why));
            let why = format!("cannot build the submission of {author}: {why}");
            drop(authors);
            return self.hosted.faults.failed(work, &[], why);
        };
        let Some(seats) =
            self.tournament.schedule.fixtures().get(fixture.0).map(|fixture| &fixture.seats)
        else {
            return;
        };
        let mut suspects =
            seat.and_then(|seat| seats.get(seat)).map_or(seats.clone(), |&one| vec![one]);
        suspects.retain(|&one| self.tournament.entrants[one].bot().is_none());
        if is_busy {
            self.hosted.faults.found_busy(work, why.clone());
        } else {
            self.hosted.faults.failed(work, &suspects, why.clone());
        }
        // The match is played again whether or not the disk has room to say so.
        let _ = self.commit(vec![Entry::HostFailed { fixture, why }]).await;
    }

    pub(super) fn hosted_match_ended(&mut self, fixture: FixtureId) {
        self.hosted.faults.succeeded(&Work::Match(fixture));
        self.hosted.ends.push_back(Instant::now());
        if self.hosted.ends.len() > PACE_MATCHES {
            self.hosted.ends.pop_front();
        }
    }

    /// Flags an entrant or pauses, if the host keeps failing. Returns true if there is more to do.
    pub(super) async fn remedy_host_faults(&mut self) -> bool {
        let Some(remedy) = self.hosted.faults.remedy(self.jobs_out() == 0) else { return false };
        let reason = self.hosted.faults.last_reason.clone();
        let phases = &self.tournament.config.phases;
        // A knockout cannot go on past a tie that has not been played.
        let is_knockout = self.tournament.schedule.pending() > 0
            && self
                .tournament
                .schedule
                .phase()
                .is_some_and(|phase| phases[phase].format == Format::Knockout);
        if let (Remedy::Flag(entrant), false) = (remedy, is_knockout) {
            self.hosted.faults.forget_entrant(entrant);
            if self.commit(vec![Entry::Flagged { entrant, reason: reason.clone() }]).await.is_ok() {
                return true;
            }
        }
        if self.tournament.state == State::Running || !self.tournament.schedule.waiting().is_empty()
        {
            self.pause(format!("{reason}; fix that, then `start` again"));
            let _ = self.commit(Vec::new()).await;
        }
        false
    }

    pub(super) fn complete_progress(&self, progress: &mut HostedProgress, matches_left: usize) {
        progress.queued += self.dispatcher.queued();
        progress.is_busy = self.jobs_out() + self.ladder.running() > 0;
        progress.trouble = self.ladder.trouble();
        progress.workers = self.context.workers.workers();
        if self.hosted.faults.has_any_set_aside() {
            progress.trouble = Some(self.hosted.faults.last_reason.clone());
        }
        let ends = &self.hosted.ends;
        if let Some(first) = ends.front().filter(|_| ends.len() >= 3 && progress.is_busy) {
            let each = first.elapsed().as_secs_f64() / (ends.len() - 1) as f64;
            progress.seconds_left = Some((each * matches_left as f64).ceil() as u64);
        }
    }
}
