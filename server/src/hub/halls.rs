//! The lobbies of tournaments. The hub knows who is in one; its director says who sits down.

use std::sync::Arc;

use tokio::sync::Notify;
use turnstone_protocol::{Code, Mistake};
use turnstone_tournament::{State, Status, TournamentState};

use super::Hub;
use super::lobby::{Lobby, SeatAssignment};
use crate::config::LobbyConfig;
use crate::mail::SessionCommand;

/// What a tournament's token stands for.
#[derive(Clone)]
pub(super) struct EntrantToken {
    pub(super) tournament: String,
    pub(super) entrant: usize,
    pub(super) name: String,
    pub(super) status: Status,
}

pub(super) struct TournamentLobby {
    /// Tells the director that someone has come, gone or become free.
    pub(super) bell: Arc<Notify>,
    pub(super) is_over: bool,
}

/// A tournament's lobby, held still while its director seats people.
pub(crate) struct LobbySnapshot<'a> {
    lobby: &'a mut Lobby,
    /// By entrant: whether it has a connection there, and how many of them wait for a seat.
    pub(crate) connected: Vec<bool>,
    pub(crate) free: Vec<usize>,
}

impl LobbySnapshot<'_> {
    /// Takes one of the entrant's free connections.
    pub(crate) fn call(&mut self, entrant: usize) -> Option<SeatAssignment> {
        let place = self.lobby.queue.iter().position(|waiting| waiting.entrant == Some(entrant))?;
        let waiting = self.lobby.queue.remove(place)?;
        Some(self.lobby.occupant(&waiting))
    }
}

impl EntrantToken {
    pub(super) fn check(badge: Option<&Self>, tournament: &str) -> Result<usize, Mistake> {
        let why = match badge.filter(|badge| badge.tournament == tournament) {
            Some(EntrantToken { status: Status::Active, entrant, .. }) => return Ok(*entrant),
            Some(EntrantToken { status: Status::Withdrawn, .. }) => {
                "you have been withdrawn from it"
            }
            Some(_) => "you have been disqualified from it",
            None => "send its newest token in `hello`",
        };
        Err(Mistake::new(Code::NotAllowed, format!("{tournament:?} is a tournament, and {why}")))
    }
}

impl Hub {
    /// Makes the lobby, the tokens and the reserved names what the ledger says, and turns out whoever
    /// may no longer be there.
    pub(crate) fn sync_tournament(&self, ledger: &TournamentState, bell: &Arc<Notify>) {
        let (name, state) = (&ledger.rules.name, &mut *self.state());
        state.badges.retain(|_, badge| badge.tournament != *name);
        for (entrant, one) in ledger.entrants.iter().enumerate() {
            [&one.name, &one.alias].into_iter().for_each(|name| state.names.reserve(name));
            let badge = EntrantToken {
                tournament: name.clone(),
                entrant,
                name: one.name.clone(),
                status: one.status,
            };
            state.badges.extend(one.token_hash.clone().map(|hash| (hash, badge)));
        }
        let terms = ledger.rules.phases[ledger.phase().unwrap_or(0)].usual_terms();
        let mut config = LobbyConfig::new(name, terms, Vec::new());
        config.connections = ledger.rules.connections();
        let lobby = state.lobbies.entry(name.clone()).or_insert_with(|| Lobby::new(config.clone()));
        let is_over = ledger.state == State::Finished;
        state.practice_tables -= usize::from(lobby.config.practice);
        (lobby.config, lobby.hall) =
            (config, Some(TournamentLobby { bell: Arc::clone(bell), is_over }));
        lobby.members.retain(|_, member| {
            let badge = member.token_hash.as_ref().and_then(|hash| state.badges.get(hash));
            let mail = match EntrantToken::check(badge, name) {
                Ok(_) if is_over => SessionCommand::TournamentOver,
                Ok(_) => return true,
                Err(mistake) => SessionCommand::Kick(mistake),
            };
            let stays = matches!(mail, SessionCommand::TournamentOver);
            self.post(member.mailbox.clone(), mail);
            stays
        });
        lobby.queue.retain(|waiting| lobby.members.contains_key(&waiting.session));
    }

    /// Nobody comes or goes while `work` runs.
    pub(crate) fn attend<T>(
        &self,
        ledger: &TournamentState,
        work: impl FnOnce(LobbySnapshot<'_>) -> T,
    ) -> T {
        let (mut state, count) = (self.state(), ledger.entrants.len());
        let lobby =
            state.lobbies.get_mut(&ledger.rules.name).expect("a tournament's lobby never closes");
        let (mut connected, mut free) = (vec![false; count], vec![0; count]);
        let here = lobby.members.values().filter(|member| !member.away);
        here.filter_map(|member| member.entrant).for_each(|entrant| connected[entrant] = true);
        lobby
            .queue
            .iter()
            .filter_map(|waiting| waiting.entrant)
            .for_each(|entrant| free[entrant] += 1);
        work(LobbySnapshot { lobby, connected, free })
    }
}
