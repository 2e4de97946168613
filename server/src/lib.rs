//! Turnstone's game server.
//!
//! A connection is greeted, then belongs to a *session*, which outlives it. The *hub* seats
//! sessions in *lobbies*, and each match is a task that drives a referee. A *director* runs each
//! tournament. The server knows no agent: its host supplies those among its [`Services`].

mod config;
mod connection;
mod feed;
mod flood;
mod greeting;
mod hub;
mod limiter;
mod listener;
mod mail;
mod matches;
mod metrics;
mod polite;
mod services;
mod session;
mod stop;
mod store;
mod timer;
mod tls;
mod tournaments;
mod web;

use std::sync::Arc;

use tokio::net::TcpListener;
use tokio::time::Instant;
use tracing::{Instrument, info, info_span, warn};
pub use turnstone_tournament::text_file::FileError as ConfigError;

pub use self::config::Config;
pub use self::connection::Transport;
#[doc(hidden)]
pub use self::feed::Feed;
use self::hub::Hub;
use self::listener::Port;
#[doc(hidden)]
pub use self::services::FeedObserver;
pub use self::services::{Bot, House, Reviewer, Services};
pub use self::store::{DataFolder, Store, StoreError};
pub use self::tls::{Tls, TlsError};
#[doc(hidden)]
pub use self::tournaments::{Admin, ApiError};
pub use self::web::replay_html;

/// A handle to a server. Clones share it.
#[derive(Clone)]
pub struct Server {
    hub: Arc<Hub>,
    web: web::Web,
}

impl Server {
    /// A server with these lobbies and nobody connected. The tournaments in its store go on.
    /// Call it inside a runtime.
    pub fn new(config: Config, services: Services) -> Self {
        let hub = Arc::new(Hub::new(config, services));
        for ledger in hub.services.store.take_tournaments() {
            if hub.config.lobby_names().any(|name| name == ledger.rules.name) {
                warn!(lobby = ledger.rules.name, "a tournament takes the place of this lobby");
            }
            tournaments::Director::spawn(&hub, ledger);
        }
        Self { web: web::Web::new(Arc::clone(&hub)), hub }
    }

    /// Its tournaments.
    #[doc(hidden)]
    pub fn admin(&self) -> Admin {
        Admin(Arc::clone(&self.hub))
    }

    /// Serves one connection of any kind, on a task of its own. `peer` names it in the logs.
    pub fn accept(&self, stream: impl Transport, peer: &str) {
        let (permit, deadline) =
            (self.hub.greeting.enter(), Instant::now() + greeting::HELLO_TIMEOUT);
        let greeting = greeting::greet(Arc::clone(&self.hub), Box::new(stream), permit, deadline);
        self.hub.tasks.spawn(greeting.instrument(info_span!("connection", peer)));
    }

    /// Serves one connection as the web port would, on a task of its own.
    pub fn accept_web(&self, stream: impl Transport) {
        self.hub
            .tasks
            .spawn(self.web.clone().serve(Box::new(stream), self.hub.web_limiter.enter()));
    }

    /// Keeps house bots playing each other in every lobby that has them.
    pub fn start_demo(&self) {
        self.hub.start_demo();
    }

    /// Serves the web port too, until the server stops. Each `end` then links to its replay there:
    /// at the `public_url` of the settings, or else at `url`.
    pub fn open_web(&self, listener: TcpListener, url: &str) {
        self.hub
            .web_url
            .get_or_init(|| self.hub.config.public_url.as_deref().unwrap_or(url).to_owned());
        self.open(listener, self.hub.services.tls.clone());
    }

    /// Serves the same without TLS, for commands on this machine. Give it a loopback port.
    pub fn open_local_web(&self, listener: TcpListener) {
        self.open(listener, None);
    }

    fn open(&self, listener: TcpListener, tls: Option<Tls>) {
        let port = Port::Web(self.web.clone());
        let listen = listener::listen(Arc::clone(&self.hub), listener, port, tls);
        tokio::spawn(self.hub.stop.token.clone().run_until_cancelled_owned(listen));
    }

    /// Accepts connections until `stop` completes, and then does [`Server::stop`].
    pub async fn run(&self, listener: TcpListener, stop: impl Future<Output = ()>) {
        self.hub
            .agent_port
            .get_or_init(|| listener.local_addr().map_or(0, |address| address.port()));
        tokio::select! {
            () = listener::listen(Arc::clone(&self.hub), listener, Port::Agents, self.hub.services.tls.clone()) => {}
            () = stop => info!("stopping"),
        }
        self.stop().await;
    }

    /// Starts no more matches, and returns when the running ones have ended or `drain_ms` has passed.
    /// Meanwhile agents can still come back to their seats.
    pub async fn drain(&self) {
        self.hub.draining.cancel();
        let (running, time) = (|| self.hub.metrics.active_matches.get(), self.hub.config.drain);
        if running() > 0 {
            info!(
                "finishing the running matches, for up to {time:?}; signal again to stop at once"
            );
        }
        let deadline = Instant::now() + time;
        while running() > 0 && Instant::now() < deadline {
            tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        }
    }

    /// The figures of `/api/status`.
    #[doc(hidden)]
    pub fn metrics(&self) -> serde_json::Value {
        self.hub.metrics()
    }

    /// Voids the running matches, says `bye` to every agent, and returns when those lines are out.
    pub async fn stop(&self) {
        self.hub.stop.set();
        self.hub.tasks.close();
        self.hub.tasks.wait().await;
    }
}
