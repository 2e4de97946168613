//! A connection as a stream of lines, over TCP, TLS or WebSocket, and the limits on connections.

mod certificate;
mod conn_limit;
mod connection;
mod rate_limit;
mod route;
mod tls;
mod transport;
mod websocket;

pub use self::certificate::TlsError;
pub(crate) use self::conn_limit::{ConnectionLimiter, ConnectionPermit};
pub(crate) use self::connection::{CLOSE_TIMEOUT, Connection, DRAIN_READS, Incoming, Progress};
pub(crate) use self::route::{Route, plain_text_refusal};
pub(crate) use self::tls::TLS_FIRST_BYTE;
pub use self::tls::Tls;
pub use self::transport::Transport;
pub(crate) use self::websocket::WebSocketTransport;
