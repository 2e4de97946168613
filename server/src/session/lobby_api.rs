//! What a session asks of the lobbies. They are a layer above this one, and implement the trait.

use std::sync::Arc;

use turnstone_protocol::{Join, LobbyInfo, Mistake};

use super::command::SessionHandle;
use super::registry::{Identity, SessionId};

/// Each method is atomic, and none of them waits.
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

    /// Notes how well a member is answering. It joins as [`Readiness::Ready`].
    fn mark_readiness(&self, lobby: &str, session: SessionId, readiness: Readiness);

    /// Puts a member in the queue for a seat. Its next request will have the id `next_id`.
    /// Returns false if the lobby will never seat it again.
    fn enqueue(self: Arc<Self>, lobby: &str, session: SessionId, next_id: u64) -> bool;

    /// Takes a member out of the queue. Returns false if it has already been given a seat.
    fn dequeue(&self, lobby: &str, session: SessionId) -> bool;
}

/// How well a session's agent is answering.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Readiness {
    Ready,
    /// The agent is being left to finish thinking about a request that has expired.
    Recovering,
    /// The agent has missed `ready` twice running, and has not answered since.
    Unresponsive,
}

pub(crate) enum JoinOutcome {
    Joined,
    /// The session has not joined. Its connection must move into this older session of the same entrant.
    TakeOver(SessionHandle),
}

/// Who a token belongs to.
pub(crate) struct Entrant {
    pub(crate) name: String,
    /// The entrant's sessions that are in its tournament's lobby.
    pub(crate) sessions_in_tournament: Vec<SessionId>,
}
