//! Rewrites a tournament's rows with no name in them, and leaves no old copy in the database's files.

use std::collections::HashMap;

use rusqlite::{Connection, Transaction, params};
use tracing::warn;
use turnstone_protocol::{Record, Seat};
use turnstone_tournament::JournalEntry;

use super::HostedRow;

pub(crate) struct Purge {
    /// Takes the place of the journal, entry for entry.
    pub(crate) journal: Vec<JournalEntry>,
    /// For each name in the records, the one that takes its place.
    pub(crate) aliases: HashMap<String, String>,
}

impl Purge {
    pub(super) fn rewrite(
        &self,
        tournament: &str,
        batch: &Transaction<'_>,
    ) -> rusqlite::Result<()> {
        HostedRow::Erase.insert(tournament, batch)?;
        // Any rows before these are of a deleted tournament of the same name.
        let mut entries = self.journal.iter().rev();
        for seq in rows_of(batch, "journal", tournament)?.into_iter().rev() {
            match entries.next().map(|dated| serde_json::json!(dated.entry).to_string()) {
                Some(entry) => batch
                    .execute("UPDATE journal SET entry = ? WHERE seq = ?", params![entry, seq])?,
                None => batch.execute("DELETE FROM journal WHERE seq = ?", [seq])?,
            };
        }
        for seq in rows_of(batch, "matches", tournament)? {
            self.rewrite_match(seq, batch)?;
        }
        Ok(())
    }

    fn rewrite_match(&self, seq: i64, batch: &Transaction<'_>) -> rusqlite::Result<()> {
        let text: String =
            batch.query_one("SELECT record FROM matches WHERE seq = ?", [seq], |row| row.get(0))?;
        let mut record = Record::parse(&text)
            .map_err(|why| rusqlite::Error::ToSqlConversionFailure(why.into()))?;
        for (seat, name) in Seat::all(record.players.len()).zip(record.players.clone()) {
            let Some(alias) = self.aliases.get(&name) else { continue };
            record.disguise(seat, alias);
            batch.execute(
                "UPDATE seats SET name = ? WHERE name = ? AND seq = ?",
                params![alias, name, seq],
            )?;
        }
        let (text, results) = (record.to_json(), serde_json::json!(record.results).to_string());
        let update = "UPDATE matches SET record = ?, bytes = ?, results = ? WHERE seq = ?";
        batch.execute(update, params![text, text.len() as i64, results, seq]).map(drop)
    }
}

fn rows_of(batch: &Transaction<'_>, table: &str, tournament: &str) -> rusqlite::Result<Vec<i64>> {
    let mut select =
        batch.prepare(&format!("SELECT seq FROM {table} WHERE tournament = ? ORDER BY seq"))?;
    select.query_map([tournament], |row| row.get(0))?.collect()
}

/// SQLite keeps what was deleted, in free pages and in its log, until the file is written afresh.
pub(super) fn wipe_free_space(connection: &Connection) {
    if let Err(error) = connection.execute_batch("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)") {
        warn!(%error, "purged data may remain in the store's free space; a backup has none of it");
    }
}
