//! A tournament's lobby and tokens. The lobby knows who is there; the director says who plays.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use tokio::sync::Notify;
use turnstone_protocol::{Code, Mistake, Terms};
use turnstone_tournament::{EntrantId, Status, TournamentState};

use super::{Lobbies, Lobby, Member, State, Waiting};
use crate::config::LobbyConfig;
use crate::matches::SeatAssignment;
use crate::session::{Attendance, Entrant};

/// The entrant that a tournament's token stands for.
pub(super) struct EntrantToken {
    tournament: String,
    /// The entrant's index in the tournament.
    pub(super) entrant: EntrantId,
    name: String,
    pub(super) alias: String,
    status: Status,
    /// A hosted tournament has no lobby, so an agent can only practise with its token.
    is_hosted: bool,
}

/// What a tournament's lobby has that another lobby does not.
pub(super) struct TournamentLobby {
    /// Wakes the director when a member has come, gone or become free.
    pub(super) changed: Arc<Notify>,
    /// Once the tournament has finished, the entrants that have a waiting match. The rest are told to go.
    pub(super) still_needed: Option<BTreeSet<EntrantId>>,
}

impl TournamentLobby {
    pub(super) fn is_over_for(&self, entrant: EntrantId) -> bool {
        self.still_needed.as_ref().is_some_and(|needed| !needed.contains(&entrant))
    }
}

/// A tournament's lobby, locked while its director chooses who plays.
pub(crate) struct LobbySnapshot<'a> {
    lobby: &'a mut Lobby,
    /// Each entrant's attendance, by the best of its connections.
    pub(crate) attendance: Vec<Attendance>,
    /// For each entrant, how many of its connections wait for a seat.
    pub(crate) free: Vec<usize>,
}

impl LobbySnapshot<'_> {
    /// Takes one of the entrant's free connections out of the queue.
    pub(crate) fn take_free(&mut self, entrant: EntrantId) -> Option<SeatAssignment> {
        let is_its = |waiting: &Waiting| self.lobby.free_entrant(waiting) == Some(entrant);
        let index = self.lobby.queue.iter().position(is_its)?;
        let waiting = self.lobby.queue.remove(index)?;
        Some(self.lobby.assignment_for(&waiting))
    }
}

/// Gives the entrant with this token, if it may be in the tournament's lobby.
pub(super) fn check_token<'a>(
    tokens: &'a HashMap<String, Vec<EntrantToken>>,
    token_hash: Option<&str>,
    tournament: &str,
) -> Result<&'a EntrantToken, Mistake> {
    let mut uses = token_hash.and_then(|hash| tokens.get(hash)).into_iter().flatten();
    let why = match uses.find(|token| token.tournament == tournament) {
        Some(token @ EntrantToken { status: Status::Active, .. }) => return Ok(token),
        Some(EntrantToken { status: Status::Withdrawn, .. }) => "you have been withdrawn from it",
        Some(_) => "you have been disqualified from it",
        None => "send its newest token in `hello`",
    };
    Err(Mistake::new(Code::NotAllowed, format!("{tournament:?} is a tournament, and {why}")))
}

