//! A session, which is the server's state for one agent. It begins at `hello`, and survives reconnections.
//!
//! Between matches a session is a task of its own. For a match it moves into that match's task,
//! which calls the same [`Session::poll_step`]. This file holds the session, its loop and its deadlines.
//! Before an agent is penalized for a missed deadline, the server reads whatever is waiting on its socket.

mod agent_side;
mod handle;
mod hello;
mod registry;

use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::Instant;
use tracing::{debug, info};
use turnstone_protocol::{Bye, Input, Line, Mistake, ServerMessage};

pub(crate) use self::handle::{Attendance, Entrant, JoinOutcome, LobbyApi, SessionHandle};
use self::handle::{SessionCommand, SessionHandoff};
pub(crate) use self::hello::{HELLO_TIMEOUT, serve_agent};
pub(crate) use self::registry::{Identity, SessionId, SessionRegistry};
use crate::config::Config;
use crate::net::{Connection, ConnectionLimiter, DRAIN_READS, Progress};
use crate::runtime::{LazyTimer, Metrics, Shutdown};

/// How long a session outlives its connection.
const SESSION_TTL: Duration = Duration::from_secs(60);
/// How long an agent that timed out is left to finish thinking, before it is seated regardless.
const LATE_REPLY_WAIT: Duration = Duration::from_secs(10);
/// How many requests with no reply are remembered. Only reconnects leave more than one.
const UNANSWERED_KEPT: usize = 4;
/// An agent is unresponsive once it has missed `ready` this many times running.
const MOST_MISSES: u32 = 2;

/// The handles that every session uses.
pub(crate) struct SessionContext {
    pub(crate) config: Arc<Config>,
    /// Limits the connections that have yet to say `hello`.
    pub(crate) limiter: ConnectionLimiter,
    pub(crate) registry: Arc<SessionRegistry>,
    pub(crate) lobbies: Arc<dyn LobbyApi>,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) shutdown: Shutdown,
}

pub(crate) struct Session {
    context: Arc<SessionContext>,
    identity: Identity,
    commands: mpsc::Receiver<SessionCommand>,
    timer: LazyTimer,
    /// `None` while the agent is away.
    connection: Option<Connection>,
    /// When the last connection was lost.
    away_since: Instant,
    lobby: Option<String>,
    /// How many more matches the agent wants, if its `join` gave a number.
    matches_left: Option<u64>,
    state: SessionState,
    /// Set when a match has asked for the session, until the session has moved there.
    handoff: Option<SessionHandoff>,
    /// The id that the next request will have.
    next_id: u64,
    /// The ids of this match's requests that have had no reply, newest first.
    unanswered: Vec<u64>,
    /// The id of a request that expired, and until when the session is not seated unless the reply comes.
    overdue: Option<(u64, Instant)>,
    missed_ready: MissedReady,
    /// What the lobby was last told of how well the agent is answering.
    reported_readiness: Attendance,
    /// Why a `join` was refused, and when the connection closes unless another succeeds.
    refusal: Option<(Mistake, Instant)>,
    drain: Option<Drain>,
    /// The last `end`, for as long as the agent may have missed it.
    unconfirmed_end: Option<Line>,
    is_finished: bool,
}

enum SessionState {
    Idle,
    /// In its lobby's queue for a seat.
    Queued,
    /// The lobby has chosen it for a match, whose task has yet to take it over. `left` says that the agent has since sent `leave`.
    Promised {
        left: bool,
    },
    /// In a match, with the reports that its referee has yet to take.
    Seated(VecDeque<Input>),
}

/// A drain in progress: the reading of all the input that had arrived when it began.
struct Drain {
    began: Instant,
    reads: usize,
}

impl Session {
    fn open(
        context: Arc<SessionContext>,
        identity: Identity,
        commands: mpsc::Receiver<SessionCommand>,
        connection: Connection,
    ) {
        info!(name = identity.log_name(), "welcome");
        let mut session = Box::new(Self {
            context,
            identity,
            commands,
            timer: LazyTimer::new(),
            connection: Some(connection),
            away_since: Instant::now(),
            lobby: None,
            matches_left: None,
            state: SessionState::Idle,
            handoff: None,
            next_id: 1,
            unanswered: Vec::new(),
            overdue: None,
            missed_ready: MissedReady::default(),
            reported_readiness: Attendance::Ready,
            refusal: None,
            drain: None,
            unconfirmed_end: None,
            is_finished: false,
        });
        session.welcome(false);
        session.spawn();
    }

    fn spawn(self: Box<Self>) {
        let context = Arc::clone(&self.context);
        context.shutdown.spawn(self.run());
    }

