//! One agent's stay on the server, over one connection after another.
//!
//! Between matches a session is a task of its own. For a match it moves into that match's task,
//! which calls the same [`Session::poll_step`]. This file is the session and its loop. `lines`
//! handles what the agent says, `matches` what its match says, `presence` the coming and going of
//! connections, and `timers` what happens when nothing does.

mod lines;
mod matches;
mod presence;
mod timers;

use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use tokio::sync::mpsc;
use tokio::time::Instant;
use tracing::info;
use turnstone_protocol::{Bye, Input, Line, Mistake, ServerMessage};

use self::timers::Drain;
pub(crate) use self::timers::SESSION_TTL;
use crate::connection::{Connection, Progress};
use crate::hub::{Hub, Identity};
use crate::mail::{SessionCommand, SessionHandoff};
use crate::timer::LazyTimer;

pub(crate) struct Session {
    hub: Arc<Hub>,
    identity: Identity,
    mail: mpsc::Receiver<SessionCommand>,
    timer: LazyTimer,
    connection: Option<Connection>,
    /// When the last connection was lost.
    away_since: Instant,
    lobby: Option<String>,
    matches_left: Option<u64>,
    state: SessionState,
    /// A seat that it has been given, until it has moved there.
    handoff: Option<SessionHandoff>,
    next_id: u64,
    /// The requests of this match that have had no reply.
    unanswered: Vec<u64>,
    /// A request that expired, and until when the session is not seated unless its reply comes.
    overdue: Option<(u64, Instant)>,
    /// A `join` that was refused, and when the connection closes unless another succeeds.
    refusal: Option<(Mistake, Instant)>,
    drain: Option<Drain>,
    /// The last `end`, for as long as the agent may have missed it.
    unconfirmed_end: Option<Line>,
    finished: bool,
}

enum SessionState {
    Idle,
    Queued,
    /// Out of the queue, with a seat on its way. `left` if the agent has given it up already.
    Promised {
        left: bool,
    },
    /// In a match, with these still to tell its referee.
    Seated(VecDeque<Input>),
}

impl Session {
    pub(crate) fn open(
        hub: Arc<Hub>,
        identity: Identity,
        mail: mpsc::Receiver<SessionCommand>,
        connection: Connection,
    ) {
        info!(name = identity.name, "welcome");
        let mut session = Box::new(Self {
            hub,
            identity,
            mail,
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
            refusal: None,
            drain: None,
            unconfirmed_end: None,
            finished: false,
        });
        session.welcome(false);
        session.spawn();
    }

    fn spawn(self: Box<Self>) {
        self.hub.tasks.clone().spawn(self.run());
    }

    /// Runs the session until it ends or has a seat.
    async fn run(mut self: Box<Self>) {
        let hub = Arc::clone(&self.hub);
        let mut stop = pin!(hub.stop.wait());
        loop {
            if let Some(handoff) = self.handoff.take() {
                return self.enter_match(handoff);
            }
            while self.take_line() {}
            self.queue_up();
            if self.matches_left == Some(0) {
                self.say_bye().await;
            }
            if self.finished {
                return;
            }
            tokio::select! {
                biased;
                () = &mut stop => return self.close_with(ServerMessage::Bye { reason: Bye::Shutdown }.line()),
                () = poll_fn(|cx| self.poll_step(cx)) => {}
            }
        }
    }

    /// Does the next thing that there is to do. Take the lines that it may have read before the next step.
    pub(crate) fn poll_step(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        if let Poll::Ready(Some(mail)) = self.mail.poll_recv(cx) {
            self.handle_command(mail);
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

    /// Writes what is queued, and says whether that leaves nothing to wait for or to report.
    pub(crate) fn flush(&mut self, cx: &mut Context<'_>) -> bool {
        self.connection.as_mut().is_none_or(|connection| connection.flush(cx))
    }

    pub(crate) fn is_finished(&self) -> bool {
        self.finished
    }

    fn handle_command(&mut self, mail: SessionCommand) {
        match mail {
            SessionCommand::Seat(handoff) => self.handoff = Some(handoff),
            SessionCommand::Resume(connection) => self.resume(*connection),
            SessionCommand::TakeOver(takeover) => self.take_over(*takeover),
            // It asks for a seat again, and learns that there will be none.
            SessionCommand::TournamentOver => self.withdraw(),
            SessionCommand::Kick(mistake) => {
                self.report(Input::Gone(format!("was turned out: {}", mistake.message)));
                self.close_with_error(&mistake);
                self.finished = true;
            }
        }
    }

    /// Sends a line, if there is a connection.
    pub(crate) fn send(&mut self, line: &str) {
        self.connection.iter_mut().for_each(|connection| connection.send(line));
    }

    /// Tells the referee. With no match, a line that was meant for one is answered here.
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
}

impl Drop for Session {
    fn drop(&mut self) {
        self.leave_lobby();
        self.hub.forget(&mut self.identity);
    }
}