/// The name that a member plays under outside tournaments. For the entrant of an anonymous one
/// that is its pseudonym. Its alias would tell a classmate at the same table whose results those are.
pub(super) fn practice_name<'a>(
    tokens: &HashMap<String, Vec<EntrantToken>>,
    member: &'a Member,
) -> &'a str {
    let uses = member.token_hash.as_ref().and_then(|hash| tokens.get(hash));
    let is_name_public =
        uses.is_some_and(|uses| uses.iter().all(|token| token.alias == token.name));
    member.pseudonym.as_deref().filter(|_| !is_name_public).unwrap_or(&member.name)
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
        let name = &tournament.config.name;
        let still_needed = (tournament.state == turnstone_tournament::State::Finished).then(|| {
            tournament.playable_waiting().flat_map(|fixture| &fixture.seats).copied().collect()
        });
        let mut config = LobbyConfig::new(name, terms, Vec::new());
        config.connections = tournament.config.connections();

        let state = &mut *self.state.lock();
        state.replace_tokens(tournament);
        let lobby = state.lobbies.entry(name.clone()).or_insert_with(|| Lobby::new(config.clone()));
        if lobby.tournament.is_none() {
            state.tournaments.push(name.clone());
        }
        // A practice table that had the tournament's name becomes its lobby.
        lobby.config = config;

        let own = TournamentLobby { changed: Arc::clone(changed), still_needed };
        lobby.members.retain(|_, member| {
            match check_token(&state.tokens, member.token_hash.as_deref(), name) {
                Ok(&EntrantToken { entrant, .. }) => {
                    // An edit may have moved the entrant in the list.
                    member.entrant = Some(entrant);
                    if own.is_over_for(entrant) {
                        member.handle.notify_tournament_over(&self.shutdown);
                    }
                    true
                }
                Err(why) => {
                    member.handle.kick(why, &self.shutdown);
                    false
                }
            }
        });
        lobby.tournament = Some(own);
        lobby.queue.retain(|waiting| lobby.members.contains_key(&waiting.session));
        for waiting in &mut lobby.queue {
            waiting.entrant = lobby.members[&waiting.session].entrant;
        }
    }

    /// Makes a hosted tournament's tokens match its state, and closes any lobby that it had before an edit.
    pub(crate) fn sync_hosted_tournament(&self, tournament: &TournamentState) {
        let state = &mut *self.state.lock();
        state.replace_tokens(tournament);
        self.close_lobby(state, &tournament.config.name);
    }

    /// Removes a tournament's tokens and lobby.
    pub(crate) fn close_tournament(&self, name: &str) {
        let state = &mut *self.state.lock();
        state.remove_tokens(name);
        self.close_lobby(state, name);
    }

    /// Removes a tournament's lobby, if it has one, and kicks its members.
    fn close_lobby(&self, state: &mut State, name: &str) {
        if !state.tournaments.iter().any(|other| other == name) {
            return;
        }
        state.tournaments.retain(|other| other != name);
        let members = state.lobbies.remove(name).map(|lobby| lobby.members).unwrap_or_default();
        for member in members.values() {
            let why = format!("the tournament {name:?} has been deleted");
            member.handle.kick(Mistake::new(Code::NotAllowed, why), &self.shutdown);
        }
        // The tournament may have taken the place of a lobby of the settings file.
        if let Some(config) = self.config.lobbies.iter().find(|lobby| lobby.name == name) {
            state.lobbies.insert(name.to_owned(), Lobby::new(config.clone()));
        }
    }

    /// Runs `work` on a tournament's lobby. Nobody comes or goes, in any lobby, until it returns.
    pub(crate) fn with_snapshot<T>(
        &self,
        tournament: &TournamentState,
        work: impl FnOnce(LobbySnapshot<'_>) -> T,
    ) -> T {
        let mut state = self.state.lock();
        let lobby = state.lobbies.get_mut(&tournament.config.name);
        let lobby = lobby.expect("a tournament's lobby outlasts its director");
        let mut attendance = vec![Attendance::Away; tournament.entrants.len()];
        for member in lobby.members.values().filter(|member| !member.is_away) {
            if let Some(entrant) = member.entrant {
                attendance[entrant] = attendance[entrant].max(member.readiness);
            }
        }
        let mut free = vec![0; tournament.entrants.len()];
        for entrant in lobby.queue.iter().filter_map(|waiting| lobby.free_entrant(waiting)) {
            free[entrant] += 1;
        }
        work(LobbySnapshot { lobby, attendance, free })
    }
}

impl State {
    pub(super) fn find_entrant(&self, token_hash: &str) -> Option<Entrant> {
        let uses = self.tokens.get(token_hash)?.iter().filter(|token| !token.is_hosted);
        let mut sessions_in_tournament = Vec::new();
        for token in uses.clone() {
            let members = &self.lobbies.get(&token.tournament)?.members;
            let own = members.iter().filter(|(_, member)| member.entrant == Some(token.entrant));
            sessions_in_tournament.extend(own.map(|(&session, _)| session));
        }
        // Two rosters may spell a name differently. The same spelling is taken each time, so that an agent
        // that connects again is known for the same.
        let name = uses.map(|token| &token.name).min().cloned();
        Some(Entrant { name, sessions_in_tournament })
    }

    /// Whether this is the name of a hosted tournament whose students have tokens.
    pub(super) fn is_hosted_tournament(&self, name: &str) -> bool {
        self.tokens.values().flatten().any(|token| token.is_hosted && token.tournament == name)
    }

    fn remove_tokens(&mut self, tournament: &str) {
        self.tokens.retain(|_, uses| {
            uses.retain(|token| token.tournament != tournament);
            !uses.is_empty()
        });
    }

    fn replace_tokens(&mut self, tournament: &TournamentState) {
        self.remove_tokens(&tournament.config.name);
        for (index, entrant) in tournament.entrants.with_ids() {
            let Some(hash) = entrant.token_hash.clone() else { continue };
            let token = EntrantToken {
                tournament: tournament.config.name.clone(),
                entrant: index,
                name: entrant.name.clone(),
                alias: entrant.alias.clone(),
                status: entrant.status,
                is_hosted: tournament.config.is_hosted(),
            };
            self.tokens.entry(hash).or_default().push(token);
        }
    }
}
