//! Reads from the store: journals, records, files, logs, and the pages' lists of finished matches.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use rusqlite::types::FromSql;
use rusqlite::{Connection, OptionalExtension, Row, named_params, params, params_from_iter};
use serde::{Deserialize, Serialize};
use serde_json::json;
use turnstone_protocol::work::SeatLog;
use turnstone_protocol::{Record, SeatResult};
use turnstone_tournament::{EntrantId, FaultReport, Hold, JournalEntry, TournamentState, show};

use super::{Store, StoreError};

const LARGEST_PAGE: u32 = 200;
/// The SQL for whether a row of `matches` is held back. It goes by the record's own tag, which is
/// there from the moment that the match is stored.
const IS_HELD: &str = "EXISTS (SELECT 1 FROM json_each(:held) AS hold WHERE hold.key = tournament
    AND record ->> '$.tournament.phase' >= hold.value ->> 'phase'
    AND record ->> '$.tournament.fixture' >= hold.value ->> 'fixture')";
/// A page of records ends once it has this many bytes.
const PAGE_BYTES: usize = 2 << 20;

/// Which of a tournament's stored matches a list must mark or leave out.
#[derive(Clone, Default)]
pub(crate) struct Visibility {
    /// The ids of those that no longer count.
    pub(crate) voided: Arc<BTreeSet<String>>,
    /// Those that the public may not see yet.
    pub(crate) hold: Option<Hold>,
}

impl Visibility {
    pub(crate) fn of(tournament: &TournamentState) -> Self {
        Self { voided: Arc::clone(tournament.schedule.voided()), hold: show::hold(tournament) }
    }
}

/// The [`Visibility`] of all tournaments together.
#[derive(Clone, Default)]
pub(crate) struct Exclusions {
    pub(crate) voided: Voided,
    /// By a tournament's name, those that the public may not see yet.
    pub(crate) held: HashMap<String, Hold>,
}

impl Exclusions {
    pub(crate) fn add(&mut self, tournament: String, Visibility { voided, hold }: Visibility) {
        self.voided.0.push(voided);
        self.held.extend(hold.map(|hold| (tournament, hold)));
    }
}

/// The ids of the matches that no longer count. Each tournament's own set is shared, not copied.
#[derive(Clone, Default)]
pub(crate) struct Voided(pub(crate) Vec<Arc<BTreeSet<String>>>);

impl Voided {
    fn contains(&self, match_id: &str) -> bool {
        self.0.iter().any(|ids| ids.contains(match_id))
    }
}

/// Which matches to list. They come newest first.
#[derive(Clone, Default, Deserialize)]
pub(crate) struct Filter {
    pub(crate) player: Option<String>,
    /// Narrows the list by `player`'s result. It does nothing without `player`.
    pub(crate) only: Option<Only>,
    pub(crate) tournament: Option<String>,
    /// The `seq` of the last match of the page before.
    pub(crate) before: Option<i64>,
    pub(crate) limit: Option<u32>,
}

