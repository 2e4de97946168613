//! One tournament's task. It changes the tournament only by journal entries that are already stored,
//! except that it pauses at once when the store fails.

use std::collections::HashSet;
use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use rand::RngExt;
use tokio::sync::{Notify, mpsc};
use tokio::time::{Instant, sleep_until};
use tracing::{Instrument, info, info_span};
use turnstone_protocol::printable;
use turnstone_tournament::{
    Action, ActionResult, Dispatcher, Entry, Fixture, JournalEntry, Presence, Progress, State,
    TournamentState, UnplayableError,
};

use super::absence::AbsenceTracker;
use super::command::{ApiError, Command, timestamped};
use super::fixture::{self, FixtureHandle};
use super::phase_clock::PhaseClock;
use crate::host::House;
use crate::lobby::Lobbies;
use crate::matches::{MatchRunner, SeatAssignment};
use crate::runtime::{LowPriorityPool, RngSource, Shutdown};
use crate::session::SessionRegistry;
use crate::store::{Store, StoreError, Write};

/// The tournament pauses after this many matches in a row in which the server failed.
const MOST_FAILURES: usize = 3;
const COMMAND_QUEUE: usize = 256;

/// The handles that every director uses.
pub(crate) struct DirectorContext {
    pub(crate) lobbies: Arc<Lobbies>,
    pub(crate) sessions: Arc<SessionRegistry>,
    pub(crate) runner: Arc<MatchRunner>,
    pub(crate) store: Store,
    pub(crate) house: Arc<dyn House>,
    /// Draws up schedules and exports.
    pub(crate) schedule_pool: LowPriorityPool,
    pub(crate) rngs: RngSource,
    pub(crate) shutdown: Shutdown,
}

