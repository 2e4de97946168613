//! One tournament's task. It changes the ledger only by entries that are already stored.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use rand::RngExt;
use tokio::sync::{Notify, mpsc};
use tokio::time::{Instant, sleep_until};
use tracing::{Instrument, info, info_span};
use turnstone_protocol::{Seat, Tag, printable};
use turnstone_tournament::{
    Action, ActionResult, Dispatcher, Entry, JournalEntry, Presence, Progress, State,
    TournamentState,
};

use super::roll::AbsenceTracker;
use super::{ApiError, Command, FixtureHandle, dated};
use crate::hub::{Hub, SeatAssignment};
use crate::matches::MatchKind;
use crate::store::Write;

/// After this many matches in a row that the server broke, the tournament pauses.
const MOST_FAILURES: usize = 3;

pub(crate) struct Director {
    hub: Arc<Hub>,
    ledger: Arc<TournamentState>,
    dispatcher: Dispatcher,
    roll: AbsenceTracker,
    bell: Arc<Notify>,
    commands: mpsc::Sender<Command>,
    /// How long the newest phase had run when its clock last stopped, and when it started again.
    clock: (Duration, Option<Instant>),
    /// The entry of a pause that could not be stored when it began.
    unstored_pause: Option<JournalEntry>,
    failures: usize,
}

impl Director {
    /// By the time this returns, the tournament's tokens work.
    pub(crate) fn spawn(hub: &Arc<Hub>, ledger: TournamentState) {
        let (name, (commands, inbox)) = (ledger.rules.name.clone(), mpsc::channel(256));
        let mut director = Self {
            hub: Arc::clone(hub),
            dispatcher: Dispatcher::new(&ledger, HashSet::new()),
            roll: AbsenceTracker::default(),
            bell: Arc::default(),
            commands: commands.clone(),
            clock: (Duration::from_millis(ledger.elapsed_ms), None),
            ledger: Arc::new(ledger),
            unstored_pause: None,
            failures: 0,
        };
        director.adjust();
        hub.tournaments.all().push((name.clone(), commands));
        let run = director.run(inbox).instrument(info_span!(parent: None, "tournament", name));
        hub.tasks.spawn(hub.stop.token.clone().run_until_cancelled_owned(run));
    }

    async fn run(mut self, mut inbox: mpsc::Receiver<Command>) {
        let (bell, mut commands) = (Arc::clone(&self.bell), Vec::new());
        loop {
            let called = Instant::now();
            while self.ledger.state == State::Running
                && !self.hub.draining.is_cancelled()
                && self.advance().await
            {}
            let absence = self.roll.next_absence(&self.ledger, called);
            tokio::select! {
                biased;
                _ = inbox.recv_many(&mut commands, 256) => {}
                () = bell.notified() => {}
                () = sleep_until(absence.unwrap_or(called)), if absence.is_some() => {}
            }
            for command in commands.drain(..) {
                self.handle_command(command).await;
            }
        }
    }

    async fn handle_command(&mut self, command: Command) {
        match command {
            Command::Act(action, reply) => drop(reply.send(self.act(action).await)),
            Command::Look(reply) => drop(reply.send((Arc::clone(&self.ledger), self.progress()))),
            Command::Trouble(why) => {
                self.halt(format!("results cannot be stored: {why}; make room, then `start` again"))
            }
            Command::Over(fixture, result) => {
                self.dispatcher.finish(fixture, &self.ledger, result.is_some());
                self.ledger.fixtures[fixture]
                    .seats
                    .iter()
                    .for_each(|&entrant| self.roll.playing[entrant] -= 1);
                self.failures = if result.is_some() { 0 } else { self.failures + 1 };
                result.iter().for_each(|logged| Arc::make_mut(&mut self.ledger).apply(logged));
                if self.failures >= MOST_FAILURES {
                    self.halt(format!(
                        "the server broke in {MOST_FAILURES} matches in a row; see its log"
                    ));
                }
                if self.unstored_pause.is_some() {
                    // There may be room by now.
                    let _ = self.record(Vec::new()).await;
                }
            }
        }
    }

    fn connected(&self) -> Vec<bool> {
        self.hub.attend(&self.ledger, |attendance| attendance.connected)
    }

    async fn act(&mut self, action: Action) -> Result<ActionResult, ApiError> {
        let (ledger, connected, house) =
            (Arc::clone(&self.ledger), self.connected(), Arc::clone(&self.hub.services.house));
        let (was_waiting, mut rng) = (ledger.state == State::Waiting, self.hub.rng());
        let act = move || ledger.act(action, &connected, &|game| house.bots(game), &mut rng);
        let acted = self.hub.schedule_pool.run(act).await.map_err(ApiError::Unavailable)?;
        let (entries, passes) = acted.map_err(ApiError::Conflict)?;
        let mut notes: Vec<String> =
            entries.iter().filter_map(|entry| self.ledger.describe(entry)).collect();
        self.record(entries).await?;
        match self.ledger.state {
            State::Running if was_waiting => notes.extend(self.ledger.roundings()),
            State::Paused => notes.push("it is paused until you `start` it".to_owned()),
            _ => {}
        }
        Ok(ActionResult { passes, notes })
    }

