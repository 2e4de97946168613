//! What other tasks say to a session.

use tokio::sync::{mpsc, oneshot};
use turnstone_protocol::{Join, Mistake};

use crate::link::Link;
use crate::session::Session;

pub(crate) type Mailbox = mpsc::Sender<Mail>;
/// Takes a session into a match's task.
pub(crate) type Invitation = oneshot::Sender<Box<Session>>;

pub(crate) fn mailbox() -> (Mailbox, mpsc::Receiver<Mail>) {
    mpsc::channel(16)
}

pub(crate) enum Mail {
    /// A match has a seat for it.
    Seat(Invitation),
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