pub(super) struct Director {
    context: Arc<DirectorContext>,
    tournament: Arc<TournamentState>,
    dispatcher: Dispatcher,
    absences: AbsenceTracker,
    lobby_changed: Arc<Notify>,
    /// Reaches this director. Each of its matches gets a copy.
    sender: mpsc::Sender<Command>,
    clock: PhaseClock,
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
            lobby_changed: Arc::default(),
            sender: sender.clone(),
            clock: PhaseClock::stopped_at(Duration::from_millis(tournament.elapsed_ms)),
            unplayable: tournament.rules.check_games(&context.house.games()).err(),
            tournament: Arc::new(tournament),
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
        loop {
            let woke_at = Instant::now();
            while self.tournament.state == State::Running
                && self.unplayable.is_none()
                && !self.context.shutdown.draining.is_cancelled()
                && self.advance().await
            {}
            let absence = self.absences.next_absence(&self.tournament, woke_at);
            tokio::select! {
                biased;
                _ = inbox.recv_many(&mut commands, COMMAND_QUEUE) => {}
                () = self.lobby_changed.notified() => {}
                () = sleep_until(absence.unwrap_or(woke_at)), if absence.is_some() => {}
            }
            for command in commands.drain(..) {
                self.handle_command(command).await;
            }
        }
    }

    async fn handle_command(&mut self, command: Command) {
        match command {
            Command::Act(action, reply) => {
                let _ = reply.send(self.act(action).await);
            }
            Command::Look(reply) => {
                let _ = reply.send((Arc::clone(&self.tournament), self.progress()));
            }
            Command::StoreFailed(why) => self
                .pause(format!("results cannot be stored: {why}; make room, then `start` again")),
            Command::MatchOver { fixture, result } => self.finish_match(fixture, result).await,
        }
    }

    async fn finish_match(&mut self, fixture: usize, result: Option<JournalEntry>) {
        self.dispatcher.finish(fixture, &self.tournament, result.is_some());
        for &entrant in &self.tournament.fixtures[fixture].seats {
            self.absences.playing[entrant] -= 1;
        }
        if let Some(entry) = result {
            self.failures_in_a_row = 0;
            Arc::make_mut(&mut self.tournament).apply(&entry);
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

    /// For each entrant, whether it is connected.
    fn connected(&self) -> Vec<bool> {
        if self.unplayable.is_some() {
            return vec![false; self.tournament.entrants.len()];
        }
        self.context.lobbies.with_snapshot(&self.tournament, |lobby| lobby.connected)
    }

    async fn act(&mut self, action: Action) -> Result<ActionResult, ApiError> {
        if let Some(why) = &self.unplayable {
            return Err(ApiError::conflict(why));
        }
        let was_waiting = self.tournament.state == State::Waiting;
        let tournament = Arc::clone(&self.tournament);
        let connected = self.connected();
        let house = Arc::clone(&self.context.house);
        let mut rng = self.context.rngs.next_rng();
        let act = move || tournament.act(action, &connected, &|game| house.bots(game), &mut rng);
        let (entries, passes) =
            self.context.schedule_pool.run(act).await?.map_err(ApiError::conflict)?;
        let mut notes: Vec<String> =
            entries.iter().filter_map(|entry| self.tournament.describe(entry)).collect();
        self.commit(entries).await?;
        match self.tournament.state {
            State::Running if was_waiting => notes.extend(self.tournament.roundings()),
            State::Paused => notes.push("it is paused until you `start` it".to_owned()),
            _ => {}
        }
        Ok(ActionResult { passes, notes })
    }

    /// Stores entries, after any unstored pause, and only then lets them take effect.
    async fn commit(&mut self, entries: Vec<Entry>) -> Result<(), StoreError> {
        let new = entries.into_iter().map(timestamped);
        let journal: Vec<JournalEntry> = self.unstored_pause.iter().cloned().chain(new).collect();
        self.context.store.write(Write::journal(&self.tournament.rules.name, &journal)).await?;
        let already_applied = usize::from(self.unstored_pause.take().is_some());
        for entry in &journal[already_applied..] {
            self.apply(entry);
        }
        Ok(())
    }

    /// Pauses at once, whether or not that can be stored.
    fn pause(&mut self, reason: String) {
        if self.tournament.state == State::Running {
            let pause = timestamped(Entry::Paused { reason });
            self.apply(&pause);
            self.unstored_pause = Some(pause);
        }
    }

    fn apply(&mut self, entry: &JournalEntry) {
        info!("{}", printable(&self.tournament.describe(&entry.entry).unwrap_or_default()));
        let phase = self.tournament.phase();
        Arc::make_mut(&mut self.tournament).apply(entry);
        if self.tournament.phase() != phase {
            self.clock = PhaseClock::stopped_at(Duration::ZERO);
        }
        self.dispatcher = Dispatcher::new(&self.tournament, self.dispatcher.running().clone());
        self.sync();
    }

    /// Brings the reserved names, the lobby and the clocks into line with the tournament's state.
    fn sync(&mut self) {
        // Names go first, so that no guest can take an entrant's name once its token works.
        let names = self.tournament.entrants.iter().flat_map(|one| [&one.name, &one.alias]);
        self.context.sessions.reserve_names(names);
        if self.unplayable.is_some() {
            return;
        }
        let phase = &self.tournament.rules.phases[self.tournament.phase().unwrap_or(0)];
        let terms = phase.usual_terms(&self.context.house.games()).expect("the phase is playable");
        self.context.lobbies.sync_tournament(&self.tournament, terms, &self.lobby_changed);
        let is_running = self.tournament.state == State::Running;
        self.clock.set_running(is_running);
        if !is_running {
            self.absences.reset();
            self.failures_in_a_row = 0;
        }
    }

    /// Starts the matches that can start. If the schedule must then change, changes it and returns true.
    async fn advance(&mut self) -> bool {
        self.start_matches();
        let entry = match self.dispatcher.cut() {
            Some(cut) => Ok(cut),
            None if self.tournament.pending > 0 => return false,
            None => {
                let tournament = Arc::clone(&self.tournament);
                let connected = self.connected();
                let mut rng = self.context.rngs.next_rng();
                let schedule = move || tournament.next_entry(&connected, &mut rng);
                self.context.schedule_pool.run(schedule).await
            }
        };
        match entry {
            Ok(entry) => match self.commit(vec![entry]).await {
                Ok(()) => return true,
                Err(why) => self.pause_for_failed_step(why),
            },
            Err(why) => self.pause_for_failed_step(why),
        }
        false
    }

    fn pause_for_failed_step(&mut self, why: impl Display) {
        self.pause(format!("its next step cannot be stored: {why}; mend that, then `start` again"));
    }

    fn start_matches(&mut self) {
        for (index, seats) in self.pick_fixtures() {
            for &entrant in &self.tournament.fixtures[index].seats {
                self.absences.playing[entrant] += 1;
            }
            let results = FixtureHandle {
                fixture: index,
                director: self.sender.clone(),
                clock: self.clock,
                store: self.context.store.clone(),
                stopping: self.context.shutdown.stopping.clone(),
            };
            let mut rng = self.context.rngs.next_rng();
            let Fixture { phase, size, .. } = self.tournament.fixtures[index];
            let terms = self.tournament.rules.phases[phase]
                .terms(&self.context.house.games(), size, seats.len())
                .expect("the phase is playable");
            let new_match = fixture::new_match(&self.tournament, index, terms, seats, rng.random());
            self.context.runner.start(new_match, &mut rng, results);
        }
    }

    /// Chooses the fixtures that can start now, and takes their entrants out of the lobby's queue.
    fn pick_fixtures(&mut self) -> Vec<(usize, Vec<SeatAssignment>)> {
        let tournament = &self.tournament;
        self.context.lobbies.with_snapshot(tournament, |mut lobby| {
            let mut presence = self.absences.update(tournament, &self.dispatcher, &lobby);
            let picked = self.dispatcher.pick(tournament, &mut presence, self.clock.elapsed());
            let mut assign =
                |&entrant: &usize| match (presence[entrant], tournament.entrants[entrant].bot()) {
                    (Presence::Absent, _) => SeatAssignment::Absent,
                    (_, Some(bot)) => SeatAssignment::Bot(bot.to_owned()),
                    _ => lobby.take_free(entrant).unwrap_or(SeatAssignment::Absent),
                };
            let with_seats = |index: usize| {
                (index, tournament.fixtures[index].seats.iter().map(&mut assign).collect())
            };
            picked.into_iter().map(with_seats).collect()
        })
    }

    fn progress(&self) -> Progress {
        let is_absent = |entrant| self.absences.is_absent(entrant, &self.tournament);
        let mut progress = self.tournament.progress(&self.connected(), is_absent);
        progress.running = self.dispatcher.running().len();
        if self.absences.is_deserted && progress.state == State::Running {
            progress.reason = Some("no entrant is connected, so nobody forfeits".to_owned());
        }
        if self.unplayable.is_some() && progress.state != State::Finished {
            progress.state = State::Paused;
            progress.reason = self.unplayable.as_ref().map(ToString::to_string);
        }
        progress
    }
}
