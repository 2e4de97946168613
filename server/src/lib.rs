//! Turnstone's game server.
//!
//! A connection is greeted, then belongs to a *session*, which outlives it. The *hub* seats
//! sessions in *lobbies*, and each match is a task that drives a referee. The server knows no agent
//! and no disk: its host supplies those as [`Services`].

mod bots;
mod config;
mod door;
mod feed;
mod flood;
mod greeting;
mod hub;
mod link;
mod mail;
mod match_task;
mod services;
mod session;
mod tls;
mod web;

use std::sync::Arc;

use tokio::net::TcpListener;
use tokio::time::Instant;
use tracing::{Instrument, info, info_span};

pub use self::config::{Config, ConfigError};
use self::door::Port;
pub use self::feed::Feed;
use self::hub::Hub;
pub use self::link::Transport;
pub use self::services::{Archive, Audience, Bot, House, Services};
pub use self::tls::{Tls, TlsError};

/// A handle to a server. Clones share it.
#[derive(Clone)]
pub struct Server {
    hub: Arc<Hub>,
}

impl Server {
    /// A server with these lobbies and nobody connected.
    pub fn new(config: Config, services: Services) -> Self {
        Self { hub: Arc::new(Hub::new(config, services)) }
    }

    /// Serves one connection of any kind, on a task of its own. `peer` names it in the logs.
    pub fn accept(&self, stream: impl Transport, peer: &str) {
        let (link, deadline) =
            (link::Link::new(Box::new(stream)), Instant::now() + greeting::PATIENCE);
        let greeting = greeting::greet(Arc::clone(&self.hub), link, deadline);
        self.hub.tasks.spawn(greeting.instrument(info_span!("connection", peer)));
    }

    /// Keeps house bots playing each other in every lobby that has them.
    pub fn start_demo(&self) {
        self.hub.start_demo();
    }

    /// Serves the web port too, until the server stops.
    pub fn open_web(&self, listener: TcpListener) {
        let port = Port::Web(web::Web::new(Arc::clone(&self.hub)));
        let listen = door::listen(Arc::clone(&self.hub), listener, port);
        tokio::spawn(self.hub.stop.clone().run_until_cancelled_owned(listen));
    }

    /// Accepts connections until `stop` completes. Then voids the running matches, says `bye` to
    /// every agent, and returns when those lines are out.
    pub async fn run(&self, listener: TcpListener, stop: impl Future<Output = ()>) {
        tokio::select! {
            () = door::listen(Arc::clone(&self.hub), listener, Port::Agents) => {}
            () = stop => info!("stopping"),
        }
        self.hub.stop.cancel();
        self.hub.tasks.close();
        self.hub.tasks.wait().await;
    }
}