    /// Runs the session until it ends or moves into a match.
    async fn run(mut self: Box<Self>) {
        let context = Arc::clone(&self.context);
        let mut stopping = pin!(context.shutdown.stopping.cancelled());
        loop {
            if let Some(handoff) = self.handoff.take() {
                return self.enter_match(handoff);
            }
            while self.take_line() {}
            self.report_readiness();
            self.enqueue();
            if self.matches_left == Some(0) {
                self.say_bye().await;
            }
            if self.is_finished {
                return;
            }
            tokio::select! {
                biased;
                () = &mut stopping => return self.close_with(ServerMessage::Bye { reason: Bye::Shutdown }.line()),
                () = poll_fn(|cx| self.poll_step(cx)) => {}
            }
        }
    }

    /// Handles one command, read, write or timer. The caller must take any lines that this has read
    /// before it calls again.
    pub(crate) fn poll_step(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        if let Poll::Ready(Some(command)) = self.commands.poll_recv(cx) {
            self.handle_command(command);
            return Poll::Ready(());
        }
        if self.drain.is_some() {
            return self.poll_drain(cx);
        }
        match self.connection.as_mut().map(|connection| connection.poll_progress(cx)) {
            Some(Poll::Ready(Progress::Written(id))) => self.report(Input::Written(id)),
            Some(Poll::Ready(Progress::Read)) => {}
            _ => return self.poll_timers(cx),
        }
        Poll::Ready(())
    }

    /// Writes what is queued, and returns whether that leaves nothing to wait for or to report.
    pub(crate) fn flush(&mut self, cx: &mut Context<'_>) -> bool {
        self.connection.as_mut().is_none_or(|connection| connection.flush(cx))
    }

    pub(crate) fn is_finished(&self) -> bool {
        self.is_finished
    }

    fn handle_command(&mut self, command: SessionCommand) {
        match command {
            SessionCommand::Seat(handoff) => self.handoff = Some(handoff),
            SessionCommand::Resume(connection) => self.resume(*connection),
            SessionCommand::TakeOver(takeover) => self.take_over(*takeover),
            // The session then asks for a seat again, and learns that there will be none.
            SessionCommand::TournamentOver => self.dequeue(),
            SessionCommand::Kick(mistake) => {
                self.report(Input::Gone(format!("was disconnected: {}", mistake.message)));
                self.close_with_error(&mistake);
                self.is_finished = true;
            }
        }
    }

    /// Queues a line for the agent. It is dropped if the agent is away.
    pub(crate) fn send(&mut self, line: &str) {
        if let Some(connection) = &mut self.connection {
            connection.send(line);
        }
    }

    /// Queues a report for the referee. Outside a match, a reply or a mistake is answered here instead.
    fn report(&mut self, input: Input) {
        match (&mut self.state, input) {
            (SessionState::Seated(reports), input) => reports.push_back(input),
            (_, Input::Reply(reply)) => {
                self.send(&Mistake::closed_request(reply.id(), self.next_id).line(false))
            }
            (_, Input::Mistake(mistake)) => self.send(&mistake.line(false)),
            _ => {}
        }
    }

    /// Begins a drain. The referee is sent [`Input::Drained`] when it is done.
    pub(crate) fn drain(&mut self) {
        self.drain = Some(Drain { began: Instant::now(), reads: 0 });
    }

    fn poll_drain(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        if let (Some(drain), Some(connection)) = (&mut self.drain, &mut self.connection)
            && drain.reads < DRAIN_READS
            && ready!(pin!(connection.read_waiting()).poll(cx))
        {
            drain.reads += 1;
        } else if let Some(Drain { began, .. }) = self.drain.take() {
            self.report(Input::Drained);
            if let Some((refusal, _)) = self.refusal.take_if(|(_, at)| began >= *at) {
                self.close_with_error(&refusal);
            }
        }
        Poll::Ready(())
    }

    fn poll_timers(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let deadline = self.next_deadline();
        self.timer.poll(cx, deadline).map(|()| self.check_timers())
    }

    fn next_deadline(&self) -> Instant {
        let Some(connection) = &self.connection else { return self.away_since + SESSION_TTL };
        let write = connection
            .stalls_at()
            .unwrap_or_else(|| connection.last_sent + self.context.config.heartbeat);
        let others =
            [self.overdue.map(|(_, until)| until), self.refusal.as_ref().map(|(_, at)| *at)];
        others.into_iter().flatten().min().map_or(write, |other| other.min(write))
    }

    fn check_timers(&mut self) {
        let now = Instant::now();
        if self.connection.is_none() && now >= self.away_since + SESSION_TTL {
            debug!(name = self.identity.log_name(), "the session has expired");
            self.is_finished = true;
        }
        self.overdue.take_if(|(_, until)| now >= *until);
        if self.refusal.as_ref().is_some_and(|(_, at)| now >= *at) {
            self.drain();
        }
        let Some(connection) = &mut self.connection else { return };
        match connection.stalls_at() {
            Some(stall) if now >= stall => {
                info!(
                    name = self.identity.log_name(),
                    "disconnected, because it has stopped reading"
                );
                self.connection = None;
                self.went_away();
            }
            None if now >= connection.last_sent + self.context.config.heartbeat => {
                connection.send(&ServerMessage::Heartbeat.line())
            }
            _ => {}
        }
    }

