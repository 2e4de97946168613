//! One tournament's task. It changes the tournament only by journal entries that are already stored,
//! except that it pauses at once when the store fails.

mod hosted;
mod ladder;
mod play;
mod requests;
mod uploads;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Notify, mpsc, watch};
use tokio::time::{Instant, sleep_until};
use tracing::{Instrument, info, info_span};
use turnstone_protocol::printable;
use turnstone_tournament::{
    Dispatcher, Entry, FixtureId, JournalEntry, State, TournamentState, UnplayableError, privacy,
};

use self::hosted::HostedPlay;
use self::ladder::LadderPlay;
use super::absence::AbsenceTracker;
use super::command::{Command, timestamped};
use super::handle::{DirectorHandle, Published, Settled};
use super::receipts::Receipts;
use super::stopwatch::Stopwatch;
use crate::host::House;
use crate::lobby::{Attendance, Lobbies};
use crate::matches::MatchRunner;
use crate::runtime::{LowPriorityPool, RngSource, Shutdown, now_ms};
use crate::session::SessionRegistry;
use crate::store::{HostedRow, Rewrite, Store, StoreError, Write};
use crate::workers::WorkerPool;

/// The tournament pauses after this many matches in a row in which the server failed.
const MOST_FAILURES: usize = 3;
const COMMAND_QUEUE: usize = 256;
/// While a deadline is to come or the ratings are behind, the director looks at the time this often.
const TICK: Duration = Duration::from_millis(500);

/// The handles that every director uses.
pub(crate) struct DirectorContext {
    pub(crate) lobbies: Arc<Lobbies>,
    pub(crate) sessions: Arc<SessionRegistry>,
    pub(crate) runner: Arc<MatchRunner>,
    pub(crate) workers: Arc<WorkerPool>,
    pub(crate) store: Store,
    pub(crate) house: Arc<dyn House>,
    /// Draws up schedules and exports.
    pub(crate) schedule_pool: LowPriorityPool,
    /// Fits the ladders' ratings.
    pub(crate) rating_pool: LowPriorityPool,
    pub(crate) receipts: Receipts,
    /// Held while an upload is unpacked and stored, so that only one is in memory, and they keep their order.
    pub(crate) upload_turn: tokio::sync::Mutex<()>,
    pub(crate) rngs: RngSource,
    pub(crate) shutdown: Shutdown,
}

pub(super) struct Director {
    context: Arc<DirectorContext>,
    tournament: Arc<TournamentState>,
    dispatcher: Dispatcher,
    absences: AbsenceTracker,
    hosted: HostedPlay,
    ladder: LadderPlay,
    lobby_changed: Arc<Notify>,
    /// Reaches this director. Each of its matches gets a copy.
    sender: mpsc::Sender<Command>,
    published: watch::Sender<Published>,
    /// Whether anything has happened since the director last moved the tournament on.
    has_news: bool,
    /// How long the current phase has run, not counting its pauses.
    clock: Stopwatch,
    /// The results that the store has refused, by fixture, each with the reason.
    unstored_results: BTreeMap<FixtureId, (Arc<Write>, StoreError)>,
    /// The entry of a pause that has taken effect, but has yet to be stored.
    unstored_pause: Option<JournalEntry>,
    failures_in_a_row: usize,
    /// Why this program cannot run the tournament, which another program created. The tournament
    /// can then be read, and stays as it is until that program comes back.
    unplayable: Option<UnplayableError>,
}

impl Director {
    /// Starts a director's task. By the time this returns, the tournament's tokens work.
    pub(super) fn spawn(
        context: &Arc<DirectorContext>,
        tournament: TournamentState,
    ) -> DirectorHandle {
        let span = info_span!(parent: None, "tournament", name = tournament.config.name);
        let (sender, inbox) = mpsc::channel(COMMAND_QUEUE);
        let mut director = Self {
            context: Arc::clone(context),
            dispatcher: Dispatcher::new(&tournament, HashSet::new()),
            absences: AbsenceTracker::default(),
            hosted: HostedPlay::default(),
            ladder: LadderPlay::default(),
            lobby_changed: Arc::default(),
            sender: sender.clone(),
            published: watch::Sender::new(Published::Active),
            has_news: true,
            clock: Stopwatch::stopped_at(Duration::from_millis(
                tournament.schedule.phase_progress().elapsed_ms,
            )),
            unplayable: tournament.config.check_games(&context.house.games()).err(),
            tournament: Arc::new(tournament),
            unstored_results: BTreeMap::new(),
            unstored_pause: None,
            failures_in_a_row: 0,
        };
        director.sync();
        let handle = DirectorHandle { sender, published: director.published.subscribe() };
        let run = director.run(inbox).instrument(span);
        context.shutdown.spawn(context.shutdown.stopping.clone().run_until_cancelled_owned(run));
        handle
    }

