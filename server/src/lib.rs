//! Turnstone's game server.
//!
//! A connection says `hello`, and then belongs to a *session*, which outlives it. Sessions wait in
//! *lobbies* for a seat, and each match is a task that drives a referee. A *director* runs each
//! tournament. Its games, house bots and judges are those of the catalog in its [`Services`].

// The modules are layers, and each uses only those after it in this list: listener, web, services,
// tournaments, workers, lobby, matches, session, net, store, config, runtime.
// This file wires them together.
mod config;
mod listener;
mod lobby;
mod matches;
mod net;
mod runtime;
mod services;
mod session;
mod store;
mod tournaments;
mod web;
mod workers;

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::time::Instant;
use tracing::{Instrument, info, info_span};

pub use self::config::Config;
use self::listener::{Listener, Port};
use self::lobby::{Lobbies, Matchmaker};
pub use self::matches::Feed;
use self::matches::{Feeds, HouseBots, MatchRunner};
use self::net::{ConnectionLimiter, Route};
pub use self::net::{Tls, TlsError, Transport};
use self::runtime::{LowPriorityPool, Metrics, RngSource, Shutdown};
pub use self::services::Services;
use self::session::{HELLO_TIMEOUT, SessionContext, SessionRegistry};
pub use self::store::{DataFolder, Store, StoreError};
use self::tournaments::DirectorContext;
pub use self::tournaments::{Admin, ApiError};
pub use self::web::feedback_html;
use self::web::{Site, Web};
pub use self::web::{is_offline_page, replay_html};
pub use self::workers::LocalWorkers;
use self::workers::{WorkerPool, serve_remote_worker, start_local_workers};

/// How often [`Server::drain`] looks whether the matches have ended.
const DRAIN_POLL: Duration = Duration::from_millis(20);

/// A handle to a server. Clones share it.
#[derive(Clone)]
pub struct Server {
    web: Web,
    shutdown: Shutdown,
    sessions: Arc<SessionContext>,
    runner: Arc<MatchRunner>,
    lobbies: Arc<Lobbies>,
    tournaments: Admin,
    workers: Arc<WorkerPool>,
}

impl Server {
    /// A server with these lobbies and nobody connected. The tournaments in its store continue.
    /// Call it inside a runtime.
    pub fn new(config: Config, services: Services) -> Self {
        let Services { catalog, store, .. } = &services;
        let config = Arc::new(config);
        let metrics = Arc::new(Metrics::default());
        let shutdown = Shutdown::new();
        if services.is_idle {
            shutdown.draining.cancel();
        }
        let rngs = RngSource::new(services.simulation);
        let is_simulated = services.simulation.is_some();
        if is_simulated {
            runtime::simulate_wall_clock();
        }

        let feeds = Arc::new(Feeds::new(services.feed_observer.clone()));
        let bots = HouseBots::new(&config, catalog.clone(), metrics.clone(), is_simulated);
        let runner = Arc::new(MatchRunner::new(
            catalog.games().clone(),
            bots,
            feeds.clone(),
            metrics.clone(),
            shutdown.clone(),
        ));
        let matchmaker =
            Matchmaker { runner: runner.clone(), store: store.clone(), rngs: rngs.clone() };
        let lobbies = Arc::new(Lobbies::new(
            config.clone(),
            catalog.clone(),
            Arc::new(matchmaker),
            metrics.clone(),
            shutdown.clone(),
        ));
        let registry =
            Arc::new(SessionRegistry::new(config.clone(), metrics.clone(), shutdown.clone()));
        let sessions = Arc::new(SessionContext {
            config: config.clone(),
            limiter: ConnectionLimiter::new(config.caps.greeting, &shutdown.stopping),
            registry: registry.clone(),
            lobbies: lobbies.clone(),
            metrics: metrics.clone(),
            shutdown: shutdown.clone(),
        });
        let workers = Arc::new(WorkerPool::new(store.clone(), services.worker_token.as_deref()));
        if let Some(local) = services.workers.clone() {
            start_local_workers(&workers, local, &shutdown);
        }
        let directors = DirectorContext {
            workers: workers.clone(),
            lobbies: lobbies.clone(),
            sessions: registry,
            runner: runner.clone(),
            store: store.clone(),
            catalog: catalog.clone(),
            schedule_pool: LowPriorityPool::new("schedules", 2, is_simulated),
            rating_pool: LowPriorityPool::new("ratings", 1, is_simulated),
            receipts: Default::default(),
            upload_turn: Default::default(),
            rngs,
            shutdown: shutdown.clone(),
        };
        let tournaments = Admin::new(config.clone(), directors);
        if let Some(tls) = services.tls.clone() {
            tokio::spawn(shutdown.stopping.clone().run_until_cancelled_owned(tls.watch()));
        }
        let web = Web::new(Site::new(services, &sessions, &lobbies, feeds, &workers, &tournaments));
        Self { web, shutdown, sessions, runner, lobbies, tournaments, workers }
    }

