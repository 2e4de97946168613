//! What other tasks can tell a session to do.

use tokio::sync::{mpsc, oneshot};
use turnstone_protocol::{Join, Mistake};

use super::Session;
use crate::net::Connection;
use crate::runtime::Shutdown;

/// Moves a session into a match's task.
pub(super) type SessionHandoff = oneshot::Sender<Box<Session>>;

pub(super) enum SessionCommand {
    /// A match has a seat for the session.
    Seat(SessionHandoff),
    /// The agent has come back on this new connection.
    Resume(Box<Connection>),
    /// The same entrant has joined on a new session, whose connection moves into this one.
    TakeOver(Box<Takeover>),
    /// The session's tournament has finished.
    TournamentOver,
    /// The session must end, for this reason.
    Kick(Mistake),
}

/// What an entrant's new session passes to the older one that it takes over.
pub(super) struct Takeover {
    pub(super) connection: Connection,
    pub(super) secret: String,
    pub(super) next_id: u64,
    pub(super) join: Join,
}

/// Reaches a session, in whichever task it is. A command to a session that has ended is dropped.
#[derive(Clone)]
pub(crate) struct SessionHandle(pub(super) mpsc::Sender<SessionCommand>);

impl SessionHandle {
    pub(super) fn new() -> (Self, mpsc::Receiver<SessionCommand>) {
        let (sender, commands) = mpsc::channel(16);
        (Self(sender), commands)
    }

    /// Moves the session into the calling task, to play a match. Gives `None` if it has ended.
    pub(crate) async fn take_for_match(self) -> Option<Box<Session>> {
        let (handoff, session) = oneshot::channel();
        let _ = self.0.send(SessionCommand::Seat(handoff)).await;
        // A command that raced with the session's end is freed only with the channel's last sender.
        drop(self);
        session.await.ok()
    }

    /// Ends the session, and sends `why` to its agent.
    pub(crate) fn kick(&self, why: Mistake, shutdown: &Shutdown) {
        self.post(SessionCommand::Kick(why), shutdown);
    }

    pub(crate) fn notify_tournament_over(&self, shutdown: &Shutdown) {
        self.post(SessionCommand::TournamentOver, shutdown);
    }

    /// Sends a command from a new task, so that a caller who holds a lock never waits for room.
    pub(super) fn post(&self, command: SessionCommand, shutdown: &Shutdown) {
        let sender = self.0.clone();
        shutdown.spawn(async move {
            let _ = sender.send(command).await;
        });
    }
}
