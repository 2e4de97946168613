//! Bytes to and from an agent that may never read, or never stop writing. Each way has a thread.
//!
//! On a busy machine the reading thread can lag. A reply that was written in time must count all the
//! same, so nobody is called late until the stream is known to be drained.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel, sync_channel};
use std::thread::Builder;
use std::time::Duration;

#[cfg(unix)]
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use parking_lot::Mutex;
use turnstone_sdk::host::WakeFn;

/// An agent for which this many bytes are waiting has stopped reading.
const BACKLOG_LIMIT: usize = 4 << 20;
/// How often to look whether the reading thread has caught up.
const DRAIN_POLL: Duration = Duration::from_millis(1);

struct Shared {
    inflow: Inflow,
    backlog: AtomicUsize,
    wake: Mutex<Option<WakeFn>>,
}

impl Shared {
    fn wake(&self) {
        if let Some(wake) = &*self.wake.lock() {
            wake();
        }
    }
}

pub(super) struct Pipe {
    /// The way to the writing thread, and the stream that it writes to.
    input: Option<(Sender<String>, Arc<Stream>)>,
    output: Receiver<Vec<u8>>,
    /// What has come from the reading thread, and is yet to be given.
    unread: Vec<u8>,
    /// Whether the agent's output has ended, and all of it has been given.
    pub(super) is_closed: bool,
    shared: Arc<Shared>,
}

impl Pipe {
    pub(super) fn new(to: Stream, inflow: Inflow) -> io::Result<Self> {
        let shared = Arc::new(Shared { inflow, backlog: 0.into(), wake: None.into() });
        let (to, (lines, unsent)) = (Arc::new(to), channel::<String>());
        let input = Some((lines, Arc::clone(&to)));
        let (chunks, output) = sync_channel(64);
        let (writer, reader) = (Arc::clone(&shared), Arc::clone(&shared));
        Builder::new().spawn(move || {
            for line in unsent {
                to.write(&line);
                writer.backlog.fetch_sub(line.len(), SeqCst);
            }
            if let Stream::Socket(socket) = &*to {
                let _ = socket.shutdown(std::net::Shutdown::Write);
            }
        })?;
        Builder::new().spawn(move || {
            let mut chunk = [0; 8192];
            while let count @ 1.. = reader.inflow.read(&mut chunk)
                && chunks.send(chunk[..count].to_vec()).is_ok()
            {
                reader.wake();
            }
            drop(chunks);
            reader.wake();
        })?;
        Ok(Self { input, output, unread: Vec::new(), is_closed: false, shared })
    }

    /// Has `wake` called whenever there is something to read.
    pub(super) fn wake_with(&self, wake: WakeFn) {
        *self.shared.wake.lock() = Some(wake);
    }

    /// Sends a line, and never blocks. Returns false if the agent has stopped reading.
    pub(super) fn send(&self, line: &str) -> bool {
        let backlog = self.shared.backlog.load(SeqCst);
        if backlog > BACKLOG_LIMIT {
            return false;
        }
        let Some((lines, to)) = &self.input else { return true };
        let line = format!("{line}\n");
        // Waking the thread costs more than the write does.
        if backlog == 0 && to.has_room_for(&line) {
            to.write(&line);
        } else {
            self.shared.backlog.fetch_add(line.len(), SeqCst);
            let _ = lines.send(line);
        }
        true
    }

    /// Ends the agent's input, after the lines that are queued.
    pub(super) fn close_input(&mut self) {
        self.input = None;
    }

    /// The agent's next bytes. If there are none, it has written nothing that is yet to be given.
    pub(super) fn read(&mut self) -> Vec<u8> {
        while self.unread.is_empty() && !self.is_closed && !self.shared.inflow.is_drained() {
            self.wait(DRAIN_POLL);
        }
        self.wait(Duration::ZERO);
        std::mem::take(&mut self.unread)
    }

    /// Sleeps until there is something to read or the output has ended, or for `longest`.
    pub(super) fn wait(&mut self, longest: Duration) {
        if self.unread.is_empty() {
            match self.output.recv_timeout(longest) {
                Ok(bytes) => self.unread = bytes,
                Err(error) => self.is_closed = error == RecvTimeoutError::Disconnected,
            }
        }
    }
}

#[cfg(unix)]
type OwnedPipe = std::os::fd::OwnedFd;
#[cfg(windows)]
type OwnedPipe = std::os::windows::io::OwnedHandle;

/// One way of a connection to an agent.
pub(super) enum Stream {
    Pipe(File),
    Socket(TcpStream),
}

impl Stream {
    pub(super) fn pipe(pipe: impl Into<OwnedPipe>) -> Self {
        Self::Pipe(pipe.into().into())
    }