    /// Tells the lobby how well the agent is answering, if that has changed.
    fn report_readiness(&mut self) {
        let readiness = if self.missed_ready.is_unresponsive {
            Attendance::Unresponsive
        } else if self.overdue.is_some() {
            Attendance::Recovering
        } else {
            Attendance::Ready
        };
        if let Some(lobby) = self.lobby.as_ref().filter(|_| readiness != self.reported_readiness) {
            self.context.lobbies.mark_readiness(lobby, self.identity.id, readiness);
            self.reported_readiness = readiness;
        }
    }

    /// Asks for a seat, if the agent is free to play.
    fn enqueue(&mut self) {
        let is_free = matches!(self.state, SessionState::Idle)
            && self.connection.is_some()
            && self.overdue.is_none();
        let Some(lobby) = self.lobby.as_ref().filter(|_| is_free) else { return };
        if Arc::clone(&self.context.lobbies).enqueue(lobby, self.identity.id, self.next_id) {
            self.state = SessionState::Queued;
        } else {
            self.leave_lobby();
            self.matches_left = Some(0);
        }
    }

    /// Stops asking for a seat. If one has been given already, the session will still take it.
    fn dequeue(&mut self) {
        if let (SessionState::Queued, Some(lobby)) = (&self.state, &self.lobby) {
            let in_time = self.context.lobbies.dequeue(lobby, self.identity.id);
            self.state =
                if in_time { SessionState::Idle } else { SessionState::Promised { left: false } };
        }
    }

    /// Moves the session into its match's task.
    fn enter_match(mut self: Box<Self>, handoff: SessionHandoff) {
        let before = std::mem::replace(&mut self.state, SessionState::Seated(VecDeque::new()));
        self.unanswered.clear();
        self.missed_ready.is_due = true;
        if matches!(before, SessionState::Promised { left: true }) {
            self.report(Input::Left);
        }
        if self.connection.is_none() {
            self.report(Input::Away);
        }
        // A match waits for its seats, so this fails only as the runtime goes down.
        drop(handoff.send(self));
    }

    /// The next report for the referee. The agent's lines are handled only until there is one.
    pub(crate) fn next_report(&mut self) -> Option<Input> {
        loop {
            let SessionState::Seated(reports) = &mut self.state else { return None };
            let report = reports.pop_front();
            if report.is_some() || !self.take_line() {
                return report;
            }
        }
    }

    /// Sends one of the referee's requests.
    pub(crate) fn ask(&mut self, id: u64, line: &str) {
        self.next_id = self.next_id.max(id + 1);
        self.unanswered.retain(|&other| other != id);
        self.unanswered.insert(0, id);
        self.unanswered.truncate(UNANSWERED_KEPT);
        if let Some(connection) = &mut self.connection {
            connection.ask(id, line);
        }
    }

    /// Notes that a request has expired. The agent may still be busy with it.
    pub(crate) fn expire(&mut self, id: u64) {
        if self.unanswered.contains(&id) {
            self.overdue = Some((id, Instant::now() + LATE_REPLY_WAIT));
            self.missed_ready.request_expired();
        }
    }

    /// Leaves the match's task for one of its own. There is no `end` if the server is stopping.
    pub(crate) fn leave_match(mut self: Box<Self>, end: Option<Line>) {
        self.state = SessionState::Idle;
        if let Some(end) = end {
            self.send(&end);
            self.unconfirmed_end = Some(end);
            self.matches_left = self.matches_left.map(|left| left.saturating_sub(1));
        }
        if self.matches_left == Some(0) {
            self.leave_lobby();
            self.context.registry.release_name(&mut self.identity);
        }
        self.spawn();
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.leave_lobby();
        self.context.registry.remove(&mut self.identity);
    }
}

/// Notices an agent that is connected but hung, by its missing `ready` match after match.
#[derive(Default)]
struct MissedReady {
    /// Whether the current match's first request, which asks for `ready`, is still open.
    is_due: bool,
    in_a_row: u32,
    is_unresponsive: bool,
}

impl MissedReady {
    fn request_expired(&mut self) {
        if std::mem::take(&mut self.is_due) {
            self.in_a_row = self.in_a_row.saturating_add(1);
            self.is_unresponsive = self.in_a_row >= MOST_MISSES;
        }
    }

    /// Any reply shows that the agent is alive, but only a `ready` in time ends its run of misses.
    fn replied(&mut self) {
        if std::mem::take(&mut self.is_due) {
            self.in_a_row = 0;
        }
        self.is_unresponsive = false;
    }
}
