//! Accepts connections on a port, does the TLS handshake, and turns away a client that has come to
//! the wrong one, in words that it can read.

use std::sync::Arc;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{Instant, timeout, timeout_at};
use tracing::{Instrument, debug, info_span, warn};
use turnstone_protocol::{Code, Mistake};

use crate::connection::LINGER;
use crate::greeting::{self, HELLO_TIMEOUT};
use crate::hub::Hub;
use crate::limiter::ConnectionPermit;
use crate::web::Web;
use crate::{Tls, Transport};

/// How long to wait after `accept` fails, as it will again at once if descriptors have run out.
const ACCEPT_PAUSE: Duration = Duration::from_millis(10);
const WARN_EVERY: Duration = Duration::from_secs(10);
/// The first byte of every TLS connection.
const HANDSHAKE: u8 = 0x16;

#[derive(Clone)]
pub(crate) enum Port {
    Agents,
    Web(Web),
}

pub(crate) async fn listen(hub: Arc<Hub>, listener: TcpListener, port: Port, tls: Option<Tls>) {
    let limiter = if matches!(port, Port::Agents) { &hub.greeting } else { &hub.web_limiter };
    let mut warned: Option<Instant> = None;
    loop {
        match listener.accept().await {
            Ok((socket, peer)) => {
                if let Err(error) = tune(&socket) {
                    warn!(%peer, %error, "cannot set the socket's options");
                }
                let visit =
                    receive(Arc::clone(&hub), socket, limiter.enter(), port.clone(), tls.clone());
                hub.tasks.spawn(visit.instrument(info_span!("connection", %peer)));
            }
            Err(error) => {
                if warned.is_none_or(|at| at.elapsed() > WARN_EVERY) {
                    warn!(%error, "cannot accept a connection");
                    warned = Some(Instant::now());
                }
                // Whoever is waiting may be an entrant, which these have not shown themselves to be.
                [&hub.greeting, &hub.web_limiter]
                    .into_iter()
                    .for_each(|limiter| limiter.evict_oldest());
                tokio::time::sleep(ACCEPT_PAUSE).await;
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

async fn receive(
    hub: Arc<Hub>,
    socket: TcpStream,
    permit: ConnectionPermit,
    port: Port,
    tls: Option<Tls>,
) {
    let deadline = Instant::now() + HELLO_TIMEOUT;
    let mut opening = [0; 5];
    let peek =
        permit.lost.run_until_cancelled(timeout_at(deadline, socket.peek(&mut opening))).await;
    let count = peek.and_then(|peek| peek.ok()?.ok()).unwrap_or(0);
    let stream: Box<dyn Transport> = match (&opening[..count], tls, &port) {
        ([HANDSHAKE, ..], Some(Tls(acceptor)), _) => {
            let handshake = Box::pin(timeout(HELLO_TIMEOUT, acceptor.accept(socket)));
            match permit.lost.run_until_cancelled(handshake).await {
                Some(Ok(Ok(stream))) => Box::new(stream),
                Some(Ok(Err(error))) => return debug!(%error, "the TLS handshake failed"),
                _ => return,
            }
        }
        ([HANDSHAKE, 3, ..], None, _) => {
            let why = "this port does not speak TLS; connect without it";
            return turn_away(socket, line(Code::BadJson, why)).await;
        }
        (b"GET /", _, Port::Agents) => {
            let why = "this port is for agents over TCP; pages and WebSocket are on the web port";
            return turn_away(socket, page(why)).await;
        }
        ([b'{', ..], _, Port::Web(_)) => {
            let why =
                "this is the web port; connect to the agents' port, or to /agent by WebSocket";
            return turn_away(socket, line(Code::NotAllowed, why)).await;
        }
        (_, Some(_), Port::Agents) => {
            let why = "this port speaks TLS; connect to tls://HOST:PORT";
            return turn_away(socket, line(Code::TlsRequired, why)).await;
        }
        (_, Some(_), Port::Web(_)) => {
            return turn_away(socket, page("this port speaks TLS; use https:// or wss://")).await;
        }
        (_, None, _) => Box::new(socket),
    };
    match port {
        Port::Agents => greeting::greet(hub, stream, permit, deadline).await,
        Port::Web(web) => web.serve(stream, permit).await,
    }
}

fn line(code: Code, why: &str) -> String {
    format!("{}\n", Mistake::new(code, why).line(true))
}

fn page(why: &str) -> String {
    let headers = "Content-Type: text/plain\r\nConnection: close";
    format!(
        "HTTP/1.1 400 Bad Request\r\n{headers}\r\nContent-Length: {}\r\n\r\n{why}\n",
        why.len() + 1
    )
}

async fn turn_away(mut socket: TcpStream, answer: String) {
    debug!("turned away from the wrong port");
    let tell = async {
        socket.write_all(answer.as_bytes()).await?;
        socket.shutdown().await?;
        tokio::io::copy(&mut socket, &mut tokio::io::sink()).await
    };
    let _ = timeout(LINGER, tell).await;
}
