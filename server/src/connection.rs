//! One connection, as lines in and lines out.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::future::poll_fn;
use std::io::ErrorKind;
use std::mem::MaybeUninit;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, DuplexStream, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::Instant;
use turnstone_protocol::{AGENT_LINE_LIMIT, AgentMessage, Code, LineBuffer, Mistake};

use crate::config::Caps;
use crate::flood::TokenBucket;
use crate::metrics::GaugeGuard;

/// A client that takes this long to accept what is waiting for it has stopped reading.
const WRITE_TIMEOUT: Duration = Duration::from_secs(10);
/// So has one for which this much is waiting.
const OUTBOX_LIMIT: usize = 4 * 1024 * 1024;
/// How long a closing connection gets to take its last lines.
pub(crate) const LINGER: Duration = Duration::from_secs(2);
const CHUNK: usize = 8 * 1024;
/// A drain reads at most this many times, so that a steady flow cannot hold off a timeout.
pub(crate) const DRAIN_READS: usize = 64;

/// Enough for every seat of a table.
const SPARES_KEPT: usize = 8;

thread_local! {
    /// Outboxes that have been sent. They are still in the processor's cache, and a quiet link holds none.
    static SPARES: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) };
}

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

/// What a connection has done.
pub(crate) enum Progress {
    /// Bytes came, or the end of them: see [`Connection::next_line`].
    Read,
    /// The request with this id is written.
    Written(u64),
}

/// What a connection brings.
pub(crate) enum Incoming {
    Message(AgentMessage),
    Mistake(Mistake),
    /// A mistake after which the connection must close.
    Fatal(Mistake),
    /// Every line has been given, and no more will come. `clean` is false if it was cut.
    Closed {
        clean: bool,
    },
}

pub(crate) struct Connection {
    stream: Box<dyn Transport>,
    lines: LineBuffer,
    pub(crate) rate_limit: TokenBucket,
    json_depth: usize,
    /// Set once it has been welcomed.
    pub(crate) counted: Option<GaugeGuard>,
    /// Set at the end of the input, to whether it was a clean one.
    ended: Option<bool>,
    outbox: Vec<u8>,
    sent: usize,
    /// Each request in the outbox, and the offset at which it ends.
    requests: VecDeque<(u64, usize)>,
    /// When the outbox last went from empty to not, and so also when the link was last quiet.
    pub(crate) last_sent: Instant,
}

impl Connection {
    pub(crate) fn new(stream: Box<dyn Transport>, caps: &Caps) -> Self {
        Self {
            stream,
            lines: LineBuffer::new(AGENT_LINE_LIMIT),
            rate_limit: TokenBucket::new(caps.lines_per_second),
            json_depth: caps.json_depth,
            counted: None,
            ended: None,
            outbox: Vec::new(),
            sent: 0,
            requests: VecDeque::new(),
            last_sent: Instant::now(),
        }
    }

    /// Queues a line. Lines that are queued together go out in one write.
    pub(crate) fn send(&mut self, line: &str) {
        if self.outbox.is_empty() {
            self.last_sent = Instant::now();
            self.outbox = SPARES.with_borrow_mut(Vec::pop).unwrap_or_default();
        }
        self.outbox.extend_from_slice(line.as_bytes());
        self.outbox.push(b'\n');
    }

    pub(crate) fn ask(&mut self, id: u64, line: &str) {
        self.send(line);
        self.requests.push_back((id, self.outbox.len()));
    }

    /// When the client will count as having stopped reading.
    pub(crate) fn stalls_at(&self) -> Option<Instant> {
        let patience =
            if self.outbox.len() > OUTBOX_LIMIT { Duration::ZERO } else { WRITE_TIMEOUT };
        (!self.outbox.is_empty()).then_some(self.last_sent + patience)
    }

