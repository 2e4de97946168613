//! One worker: takes a job from its server, does it, reports, and takes the next.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, channel};
use std::thread::{Builder, sleep};
use std::time::Duration;

use parking_lot::Mutex;
use turnstone_agents::Catalog;
use turnstone_course::{Files, Limits};
use turnstone_protocol::work::{
    Bytes, FromWorker, HEARTBEAT, HostFault, Job, LINE_BYTES, MessageReader, Output, ToWorker,
    VERSION, WorkerHello, to_lines,
};
use turnstone_sdk::host::Dialer;

use crate::jobs::{JobRunner, host_name};

/// A server that has been silent for this many heartbeats has gone, though the line is still open.
const MOST_SILENT_BEATS: u32 = 120;
const RECONNECT_WAIT: Duration = Duration::from_secs(1);

/// Works for the server on standard input and output. The process exits as soon as that has gone.
pub fn work_on_stdio(catalog: &Catalog) -> Result<(), HostFault> {
    let send =
        |line: &str| io::stdout().write_all(line.as_bytes()).and_then(|()| io::stdout().flush());
    let mut worker = JobRunner::sandboxed(catalog).inspect_err(|fault| {
        let _ = send(&to_lines(&FromWorker::Unfit(fault.why.clone())).concat());
    })?;
    let folder = worker.builder.cache.path().to_owned();
    let exit = move || {
        let _ = std::fs::remove_dir_all(&folder);
        // The sandboxes die with this process.
        std::process::exit(0)
    };
    let connection =
        Connection::open(io::stdin(), Box::new(send), &hello(&worker, None), Arc::new(exit))?;
    serve(&mut worker, &connection).map_or(Ok(()), |refusal| Err(HostFault::new(refusal)))
}

/// Works for the server at a `ws://` or `wss://` address, and connects again whenever it has gone.
/// `token` is asked for at each connection, and `note` is told of each change.
pub fn work_for_server(
    catalog: &Catalog,
    url: &str,
    ca: Option<&Path>,
    token: &dyn Fn() -> Result<String, HostFault>,
    note: &dyn Fn(&str),
) -> Result<(), HostFault> {
    let dialer = Dialer::new(url, ca).map_err(HostFault::new)?;
    let mut worker = JobRunner::sandboxed(catalog)?;
    let mut last_trouble = String::new();
    loop {
        let connect = || {
            let socket = dialer.connect().map_err(HostFault::new)?;
            let (writer, closer) = (socket.clone(), socket.clone());
            let send = Box::new(move |line: &str| writer.send(line));
            Connection::open(
                socket,
                send,
                &hello(&worker, Some(token()?)),
                Arc::new(move || closer.close()),
            )
        };
        let trouble = match connect() {
            Err(fault) => format!("cannot reach {url}: {fault}"),
            Ok(connection) => {
                note(&format!("working for {url}, on core {}", worker.core.number));
                if let Some(refusal) = serve(&mut worker, &connection) {
                    return Err(HostFault::new(refusal));
                }
                // While it is away, it could not be told of a purge.
                if let Err(why) = worker.builder.cache.clear() {
                    note(&format!("cannot clear the cache of programs: {why}"));
                }
                "the connection to the server was lost".to_owned()
            }
        };
        if trouble != last_trouble {
            note(&format!("{trouble}; trying again"));
            last_trouble = trouble;
        }
        sleep(RECONNECT_WAIT);
    }
}

fn hello(worker: &JobRunner, token: Option<String>) -> FromWorker {
    FromWorker::Hello(WorkerHello {
        version: VERSION,
        release: turnstone_protocol::RELEASE.to_owned(),
        token,
        host: host_name(),
        core: worker.core.number,
        processor: worker.processor.clone(),
    })
}

