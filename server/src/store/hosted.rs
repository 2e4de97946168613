//! What is stored of a hosted tournament beside its journal: files, and the logs of builds and matches.

use rusqlite::{OptionalExtension, Transaction, params};
use turnstone_protocol::LogPart;
use turnstone_protocol::work::SeatLog;
use turnstone_tournament::{EntrantId, FaultReport};

use super::{Store, StoreError};

pub(crate) enum HostedRow {
    Files { hash: String, zip: Vec<u8> },
    BuildLog { version: String, log: String },
    SeatLog { entrant: EntrantId, match_id: String, version: String, log: SeatLog },
}

impl HostedRow {
    /// About how much room the row takes, if it is a seat's log.
    pub(super) fn log_bytes(&self) -> usize {
        let Self::SeatLog { log, .. } = self else { return 0 };
        serde_json::json!(log).to_string().len()
    }

    pub(super) fn insert(&self, tournament: &str, batch: &Transaction<'_>) -> rusqlite::Result<()> {
        match self {
            Self::Files { hash, zip } => {
                batch.execute(
                    "INSERT OR IGNORE INTO files VALUES (?, ?, ?)",
                    params![tournament, hash, zip],
                )?;
            }
            Self::BuildLog { version, log } => {
                batch.execute(
                    "REPLACE INTO build_logs VALUES (?, ?, ?)",
                    [tournament, version, log],
                )?;
            }
            Self::SeatLog { entrant, match_id, version, log } => {
                let parts = serde_json::json!(log.parts).to_string();
                let row =
                    params![tournament, entrant.0 as i64, match_id, version, log.verdict, parts];
                batch
                    .prepare_cached("REPLACE INTO seat_logs VALUES (?, ?, ?, ?, ?, ?)")?
                    .execute(row)?;
            }
        }
        Ok(())
    }
}

impl Store {
    /// The zip of the files with this hash.
    pub(crate) async fn files(
        &self,
        tournament: &str,
        hash: &str,
    ) -> Result<Option<Vec<u8>>, StoreError> {
        let key = [tournament, hash].map(str::to_owned);
        let select = "SELECT zip FROM files WHERE tournament = ? AND hash = ?";
        self.read(move |connection| {
            Ok(connection.query_one(select, key, |row| row.get(0)).optional()?)
        })
        .await
    }

    /// The first of these hashes whose files are not stored.
    pub(crate) async fn missing_files(
        &self,
        tournament: &str,
        hashes: Vec<String>,
    ) -> Result<Option<String>, StoreError> {
        let tournament = tournament.to_owned();
        self.read(move |connection| {
            let mut select =
                connection.prepare("SELECT 1 FROM files WHERE tournament = ? AND hash = ?")?;
            for hash in hashes {
                if !select.exists([&tournament, &hash])? {
                    return Ok(Some(hash));
                }
            }
            Ok(None)
        })
        .await
    }

    pub(crate) async fn build_log(
        &self,
        tournament: &str,
        version: &str,
    ) -> Result<String, StoreError> {
        let key = [tournament, version].map(str::to_owned);
        let select = "SELECT log FROM build_logs WHERE tournament = ? AND version = ?";
        self.read(move |connection| {
            Ok(connection.query_one(select, key, |row| row.get(0)).optional()?.unwrap_or_default())
        })
        .await
    }

    /// Each match that an entrant forfeited, oldest first.
    pub(crate) async fn faults(
        &self,
        tournament: &str,
        entrant: EntrantId,
    ) -> Result<Vec<FaultReport>, StoreError> {
        let tournament = tournament.to_owned();
        self.read(move |connection| {
            let mut select = connection.prepare_cached(
                "SELECT match_id, version, verdict FROM seat_logs
                 WHERE tournament = ? AND entrant = ? AND verdict IS NOT NULL ORDER BY rowid",
            )?;
            let rows = select.query_map(params![tournament, entrant.0 as i64], |row| {
                Ok(FaultReport {
                    match_id: row.get(0)?,
                    version: row.get(1)?,
                    verdict: row.get(2)?,
                })
            })?;
            Ok(rows.collect::<Result<_, _>>()?)
        })
        .await
    }

    /// The hash of an entrant's version in a match, and what that wrote on standard error, if it wrote
    /// anything or had a fault.
    pub(crate) async fn seat_log(
        &self,
        tournament: &str,
        entrant: EntrantId,
        match_id: &str,
    ) -> Result<Option<(String, SeatLog)>, StoreError> {
        let (tournament, match_id) = (tournament.to_owned(), match_id.to_owned());
        let select = "SELECT verdict, parts, version FROM seat_logs WHERE tournament = ? AND entrant = ? AND match_id = ?";
        self.read(move |connection| {
            let log = connection.query_one(
                select,
                params![tournament, entrant.0 as i64, match_id],
                |row| {
                    let parts: Vec<LogPart> =
                        serde_json::from_str(&row.get::<_, String>(1)?).unwrap_or_default();
                    Ok((row.get(2)?, SeatLog { verdict: row.get(0)?, parts }))
                },
            );
            Ok(log.optional()?)
        })
        .await
    }
}
