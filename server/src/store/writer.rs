//! The one connection that writes. Whatever waits while it commits goes into the next commit together.

use std::sync::Arc;
use std::time::Duration;

use rusqlite::{Connection, Transaction, params};
use rusqlite_migration::{M, Migrations};
use tokio::sync::{mpsc, oneshot};
use turnstone_protocol::{Record, SeatResult};
use turnstone_tournament::JournalEntry;

use super::pruning::Pools;
use super::purge::{Purge, wipe_free_space};
use super::{HostedRow, StoreError};

/// Each migration takes a store from one version to the next. Add to the list, and never change a released one.
const MIGRATIONS: &[M<'_>] = &[
    M::up(include_str!("1.sql")),
    M::up(include_str!("2.sql")),
    M::up(include_str!("3.sql")),
    M::up(include_str!("4.sql")),
];
const LARGEST_BATCH: usize = 256;
/// While writes come faster than commits, each commit waits this long for more to share it.
const BATCH_WAIT: Duration = Duration::from_millis(10);

pub(super) type Job = (Arc<Write>, oneshot::Sender<Result<(), StoreError>>);

/// A match, some entries of a tournament's journal, or a match with its entry.
pub(crate) struct Write {
    tournament: Option<String>,
    match_row: Option<MatchRow>,
    /// Each entry's time, and its JSON.
    entries: Vec<(u64, String)>,
    hosted_rows: Vec<HostedRow>,
    purge: Option<Purge>,
}

struct MatchRow {
    id: String,
    lobby: String,
    game: String,
    started_ms: u64,
    results: Vec<SeatResult>,
    json: String,
    /// For a ladder's match, the most bytes that the ladder's records and logs may take.
    ladder_cap: Option<u64>,
}

fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("what is stored has only string keys")
}

impl Write {
    pub(crate) fn journal(
        tournament: &str,
        entries: &[JournalEntry],
        rows: Vec<HostedRow>,
    ) -> Arc<Self> {
        Arc::new(Self::new(Some(tournament.to_owned()), None, entries, rows))
    }

    /// Purges a tournament, and then adds `entries` to its journal.
    pub(crate) fn purge(tournament: &str, purge: Purge, entries: &[JournalEntry]) -> Arc<Self> {
        Arc::new(Self {
            purge: Some(purge),
            ..Self::new(Some(tournament.to_owned()), None, entries, Vec::new())
        })
    }

    pub(crate) fn record(
        record: &Record,
        entries: &[JournalEntry],
        rows: Vec<HostedRow>,
    ) -> Arc<Self> {
        let match_row = MatchRow::of(record);
        Arc::new(Self::new(
            record.tournament.as_ref().map(|_| match_row.lobby.clone()),
            Some(match_row),
            entries,
            rows,
        ))
    }

    /// Stores a ladder's match, and removes the oldest if they and their logs come to more than `cap` bytes.
    pub(crate) fn ladder_match(
        record: &Record,
        entry: &JournalEntry,
        logs: Vec<HostedRow>,
        cap: u64,
    ) -> Arc<Self> {
        let row = MatchRow { ladder_cap: Some(cap), ..MatchRow::of(record) };
        Arc::new(Self::new(Some(row.lobby.clone()), Some(row), std::slice::from_ref(entry), logs))
    }

    fn new(
        tournament: Option<String>,
        match_row: Option<MatchRow>,
        entries: &[JournalEntry],
        hosted_rows: Vec<HostedRow>,
    ) -> Self {
        let entries = entries.iter().map(|logged| (logged.at_ms, json(&logged.entry))).collect();
        Self { tournament, match_row, entries, hosted_rows, purge: None }
    }

