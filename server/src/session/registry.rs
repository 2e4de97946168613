//! Who may open a session, and which sessions exist.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::mpsc;
use turnstone_protocol::{Code, Hello, Line, Mistake};
use turnstone_tournament::hash_token;

use super::command::{SessionCommand, SessionHandle};
use super::finished::FinishedSessions;
use super::lobby_api::{Entrant, LobbyApi};
use super::names::{Names, check_guest};
use crate::config::Config;
use crate::runtime::{Metrics, Shutdown};

/// A later session has a higher id.
pub(crate) type SessionId = u64;

/// Who a session is.
pub(crate) struct Identity {
    pub(crate) id: SessionId,
    pub(crate) name: String,
    pub(crate) handle: SessionHandle,
    /// The hash of an entrant's token. A guest has none.
    pub(crate) token_hash: Option<String>,
    /// What the agent sends as `resume` to come back to this session.
    pub(super) secret: String,
    /// Whether the session keeps its name from other guests.
    holds_name: bool,
    /// For the holder of a tournament's token, a name that tells neither who it is nor its alias.
    pub(crate) pseudonym: Option<String>,
}

impl Identity {
    pub(crate) fn is_entrant(&self) -> bool {
        self.token_hash.is_some()
    }

    /// The name for the server's log. It is never the one on a tournament's roster, since that
    /// tournament may be anonymous, or become so.
    pub(crate) fn log_name(&self) -> &str {
        self.pseudonym.as_deref().unwrap_or(&self.name)
    }
}

/// Every session, by its secret, and the names that are taken.
pub(crate) struct SessionRegistry {
    config: Arc<Config>,
    metrics: Arc<Metrics>,
    shutdown: Shutdown,
    /// The lobbies are never called while this lock is held.
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    last_id: SessionId,
    by_secret: HashMap<String, SessionHandle>,
    /// Each token's sessions, oldest first, by the token's hash.
    by_token: HashMap<String, Vec<(SessionId, SessionHandle)>>,
    names: Names,
    finished: FinishedSessions,
}

impl SessionRegistry {
    pub(crate) fn new(config: Arc<Config>, metrics: Arc<Metrics>, shutdown: Shutdown) -> Self {
        let mut state = State::default();
        state.names.reserve(None, config.tokens.values().map(String::as_str));
        Self { config, metrics, shutdown, state: Mutex::new(state) }
    }

    pub(crate) fn len(&self) -> usize {
        self.state.lock().by_secret.len()
    }

