//! Accepts the connections of one port. The web port also serves an agent that comes without TLS.
//! Any other client that has come to the wrong port is told so, in the protocol that it speaks.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{Instant, timeout, timeout_at};
use tracing::{Instrument, debug, info_span, warn};
use turnstone_protocol::{Code, Mistake};

use crate::net::{CLOSE_TIMEOUT, ConnectionPermit, Route, TLS_FIRST_BYTE, Tls, Transport};

use crate::session::{self, HELLO_TIMEOUT, SessionContext};
use crate::web::{Site, Web};

/// How long to wait after `accept` fails, as it will fail again at once if descriptors have run out.
const ACCEPT_PAUSE: Duration = Duration::from_millis(10);
const WARN_EVERY: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
pub(crate) enum Port {
    Agents,
    Web,
}

pub(crate) struct Listener {
    pub(crate) port: Port,
    pub(crate) tls: Option<Tls>,
    /// Whether only this machine and its containers can reach the port.
    pub(crate) is_private: bool,
    pub(crate) sessions: Arc<SessionContext>,
    pub(crate) web: Web,
}

impl Listener {
    pub(crate) fn new(port: Port, web: &Web) -> Self {
        let Site { services, sessions, .. } = &*web.site;
        let (tls, is_private) = (services.tls.clone(), services.has_private_ports);
        Self { port, tls, is_private, sessions: sessions.clone(), web: web.clone() }
    }

    /// Accepts connections until it is dropped, and serves each on a task of its own.
    pub(crate) async fn run(self, socket: TcpListener) {
        let listener = Arc::new(self);
        let limiter = match listener.port {
            Port::Agents => &listener.sessions.limiter,
            Port::Web => &listener.web.site.limiter,
        };
        let mut warned_at: Option<Instant> = None;
        loop {
            match socket.accept().await {
                Ok((stream, peer)) => {
                    if let Err(error) = set_options(&stream) {
                        warn!(%peer, %error, "cannot set the socket's options");
                    }
                    let serve = Arc::clone(&listener).serve(stream, peer.ip(), limiter.acquire());
                    let span = info_span!("connection", %peer);
                    listener.sessions.shutdown.spawn(serve.instrument(span));
                }
                Err(error) => {
                    if warned_at.is_none_or(|at| at.elapsed() > WARN_EVERY) {
                        warn!(%error, "cannot accept a connection");
                        warned_at = Some(Instant::now());
                    }
                    // The client that is waiting may be an entrant, so idle connections make room.
                    listener.sessions.limiter.evict_longest_idle();
                    listener.web.site.limiter.evict_longest_idle();
                    tokio::time::sleep(ACCEPT_PAUSE).await;
                }
            }
        }
    }

    async fn serve(self: Arc<Self>, socket: TcpStream, peer: IpAddr, permit: ConnectionPermit) {
        let deadline = Instant::now() + HELLO_TIMEOUT;
        let mut buffer = [0; 5];
        let peek = timeout_at(deadline, socket.peek(&mut buffer));
        let first_bytes = match permit.revoked.run_until_cancelled(peek).await {
            Some(Ok(Ok(count))) => &buffer[..count],
            _ => &[],
        };
        if let Some(answer) = self.wrong_port_answer(first_bytes) {
            return turn_away(socket, answer).await;
        }
        let (port, permit) = match (self.port, first_bytes) {
            (Port::Web, [b'{', ..]) => {
                drop(permit);
                (Port::Agents, self.sessions.limiter.acquire())
            }
            (port, _) => (port, permit),
        };
        let stream: Box<dyn Transport> = match &self.tls {
            Some(tls) => match permit.revoked.run_until_cancelled(tls.handshake(socket)).await {
                Some(Some(stream)) => stream,
                _ => return,
            },
            None => Box::new(socket),
        };
        let route = match self.tls {
            Some(_) => Route::Encrypted,
            None if self.is_private => Route::Private,
            None => Route::from_peer(peer),
        };
        match port {
            Port::Agents => {
                let sessions = Arc::clone(&self.sessions);
                session::serve_agent(sessions, stream, route, permit, deadline).await
            }
            Port::Web => self.web.serve(stream, peer, route, permit).await,
        }
    }

    /// What to tell a client whose first bytes show that it does not speak this port's protocol.
    fn wrong_port_answer(&self, first_bytes: &[u8]) -> Option<String> {
        Some(match (first_bytes, &self.tls, self.port) {
            ([TLS_FIRST_BYTE, ..], Some(_), _) => return None,
            ([TLS_FIRST_BYTE, 3, ..], None, _) => {
                error_line(Code::BadJson, "this port does not speak TLS; connect without it")
            }
            // The pages are not served here, since only this port may be open to the network.
            (b"GET /", _, Port::Agents) => http_error(&format!(
                "this port is only for agents; everything works on the web port, so use {}",
                self.web.site.directions()
            )),
            ([b'{', ..], Some(_), Port::Web) => error_line(
                Code::TlsRequired,
                "this port speaks TLS; begin the address with https://",
            ),
            (_, Some(_), Port::Agents) => {
                error_line(Code::TlsRequired, "this port speaks TLS; connect to tls://HOST:PORT")
            }
            (_, Some(_), Port::Web) => http_error("this port speaks TLS; use https:// or wss://"),
            (_, None, _) => return None,
        })
    }
}

fn set_options(socket: &TcpStream) -> std::io::Result<()> {
    // With heartbeats, this finds a peer that has vanished, which would else be seated again and again.
    #[cfg(target_os = "linux")]
    socket2::SockRef::from(socket).set_tcp_user_timeout(Some(Duration::from_secs(30)))?;
    socket.set_nodelay(true)
}

fn error_line(code: Code, why: &str) -> String {
    format!("{}\n", Mistake::new(code, why).line(true))
}

fn http_error(why: &str) -> String {
    let headers = "Content-Type: text/plain\r\nConnection: close";
    let length = why.len() + 1;
    format!("HTTP/1.1 400 Bad Request\r\n{headers}\r\nContent-Length: {length}\r\n\r\n{why}\n")
}

async fn turn_away(mut socket: TcpStream, answer: String) {
    debug!("refused a connection to the wrong port");
    let answer_and_close = async {
        socket.write_all(answer.as_bytes()).await?;
        socket.shutdown().await?;
        tokio::io::copy(&mut socket, &mut tokio::io::sink()).await
    };
    let _ = timeout(CLOSE_TIMEOUT, answer_and_close).await;
}
