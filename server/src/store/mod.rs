//! The store: SQLite, written by a thread of its own and read on blocking threads.

mod assistants;
mod folder;
mod queries;
mod rewrite;
mod rows;
mod writer;

use std::panic::catch_unwind;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::JoinHandle;

use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode};
use tokio::sync::{Semaphore, mpsc, oneshot};
use tracing::warn;
use turnstone_tournament::{JournalEntry, TournamentState, privacy};

pub(crate) use self::assistants::{AssistantError, Assistants};
pub use self::folder::DataFolder;
use self::queries::journal;
pub(crate) use self::queries::{
    Exclusions, Filter, Listed, Listing, Only, PlayerStats, Visibility,
};
pub(crate) use self::rewrite::Rewrite;
use self::rewrite::wipe_if_due;
pub(crate) use self::rows::{HostedRow, Write};
use self::writer::{Job, Task, Writer};
use crate::config::Config;
use crate::runtime::now_ms;

/// How many queries run at once.
const READERS: usize = 2;

/// Where matches and tournaments are kept. Clones share it.
#[derive(Clone)]
pub struct Store(Arc<Inner>);

struct Inner {
    backend: Backend,
    assistants: Assistants,
    /// The tournaments that were found at the start, until a server takes them.
    found: Mutex<Vec<StoredTournament>>,
}

enum Backend {
    Disk(Disk),
    /// A database in memory. It needs no thread, so a simulated clock can be used.
    Memory(Mutex<Writer>),
}

struct Disk {
    file: PathBuf,
    /// The writer's queue and its thread. `None` only while the store is being dropped.
    writer: Option<(mpsc::Sender<Job>, JoinHandle<()>)>,
    /// The read-only connections that are not in use.
    readers: Arc<Mutex<Vec<Connection>>>,
    read_permits: Arc<Semaphore>,
    _lock: std::fs::File,
}

/// Why the store cannot be opened, read or written.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct StoreError(String);

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        Self(match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => "the disk is full".to_owned(),
            Some(ErrorCode::SystemIoFailure) => format!("the disk is full or failing ({error})"),
            Some(ErrorCode::ReadOnly) => "it cannot be written to; give it, and its -wal and -shm files, to the user that runs the server".to_owned(),
            _ => error.to_string(),
        })
    }
}

impl Store {
    /// Opens the store in a folder, making both if need be, and keeps other servers out of it.
    /// Past `practice_bytes`, the oldest records that are from no tournament are removed. Each lobby
    /// with `entrants` gets that much of its own, so that no other games push its records out.
    pub fn open(folder: &DataFolder, config: &Config) -> Result<Self, StoreError> {
        let graded = config.lobbies.iter().filter(|lobby| lobby.entrants.is_some());
        let graded_lobbies: Vec<&str> = graded.map(|lobby| lobby.name.as_str()).collect();
        let lock = folder.claim()?;
        let assistants = Assistants::open(folder)?;
        let file = folder.database();
        let in_file =
            |error: StoreError| StoreError(format!("cannot use {}: {error}", file.display()));
        let connection = Connection::open(&file).map_err(|error| in_file(error.into()))?;
        let mut writer =
            Writer::new(connection, config.practice_bytes, &graded_lobbies).map_err(in_file)?;
        let found = Mutex::new(open_tournaments(&mut writer).map_err(in_file)?);
        if let Err(why) = wipe_if_due(writer.connection()) {
            warn!(
                "the database's files may still contain what a `delete` or `purge` removed, \
                 because {why}; fix that, and then repeat the command or restart the server"
            );
        }
        let (jobs, queue) = mpsc::channel(1024);
        let thread =
            std::thread::Builder::new().name("store".to_owned()).spawn(|| writer.serve(queue));
        let thread = thread.map_err(|error| StoreError(error.to_string()))?;
        let disk = Disk {
            file,
            writer: Some((jobs, thread)),
            readers: Arc::default(),
            read_permits: Arc::new(Semaphore::new(READERS)),
            _lock: lock,
        };
        Ok(Self(Arc::new(Inner { backend: Backend::Disk(disk), assistants, found })))
    }

    /// A store that lasts as long as the process, for tests.
    pub fn in_memory() -> Self {
        let writer = Connection::open_in_memory()
            .map_err(Into::into)
            .and_then(|memory| Writer::new(memory, 64 << 20, &[]));
        let backend =
            Backend::Memory(Mutex::new(writer.expect("an empty database takes the schema")));
        Self(Arc::new(Inner {
            backend,
            assistants: Assistants::default(),
            found: Mutex::default(),
        }))
    }

    pub(crate) fn assistants(&self) -> &Assistants {
        &self.0.assistants
    }

    pub(crate) fn take_tournaments(&self) -> Vec<StoredTournament> {
        std::mem::take(&mut self.0.found.lock())
    }

    /// Whether the store's file is in this folder, at any depth.
    pub(crate) fn lies_in(&self, folder: &str) -> bool {
        let Backend::Disk(disk) = &self.0.backend else { return false };
        let paths = std::fs::canonicalize(&disk.file).ok().zip(std::fs::canonicalize(folder).ok());
        paths.is_some_and(|(file, folder)| file.starts_with(folder))
    }

