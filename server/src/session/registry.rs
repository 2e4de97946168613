//! Who may open a session, which sessions exist, and the names that they are given.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio::time::Instant;
use turnstone_protocol::names::{BOT_PREFIX, LONGEST, NameError};
use turnstone_protocol::{Code, Hello, Line, Mistake, ServerMessage, Welcome, names};
use turnstone_tournament::hash_token;
use turnstone_tournament::privacy::pseudonym;
use unicode_normalization::UnicodeNormalization;

use super::SESSION_TTL;
use super::handle::{Entrant, LobbyApi, SessionCommand, SessionHandle};
use crate::config::Config;
use crate::runtime::{Metrics, Shutdown};

const MOST_FINISHED_KEPT: usize = 1024;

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
    /// The sessions that have played all their matches, newest first.
    finished: VecDeque<FinishedSession>,
}

/// An agent that closed after `bye` has most likely read its last `end`. But it may have closed just
/// before, and then it comes back for the `end` that it missed.
struct FinishedSession {
    secret: String,
    /// Its `welcome`, and its last `end`.
    lines: [Line; 2],
    finished_at: Instant,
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
        let entrant = token.map(|token| self.find_entrant(token, lobbies)).transpose()?;
        // A token that is only for uploads is not needed by an agent that can practise as a guest.
        let can_be_guest = self.config.guests && hello.name.is_some();
        let entrant = entrant.filter(|entrant| entrant.name.is_some() || !can_be_guest);
        let token_hash = token.filter(|_| entrant.is_some()).map(hash_token);
        let (handle, commands) = SessionHandle::new();
        let mut state = self.state.lock();
        let id = state.last_id + 1;
        let name = match entrant.zip(token_hash.clone()) {
            Some((entrant, hash)) => {
                let sessions = state.by_token.entry(hash.clone()).or_default();
                self.make_room(sessions, &entrant);
                sessions.push((id, handle.clone()));
                entrant.name.unwrap_or_else(|| pseudonym(&hash))
            }
            None => self.admit_guest(&mut state, hello)?,
        };
        let secret = format!("{:032x}", rand::random::<u128>());
        state.by_secret.insert(secret.clone(), handle.clone());
        state.last_id = id;
        let holds_name = token_hash.is_none();
        let is_from_settings =
            token.is_some_and(|token| self.config.tokens.contains_key(token.trim()));
        let pseudonym = token_hash.as_deref().filter(|_| !is_from_settings).map(pseudonym);
        Ok((Identity { id, name, handle, token_hash, secret, holds_name, pseudonym }, commands))
    }

    /// A token is from the settings file or from a tournament.
    fn find_entrant(&self, token: &str, lobbies: &dyn LobbyApi) -> Result<Entrant, Mistake> {
        if let Some(name) = self.config.tokens.get(token.trim()) {
            return Ok(Entrant { name: Some(name.clone()), sessions_in_tournament: Vec::new() });
        }
        let advice = "that token is not on this server; check it, or send only a `name`. A starter sends the token that is in TURNSTONE_TOKEN, so correct or unset that variable";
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
            let advice = "this server does not accept guests; send your `token`";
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
                "the server has reached its limit on connections; try again later, or send a `token`",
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
        let secret = identity.secret.clone();
        let lines =
            [ServerMessage::Welcome(Welcome::new(&identity.name, &secret, true)).line(), end];
        let finished = &mut self.state.lock().finished;
        finished.truncate(MOST_FINISHED_KEPT - 1);
        finished.push_front(FinishedSession { secret, lines, finished_at: Instant::now() });
    }

    /// The `welcome` and the last `end` for an agent that resumes a finished session.
    pub(super) fn find_finished(&self, secret: &str) -> Option<[Line; 2]> {
        let finished = &self.state.lock().finished;
        let mut recent = finished.iter().take_while(|old| old.finished_at.elapsed() < SESSION_TTL);
        Some(recent.find(|old| old.secret == secret)?.lines.clone())
    }
}

/// Gives each guest a name that looks like nobody else's.
#[derive(Default)]
struct Names {
    /// How the names of the connected guests appear to a reader.
    guests: HashSet<Appearance>,
    /// The same for entrants' names, which no guest is given. The key is their tournament, or `None` for the settings file.
    reserved: HashMap<Option<String>, HashSet<Appearance>>,
}

/// What a reader sees of a name. Two names that share an appearance could be taken for each other.
#[derive(PartialEq, Eq, Hash)]
enum Appearance {
    /// `Ian` looks like `lan`, and `Bob` like the same word with a Cyrillic capital.
    AsWritten(String),
    /// `Ian` is the same name as `IAN`.
    InLowerCase(String),
}

impl Names {
    /// Takes `wanted`, or a numbered form of it if it looks like a name that is in use.
    fn claim(&mut self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        let mut number = 1;
        while self.is_taken(&name) {
            // Past 100 the numbers jump, or each guest in a crowd with one name would take longer than the last.
            number += if number < 100 { 1 } else { rand::random_range(1..100_000) };
            let suffix = format!("-{number}");
            name =
                wanted.trim().chars().take(LONGEST - suffix.len()).chain(suffix.chars()).collect();
        }
        self.guests.extend(appearances(&name));
        name
    }

    /// These names take the place of those that were reserved for `tournament`.
    fn reserve<'a>(&mut self, tournament: Option<&str>, names: impl IntoIterator<Item = &'a str>) {
        self.reserved.insert(
            tournament.map(str::to_owned),
            names.into_iter().flat_map(appearances).collect(),
        );
    }

    fn release(&mut self, name: &str) {
        for appearance in appearances(name) {
            self.guests.remove(&appearance);
        }
    }

    fn is_taken(&self, name: &str) -> bool {
        let wanted = appearances(name);
        self.reserved
            .values()
            .chain([&self.guests])
            .any(|taken| wanted.iter().any(|appearance| taken.contains(appearance)))
    }
}

/// Checks the name that a guest asks for, which must not even look blank or like a house bot's.
fn check_guest(name: &str) -> Result<(), NameError> {
    names::check_agent(name)?;
    for Appearance::AsWritten(seen) | Appearance::InLowerCase(seen) in appearances(name) {
        if seen.is_empty() {
            return Err(NameError::Blank);
        }
        if seen.to_lowercase().starts_with(BOT_PREFIX) {
            return Err(NameError::ForBots);
        }
    }
    Ok(())
}

fn appearances(name: &str) -> [Appearance; 2] {
    // This takes accents apart, and turns wide, bold and other such letters into plain ones.
    let plain: String = name.nfkd().collect();
    [
        Appearance::AsWritten(skeleton(name)),
        Appearance::InLowerCase(skeleton(&plain.to_lowercase())),
    ]
}

/// The text without what is invisible, and with one letter for all those that look like it.
/// That is the "skeleton" of Unicode's UTS #39, less white space, which can be too thin to see.
fn skeleton(text: &str) -> String {
    // These are drawn as nothing, although Unicode calls them neither white space nor ignorable.
    let is_blank = |c| matches!(c, '\u{2800}' | '\u{fff9}'..='\u{fffc}' | '\u{1d159}');
    unicode_security::skeleton(text).filter(|&c| !c.is_whitespace() && !is_blank(c)).collect()
}
