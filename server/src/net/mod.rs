//! A connection as a stream of lines, and the limits on connections. This file has the byte streams
//! under a connection, and the routes by which they reach the server.

mod connection;
mod limits;
mod tls;

use std::io;
use std::mem::MaybeUninit;
use std::net::IpAddr;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_util::{SinkExt, StreamExt};
use tokio::io::{AsyncRead, AsyncWrite, DuplexStream, ReadBuf};
use tokio::net::TcpStream;
use tokio_tungstenite::WebSocketStream;
use tungstenite::protocol::{Role, WebSocketConfig};
use tungstenite::{Error, Message};
use turnstone_protocol::AGENT_LINE_LIMIT;

pub(crate) use self::connection::{CLOSE_TIMEOUT, Connection, DRAIN_READS, Incoming, Progress};
pub(crate) use self::limits::{ConnectionLimiter, ConnectionPermit, Rate, TokenBucket};
pub(crate) use self::tls::TLS_FIRST_BYTE;
pub use self::tls::{Tls, TlsError};
use crate::config::Config;

/// A two-way stream of bytes that an agent is on the other end of.
pub trait Transport: AsyncRead + AsyncWrite + Send + Unpin + 'static {
    /// Whether the system holds input that has not been read.
    ///
    /// This must ask the system, as the runtime's idea of it lags: when a stopped process runs
    /// again, its timers fire before it has learned which sockets are readable.
    fn has_waiting(&self) -> bool;
}

impl Transport for TcpStream {
    fn has_waiting(&self) -> bool {
        let peeked = socket2::SockRef::from(self).peek(&mut [MaybeUninit::uninit()]);
        peeked.is_ok_and(|count| count > 0)
    }
}

impl Transport for DuplexStream {
    fn has_waiting(&self) -> bool {
        false
    }
}

/// A WebSocket as a stream of lines, one in each frame.
pub(crate) struct WebSocketTransport {
    socket: WebSocketStream<Box<dyn Transport>>,
    /// The last frame, as a line.
    line: Vec<u8>,
    /// How many bytes of `line` have been read.
    given: usize,
    /// Set by a frame over the limit, after which the frames cannot be parsed and the raw stream is drained.
    is_broken: bool,
}

impl WebSocketTransport {
    /// `unread` is what was read from `stream` after the HTTP upgrade.
    pub(crate) async fn new(stream: Box<dyn Transport>, unread: Vec<u8>) -> Self {
        let limit = Some(AGENT_LINE_LIMIT + "\r\n".len());
        let config = WebSocketConfig::default().max_message_size(limit).max_frame_size(limit);
        let config = Some(config.read_buffer_size(2048).max_write_buffer_size(4 << 20));
        let socket = WebSocketStream::from_partially_read(stream, unread, Role::Server, config);
        Self { socket: socket.await, line: Vec::new(), given: 0, is_broken: false }
    }
}

impl Transport for WebSocketTransport {
    fn has_waiting(&self) -> bool {
        self.socket.get_ref().has_waiting()
    }
}

impl AsyncRead for WebSocketTransport {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if self.given == self.line.len() {
            if self.is_broken {
                return Pin::new(self.socket.get_mut()).poll_read(cx, buffer);
            }
            let mut line: Vec<u8> = match ready!(self.socket.poll_next_unpin(cx)) {
                None | Some(Ok(Message::Close(_))) => return Poll::Ready(Ok(())),
                Some(Ok(message @ (Message::Text(_) | Message::Binary(_)))) => {
                    message.into_data().into()
                }
                // As blank lines, pings count toward a flood.
                Some(Ok(_)) => Vec::new(),
                // The session is shown a line that is too long, so that it says so as it would on TCP.
                Some(Err(Error::Capacity(_))) => {
                    self.is_broken = true;
                    vec![b' '; AGENT_LINE_LIMIT + 1]
                }
                Some(Err(error)) => return Poll::Ready(Err(io::Error::other(error))),
            };
            // A frame is one message, even if it has line breaks.
            line.truncate(line.len() - usize::from(line.ends_with(b"\n")));
            for byte in line.iter_mut().filter(|byte| **byte == b'\n') {
                *byte = b'\r';
            }
            line.push(b'\n');
            self.line = line;
            self.given = 0;
        }
        let count = buffer.remaining().min(self.line.len() - self.given);
        buffer.put_slice(&self.line[self.given..][..count]);
        self.given += count;
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for WebSocketTransport {
    /// Takes the first line of `bytes`, which is always whole. Frames wait for the flush.
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        ready!(self.socket.poll_ready_unpin(cx)).map_err(io::Error::other)?;
        let line = bytes.split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default();
        let text = Message::text(&*String::from_utf8_lossy(line.trim_ascii_end()));
        self.socket.start_send_unpin(text).map_err(io::Error::other)?;
        Poll::Ready(Ok(line.len()))
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.socket.poll_flush_unpin(cx).map_err(io::Error::other)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.socket.poll_close_unpin(cx).map_err(io::Error::other)
    }
}

/// How a connection has reached the server, which decides whether it may carry a token or a password.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Route {
    /// By TLS, either the server's own or that of a proxy on this machine.
    Encrypted,
    /// From a loopback address, with no sign of a proxy.
    Loopback,
    /// To a port that only this machine and its containers can reach, with no sign of a proxy.
    Private,
    /// Across a network, unencrypted.
    Exposed,
}

impl Route {
    /// The route of a connection without TLS.
    pub(crate) fn from_peer(peer: IpAddr) -> Self {
        if peer.to_canonical().is_loopback() { Self::Loopback } else { Self::Exposed }
    }

    /// Whether a token or a password that has come this way is accepted.
    pub(crate) fn accepts_secrets(self, config: &Config) -> bool {
        self != Self::Exposed || config.allow_plain_text
    }

    /// The answer for a client that asks before it sends a secret. A client asks only when it has
    /// connected to another machine, so a question from loopback has come through a plain proxy.
    pub(crate) fn invites_secrets(self, config: &Config) -> bool {
        self != Self::Loopback && self.accepts_secrets(config)
    }
}

/// Why a secret is refused, and what to do about it.
pub(crate) fn plain_text_refusal(config: &Config) -> String {
    let remedy = match config.https_host() {
        Some(host) => format!("Use https://{host}, or for an agent wss://{host}"),
        None => "The server's owner can give it a certificate (`tls_cert` and `tls_key`), put it \
             behind an HTTPS proxy (with `public_url`), or on a trusted network set \
             `allow_plain_text = true`. On the server's own machine, use 127.0.0.1"
            .to_owned(),
    };
    format!(
        "this connection is not encrypted, so the server accepts no token or password on it, and serves only guests. {remedy}"
    )
}
