//! The one connection that writes. Whatever waits while it commits goes into the next commit together.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use rusqlite::{Connection, Transaction, params};
use rusqlite_migration::{M, Migrations};
use tokio::sync::{mpsc, oneshot};
use tracing::warn;

use super::StoreError;
use super::rewrite::{Seating, wipe_if_due};
use super::rows::Write;

/// Each migration takes a store from one version to the next. Add to the list, and never change a released one.
const MIGRATIONS: &[M<'_>] = &[
    M::up(include_str!("1.sql")),
    M::up(include_str!("2.sql")),
    M::up(include_str!("3.sql")),
    M::up(include_str!("4.sql")),
    M::up(include_str!("5.sql")),
    M::up(include_str!("6.sql")),
];
const LARGEST_BATCH: usize = 256;
/// While writes come faster than commits, each commit waits this long for more to share it.
const BATCH_WAIT: Duration = Duration::from_millis(10);
/// The pool of every lobby that has none of its own. No lobby has this name.
const SHARED: &str = "";
/// At most this many of a pool's records are removed in one commit.
const MOST_AT_ONCE: u32 = 1024;
// These pick the records of the pool `?1`. Without the hints, SQLite walks the index by tournament,
// through other pools' records.
const IN_LOBBY_POOL: &str = "INDEXED BY matches_by_pool WHERE tournament IS NULL AND pool = ?1";
const IN_LADDER: &str = "INDEXED BY matches_by_ladder WHERE tournament = ?1 AND on_ladder = 1";

pub(super) type Job = (Task, oneshot::Sender<Result<(), StoreError>>);

pub(super) enum Task {
    Write(Arc<Write>),
    Wipe,
}

impl Task {
    fn write(&self) -> Option<&Write> {
        match self {
            Self::Write(write) => Some(write),
            Self::Wipe => None,
        }
    }
}

pub(super) struct Writer {
    connection: Connection,
    state: WriterState,
    /// Whether commits are set to wait for the disk.
    is_synced: bool,
}

/// What the writer keeps in memory. It changes only with a commit that is made.
#[derive(Clone)]
pub(super) struct WriterState {
    pub(super) pools: Pools,
    /// By a tournament's name, if its aliases have changed since the store was opened.
    pub(super) seatings: HashMap<String, Arc<Seating>>,
}

impl Writer {
    pub(super) fn new(
        mut connection: Connection,
        practice_cap: u64,
        graded_lobbies: &[&str],
    ) -> Result<Self, StoreError> {
        let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
        if version as usize > MIGRATIONS.len() {
            let ours = MIGRATIONS.len();
            return Err(StoreError(format!(
                "a newer release wrote it (version {version}; this one reads up to {ours}); upgrade Turnstone"
            )));
        }
        // SQLite opens a file that it may only read without complaint. This write is never committed.
        connection.execute_batch(&format!(
            "BEGIN IMMEDIATE; PRAGMA user_version = {version}; ROLLBACK"
        ))?;
        connection.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON",
        )?;
        let migrated = Migrations::from_slice(MIGRATIONS).to_latest(&mut connection);
        migrated.map_err(|error| StoreError(error.to_string()))?;
        let pools = Pools::open(&connection, practice_cap, graded_lobbies)?;
        let state = WriterState { pools, seatings: HashMap::new() };
        Ok(Self { connection, state, is_synced: true })
    }

    pub(super) fn connection(&self) -> &Connection {
        &self.connection
    }

    /// Does the jobs in `queue`, in batches, until it closes.
    pub(super) fn serve(mut self, mut queue: mpsc::Receiver<Job>) {
        let mut jobs = Vec::new();
        while queue.blocking_recv_many(&mut jobs, LARGEST_BATCH) > 0 {
            let is_busy = jobs.len() > 1;
            let writes: Vec<&Write> = jobs.iter().filter_map(|(task, _)| task.write()).collect();
            let is_committed = is_busy && self.commit(&writes, true).is_ok();
            for (task, done) in jobs.drain(..) {
                // If the batch has failed, each write is tried alone, so that only the one at fault fails.
                let is_done = is_committed && task.write().is_some();
                let _ = done.send(if is_done { Ok(()) } else { self.run(&task) });
            }
            if is_busy || !queue.is_empty() {
                std::thread::sleep(BATCH_WAIT);
            }
        }
    }

    pub(super) fn run(&mut self, task: &Task) -> Result<(), StoreError> {
        match task {
            Task::Write(write) => self.commit_one(write),
            Task::Wipe => wipe_if_due(&self.connection),
        }
    }

    /// A write does not fail just because old records cannot be pruned.
    pub(super) fn commit_one(&mut self, write: &Write) -> Result<(), StoreError> {
        let Err(why) = self.commit(&[write], true) else { return Ok(()) };
        self.commit(&[write], false)?;
        warn!(%why, "cannot remove the oldest records, which exceed their size limit");
        Ok(())
    }

    fn commit(&mut self, writes: &[&Write], prunes: bool) -> Result<(), StoreError> {
        // Without the sync, a commit outlives the process but may not outlive the power.
        let needs_sync = writes.iter().any(|write| write.needs_sync());
        if needs_sync != self.is_synced {
            let level = if needs_sync { "FULL" } else { "NORMAL" };
            self.connection.pragma_update(None, "synchronous", level)?;
            self.is_synced = needs_sync;
        }
        let batch = self.connection.transaction()?;
        let mut state = self.state.clone();
        if prunes {
            // What is over the cap goes first, so that a new record's link works for a while at least.
            state.pools.prune(&batch)?;
        }
        for write in writes {
            write.insert(&mut state, &batch)?;
        }
        batch.commit()?;
        self.state = state;
        Ok(())
    }
}

