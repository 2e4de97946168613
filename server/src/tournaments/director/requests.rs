//! How a director answers the staff and the students: it carries out actions, takes uploads, and reports its progress.

use std::collections::HashSet;
use std::sync::Arc;

use turnstone_tournament::ladder::on_demand::{self, DemandError};
use turnstone_tournament::reports::MatchRequest;
use turnstone_tournament::{
    Action, ActionError, ActionRequest, ActionResult, Dispatcher, EntrantId, Entry, JournalEntry,
    JournalError, Progress, Situation, StaffMember, State, TournamentState, VersionReport, actions,
    play, privacy, reports, student_purge,
};

use super::journal::store_advice;
use super::{Director, Play};
use crate::lobby::Attendance;
use crate::runtime::now_ms;
use crate::store::{HostedRow, Rewrite, Write};
use crate::tournaments::command::{ApiError, Published, Upload, View, timestamped};
use crate::tournaments::hosted::HostedPlay;

const PURGED_AGAIN: &str = "the tournament was already purged, so this only wipes what may be left in the database's \
     files and the workers' caches";

impl Director {
    pub(super) async fn act(
        &mut self,
        request: ActionRequest,
        by: StaffMember,
        token_source: Option<Arc<TournamentState>>,
    ) -> Result<ActionResult, ApiError> {
        if let Some(why) = self.unplayable.as_ref().filter(|_| !request.action.erases()) {
            return Err(ApiError::conflict(why));
        }
        let ActionRequest { action, dry_run } = request;
        if matches!(action, Action::Purge { .. }) && self.tournament.is_purged {
            // The admin's request continues to the wipe, which may be what failed the last time.
            return Ok(ActionResult::of_note(PURGED_AGAIN));
        }
        // The action is planned on all the results that the store will take.
        self.retry_refused_results().await;
        let is_start = matches!(action, Action::Start { .. });
        // A deleted or purged tournament must end with the entry that says so.
        let signer = (!action.erases()).then_some(by);
        let is_show = matches!(action, Action::Show { .. });
        let tournament = Arc::clone(&self.tournament);
        let connected = self.answering();
        let running = self.dispatcher.running().clone();
        let catalog = Arc::clone(&self.context.catalog);
        let mut rng = self.context.rngs.next_rng();
        let time_ms = now_ms();
        let plan = move || {
            let now = Situation {
                connected: &connected,
                running: &running,
                games: catalog.games(),
                bots: &turnstone_course::bot_names(&catalog),
                time_ms,
            };
            if dry_run
                && let Some(effect) =
                    actions::preview_early_purge(&tournament, &action, &now, &mut rng)?
            {
                return Ok((Vec::new(), Vec::new(), effect));
            }
            let (mut entries, mut tokens) = actions::act(&tournament, action, &now, &mut rng)?;
            let kept = token_source
                .filter(|_| !tokens.is_empty())
                .map(|source| actions::lend_tokens(&source, &mut entries, &mut tokens));
            let mut effect = actions::effect_of(&tournament, &entries, &now);
            effect.notes.extend(kept);
            let lines = tournament.after(&entries).log.len() - tournament.log.len();
            entries.extend(signer.filter(|_| lines > 0).map(|by| Entry::Signed { by, lines }));
            Ok::<_, ActionError>((entries, tokens, effect))
        };
        let (entries, tokens, effect) = self.context.schedule_pool.run(plan).await??;
        if dry_run {
            return Ok(effect);
        }
        if let [entry @ (Entry::Purged | Entry::StudentPurged { .. })] = &entries[..] {
            return self.purge(entry.clone()).await.map(|()| effect);
        }
        if let Some(why) = self.results.refusal()
            && self.tournament.state == State::Paused
            && self.tournament.after(&entries).state != State::Paused
        {
            let why = format!(
                "the tournament stays paused, because results still cannot be stored: {why}"
            );
            return Err(ApiError::unavailable(why));
        }
        self.commit(entries).await?;
        if is_show {
            return Ok(effect);
        }
        // The jobs that wait were drawn up before the action, and those that failed may now succeed.
        self.restart_jobs();
        if is_start {
            // A disk with room for the entry that says "started" may have none for the next schedule.
            self.advance_while_possible().await;
            if self.unstored_pause.is_some() {
                let reason = self.progress().reason.unwrap_or_default();
                return Err(ApiError::unavailable(format!(
                    "the tournament has paused again, because {reason}"
                )));
            }
        }
        Ok(ActionResult { tokens, ..effect })
    }

