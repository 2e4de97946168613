//! Connections with delay, which can be cut or go dead, to a server that can stall.

use std::io;
use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{
    AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, DuplexStream, ReadBuf, duplex, split,
};
use tokio::sync::mpsc::unbounded_channel;
use tokio::time::{Instant, Sleep, sleep, sleep_until};
use tokio_util::sync::CancellationToken;
use turnstone_server::{Server, Transport};

#[derive(Clone)]
pub(crate) struct Network {
    pub(crate) server: Server,
    /// Until then the server's timers run and its sockets do not, as when a process has been stopped.
    /// The first time is for reading and the second for writing.
    stalled_until: Arc<Mutex<[Instant; 2]>>,
}

/// The agent's end of a connection.
pub(crate) struct ClientEnd {
    pub(crate) stream: DuplexStream,
    /// Once cancelled, nothing more crosses, and neither end is told.
    pub(crate) dead: CancellationToken,
}

struct Socket {
    stream: DuplexStream,
    stalled_until: Arc<Mutex<[Instant; 2]>>,
    /// The timers that end a stall: one for reading and one for writing.
    timers: [Pin<Box<Sleep>>; 2],
    /// Bytes that have arrived, and have not been read.
    waiting: Arc<AtomicUsize>,
}

impl Network {
    pub(crate) fn new(server: Server) -> Self {
        Self { server, stalled_until: Arc::new(Mutex::new([Instant::now(); 2])) }
    }

    pub(crate) fn stall(&self, time: Duration, writes_only: bool) {
        let until = Instant::now() + time;
        *self.stalled_until.lock().unwrap() =
            [if writes_only { Instant::now() } else { until }, until];
    }

    /// A connection with this delay each way, which carries packets of at most `packet` bytes.
    pub(crate) fn connect(&self, delay: Duration, packet: usize) -> ClientEnd {
        let (stream, near) = duplex(1 << 16);
        let (far, inner) = duplex(1 << 16);
        let dead = CancellationToken::new();
        let waiting = Arc::new(AtomicUsize::new(0));
        let (from_agent, to_agent) = split(near);
        let (from_server, to_server) = split(far);
        tokio::spawn(forward(
            from_agent,
            to_server,
            (delay, packet),
            dead.clone(),
            Arc::clone(&waiting),
        ));
        tokio::spawn(forward(from_server, to_agent, (delay, 1400), dead.clone(), Arc::default()));
        let timers = [(); 2].map(|()| Box::pin(sleep(Duration::ZERO)));
        self.server.accept(
            Socket {
                stream: inner,
                stalled_until: Arc::clone(&self.stalled_until),
                timers,
                waiting,
            },
            "simulated",
        );
        ClientEnd { stream, dead }
    }
}

async fn forward(
    mut from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
    (delay, packet): (Duration, usize),
    dead: CancellationToken,
    arrived: Arc<AtomicUsize>,
) {
    let (sent, mut in_flight) = unbounded_channel();
    let send = async move {
        let mut bytes = vec![0; packet];
        while let Ok(count @ 1..) = from.read(&mut bytes).await {
            let _ = sent.send((Instant::now() + delay, bytes[..count].to_vec()));
        }
    };
    let deliver = async {
        while let Some((due, bytes)) = in_flight.recv().await {
            sleep_until(due).await;
            if !dead.is_cancelled() {
                arrived.fetch_add(bytes.len(), Relaxed);
                let _ = to.write_all(&bytes).await;
            }
        }
        // A dead connection is found out only when the system gives up on it.
        sleep(if dead.is_cancelled() { Duration::from_secs(30) } else { delay }).await;
        let _ = to.shutdown().await;
    };
    tokio::join!(send, deliver);
}

impl Socket {
    fn poll_awake(&mut self, cx: &mut Context<'_>, direction: usize) -> Poll<()> {
        let until = self.stalled_until.lock().unwrap()[direction];
        if until <= Instant::now() {
            return Poll::Ready(());
        }
        self.timers[direction].as_mut().reset(until);
        self.timers[direction].as_mut().poll(cx)
    }
}

impl Transport for Socket {
    fn has_waiting(&self) -> bool {
        self.waiting.load(Relaxed) > 0
    }
}

impl AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        ready!(self.poll_awake(cx, 0));
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.stream).poll_read(cx, buffer))?;
        self.waiting.fetch_sub(buffer.filled().len() - before, Relaxed);
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Socket {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        ready!(self.poll_awake(cx, 1));
        Pin::new(&mut self.stream).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