    /// Stores entries, and only then lets them take effect.
    async fn record(&mut self, entries: Vec<Entry>) -> Result<(), crate::StoreError> {
        let journal: Vec<JournalEntry> =
            self.unstored_pause.iter().cloned().chain(entries.into_iter().map(dated)).collect();
        self.hub.services.store.write(Write::journal(&self.ledger.rules.name, &journal)).await?;
        let applied = usize::from(self.unstored_pause.take().is_some());
        journal[applied..].iter().for_each(|logged| self.apply(logged));
        Ok(())
    }

    /// Pauses at once, whether or not that can be stored.
    fn halt(&mut self, reason: String) {
        if self.ledger.state == State::Running {
            let pause = dated(Entry::Paused { reason });
            self.apply(&pause);
            self.unstored_pause = Some(pause);
        }
    }

    fn apply(&mut self, logged: &JournalEntry) {
        info!("{}", printable(&self.ledger.describe(&logged.entry).unwrap_or_default()));
        let phase = self.ledger.phase();
        Arc::make_mut(&mut self.ledger).apply(logged);
        if self.ledger.phase() != phase {
            self.clock = (Duration::ZERO, None);
        }
        self.dispatcher = Dispatcher::new(&self.ledger, self.dispatcher.running().clone());
        self.adjust();
    }

    /// Brings the lobby and the clocks into line with the ledger.
    fn adjust(&mut self) {
        self.hub.sync_tournament(&self.ledger, &self.bell);
        let is_running = self.ledger.state == State::Running;
        self.clock = (self.elapsed(), is_running.then(Instant::now));
        if !is_running {
            self.roll.reset();
            self.failures = 0;
        }
    }

    fn elapsed(&self) -> Duration {
        self.clock.0 + self.clock.1.map_or(Duration::ZERO, |since| since.elapsed())
    }

    /// Starts what can start. If instead something new must be scheduled, does that and returns true.
    async fn advance(&mut self) -> bool {
        self.start_matches();
        let entry = match self.dispatcher.cut() {
            Some(cut) => Ok(cut),
            None if self.ledger.pending > 0 => return false,
            None => {
                let (ledger, connected, mut rng) =
                    (Arc::clone(&self.ledger), self.connected(), self.hub.rng());
                self.hub.schedule_pool.run(move || ledger.next_entry(&connected, &mut rng)).await
            }
        };
        let stored = match entry {
            Ok(entry) => self.record(vec![entry]).await.map_err(|why| why.to_string()),
            Err(panic) => Err(panic),
        };
        stored
            .map_err(|why| {
                self.halt(format!(
                    "its next step cannot be stored: {why}; mend that, then `start` again"
                ))
            })
            .is_ok()
    }

    fn start_matches(&mut self) {
        let (ledger, elapsed) = (Arc::clone(&self.ledger), self.elapsed());
        let tables: Vec<(usize, Vec<SeatAssignment>)> =
            self.hub.attend(&ledger, |mut attendance| {
                let mut presence = self.roll.call(&ledger, &self.dispatcher, &attendance);
                let picked = self.dispatcher.pick(&ledger, &mut presence, elapsed);
                let mut call =
                    |&entrant: &usize| match (presence[entrant], ledger.entrants[entrant].bot()) {
                        (Presence::Absent, _) => SeatAssignment::Absent,
                        (_, Some(bot)) => SeatAssignment::Bot(bot.to_owned()),
                        _ => attendance.call(entrant).unwrap_or(SeatAssignment::Absent),
                    };
                picked
                    .into_iter()
                    .map(|fixture| {
                        (fixture, ledger.fixtures[fixture].seats.iter().map(&mut call).collect())
                    })
                    .collect()
            });
        for (number, occupants) in tables {
            let fixture = &ledger.fixtures[number];
            fixture.seats.iter().for_each(|&entrant| self.roll.playing[entrant] += 1);
            let mut tag = Tag::default();
            (tag.fixture, tag.phase) = (number, fixture.phase);
            tag.absent = Seat::all(occupants.len())
                .filter(|seat| matches!(occupants[seat.index()], SeatAssignment::Absent))
                .collect();
            let terms = ledger.rules.phases[fixture.phase].terms(fixture.size, occupants.len());
            let entrants = fixture.seats.iter().map(|&entrant| &ledger.entrants[entrant]);
            let named = entrants.clone().map(|one| one.alias.clone()).zip(occupants);
            let mut rng = self.hub.rng();
            let (mut plan, seats) = self.hub.plan_match(
                (&ledger.rules.name, terms),
                named,
                MatchKind::Tournament,
                (rng.random(), &mut rng),
            );
            plan.tournament = Some(tag);
            plan.own_names =
                ledger.rules.anonymous.then(|| entrants.map(|one| one.name.clone()).collect());
            let booking = FixtureHandle {
                fixture: number,
                director: self.commands.clone(),
                began: (Instant::now(), elapsed),
            };
            self.hub.start_match(plan, seats, MatchKind::Tournament, Some(booking));
        }
    }

    fn progress(&self) -> Progress {
        let mut progress = self
            .ledger
            .progress(&self.connected(), |entrant| self.roll.is_absent(entrant, &self.ledger));
        progress.running = self.dispatcher.running().len();
        if self.roll.is_deserted && progress.state == State::Running {
            progress.reason = Some("no entrant is connected, so nobody forfeits".to_owned());
        }
        progress
    }
}
