//! A connection that one thread reads while another writes.
//!
//! TLS and WebSocket each keep one state for both directions, so they sit behind a lock. The
//! reader waits for bytes outside that lock, and then lets the layers read the socket just once.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;

use super::DialError;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) trait Stream: Read + Write + Send {}
impl<T: Read + Write + Send> Stream for T {}

/// A TCP stream under any layers of TLS and WebSocket. Clones share the connection.
#[derive(Clone)]
pub struct Socket {
    bottom: Tcp,
    top: Arc<Mutex<Box<dyn Stream>>>,
}

/// The TCP stream as the layers see it.
#[derive(Clone)]
struct Tcp {
    tcp: Arc<TcpStream>,
    /// How many more times the layers may read.
    reads: Arc<AtomicUsize>,
}

impl Socket {
    /// `layer` does the handshakes, and may read as it likes.
    pub(super) fn build(
        tcp: TcpStream,
        layer: impl FnOnce(Box<dyn Stream>) -> Result<Box<dyn Stream>, DialError>,
    ) -> Result<Self, DialError> {
        let bottom = Tcp { tcp: Arc::new(tcp), reads: Arc::new(AtomicUsize::new(usize::MAX)) };
        bottom.tcp.set_read_timeout(Some(HANDSHAKE_TIMEOUT))?;
        let top = layer(Box::new(bottom.clone()))?;
        bottom.tcp.set_read_timeout(None)?;
        bottom.reads.store(0, Relaxed);
        Ok(Self { bottom, top: Arc::new(Mutex::new(top)) })
    }

    /// Whether the other end is on this machine.
    pub(crate) fn is_loopback(&self) -> bool {
        self.bottom.tcp.peer_addr().is_ok_and(|peer| peer.ip().to_canonical().is_loopback())
    }

    /// Writes whole lines.
    pub fn send(&self, lines: &str) -> io::Result<()> {
        if lines.is_empty() {
            return Ok(());
        }
        let mut top = self.top.lock();
        top.write_all(lines.as_bytes())?;
        top.flush()
    }

    /// Ends the connection, and so any read that waits on it.
    pub fn close(&self) {
        let _ = self.bottom.tcp.shutdown(Shutdown::Both);
    }
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.top.lock().read(buffer) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                // Each line has its own end, so it does not matter that TLS was not closed.
                Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(0),
                read => return read,
            }
            self.bottom.tcp.peek(&mut [0])?;
            self.bottom.reads.store(1, Relaxed);
        }
    }
}

impl Read for Tcp {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let allowed = self.reads.fetch_update(Relaxed, Relaxed, |reads| reads.checked_sub(1));
        allowed.map_err(|_| ErrorKind::WouldBlock)?;
        (&*self.tcp).read(buffer).map_err(|error| match error.kind() {
            ErrorKind::WouldBlock | ErrorKind::TimedOut => {
                io::Error::new(ErrorKind::TimedOut, "the server does not answer")
            }
            _ => error,
        })
    }
}

impl Write for Tcp {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (&*self.tcp).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