impl Filter {
    pub(crate) fn latest(count: u32) -> Self {
        Self { limit: Some(count), ..Self::default() }
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Only {
    Faults,
    /// Losses that were not by a fault.
    Losses,
}

#[derive(Serialize)]
pub(crate) struct Listing {
    pub(crate) matches: Vec<Listed>,
    /// The `before` of the next page, if there is one.
    pub(crate) next: Option<i64>,
}

#[derive(Serialize)]
pub(crate) struct Listed {
    pub(crate) seq: i64,
    #[serde(rename = "match")]
    pub(crate) match_id: String,
    pub(crate) lobby: Option<String>,
    pub(crate) game: String,
    pub(crate) started_ms: u64,
    pub(crate) results: Vec<SeatResult>,
    /// Whether the match has been taken out of its tournament, and so counts for nobody.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) void: bool,
}

/// One name's stored matches, added up.
#[derive(Default, Serialize)]
pub(crate) struct PlayerStats {
    pub(crate) played: u32,
    pub(crate) score: f64,
    pub(crate) wins: u32,
    pub(crate) losses: u32,
    pub(crate) faults: u32,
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

    /// The record of a finished match.
    pub async fn record(&self, match_id: &str) -> Result<Option<Record>, StoreError> {
        let record = self.record_json(match_id).await?.map(|text| Record::parse(&text));
        record.transpose().map_err(|error| StoreError(error.to_string()))
    }

    pub(crate) async fn record_json(&self, match_id: &str) -> Result<Option<String>, StoreError> {
        self.read_value("SELECT record FROM matches WHERE id = ?", &[match_id]).await
    }

    /// The one value that a query gives, if it finds a row.
    async fn read_value<T: FromSql + Send + 'static>(
        &self,
        select: &'static str,
        keys: &[&str],
    ) -> Result<Option<T>, StoreError> {
        let keys: Vec<String> = keys.iter().map(|&key| key.to_owned()).collect();
        self.read(move |connection| {
            let mut select = connection.prepare_cached(select)?;
            Ok(select.query_one(params_from_iter(keys), |row| row.get(0)).optional()?)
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

    /// The zip of the files with this hash.
    pub(crate) async fn files(
        &self,
        tournament: &str,
        hash: &str,
    ) -> Result<Option<Vec<u8>>, StoreError> {
        let select = "SELECT zip FROM files WHERE tournament = ? AND hash = ?";
        self.read_value(select, &[tournament, hash]).await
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
        let select = "SELECT log FROM build_logs WHERE tournament = ? AND version = ?";
        Ok(self.read_value(select, &[tournament, version]).await?.unwrap_or_default())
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
            let key = params![tournament, entrant.0 as i64, match_id];
            let log = connection.query_one(select, key, |row| {
                let parts = serde_json::from_str(&row.get::<_, String>(1)?).unwrap_or_default();
                Ok((row.get(2)?, SeatLog { verdict: row.get(0)?, parts }))
            });
            Ok(log.optional()?)
        })
        .await
    }

    /// A voided match is marked, and is nobody's fault or loss. One that is held back is left out.
    pub(crate) async fn list(
        &self,
        filter: Filter,
        exclusions: &Exclusions,
    ) -> Result<Listing, StoreError> {
        let Filter { player, only, tournament, before, limit } = filter;
        let skips_void = player.is_some() && only.is_some();
        let only = match only {
            Some(Only::Faults) => "fault IS NOT NULL",
            Some(Only::Losses) => "fault IS NULL AND score = 0",
            None => "1",
        };
        let limit = limit.unwrap_or(50).clamp(1, LARGEST_PAGE) as usize;
        // Each kind of filter has a query of its own, which walks one index.
        let rows = match (&player, &tournament) {
            (Some(_), _) => format!(
                "seats JOIN matches USING (seq) WHERE name = :player AND {only} AND (:tournament IS NULL OR tournament = :tournament)"
            ),
            (None, Some(_)) => {
                "matches WHERE :player IS NULL AND tournament = :tournament".to_owned()
            }
            (None, None) => "matches WHERE :player IS NULL AND :tournament IS NULL".to_owned(),
        };
        let sql = format!(
            "SELECT seq, id, lobby, game, started_ms, results FROM {rows} AND is_listed = 1 AND seq < :before AND NOT {IS_HELD} GROUP BY seq ORDER BY seq DESC"
        );
        let (voided, held) = (exclusions.voided.clone(), json!(exclusions.held).to_string());
        self.read(move |connection| {
            let params = named_params! {
                ":player": player,
                ":tournament": tournament,
                ":before": before.unwrap_or(i64::MAX),
                ":held": held,
            };
            let mut select = connection.prepare_cached(&sql)?;
            let found = select.query_map(params, |row| {
                Ok(Listed {
                    seq: row.get(0)?,
                    match_id: row.get(1)?,
                    lobby: row.get(2)?,
                    game: row.get(3)?,
                    started_ms: row.get::<_, i64>(4)? as u64,
                    results: serde_json::from_str(&row.get::<_, String>(5)?).unwrap_or_default(),
                    void: voided.contains(&row.get::<_, String>(1)?),
                })
            })?;
            let wanted =
                found.filter(|row| !(skips_void && row.as_ref().is_ok_and(|listed| listed.void)));
            // One row more than the page is fetched, to learn whether there is a next page.
            let mut matches = wanted.take(limit + 1).collect::<Result<Vec<_>, _>>()?;
            let has_more = matches.len() > limit;
            matches.truncate(limit);
            Ok(Listing { next: matches.last().filter(|_| has_more).map(|last| last.seq), matches })
        })
        .await
    }

    /// The matches that are voided or held back are left out.
    pub(crate) async fn player_stats(
        &self,
        name: &str,
        exclusions: &Exclusions,
    ) -> Result<PlayerStats, StoreError> {
        let name = name.to_owned();
        let (voided, held) = (exclusions.voided.clone(), json!(exclusions.held).to_string());
        self.read(move |connection| {
            let mut select = connection.prepare_cached(&format!(
                "SELECT score, fault IS NOT NULL, id FROM seats JOIN matches USING (seq)
                 WHERE name = :name AND is_listed = 1 AND (:held = '{{}}' OR NOT {IS_HELD})"
            ))?;
            let mut rows = select.query(named_params! { ":name": name, ":held": held })?;
            let mut stats = PlayerStats::default();
            while let Some(row) = rows.next()? {
                if !voided.contains(&row.get::<_, String>(2)?) {
                    let score: f64 = row.get(0)?;
                    stats.played += 1;
                    stats.score += score;
                    stats.wins += u32::from(score == 1.0);
                    stats.losses += u32::from(score == 0.0);
                    stats.faults += row.get::<_, u32>(1)?;
                }
            }
            Ok(stats)
        })
        .await
    }
}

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