    /// Moving on may go through every result, so it is done only after news, and never for a mere question.
    async fn run(mut self, mut inbox: mpsc::Receiver<Command>) {
        let mut commands = Vec::new();
        let mut workers = self.context.workers.watch();
        self.fit_first_ratings().await;
        let mut next_tick = Instant::now();
        let mut absence = None;
        loop {
            if self.has_news {
                let woke_at = Instant::now();
                self.move_on().await;
                next_tick = woke_at + TICK;
                absence = self.absences.next_absence(&self.tournament, woke_at);
            }
            let needs_tick = self.takes_uploads() || self.ladder.ratings.is_stale(&self.tournament);
            let needs_workers = self.tournament.config.is_hosted() && !self.is_settled();
            // The inbox comes last, so that a stream of questions cannot hold back any news.
            tokio::select! {
                biased;
                () = self.lobby_changed.notified() => self.note_news(),
                _ = workers.changed(), if needs_workers => self.note_news(),
                () = sleep_until(absence.unwrap_or(next_tick)), if absence.is_some() => self.note_news(),
                () = sleep_until(next_tick), if needs_tick => {
                    next_tick = Instant::now() + TICK;
                    if self.is_tick_news() {
                        self.note_news();
                    }
                }
                _ = inbox.recv_many(&mut commands, COMMAND_QUEUE) => {}
            }
            commands.extend(std::iter::from_fn(|| inbox.try_recv().ok()).take(COMMAND_QUEUE));
            for command in commands.drain(..) {
                self.handle_command(command).await;
                if self.tournament.is_deleted {
                    return;
                }
            }
        }
    }

    fn note_news(&mut self) {
        self.has_news = true;
        self.published.send_replace(Published::Active);
    }

    async fn move_on(&mut self) {
        self.retry_delayed_builds();
        self.start_builds();
        self.advance_while_possible().await;
        self.refit_ratings();
        self.has_news = false;
        if self.is_settled() {
            let settled = Settled::new(&self.tournament, self.progress());
            self.published.send_replace(Published::Settled(Arc::new(settled)));
        }
    }

    /// Whether the tournament has finished, and has no match or build under way.
    fn is_settled(&self) -> bool {
        self.tournament.state == State::Finished && self.jobs_out() + self.ladder.running() == 0
    }

    /// A settled tournament may wait for weeks for an extension to end, with nothing to do meanwhile.
    fn is_tick_news(&self) -> bool {
        !self.is_settled()
            || self.ladder.ratings.is_stale(&self.tournament)
            || self.hosted.faults.has_any_set_aside()
            || self.tournament.open_extensions().any(|(_, until)| until.has_passed(now_ms()))
    }

    async fn handle_command(&mut self, command: Command) {
        if !matches!(command, Command::Look(_) | Command::View(_)) {
            self.note_news();
        }
        match command {
            Command::Act { request, token_source, reply } => {
                let result = self.act(request, token_source).await;
                if self.tournament.is_deleted {
                    // This frees the name, before the admin hears that it is free.
                    self.published.send_replace(Published::Deleted);
                }
                let _ = reply.send(result);
            }
            Command::Look(reply) => {
                // The commands just before may have ended jobs, and their successors count as under way.
                if self.has_news && self.tournament.config.is_hosted() {
                    self.start_builds();
                    self.advance_while_possible().await;
                }
                let _ = reply.send((Arc::clone(&self.tournament), self.current_progress()));
            }
            Command::View(reply) => drop(reply.send(self.view())),
            Command::Upload(upload, reply) => drop(reply.send(self.take_upload(upload).await)),
            Command::LadderMatchOver { pairing, result } => {
                self.finish_ladder_match(&pairing, result)
            }
            Command::RatingsFitted(ratings, took) => self.ladder.set_ratings(ratings, took),
            Command::StoreFailed { fixture, write, why } => {
                self.pause(store_advice(&why));
                self.unstored_results.insert(fixture, (write, why));
            }
            Command::MatchOver { fixture, result } => self.finish_match(fixture, result).await,
            Command::BuildOver(done) => self.finish_build(done.0, done.1).await,
            Command::JobFailed { work, fault } => self.job_failed(work, fault).await,
        }
    }

    async fn finish_match(&mut self, fixture: FixtureId, result: Option<JournalEntry>) {
        self.unstored_results.remove(&fixture);
        self.dispatcher.finish(fixture, &self.tournament, result.is_some());
        let outcome = result.as_ref().and_then(|dated| match &dated.entry {
            Entry::Played { outcome, .. } => Some(outcome),
            _ => None,
        });
        if self.tournament.config.is_hosted() {
            self.hosted_match_ended(fixture);
        } else {
            self.absences.match_ended(fixture, &self.tournament.schedule[fixture].seats, outcome);
        }
        if let Some(entry) = result {
            self.failures_in_a_row = 0;
            Arc::make_mut(&mut self.tournament).apply(&entry);
            if self.tournament.state == State::Finished {
                // Those who have now played their last waiting match may go.
                self.sync();
            }
        } else {
            self.failures_in_a_row += 1;
        }
        if self.failures_in_a_row >= MOST_FAILURES {
            self.pause(format!(
                "the server broke in {MOST_FAILURES} matches in a row; see its log"
            ));
        }
        if self.unstored_pause.is_some() {
            // The store may have room by now.
            let _ = self.commit(Vec::new()).await;
        }
    }

