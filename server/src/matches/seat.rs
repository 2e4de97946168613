//! A seat of a match, whether an agent, a house bot or nobody is in it.

use std::task::{Context, Poll};

use turnstone_protocol::{Input, Line};

use super::attendance::AgentLink;
use super::bot::{BotError, HouseBot};
use crate::session::{Session, SessionHandle};

const EXPIRED: &str = "lost its connection, and its session expired";

/// Who a lobby or a director has chosen for a seat.
pub(crate) enum SeatAssignment {
    Agent {
        name: String,
        /// The id that the agent's next request must have.
        next_id: u64,
        handle: SessionHandle,
    },
    /// The house bot with this name.
    Bot(String),
    /// An entrant that has not come.
    Absent,
}

/// A seat of a match that is about to begin. An agent's session is still in its own task.
pub(super) enum PendingSeat {
    Agent(SessionHandle),
    Bot(Box<HouseBot>),
    Absent,
}

/// A seat of a running match: where its lines go, and where its reports come from.
pub(super) enum SeatIo {
    Agent(Box<Session>),
    Bot(Box<HouseBot>),
    /// An empty seat. It holds the reason until that has been reported to the referee.
    Gone(Option<&'static str>),
}

impl PendingSeat {
    /// Waits until an agent's session has moved into this task.
    pub(super) async fn take(self) -> SeatIo {
        match self {
            Self::Agent(handle) => {
                handle.take_for_match().await.map_or(SeatIo::Gone(Some(EXPIRED)), SeatIo::Agent)
            }
            Self::Bot(bot) => SeatIo::Bot(bot),
            Self::Absent => SeatIo::Gone(Some("was absent")),
        }
    }
}

impl SeatIo {
    pub(super) fn is_agent(&self) -> bool {
        matches!(self, Self::Agent(_))
    }

    /// Does the seat's next piece of work, which may leave reports to take.
    pub(super) fn poll_step(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), BotError>> {
        match self {
            Self::Agent(session) => session.poll_step(cx).map(Ok),
            Self::Bot(bot) => bot.poll_step(cx),
            Self::Gone(_) => Poll::Pending,
        }
    }

    /// Writes the lines that the seat has been sent, and returns whether that is all done.
    pub(super) fn flush(&mut self, cx: &mut Context<'_>) -> bool {
        match self {
            Self::Agent(session) => session.flush(cx),
            Self::Bot(_) | Self::Gone(_) => true,
        }
    }

    /// The next report for the referee.
    pub(super) fn next_report(&mut self) -> Option<Input> {
        match self {
            Self::Agent(session) => {
                let report = session.next_report();
                if report.is_none() && session.is_finished() {
                    *self = Self::Gone(Some(EXPIRED));
                    return self.next_report();
                }
                report
            }
            Self::Bot(bot) => bot.next_report(),
            Self::Gone(why) => why.take().map(|why| Input::Gone(why.to_owned())),
        }
    }

    pub(super) fn send(&mut self, line: Line) {
        match self {
            Self::Agent(session) => session.send(&line),
            Self::Bot(bot) => bot.send(line),
            Self::Gone(_) => {}
        }
    }

    /// Sends a request. `attendance` is that of the whole match.
    pub(super) fn ask(&mut self, id: u64, line: Line, attendance: AgentLink) {
        match self {
            Self::Agent(session) => session.ask(id, &line),
            Self::Bot(bot) => bot.ask(id, line, attendance),
            Self::Gone(_) => {}
        }
    }

    pub(super) fn drain(&mut self) {
        match self {
            Self::Agent(session) => session.drain(),
            Self::Bot(bot) => bot.drain(),
            Self::Gone(_) => {}
        }
    }

    pub(super) fn expire(&mut self, id: u64) {
        if let Self::Agent(session) = self {
            session.expire(id);
        }
    }

    /// Lets an agent's session go after the match. There is no `end` if the server is stopping.
    pub(super) fn release(self, end: Option<Line>) {
        if let Self::Agent(session) = self {
            session.leave_match(end);
        }
    }
}
