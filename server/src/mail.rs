//! What the tasks say to each other.
//!
//! Every channel is bounded. A match may wait for room in a seat's mailbox, so a session never
//! waits for room in its match's: it keeps a backlog, and stops reading its socket until that clears.

use std::collections::VecDeque;

use tokio::sync::mpsc::{self, error::TrySendError};
use tokio::time::Instant;
use turnstone_games::Seat;
use turnstone_protocol::{Input, Join, Line, Mistake, Reply};

use crate::link::Link;

pub(crate) type Mailbox = mpsc::Sender<Mail>;

pub(crate) fn mailbox() -> (Mailbox, mpsc::Receiver<Mail>) {
    mpsc::channel(16)
}

/// To a session or a house bot.
pub(crate) enum Mail {
    Seated(Lease),
    /// What one step of the referee has for this seat.
    Orders(Orders),
    /// The match is over, with this `end`.
    Ended(Line),
    /// A new connection for this session.
    Resume(Box<Link>),
    /// The same entrant has joined on a new session, which takes this one's place.
    TakeOver(Box<Successor>),
    /// The session's tournament has finished.
    Closing,
    /// The session may not stay, for this reason.
    TurnOut(Mistake),
}

pub(crate) struct Successor {
    pub(crate) link: Link,
    pub(crate) secret: String,
    pub(crate) next_id: u64,
    pub(crate) join: Join,
}

/// A move gives a seat two or three, which then need no allocation.
pub(crate) type Orders = smallvec::SmallVec<[Order; 3]>;

pub(crate) enum Order {
    Send(Line),
    Ask(u64, Line),
    Drain,
    Expired(u64),
}

/// To a match.
pub(crate) enum Report {
    Input(Input),
    /// An agent's first answer to a request, and when it was read.
    Answer(Reply, Instant),
    /// A line to be sent back to the seat, so that it follows the answers to earlier reports.
    Echo(Line),
    /// A house bot has failed, for this reason.
    Broke(String),
}

/// A seat in a running match. Dropping it gives the seat up, however its holder came to end.
pub(crate) struct Lease {
    seat: Seat,
    inbox: mpsc::Sender<(Seat, Report)>,
    backlog: VecDeque<Report>,
}

impl Lease {
    pub(crate) fn new(seat: Seat, inbox: mpsc::Sender<(Seat, Report)>) -> Self {
        Self { seat, inbox, backlog: VecDeque::new() }
    }

    /// Reports without waiting.
    pub(crate) fn report(&mut self, report: Report) {
        if self.is_backed_up() {
            return self.backlog.push_back(report);
        }
        if let Err(TrySendError::Full((_, report)) | TrySendError::Closed((_, report))) =
            self.inbox.try_send((self.seat, report))
        {
            self.backlog.push_back(report);
        }
    }

    pub(crate) fn is_backed_up(&self) -> bool {
        !self.backlog.is_empty()
    }

    /// Sends one report from the backlog. Never completes if there is none, or the match is over. Cancel safe.
    pub(crate) async fn catch_up(&mut self) {
        if self.is_backed_up()
            && let Ok(permit) = self.inbox.reserve().await
            && let Some(report) = self.backlog.pop_front()
        {
            return permit.send((self.seat, report));
        }
        std::future::pending().await
    }

    /// The reports that came too late for the match.
    pub(crate) fn into_backlog(mut self) -> VecDeque<Report> {
        std::mem::take(&mut self.backlog)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let (false, Ok(runtime)) =
            (self.inbox.is_closed(), tokio::runtime::Handle::try_current())
        {
            let (seat, inbox) = (self.seat, self.inbox.clone());
            let gone = Input::Gone("lost its connection, and its session expired".to_owned());
            runtime.spawn(async move { inbox.send((seat, Report::Input(gone))).await.is_ok() });
        }
    }
}