/// Keeps the records that count toward no grade under their caps, by removing the oldest.
///
/// A cap holds for each pool of records. A ladder is a pool, and so is a lobby with entrants, so that
/// no other lobby's games can push its records out.
#[derive(Clone)]
pub(super) struct Pools {
    /// The cap of each lobby's pool.
    cap: u64,
    /// The lobbies that have a pool of their own.
    own: BTreeSet<String>,
    /// The bytes in each lobby's pool.
    bytes: BTreeMap<String, u64>,
    /// The bytes of each ladder's records and logs, by its tournament.
    ladder_bytes: BTreeMap<String, u64>,
    /// The cap of each ladder that has played since the store was opened.
    ladder_caps: BTreeMap<String, u64>,
}

impl Pools {
    /// Gives each of `graded_lobbies` a pool of its own, with the records that it already has.
    pub(super) fn open(
        connection: &Connection,
        cap: u64,
        graded_lobbies: &[&str],
    ) -> rusqlite::Result<Self> {
        for lobby in graded_lobbies {
            let update = "UPDATE matches SET pool = lobby WHERE tournament IS NULL AND pool = ? AND lobby = ?";
            connection.execute(update, [SHARED, lobby])?;
        }
        let sums = |query: &str| -> rusqlite::Result<BTreeMap<String, u64>> {
            let mut select = connection.prepare(query)?;
            select.query_map([], |row| Ok((row.get(0)?, row.get::<_, i64>(1)? as u64)))?.collect()
        };
        Ok(Self {
            cap,
            own: graded_lobbies.iter().map(|&lobby| lobby.to_owned()).collect(),
            bytes: sums(
                "SELECT pool, sum(bytes) FROM matches WHERE tournament IS NULL GROUP BY pool",
            )?,
            ladder_bytes: sums(
                "SELECT tournament, sum(bytes) FROM matches INDEXED BY matches_by_ladder
                 WHERE tournament IS NOT NULL AND on_ladder = 1 GROUP BY tournament",
            )?,
            ladder_caps: BTreeMap::new(),
        })
    }

