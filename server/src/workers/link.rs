//! The messages to and from one worker, and the heartbeat that shows a silent one to be lost.

use std::io;

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::mpsc;
use tokio::time::timeout;
use turnstone_protocol::work::{
    FramingError, FromWorker, HEARTBEAT, LINE_BYTES, MessageReader, ToWorker, to_lines,
};

/// A worker is lost after this many heartbeats are missed. They are counted and not timed, so a
/// server that has itself been stopped loses nobody.
const MOST_MISSED_BEATS: u32 = 20;

#[derive(Debug, thiserror::Error)]
pub(super) enum LinkError {
    #[error("its connection has closed")]
    Closed,
    #[error("it has been silent for {MOST_MISSED_BEATS} s")]
    Silent,
    #[error("its connection has failed: {0}")]
    Io(#[from] io::Error),
    #[error(transparent)]
    Framing(#[from] FramingError),
    #[error("it sent a message out of turn")]
    OutOfTurn,
}

pub(super) struct Inbox<R> {
    input: BufReader<R>,
    line: Vec<u8>,
    messages: MessageReader,
}

impl<R: AsyncRead + Unpin> Inbox<R> {
    pub(super) fn new(input: R) -> Self {
        Self { input: BufReader::new(input), line: Vec::new(), messages: MessageReader::default() }
    }

    /// The message that the next line ends, if it ends one. It is safe to cancel.
    async fn read_line(&mut self) -> Result<Option<FromWorker>, LinkError> {
        let mut line = (&mut self.input).take(LINE_BYTES as u64);
        if line.read_until(b'\n', &mut self.line).await? == 0 {
            return Err(LinkError::Closed);
        }
        Ok(self.messages.push(&std::mem::take(&mut self.line))?)
    }

    /// The first message, which has no time limit here: a worker may wait long in a cluster's queue.
    /// It must fit in one line, as its sender has yet to show a token.
    pub(super) async fn first(&mut self) -> Result<FromWorker, LinkError> {
        loop {
            let next = self.input.fill_buf().await?;
            if next.starts_with(b"+") {
                return Err(LinkError::OutOfTurn);
            }
            if let Some(message) = self.read_line().await? {
                return Ok(message);
            }
        }
    }

    /// The next message that is no heartbeat. It is safe to cancel.
    pub(super) async fn next(&mut self) -> Result<FromWorker, LinkError> {
        let mut missed = 0;
        while missed < MOST_MISSED_BEATS {
            match timeout(HEARTBEAT, self.read_line()).await {
                Err(_) => missed += 1,
                Ok(read) => match read? {
                    None | Some(FromWorker::Heartbeat) => missed = 0,
                    Some(message) => return Ok(message),
                },
            }
        }
        Err(LinkError::Silent)
    }
}

/// Writes the messages of `outbox` until it closes, and a heartbeat whenever there is none.
pub(super) async fn write_messages(
    mut output: impl AsyncWrite + Unpin,
    mut outbox: mpsc::Receiver<ToWorker>,
) -> Result<(), LinkError> {
    while let Some(message) =
        timeout(HEARTBEAT, outbox.recv()).await.unwrap_or(Some(ToWorker::Heartbeat))
    {
        send(&mut output, &message).await?;
    }
    Ok(())
}

pub(super) async fn send(
    output: &mut (impl AsyncWrite + Unpin),
    message: &ToWorker,
) -> io::Result<()> {
    for line in to_lines(message) {
        output.write_all(line.as_bytes()).await?;
        output.flush().await?;
    }
    Ok(())
}