    fn attendance(&self) -> Vec<Attendance> {
        if self.unplayable.is_some() {
            return vec![Attendance::Away; self.tournament.entrants.len()];
        }
        if self.tournament.config.is_hosted() {
            let programs = &self.tournament.programs;
            let of = |one| programs.in_play(one).map_or(Attendance::Away, |_| Attendance::Ready);
            return self.tournament.entrants.ids().map(of).collect();
        }
        self.context.lobbies.with_snapshot(&self.tournament, |lobby| lobby.attendance)
    }

    /// For each entrant, whether it is connected and has not stopped answering.
    fn answering(&self) -> Vec<bool> {
        self.attendance().into_iter().map(Attendance::answers).collect()
    }

    /// Stores entries, after any unstored pause, and only then lets them take effect.
    async fn commit(&mut self, entries: Vec<Entry>) -> Result<(), StoreError> {
        self.commit_with(entries, Vec::new()).await
    }

    /// [`Director::commit`], with `rows` stored in the same step.
    async fn commit_with(
        &mut self,
        entries: Vec<Entry>,
        rows: Vec<HostedRow>,
    ) -> Result<(), StoreError> {
        let rewrite = self.rewrite_for(&entries);
        let is_deleted = matches!(entries[..], [Entry::Deleted]);
        let new = entries.into_iter().map(timestamped);
        // Nothing but its deletion is left of a deleted tournament.
        self.unstored_pause.take_if(|_| is_deleted);
        let journal: Vec<JournalEntry> = self.unstored_pause.iter().cloned().chain(new).collect();
        let name = &self.tournament.config.name;
        let write = match rewrite {
            Some(rewrite) => Write::rewrite(name, rewrite, &journal),
            None => Write::journal(name, &journal, rows),
        };
        self.context.store.write(write).await?;
        let already_applied = usize::from(self.unstored_pause.take().is_some());
        for entry in &journal[already_applied..] {
            self.apply(entry);
        }
        Ok(())
    }

    /// What these entries change of all that is stored already. No such entry comes with rows.
    fn rewrite_for(&self, entries: &[Entry]) -> Option<Rewrite> {
        entries.iter().find_map(|entry| match entry {
            Entry::Deleted => Some(Rewrite::delete(&self.tournament)),
            Entry::AnonymityChanged { .. } | Entry::Edited { .. } | Entry::Undone { .. } => {
                Some(Rewrite::rename(&self.tournament, &self.tournament.after(entries)))
            }
            _ => None,
        })
    }

    /// Pauses at once, whether or not that can be stored.
    fn pause(&mut self, reason: String) {
        if matches!(self.tournament.state, State::Running | State::Finished) {
            let pause = timestamped(Entry::Paused { reason, by_server: true });
            self.apply(&pause);
            self.unstored_pause = Some(pause);
            self.context.workers.withdraw(&self.tournament.config.name);
        }
    }

    fn apply(&mut self, entry: &JournalEntry) {
        if let Some(words) = privacy::describe_for_server_log(&self.tournament, &entry.entry) {
            info!("{}", printable(&words));
        }
        let phase = self.tournament.schedule.phase();
        Arc::make_mut(&mut self.tournament).apply(entry);
        if self.tournament.schedule.phase() != phase {
            self.clock = Stopwatch::stopped_at(Duration::ZERO);
            self.hosted.ends.clear();
        }
        self.dispatcher = Dispatcher::new(&self.tournament, self.dispatcher.running().clone());
        self.sync();
    }

    /// Brings the reserved names, the lobby and the clocks into line with the tournament's state.
    fn sync(&mut self) {
        let name = &self.tournament.config.name;
        if self.tournament.is_deleted {
            self.context.sessions.reserve_names(name, []);
            self.context.runner.set_anonymous(name, false);
            self.context.workers.withdraw(name);
            return self.context.lobbies.close_tournament(name);
        }
        // Names go first, so that no guest can take an entrant's name once its token works. A name
        // behind an alias stays free, or a guest could find out that it is on the roster.
        let aliases = self.tournament.entrants.iter().map(|one| one.alias.as_str());
        self.context.sessions.reserve_names(name, aliases);
        self.context.runner.set_anonymous(name, self.tournament.config.is_anonymous());
        if self.unplayable.is_some() {
            return;
        }
        if self.tournament.config.is_hosted() {
            // Nobody connects to play, though an edit may just have made that so.
            self.context.lobbies.close_tournament(&self.tournament.config.name);
        } else {
            let phase =
                &self.tournament.config.phases[self.tournament.schedule.phase().unwrap_or(0)];
            let terms =
                phase.usual_terms(&self.context.house.games()).expect("the phase is playable");
            self.context.lobbies.sync_tournament(&self.tournament, terms, &self.lobby_changed);
        }
        self.clock.set_running(self.tournament.state == State::Running);
        if matches!(self.tournament.state, State::Waiting | State::Paused) {
            self.absences.reset();
            self.failures_in_a_row = 0;
        }
    }
}

fn store_advice(why: &StoreError) -> String {
    format!("results cannot be stored: {why}; make room, then `start` again")
}
