//! The byte stream under a connection.

use std::mem::MaybeUninit;

use tokio::io::{AsyncRead, AsyncWrite, DuplexStream};
use tokio::net::TcpStream;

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
