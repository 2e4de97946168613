//! Joining and leaving a lobby, and opening a practice table.

use tracing::info;
use turnstone_protocol::{Code, Join, Mistake, Table, names, no_such};

use super::members::{Lobby, Member};
use super::tournament_lobby::check_token;
use super::{Lobbies, State};
use crate::config::LobbyConfig;
use crate::session::{Identity, JoinOutcome, SessionId};

impl Lobbies {
    pub(super) fn add_member(
        &self,
        identity: &Identity,
        join: &Join,
    ) -> Result<JoinOutcome, Mistake> {
        let table = join.table.as_ref();
        let requested = table.map(|table| self.practice_config(&join.lobby, table)).transpose()?;
        let mut state = self.state.lock();
        let open = state.lobbies.get(&join.lobby);
        let token = if open.is_some_and(|lobby| lobby.tournament.is_some()) {
            Some(check_token(&state.tokens, identity.token_hash.as_deref(), &join.lobby)?)
        } else {
            None
        };
        let (entrant, alias) = token.map(|token| (token.entrant, token.alias.clone())).unzip();
        let config = match (open.map(|lobby| &lobby.config), &requested) {
            (Some(open), Some(requested)) if open != requested => {
                let message = format!(
                    "{:?} is open with another table; pick a new name, or leave out `table`",
                    open.name
                );
                return Err(Mistake::new(Code::BadTable, message));
            }
            (Some(config), _) | (None, Some(config)) => config.clone(),
            (None, None) => {
                let message = no_such("lobby", &join.lobby, self.listed_names(&state));
                return Err(Mistake::new(Code::UnknownLobby, message));
            }
        };
        check_entry(&config, identity, join)?;
        if open.is_none() {
            if state.practice_tables >= self.config.caps.practice_tables {
                return Err(self.metrics.server_full(
                    "all the practice tables are in use; try again later, or join a listed lobby",
                ));
            }
            state.practice_tables += 1;
        }
        let lobby = state.lobbies.entry(join.lobby.clone()).or_insert_with(|| Lobby::new(config));
        if lobby.members.contains_key(&identity.id) {
            return Ok(JoinOutcome::Joined);
        }
        if identity.is_entrant()
            && let Some(older) = lobby.member_to_take_over(&identity.name)
        {
            older.last_joined_by = identity.id;
            older.is_away = false;
            return Ok(JoinOutcome::TakeOver(older.handle.clone()));
        }
        let member = Member {
            name: identity.name.clone(),
            pseudonym: identity.pseudonym.clone(),
            handle: identity.handle.clone(),
            seat: join.seat,
            token_hash: identity.token_hash.clone(),
            entrant,
            is_away: false,
            last_joined_by: identity.id,
        };
        lobby.members.insert(identity.id, member);
        if let Some(alias) = alias {
            info!(name = identity.log_name(), alias, lobby = join.lobby, "joined its tournament");
        }
        Ok(JoinOutcome::Joined)
    }

    /// Checks the `table` of a `join`, and gives the settings of the lobby that it asks for.
    fn practice_config(&self, name: &str, table: &Table) -> Result<LobbyConfig, Mistake> {
        if !self.config.practice {
            let advice = "this server has no practice tables; join a listed lobby";
            return Err(Mistake::new(Code::NotAllowed, advice));
        }
        let bad_table = |why: String| Mistake::new(Code::BadTable, why);
        names::check(name).map_err(|why| bad_table(format!("for the lobby, {why}")))?;
        let terms = table
            .terms(self.catalog.games(), self.config.limits)
            .map_err(|error| bad_table(error.message))?;
        let mut config = LobbyConfig::new(name, terms, table.bots.clone().unwrap_or_default());
        config.check_bots(&self.catalog).map_err(|error| bad_table(error.message))?;
        config.bots.sort();
        config.practice = true;
        config.seed = table.seed;
        Ok(config)
    }
}

impl State {
    /// A practice table closes when its last member leaves.
    pub(super) fn remove_member(&mut self, name: &str, session: SessionId) {
        let Some(lobby) = self.lobbies.get_mut(name) else { return };
        lobby.queue.retain(|waiting| waiting.session != session);
        lobby.members.remove(&session);
        lobby.notify_director();
        if lobby.config.practice && lobby.members.is_empty() {
            self.lobbies.remove(name);
            self.practice_tables -= 1;
        }
    }
}

/// Checks that the lobby is open to this session, and that the session may ask for its `seat`.
fn check_entry(config: &LobbyConfig, identity: &Identity, join: &Join) -> Result<(), Mistake> {
    let lobby = &config.name;
    if let Some(entrants) = &config.entrants
        && !(identity.is_entrant() && entrants.contains(&identity.name))
    {
        let message = format!("{lobby:?} is for its entrants only; send its token in `hello`");
        return Err(Mistake::new(Code::NotAllowed, message));
    }
    let seats = config.terms.seats();
    match join.seat {
        Some(_) if !config.practice => {
            let message =
                format!("seats in {lobby:?} are drawn at random; `seat` is for practice tables");
            Err(Mistake::new(Code::NotAllowed, message))
        }
        Some(seat) if seat >= seats => {
            let message = format!("`seat` must be 0 to {}, not {seat}", seats - 1);
            Err(Mistake::new(Code::BadTable, message))
        }
        _ => Ok(()),
    }
}
