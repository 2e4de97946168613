//! What other tasks say to a session.

use tokio::sync::{mpsc, oneshot};
use turnstone_protocol::{Join, Mistake};

use crate::connection::Connection;
use crate::session::Session;

pub(crate) type SessionHandle = mpsc::Sender<SessionCommand>;
/// Takes a session into a match's task.
pub(crate) type SessionHandoff = oneshot::Sender<Box<Session>>;

pub(crate) fn mailbox() -> (SessionHandle, mpsc::Receiver<SessionCommand>) {
    mpsc::channel(16)
}

pub(crate) enum SessionCommand {
    /// A match has a seat for it.
    Seat(SessionHandoff),
    /// A new connection for this session.
    Resume(Box<Connection>),
    /// The same entrant has joined on a new session, which takes this one's place.
    TakeOver(Box<Takeover>),
    /// The session's tournament has finished.
    TournamentOver,
    /// The session may not stay, for this reason.
    Kick(Mistake),
}

pub(crate) struct Takeover {
    pub(crate) connection: Connection,
    pub(crate) secret: String,
    pub(crate) next_id: u64,
    pub(crate) join: Join,
}
