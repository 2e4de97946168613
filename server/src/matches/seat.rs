//! Who is in a seat.

use std::task::{Context, Poll};

use tokio::sync::oneshot;
use turnstone_protocol::{Input, Line};

use super::HouseBot;
use crate::mail::{SessionCommand, SessionHandle};
use crate::session::Session;

const EXPIRED: &str = "lost its connection, and its session expired";

/// Who has been given a seat.
pub(crate) enum PendingSeat {
    Agent(SessionHandle),
    Bot(Box<HouseBot>),
    /// An entrant that has not come.
    Absent,
}

/// Who is in it.
pub(super) enum SeatIo {
    Agent(Box<Session>),
    Bot(Box<HouseBot>),
    /// Nobody, and why, until the referee has been told.
    Gone(Option<&'static str>),
}

impl PendingSeat {
    pub(super) async fn arrive(self) -> SeatIo {
        match self {
            Self::Agent(mailbox) => {
                let (handoff, session) = oneshot::channel();
                // If the session has ended, the invitation is dropped: at the latest, with its mailbox.
                let _ = mailbox.send(SessionCommand::Seat(handoff)).await;
                drop(mailbox);
                session.await.map_or(SeatIo::Gone(Some(EXPIRED)), SeatIo::Agent)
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

    /// Does the next thing that there is to do, which may leave reports. An error is a bot's.
    pub(super) fn poll_step(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), String>> {
        match self {
            Self::Agent(session) => session.poll_step(cx).map(Ok),
            Self::Bot(bot) => bot.poll_step(cx),
            Self::Gone(_) => Poll::Pending,
        }
    }

    /// Writes what it has been sent, and says whether that is all done.
    pub(super) fn flush(&mut self, cx: &mut Context<'_>) -> bool {
        match self {
            Self::Agent(session) => session.flush(cx),
            Self::Bot(_) | Self::Gone(_) => true,
        }
    }

    /// The next thing to tell the referee.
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

    pub(super) fn ask(&mut self, id: u64, line: Line) {
        match self {
            Self::Agent(session) => session.ask(id, &line),
            Self::Bot(bot) => bot.ask(id, line),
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

    /// The match is over, with this `end` unless the server is stopping.
    pub(super) fn release(self, end: Option<Line>) {
        if let Self::Agent(session) = self {
            session.leave_match(end);
        }
    }
}