    async fn purge(&mut self, entry: Entry) -> Result<(), ApiError> {
        if !self.is_idle() {
            return Err(ApiError::conflict(
                "a worker is still building or playing for this tournament; try again when it \
                 has finished",
            ));
        }
        if self.unstored_pause.is_some() {
            self.commit(Vec::new()).await?;
        }
        let journal = self.context.store.journal(&self.tournament.config.name).await?;
        let before = Arc::clone(&self.tournament);
        let plan = move || match entry {
            Entry::StudentPurged { entrants } => plan_student_purge(&before, journal, entrants),
            _ => plan_purge(&before, journal),
        };
        let planned = self.context.schedule_pool.run(plan).await?;
        let (write, purged) = planned.map_err(ApiError::unavailable)?;
        self.context.store.write(write).await?;
        self.tournament = Arc::new(purged);
        // The entrants may have new numbers.
        self.dispatcher = Dispatcher::new(&self.tournament, HashSet::new());
        self.play = Play::of(&self.tournament, &self.context, &self.sender);
        self.fit_first_ratings().await;
        self.sync();
        Ok(())
    }

    /// The student whose token this still is.
    fn holder_of(&self, token_hash: &str) -> Result<EntrantId, ApiError> {
        let revoked = || ApiError::NotSignedIn("your token has just been replaced".to_owned());
        self.tournament.entrants.holder_of(token_hash).ok_or_else(revoked)
    }

    pub(super) fn take_match_request(
        &mut self,
        token_hash: &str,
        opponent: String,
    ) -> Result<MatchRequest, ApiError> {
        let entrant = self.holder_of(token_hash)?;
        let (Play::Hosted(hosted), None) = (&mut self.play, &self.unplayable) else {
            return Err(DemandError::NotOffered.into());
        };
        let requests = &mut hosted.ladder.requests;
        Ok(requests.add(&self.tournament, entrant, opponent, now_ms(), &self.context.rngs)?)
    }

    pub(super) async fn allow_classmates(
        &mut self,
        token_hash: &str,
        is_allowed: bool,
    ) -> Result<(), ApiError> {
        let entrant = self.holder_of(token_hash)?;
        if let Some(entry) =
            on_demand::allow_classmates(&self.tournament, entrant, is_allowed, now_ms())?
        {
            self.commit(vec![entry]).await?;
        }
        Ok(())
    }

    pub(super) async fn take_upload(
        &mut self,
        Upload { token_hash, hash, zip, notes, receipt, accept_late }: Upload,
    ) -> Result<VersionReport, ApiError> {
        let entrant = self.holder_of(&token_hash)?;
        if let Some(entry) = self.tournament.upload(entrant, &hash, notes, receipt.received_ms)? {
            self.tournament.check_late_cost(entrant, &hash, receipt.received_ms, accept_late)?;
            let files = zip.map(|zip| HostedRow::Files { hash: hash.clone(), zip });
            self.commit_with(vec![entry], Vec::from_iter(files)).await?;
        }
        let mut versions = self.view().own_report(entrant).versions.into_iter();
        Ok(versions.find(|version| version.hash == hash).expect("it has just been uploaded"))
    }

    pub(super) fn view(&self) -> View {
        let hosted = self.play.hosted();
        View {
            tournament: Arc::clone(&self.tournament),
            ratings: hosted.map_or_else(Arc::default, |hosted| Arc::clone(&hosted.ladder.ratings)),
            queue: hosted.map(HostedPlay::build_queue).unwrap_or_default(),
            match_requests: hosted
                .map_or_else(Arc::default, |hosted| Arc::clone(&hosted.ladder.requests.latest)),
        }
    }

