//! Turnstone's game server.
//!
//! A connection is greeted, then belongs to a *session*, which outlives it. The *hub* seats
//! sessions in *lobbies*, and each match is a task that drives a referee. The server knows no agent
//! and no disk: its host supplies those as [`Services`].

mod bots;
mod config;
mod feed;
mod flood;
mod greeting;
mod hub;
mod link;
mod mail;
mod match_task;
mod services;
mod session;

use std::sync::Arc;
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream};
use tracing::{Instrument, info, info_span, warn};

pub use self::config::{Config, ConfigError};
pub use self::feed::Feed;
use self::hub::Hub;
pub use self::link::Transport;
pub use self::services::{Archive, Audience, Bot, House, Services};

/// How long to wait after `accept` fails, as it will again at once if descriptors have run out.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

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
        let greeting = greeting::greet(Arc::clone(&self.hub), link::Link::new(Box::new(stream)));
        self.hub.tasks.spawn(greeting.instrument(info_span!("connection", peer)));
    }

    /// Keeps house bots playing each other in every lobby that has them.
    pub fn start_demo(&self) {
        self.hub.start_demo();
    }

    /// Accepts connections until `stop` completes. Then voids the running matches, says `bye` to
    /// every agent, and returns when those lines are out.
    pub async fn run(&self, listener: TcpListener, stop: impl Future<Output = ()>) {
        tokio::select! {
            () = self.listen(listener) => {}
            () = stop => info!("stopping"),
        }
        self.hub.stop.cancel();
        self.hub.tasks.close();
        self.hub.tasks.wait().await;
    }

    async fn listen(&self, listener: TcpListener) {
        loop {
            match listener.accept().await {
                Ok((socket, peer)) => {
                    if let Err(error) = tune(&socket) {
                        warn!(%peer, %error, "cannot set the socket's options");
                    }
                    self.accept(socket, &peer.to_string());
                }
                Err(error) => {
                    warn!(%error, "cannot accept a connection");
                    tokio::time::sleep(ACCEPT_PAUSE).await;
                }
            }
        }
    }
}

fn tune(socket: &TcpStream) -> std::io::Result<()> {
    // With heartbeats, this finds a peer that vanished, which would else be seated again and again.
    #[cfg(target_os = "linux")]
    socket2::SockRef::from(socket).set_tcp_user_timeout(Some(Duration::from_secs(30)))?;
    socket.set_nodelay(true)
}
