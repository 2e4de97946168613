//! One worker, from its `hello`: gives it one job after another, and the files that each needs.
//! A heartbeat shows a silent worker to be lost.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};
use tracing::{info, warn};
use turnstone_protocol::work::{
    Bytes, FramingError, FromWorker, HEARTBEAT, HostFault, LINE_BYTES, MessageReader, ToWorker,
    VERSION, WorkerHello, to_lines,
};
use turnstone_protocol::{RELEASE, printable};
use turnstone_tournament::hash_token;

use super::{Enrolment, JobResult, Ticket, WorkerPool};
use crate::net::{ConnectionPermit, Transport};

const HELLO_TIMEOUT: Duration = Duration::from_secs(10);

/// Why a worker was never given a job.
#[derive(Debug, thiserror::Error)]
pub(super) enum HelloError {
    #[error(transparent)]
    Link(#[from] LinkError),
    #[error("{0}")]
    Unfit(String),
    #[error(
        "it uses version {0} of the workers' protocol, and the server uses {VERSION}; run the \
         same release on both"
    )]
    OtherVersion(u32),
    #[error(
        "it is {0:?}, whose built-in agents may differ from those of {RELEASE}; run the same \
         release on both"
    )]
    OtherRelease(String),
    #[error("its token is not the one in the file worker.token of the server's --data")]
    WrongToken,
}

pub(super) async fn read_hello(
    inbox: &mut Inbox<impl AsyncRead + Unpin>,
) -> Result<WorkerHello, HelloError> {
    match inbox.first().await? {
        FromWorker::Hello(hello) if hello.version != VERSION => {
            Err(HelloError::OtherVersion(hello.version))
        }
        FromWorker::Hello(hello) if hello.release != RELEASE => {
            Err(HelloError::OtherRelease(hello.release))
        }
        FromWorker::Hello(hello) => Ok(hello),
        FromWorker::Unfit(why) => Err(HelloError::Unfit(why)),
        _ => Err(LinkError::OutOfTurn.into()),
    }
}

/// Serves a worker that has connected by itself. It holds `permit` until it has shown its token.
pub(crate) async fn serve_remote_worker(
    pool: Arc<WorkerPool>,
    stream: impl Transport,
    permit: ConnectionPermit,
) {
    let (input, mut output) = tokio::io::split(stream);
    let mut inbox = Inbox::new(input);
    let hello =
        permit.revoked.run_until_cancelled(timeout(HELLO_TIMEOUT, read_hello(&mut inbox))).await;
    let Some(Ok(hello)) = hello else { return };
    let admitted =
        hello.and_then(|hello| match (hello.token.as_deref().map(hash_token), &pool.token_hash) {
            (Some(shown), Some(right)) if shown == *right => Ok(hello),
            _ => Err(HelloError::WrongToken),
        });
    match admitted {
        Ok(hello) => {
            drop(permit);
            serve(&pool, hello, inbox, output, Duration::MAX).await;
        }
        Err(why) => {
            warn!("a worker is refused: {}", printable(&why.to_string()));
            let _ = send(&mut output, &ToWorker::Refused(why.to_string())).await;
        }
    }
}

/// Gives a worker jobs until it is lost, or has had none for `most_idle`.
pub(super) async fn serve(
    pool: &WorkerPool,
    hello: WorkerHello,
    inbox: Inbox<impl AsyncRead + Unpin>,
    output: impl AsyncWrite + Unpin,
    most_idle: Duration,
) {
    let name = printable(&format!("{}, core {}", hello.host, hello.core));
    info!("a worker has connected: {name}");
    let (outbox, unsent) = mpsc::channel(1);
    let mut session =
        WorkerSession { pool, enrolment: pool.enrol(&name, hello), inbox, outbox, ticket: None };
    let ended = tokio::select! {
        ended = session.work(most_idle) => ended,
        ended = write_messages(output, unsent) => ended,
    };
    let Err(why) = ended else { return };
    let why = format!("a worker was lost ({name}): {why}");
    warn!("{why}");
    if let Some(ticket) = session.ticket {
        let _ = ticket.reply.send(Err(HostFault::new(why)));
    }
}

struct WorkerSession<'a, R> {
    pool: &'a WorkerPool,
    enrolment: Enrolment<'a>,
    inbox: Inbox<R>,
    outbox: mpsc::Sender<ToWorker>,
    /// The job that the worker has in hand.
    ticket: Option<Ticket>,
}

impl<R: AsyncRead + Unpin> WorkerSession<'_, R> {
    async fn work(&mut self, most_idle: Duration) -> Result<(), LinkError> {
        loop {
            let ticket = tokio::select! {
                biased;
                message = self.inbox.next() => return message.and(Err(LinkError::OutOfTurn)),
                Some(order) = self.enrolment.clearings.recv() => {
                    let _ = order.send(self.clear_cache().await?);
                    continue;
                }
                ticket = self.pool.next_ticket() => ticket,
                () = sleep(most_idle) => return Ok(()),
            };
            self.enrolment.set_busy(true);
            let job = ToWorker::Job(Box::new(ticket.job.clone()));
            self.ticket = Some(ticket);
            self.send(job).await?;
            let result = self.result().await?;
            if let Some(ticket) = self.ticket.take() {
                let _ = ticket.reply.send(result);
            }
            self.enrolment.set_busy(false);
        }
    }

    /// Gives the worker's own answer.
    async fn clear_cache(&mut self) -> Result<Result<(), String>, LinkError> {
        self.send(ToWorker::ClearCache).await?;
        match self.inbox.next().await? {
            FromWorker::CacheCleared(answer) => Ok(answer.map_err(|why| printable(&why))),
            _ => Err(LinkError::OutOfTurn),
        }
    }

    async fn result(&mut self) -> Result<JobResult, LinkError> {
        loop {
            match (self.inbox.next().await?, &self.ticket) {
                (FromWorker::Done(result), _) => return Ok(result.map(|output| *output)),
                (FromWorker::Fetch(hash), Some(ticket)) if ticket.job.needs(&hash) => {
                    // The worker checks the hash, and reports files that cannot be read as a fault.
                    let zip = self.pool.store.files(&ticket.tournament, &hash).await;
                    self.send(ToWorker::Files(Bytes(zip.ok().flatten().unwrap_or_default())))
                        .await?;
                }
                _ => return Err(LinkError::OutOfTurn),
            }
        }
    }

    async fn send(&mut self, message: ToWorker) -> Result<(), LinkError> {
        self.outbox.send(message).await.map_err(|_| LinkError::Closed)
    }
}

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
    #[error("it sent an unexpected message")]
    OutOfTurn,
    #[error("two workers share its connection; if `srun` starts it, give it -n1")]
    SecondHello,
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
                    Some(FromWorker::Hello(_)) => return Err(LinkError::SecondHello),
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
