//! Brings a stream's lines and the agent's wake-ups to one thread, which can then wait on both.

use std::io::{ErrorKind, Read};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::Instant;

use turnstone_protocol::{LineBuffer, SERVER_LINE_LIMIT, ServerMessage};

use crate::driver::WakeFn;
use crate::error::Error;

/// What the thread that reads a stream has found.
pub(crate) enum ReaderEvent {
    /// A message, and when it arrived.
    Message(ServerMessage, Instant),
    Garbled(String),
    Closed(String),
}

pub(crate) struct Inbox {
    /// Each event comes with the number of its stream. A wake-up is `None`.
    sender: SyncSender<Option<(u64, ReaderEvent)>>,
    receiver: Receiver<Option<(u64, ReaderEvent)>>,
    stream: u64,
}

impl Inbox {
    pub(crate) fn new() -> Self {
        let (sender, receiver) = sync_channel(64);
        Self { sender, receiver, stream: 0 }
    }

    pub(crate) fn waker(&self) -> WakeFn {
        let sender = self.sender.clone();
        // A full inbox will wake its owner anyway.
        Arc::new(move || drop(sender.try_send(None)))
    }

    /// Reads `stream` on a new thread. Whatever still comes from an earlier stream is dropped.
    pub(crate) fn listen(&mut self, stream: impl Read + Send + 'static) -> Result<(), Error> {
        self.stream += 1;
        let number = self.stream;
        let sender = self.sender.clone();
        let read = move || {
            let post = |event| sender.send(Some((number, event))).is_ok();
            post(read_all(stream, post));
        };
        let spawned = std::thread::Builder::new().spawn(read);
        spawned.map(drop).map_err(|error| Error::Host(format!("cannot start a thread: {error}")))
    }

    /// Waits for the next event. Gives `None` at a wake-up or at `deadline`.
    pub(crate) fn wait(&self, deadline: Option<Instant>) -> Option<ReaderEvent> {
        let item = match deadline {
            Some(deadline) => {
                self.receiver.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok()
            }
            None => self.receiver.recv().ok(),
        };
        item.flatten().and_then(|(stream, event)| (stream == self.stream).then_some(event))
    }
}

/// Posts each message, and returns what ended the stream. A line cut short by the end is dropped.
fn read_all(mut stream: impl Read, post: impl Fn(ReaderEvent) -> bool) -> ReaderEvent {
    let mut lines = LineBuffer::new(SERVER_LINE_LIMIT);
    let mut chunk = [0; 16 * 1024];
    loop {
        match stream.read(&mut chunk) {
            Ok(0) => return ReaderEvent::Closed("the other side closed the connection".to_owned()),
            Ok(count) => lines.push(&chunk[..count]),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return ReaderEvent::Closed(error.to_string()),
        }
        let arrived = Instant::now();
        loop {
            let line = match lines.next_line() {
                Ok(Some([])) => continue,
                Ok(Some(line)) => line,
                Ok(None) => break,
                Err(error) => return ReaderEvent::Garbled(error.to_string()),
            };
            match ServerMessage::parse(line) {
                // This release does not know the message's type.
                Ok(None) => {}
                Ok(Some(message)) => {
                    if !post(ReaderEvent::Message(message, arrived)) {
                        return ReaderEvent::Closed("nobody is listening".to_owned());
                    }
                }
                Err(_) if line.starts_with(b"HTTP/") => {
                    let advice = "it is a web server; give the agents' port, or a ws:// address";
                    return ReaderEvent::Garbled(advice.to_owned());
                }
                Err(error) => {
                    let opening = String::from_utf8_lossy(&line[..line.len().min(40)]);
                    return ReaderEvent::Garbled(format!("a line began {opening:?} ({error})"));
                }
            }
        }
    }
}
