//! Lines to and from an agent that may never read, or never stop writing. Each way has a thread.

use std::io::{ErrorKind, Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, Sender, channel, sync_channel};
use std::time::Instant;

use parking_lot::Mutex;
use turnstone_protocol::{AGENT_LINE_LIMIT, LineBuffer};
use turnstone_sdk::host::WakeFn;

/// An agent for which this many bytes are waiting has stopped reading.
const BACKLOG_LIMIT: usize = 4 << 20;

pub(crate) enum PipeEvent {
    /// A line, which may be blank.
    Line(Vec<u8>),
    TooLong,
    Closed,
}

#[derive(Default)]
struct Shared {
    backlog: AtomicUsize,
    mid_line: AtomicBool,
    wake: Mutex<Option<WakeFn>>,
}

pub(crate) struct Pipe {
    input: Option<Sender<String>>,
    output: Receiver<PipeEvent>,
    shared: Arc<Shared>,
}

impl Pipe {
    pub(crate) fn new(
        mut to: impl Write + Send + 'static,
        from: impl Read + Send + 'static,
    ) -> Self {
        let shared = Arc::new(Shared::default());
        let (input, unsent) = channel::<String>();
        let (events, output) = sync_channel(64);
        let writer = Arc::clone(&shared);
        let reader = Arc::clone(&shared);
        std::thread::spawn(move || {
            for line in unsent {
                // An agent that has closed its input will be found silent or gone.
                let _ = to.write_all(line.as_bytes());
                writer.backlog.fetch_sub(line.len(), Relaxed);
            }
        });
        std::thread::spawn(move || {
            let post = |item| {
                let wanted = events.send(item).is_ok();
                if let Some(wake) = &*reader.wake.lock() {
                    wake();
                }
                wanted
            };
            post(read_lines(from, &reader.mid_line, post));
        });
        Self { input: Some(input), output, shared }
    }

    /// Has `wake` called whenever there is an event to read.
    pub(crate) fn wake_with(&self, wake: WakeFn) {
        *self.shared.wake.lock() = Some(wake);
    }

    /// Queues a line. Returns false if the agent has stopped reading.
    pub(crate) fn send(&self, line: &str) -> bool {
        if self.shared.backlog.load(Relaxed) > BACKLOG_LIMIT {
            return false;
        }
        self.shared.backlog.fetch_add(line.len() + 1, Relaxed);
        if let Some(input) = &self.input {
            let _ = input.send(format!("{line}\n"));
        }
        true
    }

    /// Ends the agent's input, after the lines that are queued.
    pub(crate) fn close_input(&mut self) {
        self.input = None;
    }

    /// Waits until `deadline` for the agent's next line.
    pub(crate) fn next(&self, deadline: Instant) -> Option<PipeEvent> {
        use std::sync::mpsc::RecvTimeoutError::{Disconnected, Timeout};
        match self.output.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            Ok(event) => Some(event),
            Err(Disconnected) => Some(PipeEvent::Closed),
            Err(Timeout) => None,
        }
    }

    /// Whether the agent has begun a line and not ended it.
    pub(crate) fn is_mid_line(&self) -> bool {
        self.shared.mid_line.load(Relaxed)
    }
}

/// Posts each line, and returns what ended the stream.
fn read_lines(
    mut from: impl Read,
    mid_line: &AtomicBool,
    post: impl Fn(PipeEvent) -> bool,
) -> PipeEvent {
    let mut lines = LineBuffer::new(AGENT_LINE_LIMIT);
    let mut chunk = [0; 8192];
    loop {
        let count = match from.read(&mut chunk) {
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            read => read.unwrap_or(0),
        };
        match chunk[..count].last() {
            Some(&last) => {
                mid_line.store(last != b'\n', Relaxed);
                lines.push(&chunk[..count]);
            }
            None => lines.finish(),
        }
        loop {
            match lines.next_line() {
                Ok(Some(line)) if post(PipeEvent::Line(line.to_vec())) => {}
                Ok(None) if count > 0 => break,
                Ok(_) => return PipeEvent::Closed,
                Err(_) => return PipeEvent::TooLong,
            }
        }
    }
}

/// The start of an agent's line, in quotes, for a message.
pub(crate) fn quote(line: &[u8]) -> String {
    let line = String::from_utf8_lossy(line);
    let start: String = line.trim().chars().take(120).collect();
    let more = if start.len() < line.trim().len() { "..." } else { "" };
    format!("`{}{more}`", turnstone_protocol::printable(&start))
}