    /// The pool for a new record from `lobby`.
    pub(super) fn of<'a>(&self, lobby: &'a str) -> &'a str {
        if self.own.contains(lobby) { lobby } else { SHARED }
    }

    pub(super) fn add(&mut self, pool: &str, bytes: usize) {
        *self.bytes.entry(pool.to_owned()).or_default() += bytes as u64;
    }

    pub(super) fn add_to_ladder(&mut self, tournament: &str, bytes: usize, cap: u64) {
        *self.ladder_bytes.entry(tournament.to_owned()).or_default() += bytes as u64;
        self.ladder_caps.insert(tournament.to_owned(), cap);
    }

    /// A later tournament with this name begins with an empty pool.
    pub(super) fn forget_ladder(&mut self, tournament: &str) {
        self.ladder_bytes.remove(tournament);
        self.ladder_caps.remove(tournament);
    }

    /// Removes the oldest records of each pool that is over its cap.
    fn prune(&mut self, batch: &Transaction<'_>) -> rusqlite::Result<()> {
        for (pool, bytes) in &mut self.bytes {
            if *bytes > self.cap {
                *bytes -= remove_oldest(batch, IN_LOBBY_POOL, pool, *bytes - self.cap)?;
            }
        }
        for (tournament, bytes) in &mut self.ladder_bytes {
            if let Some(cap) = self.ladder_caps.get(tournament).filter(|&&cap| *bytes > cap) {
                *bytes -= remove_oldest(batch, IN_LADDER, tournament, *bytes - cap)?;
            }
        }
        Ok(())
    }
}

/// Removes a pool's oldest records, to at least `excess` bytes if it may. Gives their bytes.
fn remove_oldest(
    batch: &Transaction<'_>,
    in_pool: &str,
    pool: &str,
    excess: u64,
) -> rusqlite::Result<u64> {
    let mut oldest = batch.prepare_cached(&format!(
        "SELECT seq, bytes FROM matches {in_pool} ORDER BY seq LIMIT ?2"
    ))?;
    let mut rows = oldest.query(params![pool, MOST_AT_ONCE])?;
    let mut freed = 0;
    let mut last = 0_i64;
    while freed < excess
        && let Some(row) = rows.next()?
    {
        last = row.get(0)?;
        freed += row.get::<_, i64>(1)? as u64;
    }
    drop(rows);
    let old = format!("matches {in_pool} AND seq <= ?2");
    let seats = format!(
        "DELETE FROM seats WHERE (name, seq) IN (SELECT value ->> 'name', seq
         FROM (SELECT seq, results FROM {old}), json_each(results))"
    );
    let logs = format!("DELETE FROM seat_logs WHERE match_id IN (SELECT id FROM {old})");
    for delete in [seats, logs, format!("DELETE FROM {old}")] {
        batch.prepare_cached(&delete)?.execute(params![pool, last])?;
    }
    Ok(freed)
}

#[cfg(test)]
mod tests {
    use turnstone_tournament::{Entry, JournalEntry};

    use super::*;

    #[test]
    fn a_write_that_fails_leaves_the_rest_of_its_batch_stored_once() {
        let folder = tempfile::TempDir::new().unwrap();
        let file = folder.path().join("store");
        let writer = Writer::new(Connection::open(&file).unwrap(), 0, &[]).unwrap();
        let trigger = "CREATE TRIGGER refuse BEFORE INSERT ON journal WHEN new.tournament = 'bad'
                       BEGIN SELECT raise(FAIL, 'refused'); END";
        writer.connection.execute_batch(trigger).unwrap();
        let (jobs, queue) = mpsc::channel(3);
        let answers = ["first", "bad", "last"].map(|name| {
            let entry = JournalEntry { at_ms: 0, entry: Entry::Finished };
            let (done, answer) = oneshot::channel();
            jobs.try_send((Task::Write(Write::journal(name, &[entry], Vec::new())), done)).unwrap();
            answer
        });
        drop(jobs);
        writer.serve(queue);

        let errors = answers.map(|answer| answer.blocking_recv().unwrap().err().map(|why| why.0));
        assert_eq!(errors, [None, Some("refused".to_owned()), None]);
        let select = "SELECT group_concat(tournament ORDER BY seq) FROM journal";
        let stored: String =
            Connection::open(&file).unwrap().query_one(select, [], |row| row.get(0)).unwrap();
        assert_eq!(stored, "first,last");
    }
}
