//! What sessions share: the names, the secrets and the lobbies.
//!
//! It sits behind one lock, which is never held across an await and is not touched during a match.

mod halls;
mod joining;
mod lobby;
mod names;
mod seating;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use tokio::sync::{Semaphore, mpsc};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use turnstone_protocol::{Code, Hello, LobbyInfo, Mistake};
use turnstone_tournament::hash_token;

pub(crate) use self::halls::Attendance;
use self::halls::Badge;
use self::lobby::Lobby;
pub(crate) use self::lobby::Occupant;
use self::names::Names;
use crate::feed::Feeds;
use crate::mail::{self, Mail, Mailbox};
use crate::polite::Crew;
use crate::tournaments::Directory;
use crate::{Config, Services};

pub(crate) type SessionId = u64;

pub(crate) struct Hub {
    pub(crate) config: Config,
    pub(crate) services: Services,
    pub(crate) tasks: TaskTracker,
    pub(crate) stop: CancellationToken,
    pub(crate) feeds: Feeds,
    /// Draws replays, and fits ratings for the pages.
    pub(crate) pages: Crew,
    pub(crate) web_url: OnceLock<String>,
    pub(crate) agent_port: OnceLock<u16>,
    pub(crate) tournaments: Directory,
    bot_processors: Arc<Semaphore>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    last_session: SessionId,
    secrets: HashMap<String, Mailbox>,
    names: Names,
    /// By the hash of the token.
    badges: HashMap<String, Badge>,
    lobbies: HashMap<String, Lobby>,
}

/// Who a session is.
pub(crate) struct Ticket {
    pub(crate) id: SessionId,
    pub(crate) name: String,
    pub(crate) secret: String,
    pub(crate) mailbox: Mailbox,
    /// For an entrant.
    token_hash: Option<String>,
    /// Whether it keeps its name from other guests.
    holds_name: bool,
}

impl Ticket {
    pub(crate) fn is_entrant(&self) -> bool {
        self.token_hash.is_some()
    }
}

impl Hub {
    pub(crate) fn new(config: Config, services: Services) -> Self {
        let mut state = State::default();
        config.tokens.values().for_each(|name| state.names.reserve(name));
        state.lobbies.extend(
            config.lobbies.iter().map(|lobby| (lobby.name.clone(), Lobby::new(lobby.clone()))),
        );
        Self {
            bot_processors: Arc::new(Semaphore::new(config.bot_threads)),
            config,
            services,
            feeds: Feeds::default(),
            pages: Crew::new("pages", 2),
            web_url: OnceLock::new(),
            agent_port: OnceLock::new(),
            tournaments: Directory::default(),
            tasks: TaskTracker::new(),
            stop: CancellationToken::new(),
            state: Mutex::new(state),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn find_session(&self, secret: &str) -> Option<Mailbox> {
        self.state().secrets.get(secret).cloned()
    }

    /// Opens a session for a `hello` that resumes none.
    pub(crate) fn admit(&self, hello: &Hello) -> Result<(Ticket, mpsc::Receiver<Mail>), Mistake> {
        let token_hash = hello.token.as_deref().map(hash_token);
        let mut state = self.state();
        let badged =
            token_hash.as_ref().and_then(|hash| state.badges.get(hash)).map(|badge| &badge.name);
        let name = match (&hello.token, &hello.name) {
            (Some(token), _) => {
                self.config.tokens.get(token.trim()).or(badged).cloned().ok_or_else(|| {
                    Mistake::new(
                        Code::BadToken,
                        "that token is not on this server; check it, or send only a `name`",
                    )
                })?
            }
            (None, Some(_)) if !self.config.guests => {
                return Err(Mistake::new(
                    Code::NotAllowed,
                    "this server takes no guests; send your `token`",
                ));
            }
            (None, Some(name)) => {
                turnstone_protocol::names::check_agent(name)
                    .map_err(|why| Mistake::new(Code::BadName, why))?;
                state.names.claim(name)
            }
            (None, None) if hello.resume.is_some() => {
                let message = "that session has expired or the server has restarted; send a `name` or `token`";
                return Err(Mistake::new(Code::UnknownSession, message));
            }
            (None, None) => {
                return Err(Mistake::new(Code::BadName, "`hello` needs a `name`, or a `token`"));
            }
        };
        let (mailbox, mail) = mail::mailbox();
        let secret = format!("{:032x}", rand::random::<u128>());
        state.secrets.insert(secret.clone(), mailbox.clone());
        state.last_session += 1;
        let (id, holds_name) = (state.last_session, token_hash.is_none());
        Ok((Ticket { id, name, secret, mailbox, token_hash, holds_name }, mail))
    }

    /// From now on `secret` resumes this session, and its old one does not.
    pub(crate) fn rekey(&self, ticket: &mut Ticket, secret: String) {
        let mut state = self.state();
        state.secrets.remove(&ticket.secret);
        state.secrets.insert(secret.clone(), ticket.mailbox.clone());
        ticket.secret = secret;
    }

    pub(crate) fn release_name(&self, ticket: &mut Ticket) {
        if std::mem::take(&mut ticket.holds_name) {
            self.state().names.release(&ticket.name);
        }
    }

    pub(crate) fn forget(&self, ticket: &mut Ticket) {
        self.release_name(ticket);
        self.state().secrets.remove(&ticket.secret);
    }

    pub(crate) fn lobbies(&self) -> Vec<LobbyInfo> {
        let mut names: Vec<String> = self.config.lobby_names().map(str::to_owned).collect();
        let tournaments = self.tournaments.names();
        names.retain(|name| !tournaments.contains(name));
        let state = self.state();
        let listed = names.iter().chain(&tournaments).filter_map(|name| state.lobbies.get(name));
        let info = |Lobby { config, members, hall, .. }: &Lobby| {
            let needs_token = config.entrants.is_some() || hall.is_some();
            LobbyInfo::new(&config.name, &config.terms, needs_token, members.len())
        };
        listed.filter(|lobby| !lobby.is_over()).map(info).collect()
    }
}
