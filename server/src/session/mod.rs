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

pub(crate) use self::timers::AFTERLIFE;
use self::timers::Drain;
use crate::alarm::Alarm;
use crate::hub::{Hub, Ticket};
use crate::link::{Link, Progress};
use crate::mail::{Invitation, Mail};

pub(crate) struct Session {
    hub: Arc<Hub>,
    ticket: Ticket,
    mail: mpsc::Receiver<Mail>,
    alarm: Alarm,
    link: Option<Link>,
    /// When the last connection was lost.
    away_since: Instant,
    lobby: Option<String>,
    matches_left: Option<u64>,
    place: Place,
    /// A seat that it has been given, until it has moved there.
    invitation: Option<Invitation>,
    next_id: u64,
    /// The requests of this match that have had no reply.
    unanswered: Vec<u64>,
    /// A request that expired, and until when the session is not seated unless its reply comes.
    overdue: Option<(u64, Instant)>,
    /// A `join` that was refused, and when the connection closes unless another succeeds.
    refusal: Option<(Mistake, Instant)>,
    drain: Option<Drain>,
    /// The last `end`, for as long as the agent may have missed it.
    doubtful_end: Option<Line>,
    finished: bool,
}

enum Place {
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
    pub(crate) fn open(hub: Arc<Hub>, ticket: Ticket, mail: mpsc::Receiver<Mail>, link: Link) {
        info!(name = ticket.name, "welcome");
        let mut session = Box::new(Self {
            hub,
            ticket,
            mail,
            alarm: Alarm::new(),
            link: Some(link),
            away_since: Instant::now(),
            lobby: None,
            matches_left: None,
            place: Place::Idle,
            invitation: None,
            next_id: 1,
            unanswered: Vec::new(),
            overdue: None,
            refusal: None,
            drain: None,
            doubtful_end: None,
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
            if let Some(invitation) = self.invitation.take() {
                return self.sit(invitation);
            }
            while self.take_line() {}
            self.queue_up();
            if self.matches_left == Some(0) {
                self.say_done().await;
            }
            if self.finished {
                return;
            }
            tokio::select! {
                biased;
                () = &mut stop => return self.hang_up(ServerMessage::Bye { reason: Bye::Shutdown }.line()),
                () = poll_fn(|cx| self.poll_step(cx)) => {}
            }
        }
    }

    /// Does the next thing that there is to do. Take the lines that it may have read before the next step.
    pub(crate) fn poll_step(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        if let Poll::Ready(Some(mail)) = self.mail.poll_recv(cx) {
            self.obey(mail);
            return Poll::Ready(());
        }
        if self.drain.is_some() {
            return self.poll_drain(cx);
        }
        match self.link.as_mut().map(|link| link.poll_progress(cx)) {
            Some(Poll::Ready(Progress::Written(id))) => self.tell(Input::Written(id)),
            Some(Poll::Ready(Progress::Read)) => {}
            _ => return self.poll_timers(cx),
        }
        Poll::Ready(())
    }

    /// Writes what is queued, and says whether that leaves nothing to wait for or to report.
    pub(crate) fn flush(&mut self, cx: &mut Context<'_>) -> bool {
        self.link.as_mut().is_none_or(|link| link.flush(cx))
    }

    pub(crate) fn is_finished(&self) -> bool {
        self.finished
    }

    fn obey(&mut self, mail: Mail) {
        match mail {
            Mail::Seat(invitation) => self.invitation = Some(invitation),
            Mail::Resume(link) => self.resume(*link),
            Mail::TakeOver(successor) => self.take_over(*successor),
            // It asks for a seat again, and learns that there will be none.
            Mail::Closing => self.withdraw(),
            Mail::TurnOut(mistake) => {
                self.tell(Input::Gone(format!("was turned out: {}", mistake.message)));
                self.expel(&mistake);
                self.finished = true;
            }
        }
    }

    /// Sends a line, if there is a connection.
    pub(crate) fn send(&mut self, line: &str) {
        self.link.iter_mut().for_each(|link| link.send(line));
    }

    /// Tells the referee. With no match, a line that was meant for one is answered here.
    fn tell(&mut self, input: Input) {
        match (&mut self.place, input) {
            (Place::Seated(reports), input) => reports.push_back(input),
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
        self.hub.forget(&mut self.ticket);
    }
}