    fn insert(&self, pools: &mut Pools, batch: &Transaction<'_>) -> rusqlite::Result<()> {
        if let Some(row) = &self.match_row {
            let pool = pools.of(&row.lobby);
            let mut bytes = row.json.len();
            if row.ladder_cap.is_some() {
                bytes += self.hosted_rows.iter().map(HostedRow::log_bytes).sum::<usize>();
            }
            // A commit that seemed to fail may have been made, and must not count twice.
            if !row.insert(self.tournament.as_deref(), pool, bytes, batch)? {
                return Ok(());
            }
            if let Some(cap) = row.ladder_cap {
                pools.add_to_ladder(&row.lobby, bytes, cap);
            } else if self.tournament.is_none() {
                pools.add(pool, bytes);
            }
        }
        if let (Some(purge), Some(tournament)) = (&self.purge, &self.tournament) {
            purge.rewrite(tournament, batch)?;
        }
        for row in &self.hosted_rows {
            row.insert(self.tournament.as_deref().unwrap_or_default(), batch)?;
        }
        for (at_ms, entry) in &self.entries {
            let mut insert = batch.prepare_cached(
                "INSERT INTO journal (tournament, at_ms, entry) VALUES (?, ?, ?)",
            )?;
            insert.execute(params![self.tournament, *at_ms as i64, entry])?;
        }
        Ok(())
    }
}

impl MatchRow {
    fn of(record: &Record) -> Self {
        Self {
            id: record.match_id.clone(),
            lobby: record.lobby.clone().unwrap_or_default(),
            game: record.game.clone(),
            started_ms: record.started_ms,
            results: record.results.clone(),
            json: record.to_json(),
            ladder_cap: None,
        }
    }

    /// Inserts the match and its seats. Returns false if it was already there.
    fn insert(
        &self,
        tournament: Option<&str>,
        pool: &str,
        bytes: usize,
        batch: &Transaction<'_>,
    ) -> rusqlite::Result<bool> {
        let mut insert_match = batch.prepare_cached(
            "INSERT OR IGNORE INTO matches (id, lobby, tournament, game, started_ms, bytes, results, record, pool, on_ladder)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        )?;
        let inserted = insert_match.execute(params![
            self.id,
            self.lobby,
            tournament,
            self.game,
            self.started_ms as i64,
            bytes as i64,
            json(&self.results),
            self.json,
            pool,
            self.ladder_cap.is_some(),
        ])?;
        if inserted == 0 {
            return Ok(false);
        }
        let seq = batch.last_insert_rowid();
        let mut insert_seat = batch.prepare_cached("INSERT INTO seats VALUES (?, ?, ?, ?, ?)")?;
        for SeatResult { name, seat, score, fault, .. } in &self.results {
            let fault = fault.map(|fault| fault.to_string());
            insert_seat.execute(params![name, seq, seat.index() as i64, score, fault])?;
        }
        Ok(true)
    }
}

pub(super) struct Writer {
    connection: Connection,
    pools: Pools,
    /// Whether commits are set to wait for the disk.
    is_synced: bool,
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
        Ok(Self { connection, pools, is_synced: true })
    }

    pub(super) fn connection(&self) -> &Connection {
        &self.connection
    }

    /// Commits the jobs in `queue`, in batches, until it closes.
    pub(super) fn serve(mut self, mut queue: mpsc::Receiver<Job>) {
        let mut jobs = Vec::new();
        while queue.blocking_recv_many(&mut jobs, LARGEST_BATCH) > 0 {
            let (writes, waiting): (Vec<_>, Vec<_>) = jobs.drain(..).unzip();
            let result = self.commit(&writes);
            for done in waiting {
                let _ = done.send(result.clone());
            }
            if writes.len() > 1 || !queue.is_empty() {
                std::thread::sleep(BATCH_WAIT);
            }
        }
    }

    pub(super) fn commit(&mut self, writes: &[Arc<Write>]) -> Result<(), StoreError> {
        // Without the sync, a commit outlives the process but may not outlive the power.
        let needs_sync = writes.iter().any(|write| write.tournament.is_some());
        if needs_sync != self.is_synced {
            self.connection.pragma_update(
                None,
                "synchronous",
                if needs_sync { "FULL" } else { "NORMAL" },
            )?;
            self.is_synced = needs_sync;
        }
        let batch = self.connection.transaction()?;
        // The counts change only if the commit is made.
        let mut pools = self.pools.clone();
        // What is over the cap goes first, so that a new record's link works for a while at least.
        pools.prune(&batch)?;
        for write in writes {
            write.insert(&mut pools, &batch)?;
        }
        batch.commit()?;
        self.pools = pools;
        if writes.iter().any(|write| write.purge.is_some()) {
            wipe_free_space(&self.connection);
        }
        Ok(())
    }
}
