//! How a director moves its tournament on: it starts builds and matches, and schedules what comes next.

use std::fmt::Display;
use std::sync::Arc;

use turnstone_protocol::work::{BuildJob, Built, HostFault};
use turnstone_tournament::{Entry, FixtureId, Format, State, play};

use super::{Director, Play};
use crate::tournaments::command::FailedJob;
use crate::tournaments::host_faults::{HostFaults, Remedy, Work};

impl Director {
    /// A finished tournament continues too, with the matches that wait.
    pub(super) async fn advance_while_possible(&mut self) {
        while matches!(self.tournament.state, State::Running | State::Finished)
            && self.unplayable.is_none()
            && !self.context.shutdown.draining.is_cancelled()
            && self.advance().await
        {}
    }

    /// Whether a match or a build is under way, or a match soon will be.
    pub(super) fn has_play_left(&self) -> bool {
        !self.is_idle()
            || matches!(&self.play, Play::Live(live) if live.can_play_waiting_match(&self.tournament))
    }

    /// Starts the matches that can start. If the schedule must then change, changes it and returns true.
    async fn advance(&mut self) -> bool {
        if let Some(replays) = play::replays_after_upgrade(&self.tournament) {
            return self.take_step(replays).await;
        }
        if let Some(closing) = self.due_deadline() {
            let has_closed = self.take_step(closing).await;
            // The ladder's matches that wait are of no more use, and delayed builds get a last try.
            self.restart_jobs();
            return has_closed;
        }
        match &mut self.play {
            Play::Live(live) => {
                live.start_matches(&self.tournament, &mut self.dispatcher, self.clock)
            }
            Play::Hosted(hosted) if self.tournament.open_deadline().is_some() => {
                hosted.ladder.start_matches(&self.tournament, &hosted.faults);
                return false;
            }
            Play::Hosted(hosted) => {
                hosted.start_matches(&self.tournament, &mut self.dispatcher, self.clock)
            }
        }
        if self.remedy_host_faults().await {
            return true;
        }
        // They are looked for only when no match is left to start, since that goes through every result.
        if (self.jobs_under_way() == 0 || self.dispatcher.queued() == 0)
            && let Some(more) = self.more_matches()
        {
            return self.take_step(more).await;
        }
        if self.tournament.state != State::Running
            || play::awaited_builds(&self.tournament).next().is_some()
        {
            return false;
        }
        if self.tournament.schedule.stages().is_empty()
            && let Err(why) = play::check_field(&self.tournament, &self.answering())
        {
            self.pause(why.to_string()).await;
            return false;
        }
        let entry = match self.dispatcher.cut() {
            Some(cut) => Ok(cut),
            None if self.tournament.schedule.pending() > 0 || self.has_play_left() => return false,
            None => {
                let tournament = Arc::clone(&self.tournament);
                let connected = self.answering();
                let mut rng = self.context.rngs.next_rng();
                let schedule = move || play::next_entry(&tournament, &connected, &mut rng);
                self.context.schedule_pool.run(schedule).await
            }
        };
        match entry {
            Ok(entry) => return self.take_step(entry).await,
            Err(why) => self.pause_for_failed_step(why).await,
        }
        false
    }

    /// The matches that no phase schedules when it begins: a late version's, or the extra games that settle a grade.
    fn more_matches(&self) -> Option<Entry> {
        let under_way = self.jobs_under_way();
        if under_way == 0
            && let Some(late) =
                play::late_version_matches(&self.tournament, &mut self.context.rngs.next_rng())
        {
            return Some(late);
        }
        let workers = self.play.hosted().map_or(0, |_| self.context.workers.worker_count());
        play::extra_games(
            &self.tournament,
            workers.saturating_sub(under_way),
            &mut self.context.rngs.next_rng(),
        )
    }

    /// The entry that closes uploads, if a deadline has passed and all that came before it is stored.
    fn due_deadline(&self) -> Option<Entry> {
        let stored_until_ms =
            self.takes_uploads().then(|| self.context.receipts.stored_until_ms())?;
        self.tournament.close_due_uploads(stored_until_ms)
    }

