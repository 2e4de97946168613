//! Reads journals and whole records from the store.

use rusqlite::{Connection, OptionalExtension, Row, params};
use turnstone_tournament::JournalEntry;

use super::{Store, StoreError};

/// A page of records ends once it has this many bytes.
const PAGE_BYTES: usize = 2 << 20;

/// The journal of the tournament that now has this name. It is empty if the last one was deleted.
pub(super) fn journal(
    connection: &Connection,
    tournament: &str,
) -> Result<Vec<JournalEntry>, StoreError> {
    let mut select = connection.prepare_cached(
        r#"SELECT seq, at_ms, entry FROM journal WHERE tournament = ? AND entry != '"deleted"' ORDER BY seq"#,
    )?;
    select.query_and_then([tournament], journal_entry)?.collect()
}

/// The error does not quote the entry, which may have students' names.
fn journal_entry(row: &Row<'_>) -> Result<JournalEntry, StoreError> {
    let seq: i64 = row.get(0)?;
    let text = row.get_ref(2)?.as_bytes().unwrap_or_default();
    let entry = serde_json::from_slice(text).map_err(|error| {
        let what = if error.is_data() { "an entry that this release knows" } else { "JSON" };
        let column = error.column();
        StoreError(format!("row {seq} of the table `journal` is not {what}, at character {column}"))
    })?;
    Ok(JournalEntry { at_ms: row.get::<_, i64>(1)? as u64, entry })
}

/// The entry with which nothing more may be stored of a tournament.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    Deleted,
    Purged,
}

pub(super) fn ending(
    connection: &Connection,
    tournament: &str,
) -> rusqlite::Result<Option<Ending>> {
    let mut select = connection.prepare_cached(
        r#"SELECT entry = '"deleted"', entry = '"purged"' FROM journal
           WHERE tournament = ? ORDER BY seq DESC LIMIT 1"#,
    )?;
    Ok(match select.query_one([tournament], |row| row.try_into()).optional()? {
        Some((true, _)) => Some(Ending::Deleted),
        Some((_, true)) => Some(Ending::Purged),
        _ => None,
    })
}

impl Store {
    /// A tournament's entries, in the order in which they were stored.
    pub async fn journal(&self, tournament: &str) -> Result<Vec<JournalEntry>, StoreError> {
        let tournament = tournament.to_owned();
        self.read(move |connection| journal(connection, &tournament)).await
    }

    /// Whether the last tournament of this name was deleted.
    pub(crate) async fn was_deleted(&self, tournament: &str) -> Result<bool, StoreError> {
        let tournament = tournament.to_owned();
        self.read(move |connection| Ok(ending(connection, &tournament)? == Some(Ending::Deleted)))
            .await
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
