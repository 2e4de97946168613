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

use tokio::sync::{Notify, mpsc};
use tokio::time::{Instant, sleep_until};
use tracing::{Instrument, info, info_span};
use turnstone_protocol::printable;
use turnstone_tournament::{
    Dispatcher, Entry, JournalEntry, State, TournamentState, UnplayableError,
};

use self::hosted::HostedPlay;
use self::ladder::LadderPlay;
use super::absence::AbsenceTracker;
use super::command::{Command, timestamped};
use super::receipts::Receipts;
use super::stopwatch::Stopwatch;
use crate::host::House;
use crate::lobby::{Attendance, Lobbies};
use crate::matches::MatchRunner;
use crate::runtime::{LowPriorityPool, RngSource, Shutdown};
use crate::session::SessionRegistry;
use crate::store::{HostedRow, Store, StoreError, Write};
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
    /// How long the current phase has run, not counting its pauses.
    clock: Stopwatch,
    /// The results that the store has refused, by fixture, each with the reason.
    unstored_results: BTreeMap<usize, (Arc<Write>, StoreError)>,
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
    ) -> mpsc::Sender<Command> {
        let span = info_span!(parent: None, "tournament", name = tournament.rules.name);
        let (sender, inbox) = mpsc::channel(COMMAND_QUEUE);
        let mut director = Self {
            context: Arc::clone(context),
            dispatcher: Dispatcher::new(&tournament, HashSet::new()),
            absences: AbsenceTracker::default(),
            hosted: HostedPlay::default(),
            ladder: LadderPlay::default(),
            lobby_changed: Arc::default(),
            sender: sender.clone(),
            clock: Stopwatch::stopped_at(Duration::from_millis(tournament.elapsed_ms)),
            unplayable: tournament.rules.check_games(&context.house.games()).err(),
            tournament: Arc::new(tournament),
            unstored_results: BTreeMap::new(),
            unstored_pause: None,
            failures_in_a_row: 0,
        };
        director.sync();
        let run = director.run(inbox).instrument(span);
        context.shutdown.spawn(context.shutdown.stopping.clone().run_until_cancelled_owned(run));
        sender
    }

    async fn run(mut self, mut inbox: mpsc::Receiver<Command>) {
        let mut commands = Vec::new();
        let mut workers = self.context.workers.watch();
        self.fit_first_ratings().await;
        loop {
            let woke_at = Instant::now();
            self.retry_delayed_builds();
            self.start_builds();
            self.advance_while_possible().await;
            self.refit_ratings();
            let needs_tick = self.takes_uploads() || self.ladder.ratings.is_stale(&self.tournament);
            let absence = self.absences.next_absence(&self.tournament, woke_at);
            tokio::select! {
                biased;
                _ = inbox.recv_many(&mut commands, COMMAND_QUEUE) => {}
                () = self.lobby_changed.notified() => {}
                _ = workers.changed(), if self.tournament.rules.is_hosted() => {}
                () = sleep_until(absence.unwrap_or(woke_at)), if absence.is_some() => {}
                () = sleep_until(woke_at + TICK), if needs_tick => {}
            }
            for command in commands.drain(..) {
                self.handle_command(command, &mut inbox).await;
                if self.tournament.is_deleted {
                    return;
                }
            }
        }
    }

    async fn handle_command(&mut self, command: Command, inbox: &mut mpsc::Receiver<Command>) {
        match command {
            Command::Act { request, token_source, reply } => {
                let result = self.act(request, token_source).await;
                if self.tournament.is_deleted {
                    // This frees the name, before the admin hears that it is free.
                    inbox.close();
                }
                let _ = reply.send(result);
            }
            Command::Look(reply) => {
                // The commands just before may have ended jobs, and their successors count as under way.
                if self.tournament.rules.is_hosted() {
                    self.start_builds();
                    self.advance_while_possible().await;
                }
                let _ = reply.send((Arc::clone(&self.tournament), self.progress()));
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

    async fn finish_match(&mut self, fixture: usize, result: Option<JournalEntry>) {
        self.unstored_results.remove(&fixture);
        self.dispatcher.finish(fixture, &self.tournament, result.is_some());
        let outcome = result.as_ref().and_then(|dated| match &dated.entry {
            Entry::Played { outcome, .. } => Some(outcome),
            _ => None,
        });
        if self.tournament.rules.is_hosted() {
            self.hosted_match_ended(fixture);
        } else {
            self.absences.match_ended(fixture, &self.tournament.fixtures[fixture].seats, outcome);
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
        if self.tournament.rules.is_hosted() {
            let programs = &self.tournament.programs;
            let of = |one| programs.in_play(one).map_or(Attendance::Away, |_| Attendance::Ready);
            return (0..self.tournament.entrants.len()).map(of).collect();
        }
        self.context.lobbies.with_snapshot(&self.tournament, |lobby| lobby.attendance)
    }

    /// For each entrant, whether it is connected and has not stopped answering.
    fn answering(&self) -> Vec<bool> {
        self.attendance().into_iter().map(Attendance::answers).collect()
    }

    /// Stores entries, after any unstored pause, and only then lets them take effect.
    async fn commit(&mut self, entries: Vec<Entry>) -> Result<(), StoreError> {
        let is_deleted = entries.iter().any(|entry| matches!(entry, Entry::Deleted));
        self.commit_with(entries, Vec::from_iter(is_deleted.then_some(HostedRow::Erase))).await
    }

    /// [`Director::commit`], with `rows` stored in the same step.
    async fn commit_with(
        &mut self,
        entries: Vec<Entry>,
        rows: Vec<HostedRow>,
    ) -> Result<(), StoreError> {
        let new = entries.into_iter().map(timestamped);
        let journal: Vec<JournalEntry> = self.unstored_pause.iter().cloned().chain(new).collect();
        self.context
            .store
            .write(Write::journal(&self.tournament.rules.name, &journal, rows))
            .await?;
        let already_applied = usize::from(self.unstored_pause.take().is_some());
        for entry in &journal[already_applied..] {
            self.apply(entry);
        }
        Ok(())
    }

    /// Pauses at once, whether or not that can be stored.
    fn pause(&mut self, reason: String) {
        if matches!(self.tournament.state, State::Running | State::Finished) {
            let pause = timestamped(Entry::Paused { reason, by_server: true });
            self.apply(&pause);
            self.unstored_pause = Some(pause);
            self.context.workers.withdraw(&self.tournament.rules.name);
        }
    }

    fn apply(&mut self, entry: &JournalEntry) {
        if let Some(words) = self.tournament.describe(&entry.entry) {
            info!("{}", printable(&words));
        }
        let phase = self.tournament.phase();
        Arc::make_mut(&mut self.tournament).apply(entry);
        if self.tournament.phase() != phase {
            self.clock = Stopwatch::stopped_at(Duration::ZERO);
            self.hosted.ends.clear();
        }
        self.dispatcher = Dispatcher::new(&self.tournament, self.dispatcher.running().clone());
        self.sync();
    }

    /// Brings the reserved names, the lobby and the clocks into line with the tournament's state.
    fn sync(&mut self) {
        if self.tournament.is_deleted {
            return self.context.lobbies.close_tournament(&self.tournament.rules.name);
        }
        // Names go first, so that no guest can take an entrant's name once its token works.
        let names = self.tournament.entrants.iter().flat_map(|one| [&one.name, &one.alias]);
        self.context.sessions.reserve_names(names);
        if self.unplayable.is_some() {
            return;
        }
        if self.tournament.rules.is_hosted() {
            // Nobody connects to play, though an edit may just have made that so.
            self.context.lobbies.close_tournament(&self.tournament.rules.name);
        } else {
            let phase = &self.tournament.rules.phases[self.tournament.phase().unwrap_or(0)];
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
