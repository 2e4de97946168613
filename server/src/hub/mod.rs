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

pub(crate) use self::admission::Identity;
use self::halls::EntrantToken;
pub(crate) use self::halls::LobbySnapshot;
use self::lobby::Lobby;
pub(crate) use self::lobby::SeatAssignment;
use self::names::Names;
use crate::feed::Feeds;
use crate::limiter::ConnectionLimiter;
use crate::mail::{SessionCommand, SessionHandle};
use crate::metrics::Metrics;
use crate::polite::LowPriorityPool;
use crate::stop::Shutdown;
use crate::tournaments::Directory;
use crate::{Config, Services};

pub(crate) type SessionId = u64;

pub(crate) struct Hub {
    pub(crate) config: Config,
    pub(crate) services: Services,
    pub(crate) tasks: TaskTracker,
    pub(crate) stop: Shutdown,
    /// Cancelled once no more matches may start, which is before `stop` or with it.
    pub(crate) draining: CancellationToken,
    pub(crate) metrics: Metrics,
    /// The connections that have yet to say `hello`, and those of the web port.
    pub(crate) greeting: ConnectionLimiter,
    pub(crate) web_limiter: ConnectionLimiter,
    pub(crate) bots: LowPriorityPool,
    pub(crate) baselines: LowPriorityPool,
    /// Draws up schedules and exports.
    pub(crate) schedule_pool: LowPriorityPool,
    pub(crate) feeds: Feeds,
    /// Draws replays, and fits ratings for the pages.
    pub(crate) pages: LowPriorityPool,
    pub(crate) web_url: OnceLock<String>,
    pub(crate) agent_port: OnceLock<u16>,
    pub(crate) tournaments: Directory,
    generators: AtomicU64,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    last_session: SessionId,
    secrets: HashMap<String, SessionHandle>,
    names: Names,
    farewells: farewells::Farewells,
    /// By the hash of the token, oldest first.
    token_sessions: HashMap<String, Vec<(SessionId, SessionHandle)>>,
    practice_tables: usize,
    /// By the hash of the token.
    badges: HashMap<String, EntrantToken>,
    lobbies: HashMap<String, Lobby>,
}

impl Hub {
    pub(crate) fn new(config: Config, services: Services) -> Self {
        let mut state = State::default();
        config.tokens.values().for_each(|name| state.names.reserve(name));
        state.lobbies.extend(
            config.lobbies.iter().map(|lobby| (lobby.name.clone(), Lobby::new(lobby.clone()))),
        );
        let pool =
            |name, threads| LowPriorityPool::new(name, threads, services.simulation.is_some());
        let stop = Shutdown::default();
        Self {
            draining: stop.token.child_token(),
            metrics: Metrics::default(),
            greeting: ConnectionLimiter::new(config.caps.greeting, &stop.token),
            web_limiter: ConnectionLimiter::new(config.caps.web_connections, &stop.token),
            bots: pool("bots", config.bot_threads),
            baselines: pool("baselines", config.bot_threads),
            schedule_pool: pool("schedules", 2),
            pages: pool("pages", 2),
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
    fn post(&self, mailbox: SessionHandle, mail: SessionCommand) {
        self.tasks.spawn(async move { mailbox.send(mail).await.is_ok() });
    }

    pub(crate) fn metrics(&self) -> Value {
        let (metrics, state) = (&self.metrics, self.state());
        let members: usize = state.lobbies.values().map(|lobby| lobby.members.len()).sum();
        json!({
            "connections": {
                "agents": metrics.connections.get(), "greeting": self.greeting.len(), "web": self.web_limiter.len(),
                "refused": metrics.refused.load(Relaxed),
            },
            "sessions": state.secrets.len(), "members": members, "practice_tables": state.practice_tables, "bots": metrics.bots.get(),
            "matches": {"running": self.feeds.len(), "finished": metrics.finished.load(Relaxed), "void": metrics.void.load(Relaxed)},
            "faults": metrics.faults(),
            "turn_latency_ms": metrics.latency.summary(),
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
