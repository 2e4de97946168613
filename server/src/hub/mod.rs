//! What sessions share: the names, the secrets and the lobbies.
//!
//! It sits behind one lock, which is never held across an await and is not touched during a match.

mod admission;
mod farewells;
mod halls;
mod joining;
mod lobby;
mod names;
mod seating;

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use rand::SeedableRng;
use rand_chacha::ChaCha20Rng;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use turnstone_protocol::LobbyInfo;

pub(crate) use self::admission::Ticket;
pub(crate) use self::halls::Attendance;
use self::halls::Badge;
use self::lobby::Lobby;
pub(crate) use self::lobby::Occupant;
use self::names::Names;
use crate::census::Census;
use crate::feed::Feeds;
use crate::foyer::Foyer;
use crate::mail::{Mail, Mailbox};
use crate::polite::Crew;
use crate::stop::Stop;
use crate::tournaments::Directory;
use crate::{Config, Services};

pub(crate) type SessionId = u64;

pub(crate) struct Hub {
    pub(crate) config: Config,
    pub(crate) services: Services,
    pub(crate) tasks: TaskTracker,
    pub(crate) stop: Stop,
    /// Cancelled once no more matches may start, which is before `stop` or with it.
    pub(crate) draining: CancellationToken,
    pub(crate) census: Census,
    /// The connections that have yet to say `hello`, and those of the web port.
    pub(crate) greeting: Foyer,
    pub(crate) browsing: Foyer,
    pub(crate) bots: Crew,
    pub(crate) baselines: Crew,
    /// Draws up schedules and exports.
    pub(crate) clerks: Crew,
    pub(crate) feeds: Feeds,
    /// Draws replays, and fits ratings for the pages.
    pub(crate) pages: Crew,
    pub(crate) web_url: OnceLock<String>,
    pub(crate) agent_port: OnceLock<u16>,
    pub(crate) tournaments: Directory,
    generators: AtomicU64,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    last_session: SessionId,
    secrets: HashMap<String, Mailbox>,
    names: Names,
    farewells: farewells::Farewells,
    /// By the hash of the token, oldest first.
    token_sessions: HashMap<String, Vec<(SessionId, Mailbox)>>,
    practice_tables: usize,
    /// By the hash of the token.
    badges: HashMap<String, Badge>,
    lobbies: HashMap<String, Lobby>,
}

impl Hub {
    pub(crate) fn new(config: Config, services: Services) -> Self {
        let mut state = State::default();
        config.tokens.values().for_each(|name| state.names.reserve(name));
        state.lobbies.extend(
            config.lobbies.iter().map(|lobby| (lobby.name.clone(), Lobby::new(lobby.clone()))),
        );
        let crew = |name, threads| Crew::new(name, threads, services.simulation.is_some());
        let stop = Stop::default();
        Self {
            draining: stop.token.child_token(),
            census: Census::default(),
            greeting: Foyer::new(config.caps.greeting, &stop.token),
            browsing: Foyer::new(config.caps.web_connections, &stop.token),
            bots: crew("bots", config.bot_threads),
            baselines: crew("baselines", config.bot_threads),
            clerks: crew("schedules", 2),
            pages: crew("pages", 2),
            config,
            services,
            feeds: Feeds::default(),
            generators: AtomicU64::new(0),
            web_url: OnceLock::new(),
            agent_port: OnceLock::new(),
            tournaments: Directory::default(),
            tasks: TaskTracker::new(),
            stop,
            state: Mutex::new(state),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A fresh generator: from the system's, unless this is a simulation.
    pub(crate) fn rng(&self) -> ChaCha20Rng {
        let Some(seed) = self.services.simulation else { return rand::make_rng() };
        let mut rng = ChaCha20Rng::seed_from_u64(seed);
        rng.set_stream(self.generators.fetch_add(1, Relaxed));
        rng
    }

    /// Sends mail without waiting for room.
    fn post(&self, mailbox: Mailbox, mail: Mail) {
        self.tasks.spawn(async move { mailbox.send(mail).await.is_ok() });
    }

    pub(crate) fn metrics(&self) -> Value {
        let (census, state) = (&self.census, self.state());
        let members: usize = state.lobbies.values().map(|lobby| lobby.members.len()).sum();
        json!({
            "connections": {
                "agents": census.connections.get(), "greeting": self.greeting.len(), "web": self.browsing.len(),
                "refused": census.refused.load(Relaxed),
            },
            "sessions": state.secrets.len(), "members": members, "practice_tables": state.practice_tables, "bots": census.bots.get(),
            "matches": {"running": self.feeds.len(), "finished": census.finished.load(Relaxed), "void": census.void.load(Relaxed)},
            "faults": census.faults(),
            "turn_latency_ms": census.latency.summary(),
        })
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
