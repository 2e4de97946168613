//! Entering and leaving lobbies.

use turnstone_protocol::{Code, Join, Mistake, Table, names, no_such};

use super::halls::EntrantToken;
use super::lobby::{Lobby, Member};
use super::{Hub, Identity, SessionId};
use crate::config::LobbyConfig;
use crate::mail::SessionHandle;

impl Hub {
    /// Makes the session a member of the lobby, which it has not left its old one for yet.
    /// If instead it is to take over an older session of the same entrant, gives that one's mailbox.
    pub(crate) fn join(
        &self,
        identity: &Identity,
        join: &Join,
    ) -> Result<Option<SessionHandle>, Mistake> {
        let asked =
            join.table.as_ref().map(|table| self.practice(&join.lobby, table)).transpose()?;
        let tournaments = self.tournaments.names();
        let mut state = self.state();
        let badge = identity.token_hash.as_ref().and_then(|hash| state.badges.get(hash));
        let is_hall = state.lobbies.get(&join.lobby).is_some_and(|lobby| lobby.hall.is_some());
        let entrant = is_hall.then(|| EntrantToken::check(badge, &join.lobby)).transpose()?;
        let config = match (state.lobbies.get(&join.lobby).map(|lobby| &lobby.config), &asked) {
            (Some(open), Some(asked)) if open != asked => {
                let message = format!(
                    "{:?} is open with another table; pick a new name, or leave out `table`",
                    open.name
                );
                return Err(Mistake::new(Code::BadTable, message));
            }
            (Some(config), _) | (None, Some(config)) => config.clone(),
            (None, None) => {
                let listed =
                    self.config.lobby_names().chain(tournaments.iter().map(String::as_str));
                return Err(Mistake::new(
                    Code::UnknownLobby,
                    no_such("lobby", &join.lobby, listed),
                ));
            }
        };
        check_entry(&config, identity, join)?;
        if !state.lobbies.contains_key(&join.lobby) {
            if state.practice_tables >= self.config.caps.practice_tables {
                return Err(self.full(
                    "all the practice tables are in use; try again later, or join a listed lobby",
                ));
            }
            state.practice_tables += 1;
        }
        let lobby = state.lobbies.entry(join.lobby.clone()).or_insert_with(|| Lobby::new(config));
        if lobby.members.contains_key(&identity.id) {
            return Ok(None);
        }
        if identity.is_entrant()
            && let Some(old) = lobby.displaced(&identity.name)
        {
            (old.arrival, old.away) = (identity.id, false);
            return Ok(Some(old.mailbox.clone()));
        }
        let (name, mailbox) = (identity.name.clone(), identity.mailbox.clone());
        lobby.members.insert(
            identity.id,
            Member {
                name,
                mailbox,
                seat: join.seat,
                token_hash: identity.token_hash.clone(),
                entrant,
                away: false,
                arrival: identity.id,
            },
        );
        Ok(None)
    }

    /// A practice lobby closes with its last member.
    pub(crate) fn leave(&self, lobby: &str, session: SessionId) {
        let mut state = self.state();
        let Some(left) = state.lobbies.get_mut(lobby) else { return };
        left.queue.retain(|waiting| waiting.session != session);
        left.members.remove(&session);
        left.ring();
        if left.config.practice && left.members.is_empty() {
            state.lobbies.remove(lobby);
            state.practice_tables -= 1;
        }
    }

    pub(crate) fn mark_away(&self, lobby: &str, session: SessionId, away: bool) {
        if let Some(lobby) = self.state().lobbies.get_mut(lobby) {
            lobby.members.entry(session).and_modify(|member| member.away = away);
            lobby.ring();
        }
    }

    fn practice(&self, name: &str, table: &Table) -> Result<LobbyConfig, Mistake> {
        if !self.config.practice {
            return Err(Mistake::new(
                Code::NotAllowed,
                "this server has no practice tables; join a listed lobby",
            ));
        }
        let bad = |why: String| Mistake::new(Code::BadTable, why);
        names::check(name).map_err(|why| bad(format!("for the lobby, {why}")))?;
        let terms = table.terms(self.config.limits).map_err(|error| bad(error.message))?;
        let mut config = LobbyConfig::new(name, terms, table.bots.clone().unwrap_or_default());
        config.check_bots(self.services.house.as_ref()).map_err(bad)?;
        config.bots.sort();
        (config.practice, config.seed) = (true, table.seed);
        Ok(config)
    }
}

fn check_entry(config: &LobbyConfig, identity: &Identity, join: &Join) -> Result<(), Mistake> {
    let (lobby, seats) = (&config.name, config.terms.seats());
    if config
        .entrants
        .as_ref()
        .is_some_and(|entrants| !identity.is_entrant() || !entrants.contains(&identity.name))
    {
        let message = format!("{lobby:?} is for its entrants only; send its token in `hello`");
        return Err(Mistake::new(Code::NotAllowed, message));
    }
    match join.seat {
        Some(_) if !config.practice => {
            let message =
                format!("seats in {lobby:?} are drawn at random; `seat` is for practice tables");
            Err(Mistake::new(Code::NotAllowed, message))
        }
        Some(seat) if seat >= seats => Err(Mistake::new(
            Code::BadTable,
            format!("`seat` must be 0 to {}, not {seat}", seats - 1),
        )),
        _ => Ok(()),
    }
}