/// Does jobs until the server has gone. Gives the server's reason if it refuses this worker.
fn serve(worker: &mut JobRunner, connection: &Connection) -> Option<String> {
    let fetch = |hash: &str| fetch(hash, connection);
    loop {
        let output = match connection.receive().ok()? {
            ToWorker::Refused(why) => {
                return Some(format!("the server refuses this worker: {why}"));
            }
            ToWorker::Job(job) => match *job {
                Job::Build(job) => worker.build(&job, &fetch).map(Output::Built),
                Job::Match(job) => worker.play(job, &fetch).map(Output::Played),
                Job::Inventory(tools) => worker.inventory(&tools).map(Output::Inventory),
            },
            ToWorker::ClearCache => {
                let cleared = worker.builder.cache.clear().map_err(|error| error.to_string());
                connection.send(&FromWorker::CacheCleared(cleared)).ok()?;
                continue;
            }
            ToWorker::Files(_) | ToWorker::Heartbeat => continue,
        };
        connection.send(&FromWorker::Done(output.map(Box::new))).ok()?;
    }
}

fn fetch(hash: &str, connection: &Connection) -> Result<Files, HostFault> {
    connection.send(&FromWorker::Fetch(hash.to_owned()))?;
    let files = match connection.receive()? {
        ToWorker::Files(Bytes(zip)) => Files::from_zip(&zip, Limits::PROGRAM).ok(),
        _ => None,
    };
    let files = files.filter(|files| files.hash() == hash);
    files.ok_or_else(|| {
        HostFault::new(format!("the server sent an incomplete copy of the files {hash}"))
    })
}

/// Writes one line.
type SendFn = Box<dyn FnMut(&str) -> io::Result<()> + Send>;

/// A worker's line to its server. One thread reads it, and another sends the heartbeat.
struct Connection {
    send: Arc<Mutex<SendFn>>,
    inbox: Receiver<ToWorker>,
}

impl Connection {
    /// Sends `hello`, and starts the two threads. `on_end` is called, on one of them, when the server has gone.
    fn open(
        input: impl Read + Send + 'static,
        send: SendFn,
        hello: &FromWorker,
        on_end: Arc<dyn Fn() + Send + Sync>,
    ) -> Result<Self, HostFault> {
        let (post, inbox) = channel();
        let connection = Self { send: Arc::new(Mutex::new(send)), inbox };
        connection.send(hello)?;
        let silent_beats = Arc::new(AtomicU32::new(0));

        let (heard, on_close) = (Arc::clone(&silent_beats), Arc::clone(&on_end));
        let read = move || {
            let mut input = BufReader::new(input);
            let mut messages = MessageReader::default();
            let mut line = Vec::new();
            while let Ok(1..) = (&mut input).take(LINE_BYTES as u64).read_until(b'\n', &mut line) {
                heard.store(0, Relaxed);
                match messages.push(&line) {
                    Ok(None | Some(ToWorker::Heartbeat)) => {}
                    Ok(Some(message)) => drop(post.send(message)),
                    Err(why) => drop(post.send(ToWorker::Refused(why.to_string()))),
                }
                line.clear();
            }
            on_close();
        };
        let send = Arc::downgrade(&connection.send);
        let beat = move || {
            let heartbeat = to_lines(&FromWorker::Heartbeat).concat();
            while silent_beats.fetch_add(1, Relaxed) < MOST_SILENT_BEATS {
                sleep(HEARTBEAT);
                let Some(send) = send.upgrade() else { return };
                let _ = send.lock()(&heartbeat);
            }
            on_end();
        };
        Builder::new()
            .spawn(read)
            .and_then(|_| Builder::new().spawn(beat))
            .map_err(HostFault::new)?;
        Ok(connection)
    }

    fn send(&self, message: &FromWorker) -> Result<(), HostFault> {
        let mut send = self.send.lock();
        for line in to_lines(message) {
            send(&line).map_err(|error| {
                HostFault::new(format!("the connection to the server was lost: {error}"))
            })?;
        }
        Ok(())
    }

    fn receive(&self) -> Result<ToWorker, HostFault> {
        self.inbox.recv().map_err(|_| HostFault::new("the connection to the server was lost"))
    }
}
