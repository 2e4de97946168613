//! A tournament's lobby and tokens. The lobby knows who is there; the director says who plays.

use std::collections::HashMap;
use std::sync::Arc;

use tokio::sync::Notify;
use turnstone_protocol::{Code, Mistake, Terms};
use turnstone_tournament::{Status, TournamentState};

use super::members::Lobby;
use super::{Lobbies, State};
use crate::config::LobbyConfig;
use crate::matches::SeatAssignment;
use crate::session::Entrant;

/// The entrant that a tournament's token stands for.
pub(super) struct EntrantToken {
    tournament: String,
    /// The entrant's index in the tournament.
    entrant: usize,
    name: String,
    status: Status,
}

/// What a tournament's lobby has that another lobby does not.
pub(super) struct TournamentLobby {
    /// Wakes the director when a member has come, gone or become free.
    pub(super) changed: Arc<Notify>,
    pub(super) is_over: bool,
}

/// A tournament's lobby, locked while its director chooses who plays.
pub(crate) struct LobbySnapshot<'a> {
    lobby: &'a mut Lobby,
    /// For each entrant, whether it has a connection in the lobby.
    pub(crate) connected: Vec<bool>,
    /// For each entrant, how many of its connections wait for a seat.
    pub(crate) free: Vec<usize>,
}

impl LobbySnapshot<'_> {
    /// Takes one of the entrant's free connections out of the queue.
    pub(crate) fn take_free(&mut self, entrant: usize) -> Option<SeatAssignment> {
        let index = self.lobby.queue.iter().position(|waiting| waiting.entrant == Some(entrant))?;
        let waiting = self.lobby.queue.remove(index)?;
        Some(self.lobby.assignment_for(&waiting))
    }
}

/// Gives the index of the entrant with this token, if it may be in the tournament's lobby.
pub(super) fn check_token(
    tokens: &HashMap<String, EntrantToken>,
    token_hash: Option<&str>,
    tournament: &str,
) -> Result<usize, Mistake> {
    let token = token_hash.and_then(|hash| tokens.get(hash));
    let why = match token.filter(|token| token.tournament == tournament) {
        Some(EntrantToken { status: Status::Active, entrant, .. }) => return Ok(*entrant),
        Some(EntrantToken { status: Status::Withdrawn, .. }) => "you have been withdrawn from it",
        Some(_) => "you have been disqualified from it",
        None => "send its newest token in `hello`",
    };
    Err(Mistake::new(Code::NotAllowed, format!("{tournament:?} is a tournament, and {why}")))
}

impl Lobbies {
    /// Makes a tournament's lobby and tokens match its state, and kicks whoever may no longer be there.
    /// The lobby is listed with `terms`. From now on `changed` is notified when a member comes, goes or becomes free.
    pub(crate) fn sync_tournament(
        &self,
        tournament: &TournamentState,
        terms: Terms,
        changed: &Arc<Notify>,
    ) {
        let name = &tournament.rules.name;
        let is_over = tournament.state == turnstone_tournament::State::Finished;
        let mut config = LobbyConfig::new(name, terms, Vec::new());
        config.connections = tournament.rules.connections();

        let state = &mut *self.state.lock();
        state.replace_tokens(tournament);
        let lobby = state.lobbies.entry(name.clone()).or_insert_with(|| Lobby::new(config.clone()));
        if lobby.tournament.is_none() {
            state.tournaments.push(name.clone());
        }
        // A practice table that had the tournament's name becomes its lobby.
        if lobby.config.practice {
            state.practice_tables -= 1;
        }
        lobby.config = config;
        lobby.tournament = Some(TournamentLobby { changed: Arc::clone(changed), is_over });
        lobby.members.retain(|_, member| {
            if let Err(why) = check_token(&state.tokens, member.token_hash.as_deref(), name) {
                member.handle.kick(why, &self.shutdown);
                return false;
            }
            if is_over {
                member.handle.notify_tournament_over(&self.shutdown);
            }
            true
        });
        lobby.queue.retain(|waiting| lobby.members.contains_key(&waiting.session));
    }

    /// Runs `work` on a tournament's lobby. Nobody comes or goes, in any lobby, until it returns.
    pub(crate) fn with_snapshot<T>(
        &self,
        tournament: &TournamentState,
        work: impl FnOnce(LobbySnapshot<'_>) -> T,
    ) -> T {
        let mut state = self.state.lock();
        let lobby = state.lobbies.get_mut(&tournament.rules.name);
        let lobby = lobby.expect("a tournament's lobby never closes");
        let mut connected = vec![false; tournament.entrants.len()];
        let present = lobby.members.values().filter(|member| !member.is_away);
        for entrant in present.filter_map(|member| member.entrant) {
            connected[entrant] = true;
        }
        let mut free = vec![0; tournament.entrants.len()];
        for entrant in lobby.queue.iter().filter_map(|waiting| waiting.entrant) {
            free[entrant] += 1;
        }
        work(LobbySnapshot { lobby, connected, free })
    }
}

impl State {
    pub(super) fn find_entrant(&self, token_hash: &str) -> Option<Entrant> {
        let token = self.tokens.get(token_hash)?;
        let members = &self.lobbies.get(&token.tournament)?.members;
        let own = members.iter().filter(|(_, member)| member.entrant == Some(token.entrant));
        let sessions_in_tournament = own.map(|(&session, _)| session).collect();
        Some(Entrant { name: token.name.clone(), sessions_in_tournament })
    }

    fn replace_tokens(&mut self, tournament: &TournamentState) {
        self.tokens.retain(|_, token| token.tournament != tournament.rules.name);
        for (index, entrant) in tournament.entrants.iter().enumerate() {
            let Some(hash) = entrant.token_hash.clone() else { continue };
            let token = EntrantToken {
                tournament: tournament.rules.name.clone(),
                entrant: index,
                name: entrant.name.clone(),
                status: entrant.status,
            };
            self.tokens.insert(hash, token);
        }
    }
}