    /// Whether a version has come under an extension, and will play when that ends.
    fn awaits_late_version(&self) -> bool {
        self.tournament
            .open_extensions()
            .any(|(entrant, _)| play::has_unplayed_version(&self.tournament, entrant))
    }

    /// [`Director::progress`], which for a settled tournament has been worked out already.
    pub(super) fn current_progress(&self) -> Progress {
        let Published::Settled(settled) = self.published.borrow().clone() else {
            return self.progress();
        };
        let mut progress = settled.progress.clone();
        if let Some(hosted) = &mut progress.hosted {
            hosted.workers = self.context.workers.workers();
        }
        progress
    }

    pub(super) fn progress(&self) -> Progress {
        let attendance = self.attendance();
        let connected: Vec<bool> = attendance.iter().map(|&own| own != Attendance::Away).collect();
        let unresponsive: Vec<bool> =
            attendance.iter().map(|&own| own == Attendance::Unresponsive).collect();
        let is_absent = |entrant: EntrantId| match &self.play {
            Play::Live(live) => {
                live.absences.is_absent(entrant, &self.tournament, attendance[entrant])
            }
            Play::Hosted(_) => !self.tournament.is_active(entrant),
        };
        let mut progress =
            reports::progress(&self.tournament, &connected, &unresponsive, is_absent);
        progress.running = self.dispatcher.running().len() + self.ladder_matches_under_way();
        if progress.state == State::Finished
            && self.unplayable.is_none()
            && (self.has_play_left() || self.awaits_late_version())
        {
            // Whoever waits for the finish, to export the grades, must wait for these matches too.
            progress.state = State::Running;
        }
        if let (Some(report), Some(hosted)) = (&mut progress.hosted, self.play.hosted()) {
            report.queued += self.dispatcher.queued();
            report.is_busy = !self.is_idle();
            hosted.complete_progress(report, progress.scheduled - progress.played);
        }
        if matches!(&self.play, Play::Live(live) if live.absences.is_deserted)
            && progress.state == State::Running
        {
            let who = if connected.contains(&true) { "answers" } else { "is connected" };
            progress.reason = Some(format!("no entrant {who}, so nobody forfeits"));
        }
        if let Some(why) = self.results.refusal()
            && progress.state == State::Paused
        {
            progress.reason = Some(store_advice(why));
        }
        if self.unplayable.is_some() && progress.state != State::Finished {
            progress.state = State::Paused;
            progress.reason = self.unplayable.as_ref().map(ToString::to_string);
        }
        progress
    }
}

/// The write that purges a tournament with this journal, and the tournament after it.
fn plan_purge(
    before: &TournamentState,
    mut journal: Vec<JournalEntry>,
) -> Result<(Arc<Write>, TournamentState), JournalError> {
    privacy::purge(&mut journal);
    journal.push(timestamped(Entry::Purged));
    let renames = privacy::renames(before, &TournamentState::open(&journal)?);
    privacy::shuffle_entrants(&mut journal, &mut rand::rng());
    let purged = TournamentState::open(&journal)?;
    let last = journal.split_off(journal.len() - 1);
    let rewrite = Rewrite::purge(before, journal, renames);
    Ok((Write::rewrite(&before.config.name, rewrite, &last), purged))
}

/// [`plan_purge`], for one student, who has these `entrants`.
fn plan_student_purge(
    before: &TournamentState,
    mut journal: Vec<JournalEntry>,
    entrants: Vec<EntrantId>,
) -> Result<(Arc<Write>, TournamentState), JournalError> {
    let hashes = student_purge::purge(&mut journal, before, &entrants);
    journal.push(timestamped(Entry::StudentPurged { entrants: entrants.clone() }));
    let purged = TournamentState::open(&journal)?;
    let last = journal.split_off(journal.len() - 1);
    let rewrite = Rewrite::purge_student([before, &purged], journal, entrants, hashes);
    Ok((Write::rewrite(&before.config.name, rewrite, &last), purged))
}
