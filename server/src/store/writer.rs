//! The one connection that writes. Whatever waits while it commits goes into the next commit together.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use rusqlite::{Connection, Transaction, params};
use rusqlite_migration::{M, Migrations};
use tokio::sync::{mpsc, oneshot};
use tracing::warn;
use turnstone_protocol::{Record, Seat, SeatResult};
use turnstone_tournament::{Entry, JournalEntry};

use super::pruning::Pools;
use super::queries::ending;
use super::rewrite::{Players, Rewrite, Seating, rename_seat};
use super::wipe::wipe_if_due;
use super::{HostedRow, StoreError, json};

/// Each migration takes a store from one version to the next. Add to the list, and never change a released one.
const MIGRATIONS: &[M<'_>] = &[
    M::up(include_str!("1.sql")),
    M::up(include_str!("2.sql")),
    M::up(include_str!("3.sql")),
    M::up(include_str!("4.sql")),
    M::up(include_str!("5.sql")),
];
const LARGEST_BATCH: usize = 256;
/// While writes come faster than commits, each commit waits this long for more to share it.
const BATCH_WAIT: Duration = Duration::from_millis(10);

pub(super) type Job = (Task, oneshot::Sender<Result<(), StoreError>>);

pub(super) enum Task {
    Write(Arc<Write>),
    Wipe,
}

/// A match, some entries of a tournament's journal, or a match with its entry.
pub(crate) struct Write {
    tournament: Option<String>,
    match_row: Option<MatchRow>,
    /// Each entry's time, and its JSON.
    entries: Vec<(u64, String)>,
    hosted_rows: Vec<HostedRow>,
    rewrite: Option<Rewrite>,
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
    /// `None` outside a tournament.
    players: Option<Players>,
}

impl Write {
    pub(crate) fn journal(
        tournament: &str,
        entries: &[JournalEntry],
        rows: Vec<HostedRow>,
    ) -> Arc<Self> {
        Arc::new(Self::new(Some(tournament.to_owned()), None, entries, rows))
    }

    /// Rewrites what is stored of a tournament, and then adds `entries` to its journal.
    pub(crate) fn rewrite(
        tournament: &str,
        rewrite: Rewrite,
        entries: &[JournalEntry],
    ) -> Arc<Self> {
        Arc::new(Self {
            rewrite: Some(rewrite),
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
        let mut row = MatchRow { ladder_cap: Some(cap), ..MatchRow::of(record) };
        if let Entry::LadderPlayed(played) = &entry.entry {
            let entrants = played.seats.iter().map(|seat| seat.player.entrant);
            row.players = Some(Players::Entrants(entrants.collect()));
        }
        Arc::new(Self::new(Some(row.lobby.clone()), Some(row), std::slice::from_ref(entry), logs))
    }

    fn new(
        tournament: Option<String>,
        match_row: Option<MatchRow>,
        entries: &[JournalEntry],
        hosted_rows: Vec<HostedRow>,
    ) -> Self {
        let entries = entries.iter().map(|logged| (logged.at_ms, json(&logged.entry))).collect();
        Self { tournament, match_row, entries, hosted_rows, rewrite: None }
    }

    fn insert(&self, state: &mut WriterState, batch: &Transaction<'_>) -> Result<(), StoreError> {
        let WriterState { pools, seatings } = state;
        let tournament = self.tournament.as_deref().unwrap_or_default();
        // Files that come with no entry have not passed through the director, which would refuse them.
        if self.entries.is_empty()
            && !self.hosted_rows.is_empty()
            && ending(batch, tournament)?.is_some()
        {
            return Err(StoreError(format!(
                "{tournament} has been purged or deleted, so it takes no files"
            )));
        }
        if let Some(row) = &self.match_row {
            let renamed = seatings.get(tournament).and_then(|seating| row.renamed(seating));
            let row = renamed.as_ref().unwrap_or(row);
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
        if let Some(rewrite) = &self.rewrite {
            rewrite.apply(tournament, batch)?;
            seatings.remove(tournament);
            seatings.extend(rewrite.seating().map(|seating| (tournament.to_owned(), seating)));
        }
        for row in &self.hosted_rows {
            row.insert(tournament, batch)?;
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
            players: record.tournament.as_ref().map(|tag| Players::OfFixture(tag.fixture)),
        }
    }

    /// The row with its players' present aliases, if they have changed since the match began.
    fn renamed(&self, seating: &Seating) -> Option<Self> {
        let aliases = seating.aliases_of(self.players.as_ref()?)?;
        if self.results.iter().map(|result| &result.name).eq(&aliases) {
            return None;
        }
        let mut record = Record::parse(&self.json).expect("it was written from a record");
        for (seat, alias) in Seat::all(record.players.len()).zip(aliases) {
            rename_seat(&mut record, seat, alias);
        }
        Some(Self { ladder_cap: self.ladder_cap, ..Self::of(&record) })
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

/// What the writer keeps in memory. It changes only with a commit that is made.
#[derive(Clone)]
struct WriterState {
    pools: Pools,
    /// By a tournament's name, if its aliases have changed since the store was opened.
    seatings: HashMap<String, Arc<Seating>>,
}

pub(super) struct Writer {
    connection: Connection,
    state: WriterState,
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
        warn!(%why, "cannot remove the oldest records, which are over their cap");
        Ok(())
    }

    fn commit(&mut self, writes: &[&Write], prunes: bool) -> Result<(), StoreError> {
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

impl Task {
    fn write(&self) -> Option<&Write> {
        match self {
            Self::Write(write) => Some(write),
            Self::Wipe => None,
        }
    }
}

#[cfg(test)]
mod tests {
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