    /// Stores an entry, or else pauses. Returns whether it was stored.
    async fn take_step(&mut self, entry: Entry) -> bool {
        let Err(why) = self.commit(vec![entry]).await else { return true };
        self.pause_for_failed_step(why).await;
        false
    }

    async fn pause_for_failed_step(&mut self, why: impl Display) {
        self.pause(format!(
            "the tournament's next step cannot be stored: {why}; fix that, then start the tournament again"
        ))
        .await;
    }

    pub(super) async fn match_broke(&mut self, fixture: FixtureId) {
        self.dispatcher.finish(fixture, &self.tournament, false);
        let Play::Live(live) = &mut self.play else { return };
        live.match_ended(&self.tournament, fixture, None);
        if let Some(reason) = live.reason_to_pause() {
            self.pause(reason).await;
        }
    }

    /// Builds continue whatever the tournament's state, so that submissions have verdicts before the start.
    pub(super) fn start_builds(&mut self) {
        if let (Play::Hosted(hosted), None) = (&mut self.play, &self.unplayable) {
            hosted.start_builds(&self.tournament, &self.dispatcher);
        }
    }

    /// Takes back the jobs that wait, forgets the host's faults, and queues the builds afresh.
    pub(super) fn restart_jobs(&mut self) {
        self.context.workers.withdraw(&self.tournament.config.name);
        if let Play::Hosted(hosted) = &mut self.play {
            hosted.faults = HostFaults::default();
            hosted.forget_pace();
        }
        self.start_builds();
    }

    pub(super) async fn finish_build(&mut self, job: BuildJob, built: Built) {
        let version = job.version.clone();
        let Play::Hosted(hosted) = &mut self.play else { return };
        let Some((entry, rows)) = hosted.build_ended(&self.tournament, job, built) else { return };
        let stored = self.commit_with(vec![entry], rows).await;
        let Play::Hosted(hosted) = &mut self.play else { return };
        match stored {
            Ok(()) => hosted.faults.succeeded(&Work::Build(version)),
            Err(why) => {
                let fault = HostFault::new(format!("it cannot be stored: {why}"));
                hosted.build_failed(&self.tournament, version, Some(fault));
            }
        }
    }

    /// With no `fault`, the job was only withdrawn.
    pub(super) async fn job_failed(&mut self, job: FailedJob, fault: Option<HostFault>) {
        let Play::Hosted(hosted) = &mut self.play else { return };
        match job {
            FailedJob::Ladder(pairing) => {
                hosted.ladder.match_failed(&self.tournament, &pairing, fault, &mut hosted.faults)
            }
            FailedJob::Build(version) => hosted.build_failed(&self.tournament, version, fault),
            FailedJob::Match(fixture) => {
                self.dispatcher.finish(fixture, &self.tournament, false);
                let entry =
                    fault.and_then(|fault| hosted.match_failed(&self.tournament, fixture, fault));
                if let Some(entry) = entry {
                    // The match is played again whether or not the disk has room to say so.
                    let _ = self.commit(vec![entry]).await;
                }
            }
        }
    }

    /// Flags an entrant or pauses, if the host keeps failing. Returns true if there is more to do.
    async fn remedy_host_faults(&mut self) -> bool {
        let is_idle = self.jobs_under_way() == 0;
        let Play::Hosted(hosted) = &mut self.play else { return false };
        let Some(remedy) = hosted.faults.remedy(is_idle) else { return false };
        let reason = hosted.faults.last_reason.clone();
        let (phases, schedule) = (&self.tournament.config.phases, &self.tournament.schedule);
        // A knockout cannot continue past a tie that has not been played.
        let is_knockout = schedule.pending() > 0
            && schedule.phase().is_some_and(|phase| phases[phase].format == Format::Knockout);
        if let (Remedy::Flag(entrant), false) = (remedy, is_knockout) {
            hosted.faults.forget_entrant(entrant);
            if self.commit(vec![Entry::Flagged { entrant, reason: reason.clone() }]).await.is_ok() {
                return true;
            }
        }
        if self.tournament.state == State::Running || !self.tournament.schedule.waiting().is_empty()
        {
            self.pause(format!("{reason}; fix that, then start the tournament again")).await;
        }
        false
    }
}