    /// An agent that has closed its input will be found silent or gone, so an error is ignored.
    fn write(&self, line: &str) {
        let _ = match self {
            Self::Pipe(pipe) => (&*pipe).write_all(line.as_bytes()),
            Self::Socket(socket) => (&*socket).write_all(line.as_bytes()),
        };
    }

    /// Whether a write is sure not to block. A pipe that is ready has room for `PIPE_BUF` bytes.
    #[cfg(unix)]
    fn has_room_for(&self, line: &str) -> bool {
        matches!(self, Self::Pipe(_))
            && line.len() <= nix::libc::PIPE_BUF
            && self.poll(PollFlags::POLLOUT, PollTimeout::ZERO).unwrap_or(false)
    }

    #[cfg(windows)]
    fn has_room_for(&self, _: &str) -> bool {
        false
    }

    /// Whether a read or a write would return at once.
    #[cfg(unix)]
    fn poll(&self, event: PollFlags, timeout: PollTimeout) -> io::Result<bool> {
        use std::os::fd::AsFd;
        let descriptor = match self {
            Self::Pipe(pipe) => pipe.as_fd(),
            Self::Socket(socket) => socket.as_fd(),
        };
        Ok(poll(&mut [PollFd::new(descriptor, event)], timeout)? > 0)
    }
}

/// A stream that an agent writes to, which knows whether anything in it is still on its way.
pub(super) struct Inflow {
    source: Stream,
    /// Whether the reading thread may hold bytes that it has yet to pass on.
    is_busy: AtomicBool,
}

impl Inflow {
    pub(super) fn pipe(pipe: impl Into<OwnedPipe>) -> Self {
        Self { source: Stream::pipe(pipe), is_busy: false.into() }
    }

    pub(super) fn socket(socket: TcpStream) -> Self {
        Self { source: Stream::Socket(socket), is_busy: false.into() }
    }

    /// Waits for bytes, and gives their count; 0 is the end of the stream. To call this is to say
    /// that all the bytes from before have been passed on.
    pub(super) fn read(&self, chunk: &mut [u8]) -> usize {
        self.is_busy.store(false, SeqCst);
        loop {
            match self.try_read(chunk) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                read => return read.unwrap_or(0),
            }
        }
    }

    fn try_read(&self, chunk: &mut [u8]) -> io::Result<usize> {
        // The flag goes up before the bytes leave the stream, so they always show in one or the other.
        #[cfg(unix)]
        {
            self.source.poll(PollFlags::POLLIN, PollTimeout::NONE)?;
            self.is_busy.store(true, SeqCst);
        }
        match &self.source {
            Stream::Pipe(pipe) => (&*pipe).read(chunk),
            Stream::Socket(socket) => (&*socket).read(chunk),
        }
    }

    /// Whether all that the agent has written so far has been passed on.
    #[cfg(unix)]
    pub(super) fn is_drained(&self) -> bool {
        !self.source.poll(PollFlags::POLLIN, PollTimeout::ZERO).unwrap_or(false)
            && !self.is_busy.load(SeqCst)
    }

    /// Windows cannot poll a pipe, so there only the clock allows for a stall.
    #[cfg(windows)]
    pub(super) fn is_drained(&self) -> bool {
        true
    }
}

#[cfg(unix)]
#[test]
fn a_line_that_has_been_written_is_given_though_the_reading_thread_lags() {
    let (mut agent, ours) = std::os::unix::net::UnixStream::pair().unwrap();
    let mut pipe = Pipe::new(Stream::pipe(io::pipe().unwrap().1), Inflow::pipe(ours)).unwrap();
    for _ in 0..200 {
        assert!(pipe.read().is_empty());
        agent.write_all(b"move\n").unwrap();
        assert_eq!(pipe.read(), b"move\n");
    }
    drop(agent);
    pipe.wait(Duration::from_secs(60));
    assert!(pipe.is_closed);
}

#[cfg(unix)]
#[test]
fn lines_keep_their_order_and_never_block_though_the_agent_does_not_read() {
    let ((agent, input), (output, _agents_output)) = (io::pipe().unwrap(), io::pipe().unwrap());
    let mut pipe = Pipe::new(Stream::pipe(input), Inflow::pipe(output)).unwrap();
    // Some are too long to be written at once, and together they are more than a pipe holds.
    let lines: Vec<String> =
        (0..400).map(|number| format!("{number} ").repeat(number * 4)).collect();
    assert!(lines.iter().all(|line| pipe.send(line)));
    pipe.close_input();
    assert_eq!(io::read_to_string(agent).unwrap(), lines.join("\n") + "\n");
}
