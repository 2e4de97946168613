//! How other tasks reach a session, and how a session reaches the lobbies.

use std::sync::Arc;

use tokio::sync::{mpsc, oneshot};
use turnstone_protocol::{Join, LobbyInfo, Mistake};

use super::Session;
use super::registry::{Identity, SessionId};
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

/// What a session asks of the lobbies, which are a layer above it. Each method is atomic, and none of them waits.
pub(crate) trait LobbyApi: Send + Sync {
    /// The entrant of a tournament whose token has this hash.
    fn find_entrant(&self, token_hash: &str) -> Option<Entrant>;

    /// The lobbies that anyone may see.
    fn list(&self) -> Vec<LobbyInfo>;

    /// Adds a session to a lobby. The session leaves its old lobby only after this succeeds.
    fn join(&self, identity: &Identity, join: &Join) -> Result<JoinOutcome, Mistake>;

    fn leave(&self, lobby: &str, session: SessionId);

    /// Notes whether a member is without a connection.
    fn mark_away(&self, lobby: &str, session: SessionId, is_away: bool);

    /// Notes how well a member is answering. It joins as [`Attendance::Ready`].
    fn mark_readiness(&self, lobby: &str, session: SessionId, readiness: Attendance);

    /// Puts a member in the queue for a seat. Its next request will have the id `next_id`.
    /// Returns false if the lobby will never seat it again.
    fn enqueue(self: Arc<Self>, lobby: &str, session: SessionId, next_id: u64) -> bool;

    /// Takes a member out of the queue. Returns false if it has already been given a seat.
    fn dequeue(&self, lobby: &str, session: SessionId) -> bool;
}

/// How far an agent is there. Later is better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Attendance {
    Away,
    /// Connected, but it has missed `ready` twice running, and has not answered since.
    Unresponsive,
    /// Connected, but it is being left to finish thinking about a request that has expired.
    Recovering,
    /// Playing, or free to.
    Ready,
}

impl Attendance {
    pub(crate) fn answers(self) -> bool {
        self >= Self::Recovering
    }
}

pub(crate) enum JoinOutcome {
    Joined,
    /// The session has not joined. Its connection must move into this older session of the same entrant.
    TakeOver(SessionHandle),
}

/// Who a token belongs to.
pub(crate) struct Entrant {
    /// `None` if the token is only for hosted tournaments, whose rosters name no agent that connects.
    pub(crate) name: Option<String>,
    /// The entrant's sessions that are in its tournament's lobby.
    pub(crate) sessions_in_tournament: Vec<SessionId>,
}
