//! One write to the store, and the rows that it inserts.

use std::sync::Arc;

use rusqlite::{ToSql, Transaction, params};
use turnstone_protocol::work::SeatLog;
use turnstone_protocol::{Record, Seat, SeatResult};
use turnstone_tournament::{EntrantId, Entry, JournalEntry};

use super::queries::ending;
use super::rewrite::{Players, Rewrite, Seating, rename_seat};
use super::writer::WriterState;
use super::{StoreError, json};

/// A match, some entries of a tournament's journal, or a match with its entry.
pub(crate) struct Write {
    tournament: Option<String>,
    match_row: Option<MatchRow>,
    /// Each entry's time, and its JSON.
    entries: Vec<(u64, String)>,
    hosted_rows: Vec<HostedRow>,
    rewrite: Option<Rewrite>,
}

impl Write {
    pub(crate) fn journal(
        tournament: &str,
        entries: &[JournalEntry],
        rows: Vec<HostedRow>,
    ) -> Arc<Self> {
        Arc::new(Self::new(Some(tournament), entries, rows))
    }

    /// Rewrites what is stored of a tournament, and then adds `entries` to its journal.
    pub(crate) fn rewrite(
        tournament: &str,
        rewrite: Rewrite,
        entries: &[JournalEntry],
    ) -> Arc<Self> {
        let write = Self::new(Some(tournament), entries, Vec::new());
        Arc::new(Self { rewrite: Some(rewrite), ..write })
    }

    pub(crate) fn record(
        record: &Record,
        entries: &[JournalEntry],
        rows: Vec<HostedRow>,
    ) -> Arc<Self> {
        let row = MatchRow::of(record);
        let write = Self::new(record.tournament.as_ref().map(|_| &*row.lobby), entries, rows);
        Arc::new(Self { match_row: Some(row), ..write })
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
        let write = Self::new(Some(&row.lobby), std::slice::from_ref(entry), logs);
        Arc::new(Self { match_row: Some(row), ..write })
    }

    fn new(
        tournament: Option<&str>,
        entries: &[JournalEntry],
        hosted_rows: Vec<HostedRow>,
    ) -> Self {
        let entries = entries.iter().map(|logged| (logged.at_ms, json(&logged.entry))).collect();
        let tournament = tournament.map(str::to_owned);
        Self { tournament, match_row: None, entries, hosted_rows, rewrite: None }
    }

    /// Whether these are a submission's files, stored ahead of the entry that will import them.
    fn is_only_files(&self) -> bool {
        self.entries.is_empty() && !self.hosted_rows.is_empty()
    }

    /// Whether the commit must wait for the disk. Files need not, because their import's commit waits for all earlier ones.
    pub(super) fn needs_sync(&self) -> bool {
        self.tournament.is_some() && !self.is_only_files()
    }

    pub(super) fn insert(
        &self,
        state: &mut WriterState,
        batch: &Transaction<'_>,
    ) -> Result<(), StoreError> {
        let WriterState { pools, seatings } = state;
        let tournament = self.tournament.as_deref().unwrap_or_default();
        // Files that come with no entry have not passed through the director, which would refuse them.
        if self.is_only_files() && ending(batch, tournament)?.is_some() {
            return Err(StoreError(format!(
                "{tournament} has been purged or deleted, so it accepts no files"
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
            if rewrite.is_delete() {
                pools.forget_ladder(tournament);
            }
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

struct MatchRow {
    id: String,
    lobby: String,
    game: String,
    started_ms: u64,
    results: Vec<SeatResult>,
    json: String,
    is_listed: bool,
    /// For a ladder's match, the most bytes that the ladder's records and logs may take.
    ladder_cap: Option<u64>,
    /// `None` outside a tournament.
    players: Option<Players>,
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
            is_listed: record.position.is_none(),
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
            "INSERT OR IGNORE INTO matches (id, lobby, tournament, game, started_ms, bytes, results, record, pool, on_ladder, is_listed)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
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
            self.is_listed,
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

/// What is stored of a hosted tournament beside its journal: files, and the logs of builds and matches.
pub(crate) enum HostedRow {
    Files { hash: String, zip: Vec<u8> },
    BuildLog { version: String, log: String },
    SeatLog { entrant: EntrantId, match_id: String, version: String, log: SeatLog },
}

impl HostedRow {
    /// About how much room the row takes, if it is a seat's log.
    fn log_bytes(&self) -> usize {
        let Self::SeatLog { log, .. } = self else { return 0 };
        json(log).len()
    }

    pub(super) fn insert(&self, tournament: &str, batch: &Transaction<'_>) -> rusqlite::Result<()> {
        let insert = |sql, row: &[&dyn ToSql]| batch.prepare_cached(sql)?.execute(row).map(drop);
        match self {
            Self::Files { hash, zip } => insert(
                "INSERT OR IGNORE INTO files VALUES (?, ?, ?)",
                params![tournament, hash, zip],
            ),
            Self::BuildLog { version, log } => insert(
                "REPLACE INTO build_logs VALUES (?, ?, ?)",
                params![tournament, version, log],
            ),
            Self::SeatLog { entrant, match_id, version, log } => {
                let (entrant, parts) = (entrant.0 as i64, json(&log.parts));
                let row = params![tournament, entrant, match_id, version, log.verdict, parts];
                insert("REPLACE INTO seat_logs VALUES (?, ?, ?, ?, ?, ?)", row)
            }
        }
    }
}
