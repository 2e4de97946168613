//! One lobby: its members, and its queue for seats.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use tokio::time::Instant;
use turnstone_protocol::LobbyInfo;
use turnstone_tournament::EntrantId;

use super::tournament_lobby::TournamentLobby;
use crate::config::LobbyConfig;
use crate::matches::SeatAssignment;
use crate::session::{Readiness, SessionHandle, SessionId};

pub(super) struct Lobby {
    pub(super) config: LobbyConfig,
    pub(super) members: BTreeMap<SessionId, Member>,
    /// The members that are free to play, longest waiting first.
    pub(super) queue: VecDeque<Waiting>,
    /// Set if this is a tournament's lobby.
    pub(super) tournament: Option<TournamentLobby>,
    pub(super) matches_started: u64,
}

pub(super) struct Member {
    pub(super) name: String,
    /// What the holder of a tournament's token is called where its name must not be shown.
    pub(super) pseudonym: Option<String>,
    pub(super) handle: SessionHandle,
    /// The seat that the member asked for, at a practice table.
    pub(super) seat: Option<usize>,
    pub(super) token_hash: Option<String>,
    /// In a tournament, the member's index among the entrants.
    pub(super) entrant: Option<EntrantId>,
    /// Whether the member is without a connection.
    pub(super) is_away: bool,
    /// The id of the session that last joined as this member, which changes in a takeover.
    pub(super) last_joined_by: SessionId,
}

impl Member {
    /// A guest may have the same name as the entrant of an anonymous tournament.
    fn is_entrant(&self, name: &str) -> bool {
        self.token_hash.is_some() && self.name == name
    }
}

/// A member's place in the queue.
pub(super) struct Waiting {
    pub(super) session: SessionId,
    /// The name that the member plays under, unless this is a tournament's lobby.
    pub(super) name: String,
    pub(super) entrant: Option<EntrantId>,
    /// The id that the member's next request will have.
    pub(super) next_id: u64,
    pub(super) since: Instant,
}

impl Lobby {
    pub(super) fn new(config: LobbyConfig) -> Self {
        Self {
            config,
            members: BTreeMap::new(),
            queue: VecDeque::new(),
            tournament: None,
            matches_started: 0,
        }
    }

    pub(super) fn info(&self) -> LobbyInfo {
        let needs_token = self.config.entrants.is_some() || self.tournament.is_some();
        LobbyInfo::new(&self.config.name, &self.config.terms, needs_token, self.members.len())
    }

    /// Whether this is the lobby of a tournament that has finished, with no match that waits.
    pub(super) fn is_over(&self) -> bool {
        let still_needed = self.tournament.as_ref().and_then(|one| one.still_needed.as_ref());
        still_needed.is_some_and(BTreeSet::is_empty)
    }

    /// Whether this is the lobby of a tournament that has finished, with no match that waits for this member.
    pub(super) fn is_over_for(&self, session: SessionId) -> bool {
        let entrant = self.members.get(&session).and_then(|member| member.entrant);
        self.tournament.as_ref().zip(entrant).is_some_and(|(one, entrant)| one.is_over_for(entrant))
    }

    /// Only a tournament's lobby takes note, since any other seats whoever is in its queue.
    pub(super) fn mark_readiness(&mut self, session: SessionId, readiness: Readiness) {
        let Some(tournament) = &mut self.tournament else { return };
        if readiness == Readiness::Ready {
            tournament.not_ready.remove(&session);
        } else {
            tournament.not_ready.insert(session, readiness);
        }
        self.notify_director();
    }

    /// In a tournament, tells the director that a member has come, gone or become free.
    pub(super) fn notify_director(&self) {
        if let Some(tournament) = &self.tournament {
            tournament.changed.notify_one();
        }
    }

    pub(super) fn mark_away(&mut self, session: SessionId, is_away: bool) {
        if let Some(member) = self.members.get_mut(&session) {
            member.is_away = is_away;
        }
        self.notify_director();
    }

    /// Takes a session out of the queue, and returns whether it was there.
    pub(super) fn dequeue(&mut self, session: SessionId) -> bool {
        let index = self.queue.iter().position(|waiting| waiting.session == session);
        index.and_then(|index| self.queue.remove(index)).is_some()
    }

    pub(super) fn assignment_for(&self, waiting: &Waiting) -> SeatAssignment {
        SeatAssignment::Agent {
            name: waiting.name.clone(),
            next_id: waiting.next_id,
            handle: self.members[&waiting.session].handle.clone(),
        }
    }

    /// The member that a new connection of this entrant takes over. That is one that is away, whose
    /// seat the entrant has come back for, or else the oldest if the entrant has all that it may.
    pub(super) fn member_to_take_over(&mut self, entrant: &str) -> Option<&mut Member> {
        let held = self.members.values().filter(|member| member.is_entrant(entrant)).count();
        let is_at_limit = held >= self.config.connections;
        self.members
            .values_mut()
            .filter(|member| member.is_entrant(entrant) && (is_at_limit || member.is_away))
            .min_by_key(|member| (!member.is_away, member.last_joined_by))
    }
}