    /// The next of the lines that have been read.
    pub(crate) fn next_line(&mut self) -> Option<Incoming> {
        loop {
            return Some(match self.lines.next_line() {
                Ok(None) => Incoming::Closed { clean: self.ended? },
                Ok(Some([])) => match self.rate_limit.charge_blank() {
                    Ok(()) => continue,
                    Err(flood) => Incoming::Fatal(flood),
                },
                Ok(Some(line)) => match AgentMessage::parse_within(line, self.json_depth) {
                    Ok(message) => Incoming::Message(message),
                    Err(mistake) if mistake.code == Code::UnsupportedProtocol => {
                        Incoming::Fatal(mistake)
                    }
                    Err(mistake) => Incoming::Mistake(mistake),
                },
                Err(long) => Incoming::Fatal(Mistake::new(Code::LineTooLong, long.to_string())),
            });
        }
    }

    /// Writes what is queued, and says whether that leaves nothing to wait for or to tell.
    pub(crate) fn flush(&mut self, cx: &mut Context<'_>) -> bool {
        if let Poll::Ready(Err(_)) = self.poll_write(cx) {
            // What the agent sent before it went is still to be read.
            self.outbox = Vec::new();
            self.sent = 0;
            self.requests.clear();
        }
        self.outbox.is_empty() && self.requests.is_empty()
    }

    /// Writes what is queued, and reads, until there is something to tell.
    pub(crate) fn poll_progress(&mut self, cx: &mut Context<'_>) -> Poll<Progress> {
        self.flush(cx);
        match self.requests.pop_front_if(|(_, end)| *end <= self.sent) {
            Some((id, _)) => Poll::Ready(Progress::Written(id)),
            None => self.poll_read(cx).map(|()| Progress::Read),
        }
    }

    /// Reads once if anything has already arrived, and says whether it did. Cancel safe.
    pub(crate) async fn read_waiting(&mut self) -> bool {
        let read = poll_fn(|cx| match self.poll_read(cx) {
            Poll::Ready(()) => Poll::Ready(true),
            Poll::Pending if self.stream.has_waiting() => Poll::Pending,
            Poll::Pending => Poll::Ready(false),
        });
        // The runtime's fairness budget must not make a readable stream look empty.
        tokio::task::unconstrained(read).await
    }

    /// Sends what is queued, shuts this side, and drains the other: closing a socket with unread
    /// input resets it, which can destroy the last line. Says whether the agent closed in turn.
    pub(crate) async fn close(mut self) -> bool {
        self.counted = None;
        let close = async {
            poll_fn(|cx| self.poll_write(cx)).await?;
            self.stream.shutdown().await?;
            tokio::io::copy(&mut self.stream, &mut tokio::io::sink()).await
        };
        matches!(tokio::time::timeout(LINGER, close).await, Ok(Ok(_)))
    }

    fn poll_read(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        if self.ended.is_some() {
            return Poll::Ready(());
        }
        let mut chunk = [MaybeUninit::uninit(); CHUNK];
        let mut chunk = ReadBuf::uninit(&mut chunk);
        match ready!(Pin::new(&mut self.stream).poll_read(cx, &mut chunk)) {
            Ok(()) if chunk.filled().is_empty() => {
                self.lines.finish();
                self.ended = Some(true);
            }
            Ok(()) => self.lines.push(chunk.filled()),
            Err(_) => self.ended = Some(false),
        }
        Poll::Ready(())
    }

    fn poll_write(&mut self, cx: &mut Context<'_>) -> Poll<std::io::Result<()>> {
        if self.outbox.is_empty() {
            return Poll::Ready(Ok(()));
        }
        while self.sent < self.outbox.len() {
            match ready!(Pin::new(&mut self.stream).poll_write(cx, &self.outbox[self.sent..]))? {
                0 => return Poll::Ready(Err(ErrorKind::WriteZero.into())),
                count => self.sent += count,
            }
        }
        ready!(Pin::new(&mut self.stream).poll_flush(cx))?;
        self.requests.iter_mut().for_each(|(_, end)| *end = 0);
        self.sent = 0;
        let mut spare = std::mem::take(&mut self.outbox);
        spare.clear();
        spare.shrink_to(CHUNK);
        SPARES
            .with_borrow_mut(|spares| spares.extend((spares.len() < SPARES_KEPT).then_some(spare)));
        Poll::Ready(Ok(()))
    }
}