    /// Stores all of `write` or none of it. What belongs to a tournament is then safe from a power cut.
    pub(crate) async fn write(&self, write: Arc<Write>) -> Result<(), StoreError> {
        self.give_to_writer(Task::Write(write)).await
    }

    /// Wipes from the store's files all that deletes and purges have removed. Until that succeeds,
    /// it is tried again whenever the store is opened.
    pub(crate) async fn wipe(&self) -> Result<(), StoreError> {
        self.give_to_writer(Task::Wipe).await
    }

    async fn give_to_writer(&self, task: Task) -> Result<(), StoreError> {
        let jobs = match &self.0.backend {
            Backend::Memory(writer) => return writer.lock().run(&task),
            Backend::Disk(disk) => disk.writer.as_ref().map(|(jobs, _)| jobs),
        };
        let (done, result) = oneshot::channel();
        if let Some(jobs) = jobs {
            let _ = jobs.send((task, done)).await;
        }
        result.await.unwrap_or_else(|_| Err(StoreError("the database has stopped".to_owned())))
    }

    async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Connection) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        let disk = match &self.0.backend {
            Backend::Memory(writer) => return query(writer.lock().connection()),
            Backend::Disk(disk) => disk,
        };
        let file = disk.file.clone();
        let readers = Arc::clone(&disk.readers);
        let permit = Arc::clone(&disk.read_permits).acquire_owned().await;
        let work = tokio::task::spawn_blocking(move || {
            let _permit = permit;
            let spare = readers.lock().pop();
            let connection = spare.map_or_else(|| reader(&file), Ok)?;
            let answer = query(&connection);
            readers.lock().push(connection);
            answer
        });
        work.await.map_err(|panic| StoreError(panic.to_string()))?
    }
}

fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("what is stored has only string keys")
}

fn reader(file: &Path) -> Result<Connection, StoreError> {
    Ok(Connection::open_with_flags(file, rusqlite::OpenFlags::SQLITE_OPEN_READ_ONLY)?)
}

impl Drop for Disk {
    /// The writer closes last, and so folds the write-ahead log into the database file.
    fn drop(&mut self) {
        self.readers.lock().clear();
        if let Some((jobs, thread)) = self.writer.take() {
            drop(jobs);
            let _ = thread.join();
        }
    }
}

/// A tournament that was in the store when that was opened.
pub(crate) struct StoredTournament {
    pub(crate) name: String,
    /// If it cannot be opened, its rows are left as they are. The cause has no student's name.
    pub(crate) state: Result<TournamentState, StoreError>,
}

/// Every tournament, oldest first.
fn open_tournaments(writer: &mut Writer) -> Result<Vec<StoredTournament>, StoreError> {
    let mut found = Vec::new();
    for name in names(writer.connection())? {
        let state =
            open_tournament(writer.connection(), &name).and_then(|state| upgrade(writer, state));
        found.push(StoredTournament { name, state });
    }
    Ok(found)
}

/// A deleted tournament has left one row, which says only that.
fn names(connection: &Connection) -> rusqlite::Result<Vec<String>> {
    let mut select = connection.prepare(
        r#"SELECT tournament FROM journal WHERE entry != '"deleted"' GROUP BY tournament ORDER BY min(seq)"#,
    )?;
    select.query_map([], |row| row.get(0))?.collect()
}

fn open_tournament(connection: &Connection, name: &str) -> Result<TournamentState, StoreError> {
    let journal = journal(connection, name)?;
    match catch_unwind(|| TournamentState::open(&journal)) {
        Ok(Ok(state)) if state.config.name == name && !state.config.phases.is_empty() => Ok(state),
        Ok(Ok(_)) => Err(StoreError("the settings in its journal are damaged".to_owned())),
        Ok(Err(why)) => Err(StoreError(why.to_string())),
        Err(_) => Err(StoreError("the entries of its journal contradict each other".to_owned())),
    }
}

/// Makes a tournament of an earlier release anonymous, if it has a rubric. This happens once, so
/// a later `anonymous = false` stays.
fn upgrade(writer: &mut Writer, mut state: TournamentState) -> Result<TournamentState, StoreError> {
    let name = state.config.name.clone();
    let is_due = "SELECT 1 FROM upgrade_due WHERE tournament = ?";
    if !writer.connection().prepare(is_due)?.exists([&name])? {
        return Ok(state);
    }
    let is_graded = !state.config.rubric().lines.is_empty();
    if let Some(entry) =
        privacy::change_anonymity(&state, true).filter(|_| is_graded && !state.is_purged)
    {
        let before = state.clone();
        let entry = JournalEntry { at_ms: now_ms(), entry };
        state.apply(&entry);
        writer
            .commit_one(&Write::rewrite(&name, Rewrite::rename(&before, &state), &[entry]))
            .map_err(|why| StoreError(format!("it cannot be made anonymous: {why}")))?;
    }
    // After a crash just before this, the tournament is found to be anonymous already.
    writer.connection().execute("DELETE FROM upgrade_due WHERE tournament = ?", [&name])?;
    Ok(state)
}
