//! One agent's stay on the server, over one connection after another.
//!
//! This file is the task's loop and its timers. `lines` handles what the agent says, `matches` what
//! its match says, and `presence` the coming and going of connections.

mod lines;
mod matches;
mod presence;

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};
use tracing::{debug, info};
use turnstone_protocol::{Bye, Input, Line, Mistake, ServerMessage};

use crate::hub::{Hub, Ticket};
use crate::link::{Link, Progress};
use crate::mail::{Lease, Mail, Report};

/// How long a session outlives its connection.
pub(crate) const AFTERLIFE: Duration = Duration::from_secs(60);

pub(crate) struct Session {
    hub: Arc<Hub>,
    ticket: Ticket,
    link: Option<Link>,
    /// When the last connection was lost.
    away_since: Instant,
    lobby: Option<String>,
    matches_left: Option<u64>,
    place: Place,
    next_id: u64,
    /// The requests of this match that have had no reply.
    unanswered: Vec<u64>,
    /// A request that expired, and until when the session is not seated unless its reply comes.
    overdue: Option<(u64, Instant)>,
    /// A `join` that was refused, and when the connection closes unless another succeeds.
    refusal: Option<(Mistake, Instant)>,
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
    Seated(Lease),
}

impl Session {
    pub(crate) fn spawn(hub: Arc<Hub>, ticket: Ticket, mail: mpsc::Receiver<Mail>, link: Link) {
        info!(name = ticket.name, "welcome");
        let mut session = Self {
            hub: Arc::clone(&hub),
            ticket,
            link: Some(link),
            away_since: Instant::now(),
            lobby: None,
            matches_left: None,
            place: Place::Idle,
            next_id: 1,
            unanswered: Vec::new(),
            overdue: None,
            refusal: None,
            doubtful_end: None,
            finished: false,
        };
        session.welcome(false);
        hub.tasks.spawn(session.run(mail));
    }

    async fn run(mut self, mut mail: mpsc::Receiver<Mail>) {
        let hub = Arc::clone(&self.hub);
        let mut stop = std::pin::pin!(hub.stop.wait());
        let mut timer = std::pin::pin!(sleep_until(Instant::now()));
        loop {
            self.take_lines(false);
            self.queue_up();
            if self.matches_left == Some(0) {
                self.say_done().await;
            }
            if self.finished {
                return;
            }
            // Most deadlines move later, and for those it is cheaper to let the timer fire early.
            let deadline = self.next_deadline();
            if timer.is_elapsed() || deadline < timer.deadline() {
                timer.as_mut().reset(deadline);
            }
            let lease = if let Place::Seated(lease) = &mut self.place { Some(lease) } else { None };
            let reading = lease.as_ref().is_none_or(|lease| !lease.is_backed_up());
            tokio::select! {
                // Mail comes first, so that all the lines in it share one write.
                biased;
                () = &mut stop => return self.hang_up(ServerMessage::Bye { reason: Bye::Shutdown }.line()),
                Some(mail) = mail.recv() => self.open(mail).await,
                () = or_never(lease.map(Lease::catch_up)) => {}
                progress = or_never(self.link.as_mut().map(|link| link.progress(reading))) => {
                    if let Progress::Written(id) = progress {
                        self.tell(Input::Written(id));
                    }
                }
                () = &mut timer => self.check_timers().await,
            }
        }
    }

    async fn open(&mut self, mail: Mail) {
        match mail {
            Mail::Seated(lease) => self.sit(lease),
            Mail::Orders(orders) => self.obey(orders).await,
            Mail::Ended(end) => self.stand(end),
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

    fn next_deadline(&self) -> Instant {
        let Some(link) = &self.link else { return self.away_since + AFTERLIFE };
        let deadlines =
            [self.overdue.map(|(_, until)| until), self.refusal.as_ref().map(|(_, at)| *at)];
        let (now, heartbeat) = (Instant::now(), self.hub.config.heartbeat);
        let beat = link.last_sent + heartbeat;
        // A write can finish without waking this loop, so it must look again by the next heartbeat.
        let write = link
            .stalls_at()
            .map_or(beat, |stall| stall.min(if beat > now { beat } else { now + heartbeat }));
        deadlines.into_iter().flatten().fold(write, Instant::min)
    }

    async fn check_timers(&mut self) {
        let now = Instant::now();
        if self.link.is_none() && now >= self.away_since + AFTERLIFE {
            debug!(name = self.ticket.name, "the session has expired");
            self.finished = true;
        }
        self.overdue.take_if(|(_, until)| now >= *until);
        if self.refusal.as_ref().is_some_and(|(_, at)| now >= *at) {
            self.drain().await;
            if let Some((refusal, _)) = self.refusal.take() {
                self.expel(&refusal);
            }
        }
        let Some(link) = &mut self.link else { return };
        match link.stalls_at() {
            Some(stall) if now >= stall => {
                info!(name = self.ticket.name, "dropped, as it has stopped reading");
                self.link = None;
                self.went_away();
            }
            None if now >= link.last_sent + self.hub.config.heartbeat => {
                link.send(&ServerMessage::Heartbeat.line())
            }
            _ => {}
        }
    }

    /// Sends a line now, if there is a connection.
    fn send(&mut self, line: &str) {
        self.link.iter_mut().for_each(|link| link.send(line));
    }

    /// Sends a line after whatever the match has yet to answer.
    fn answer(&mut self, line: Line) {
        match &mut self.place {
            Place::Seated(lease) => lease.report(Report::Echo(line)),
            _ => self.send(&line),
        }
    }

    /// Tells the referee. With no match, a line that was meant for one is answered here.
    fn tell(&mut self, input: Input) {
        match (&mut self.place, input) {
            (Place::Seated(lease), input) => lease.report(Report::Input(input)),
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

async fn or_never<F: Future>(future: Option<F>) -> F::Output {
    match future {
        Some(future) => future.await,
        None => pending().await,
    }
}
