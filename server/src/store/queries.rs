//! Reads journals and whole records from the store.

use rusqlite::{Connection, OptionalExtension, params};
use turnstone_tournament::{Entry, JournalEntry, TournamentState};

use super::{Store, StoreError};

/// A page of records ends once it has this many bytes.
const PAGE_BYTES: usize = 2 << 20;

/// The journal of the tournament that now has this name. It is empty if the last one was deleted.
fn journal(connection: &Connection, tournament: &str) -> Result<Vec<JournalEntry>, StoreError> {
    let mut select = connection
        .prepare_cached("SELECT at_ms, entry FROM journal WHERE tournament = ? ORDER BY seq")?;
    let rows = select.query_and_then([tournament], |row| {
        let entry = serde_json::from_str(&row.get::<_, String>(1)?);
        let entry = entry.map_err(|error| {
            StoreError(format!("the journal of {tournament:?} cannot be read: {error}"))
        })?;
        Ok(JournalEntry { at_ms: row.get::<_, i64>(0)? as u64, entry })
    });
    let mut journal: Vec<JournalEntry> = rows?.collect::<Result<_, StoreError>>()?;
    if let Some(last) = journal.iter().rposition(|dated| matches!(dated.entry, Entry::Deleted)) {
        journal.drain(..=last);
    }
    Ok(journal)
}

/// Every tournament, oldest first.
pub(super) fn tournaments(connection: &Connection) -> Result<Vec<TournamentState>, StoreError> {
    // A name may have been created more than once, and its age is that of the last creation.
    let mut select = connection.prepare(
        r#"SELECT tournament FROM journal GROUP BY tournament
           ORDER BY max(seq) FILTER (WHERE entry LIKE '{"created":%')"#,
    )?;
    let mut tournaments = Vec::new();
    for name in select.query_map([], |row| row.get::<_, String>(0))? {
        let name = name?;
        let journal = journal(connection, &name)?;
        if !journal.is_empty() {
            let tournament = TournamentState::open(&journal)
                .map_err(|why| StoreError(format!("tournament {name:?}: {why}")))?;
            tournaments.push(tournament);
        }
    }
    Ok(tournaments)
}

impl Store {
    pub(crate) async fn journal(&self, tournament: &str) -> Result<Vec<JournalEntry>, StoreError> {
        let tournament = tournament.to_owned();
        self.read(move |connection| journal(connection, &tournament)).await
    }

    pub(crate) async fn record_json(&self, match_id: &str) -> Result<Option<String>, StoreError> {
        let id = match_id.to_owned();
        self.read(move |connection| {
            let mut select =
                connection.prepare_cached("SELECT record FROM matches WHERE id = ?")?;
            Ok(select.query_one([id], |row| row.get(0)).optional()?)
        })
        .await
    }

    /// A page of a tournament's records, in the order that they were stored, less the first `skip`.
    /// A ladder's are not among them.
    pub(crate) async fn records(
        &self,
        tournament: &str,
        skip: u32,
    ) -> Result<Vec<String>, StoreError> {
        let tournament = tournament.to_owned();
        self.read(move |connection| {
            let mut select = connection.prepare_cached(
                "SELECT record FROM matches WHERE tournament = ? AND on_ladder = 0 ORDER BY seq LIMIT -1 OFFSET ?",
            )?;
            let mut rows = select.query(params![tournament, skip])?;
            let mut page = Vec::new();
            let mut bytes = 0;
            while bytes < PAGE_BYTES
                && let Some(row) = rows.next()?
            {
                let record: String = row.get(0)?;
                bytes += record.len();
                page.push(record);
            }
            Ok(page)
        })
        .await
    }
}