    /// The server's tournaments.
    pub fn admin(&self) -> Admin {
        self.tournaments.clone()
    }

    /// Serves one connection of any kind as one from this machine, on a task of its own. `peer` names it in the logs.
    pub fn accept(&self, stream: impl Transport, peer: &str) {
        let permit = self.sessions.limiter.acquire();
        let deadline = Instant::now() + HELLO_TIMEOUT;
        let (sessions, stream) = (self.sessions.clone(), Box::new(stream));
        let serve = session::serve_agent(sessions, stream, Route::Loopback, permit, deadline);
        self.shutdown.spawn(serve.instrument(info_span!("connection", peer)));
    }

    /// Serves one connection as the web port would one from this machine, on a task of its own.
    pub fn accept_web(&self, stream: impl Transport) {
        let permit = self.web.site.limiter.acquire();
        let peer = Ipv4Addr::LOCALHOST.into();
        self.shutdown.spawn(self.web.serve(Box::new(stream), peer, Route::Loopback, permit));
    }

    /// Serves one connection as `/worker` would once it is a WebSocket, on a task of its own.
    pub fn accept_worker(&self, stream: impl Transport) {
        let serve =
            serve_remote_worker(self.workers.clone(), stream, self.sessions.limiter.acquire());
        self.shutdown.spawn(self.shutdown.stopping.clone().run_until_cancelled_owned(serve));
    }

    /// Keeps house bots playing each other in every lobby that has them.
    pub fn start_demo(&self) {
        self.lobbies.start_demo();
    }

    /// Serves the web port too, until the server stops. Each `end` then links to its replay there:
    /// at the `public_url` of the settings, or else at `url`.
    pub fn open_web(&self, listener: TcpListener, url: &str) {
        self.runner.link_replays_to(self.sessions.config.public_url.as_deref().unwrap_or(url));
        let port = listener.local_addr().map_or(0, |address| address.port());
        self.web.site.web_port.get_or_init(|| port);
        self.spawn_listener(Listener::new(Port::Web, &self.web), listener);
    }

    /// Serves another web port, which accepts tokens without TLS. Only this machine and its
    /// containers may be able to reach it.
    pub fn open_local_web(&self, listener: TcpListener) {
        let local = Listener { tls: None, is_private: true, ..Listener::new(Port::Web, &self.web) };
        self.spawn_listener(local, listener);
    }

    fn spawn_listener(&self, listener: Listener, socket: TcpListener) {
        let listen = listener.run(socket);
        tokio::spawn(self.shutdown.stopping.clone().run_until_cancelled_owned(listen));
    }

    /// Accepts connections until `stop` completes, and then does [`Server::stop`].
    pub async fn run(&self, listener: TcpListener, stop: impl Future<Output = ()>) {
        tokio::select! {
            () = Listener::new(Port::Agents, &self.web).run(listener) => {}
            () = stop => info!("stopping"),
        }
        self.stop().await;
    }

    /// Starts no more matches, and returns when the running ones have ended or `drain_ms` has passed.
    /// Meanwhile agents can still come back to their seats.
    pub async fn drain(&self) {
        self.shutdown.draining.cancel();
        let is_busy = || self.sessions.metrics.active_matches.get() > 0;
        let time = self.sessions.config.drain;
        if is_busy() {
            info!(
                "finishing the running matches, for up to {time:?}; press Ctrl-C again to stop at once"
            );
        }
        let deadline = Instant::now() + time;
        while is_busy() && Instant::now() < deadline {
            tokio::time::sleep(DRAIN_POLL).await;
        }
    }

    /// The figures of `/api/status`.
    pub fn metrics(&self) -> serde_json::Value {
        self.web.site.metrics()
    }

    /// Voids the running matches, says `bye` to every agent, and returns when those lines are out.
    pub async fn stop(&self) {
        self.shutdown.stop().await;
    }
}