    /// Sets the names that no guest is given, because a tournament's entrants play under them.
    pub(crate) fn reserve_names<'a>(
        &self,
        tournament: &str,
        names: impl IntoIterator<Item = &'a str>,
    ) {
        self.state.lock().names.reserve(Some(tournament), names);
    }

    pub(super) fn find(&self, secret: &str) -> Option<SessionHandle> {
        self.state.lock().by_secret.get(secret).cloned()
    }

    /// Registers a new session, for a `hello` that resumes none.
    ///
    /// A token may be reissued just after it is checked here. That is safe, because the lobbies
    /// check it again when the session joins a tournament.
    pub(super) fn admit(
        &self,
        hello: &Hello,
        lobbies: &dyn LobbyApi,
    ) -> Result<(Identity, mpsc::Receiver<SessionCommand>), Mistake> {
        let token = hello.token.as_deref();
        let token_hash = token.map(hash_token);
        let entrant = token.map(|token| self.find_entrant(token, lobbies)).transpose()?;
        let (handle, commands) = SessionHandle::new();
        let mut state = self.state.lock();
        let id = state.last_id + 1;
        let name = match entrant.zip(token_hash.clone()) {
            Some((entrant, hash)) => {
                let sessions = state.by_token.entry(hash).or_default();
                self.make_room(sessions, &entrant);
                sessions.push((id, handle.clone()));
                entrant.name
            }
            None => self.admit_guest(&mut state, hello)?,
        };
        let secret = format!("{:032x}", rand::random::<u128>());
        state.by_secret.insert(secret.clone(), handle.clone());
        state.last_id = id;
        let holds_name = token_hash.is_none();
        let is_from_settings =
            token.is_some_and(|token| self.config.tokens.contains_key(token.trim()));
        let pseudonym = token_hash
            .as_ref()
            .filter(|_| !is_from_settings)
            .map(|hash| format!("student {hash:.6}"));
        Ok((Identity { id, name, handle, token_hash, secret, holds_name, pseudonym }, commands))
    }

    /// A token is from the settings file or from a tournament.
    fn find_entrant(&self, token: &str, lobbies: &dyn LobbyApi) -> Result<Entrant, Mistake> {
        if let Some(name) = self.config.tokens.get(token.trim()) {
            return Ok(Entrant { name: name.clone(), sessions_in_tournament: Vec::new() });
        }
        let advice = "that token is not on this server; check it, or send only a `name`";
        lobbies.find_entrant(&hash_token(token)).ok_or_else(|| Mistake::new(Code::BadToken, advice))
    }

    /// An entrant always gets in. If its token has all the sessions that it may, one of them is
    /// kicked: the oldest that is not in the tournament, or else the oldest.
    fn make_room(&self, sessions: &mut Vec<(SessionId, SessionHandle)>, entrant: &Entrant) {
        if sessions.len() < self.config.caps.token_sessions {
            return;
        }
        let spare =
            sessions.iter().position(|(id, _)| !entrant.sessions_in_tournament.contains(id));
        let (_, oldest) = sessions.remove(spare.unwrap_or(0));
        let why = "this token has too many sessions, and this is the oldest";
        oldest.kick(self.metrics.server_full(why), &self.shutdown);
    }

    /// Gives the guest's name, which has a number added if it was taken.
    fn admit_guest(&self, state: &mut State, hello: &Hello) -> Result<String, Mistake> {
        let Some(name) = &hello.name else {
            return Err(match hello.resume {
                Some(_) => Mistake::new(
                    Code::UnknownSession,
                    "that session has expired or the server has restarted; send a `name` or `token`",
                ),
                None => Mistake::new(Code::BadName, "`hello` needs a `name`, or a `token`"),
            });
        };
        if !self.config.guests {
            let advice = "this server takes no guests; send your `token`";
            return Err(Mistake::new(Code::NotAllowed, advice));
        }
        check_guest(name).map_err(|why| Mistake::new(Code::BadName, why.to_string()))?;
        let most_connections = self.config.caps.connections;
        // Sessions outlive their connections, so they have a limit too.
        let most_sessions = 2 * most_connections + 1000;
        if self.metrics.connections.get() >= most_connections
            || state.by_secret.len() >= most_sessions
        {
            return Err(self.metrics.server_full(
                "the server has all the connections that it takes; try again later, or send a `token`",
            ));
        }
        Ok(state.names.claim(name))
    }

    /// From now on `secret` resumes this session, and its old secret does not.
    pub(super) fn replace_secret(&self, identity: &mut Identity, secret: String) {
        let mut state = self.state.lock();
        state.by_secret.remove(&identity.secret);
        state.by_secret.insert(secret.clone(), identity.handle.clone());
        identity.secret = secret;
    }

    pub(super) fn release_name(&self, identity: &mut Identity) {
        if std::mem::take(&mut identity.holds_name) {
            self.state.lock().names.release(&identity.name);
        }
    }

    pub(super) fn remove(&self, identity: &mut Identity) {
        self.release_name(identity);
        let mut state = self.state.lock();
        state.by_secret.remove(&identity.secret);
        if let Some(hash) = &identity.token_hash
            && let Some(sessions) = state.by_token.get_mut(hash)
        {
            sessions.retain(|(id, _)| *id != identity.id);
        }
    }

    /// Keeps a finished session's last `end`, in case its agent comes back for it.
    pub(super) fn keep_last_end(&self, identity: &Identity, end: Line) {
        self.state.lock().finished.add(&identity.secret, &identity.name, end);
    }

    /// The `welcome` and the last `end` for an agent that resumes a finished session.
    pub(super) fn find_finished(&self, secret: &str) -> Option<[Line; 2]> {
        self.state.lock().finished.lines_for(secret)
    }
}
