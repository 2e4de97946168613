//! Lists of finished matches, for the pages.

use std::collections::{HashMap, HashSet};

use rusqlite::named_params;
use serde::{Deserialize, Serialize};
use serde_json::json;
use turnstone_protocol::SeatResult;
use turnstone_tournament::Hold;

use super::{Store, StoreError};

const LARGEST_PAGE: u32 = 200;

/// The SQL for whether a row of `matches` is held back. It goes by the record's own tag, which is
/// there from the moment that the match is stored.
const IS_HELD: &str = "EXISTS (SELECT 1 FROM json_each(:held) AS hold WHERE hold.key = tournament
    AND record ->> '$.tournament.phase' >= hold.value ->> 'phase'
    AND record ->> '$.tournament.fixture' >= hold.value ->> 'fixture')";

/// The matches that are stored, but are not like the others.
#[derive(Default)]
pub(crate) struct Exclusions {
    /// The ids of those that no longer count.
    pub(crate) voided: HashSet<String>,
    /// By a tournament's name, those that its show has yet to get to.
    pub(crate) held: HashMap<String, Hold>,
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
#[derive(Serialize)]
pub(crate) struct PlayerStats {
    pub(crate) played: u32,
    pub(crate) score: f64,
    pub(crate) wins: u32,
    pub(crate) losses: u32,
    pub(crate) faults: u32,
}

impl Store {
    /// A voided match is marked, and is nobody's fault or loss. One that is held back is left out.
    pub(crate) async fn list(
        &self,
        filter: Filter,
        exclusions: &Exclusions,
    ) -> Result<Listing, StoreError> {
        let Filter { player, only, tournament, before, limit } = filter;
        let only = match only {
            Some(Only::Faults) => "fault IS NOT NULL AND NOT void",
            Some(Only::Losses) => "fault IS NULL AND score = 0 AND NOT void",
            None => "1",
        };
        let limit = limit.unwrap_or(50).clamp(1, LARGEST_PAGE);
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
            "SELECT seq, id, lobby, game, started_ms, results, id IN (SELECT value FROM json_each(:voided)) AS void FROM {rows} AND seq < :before AND NOT {IS_HELD} GROUP BY seq ORDER BY seq DESC LIMIT :limit"
        );
        let (voided, held) =
            (json!(exclusions.voided).to_string(), json!(exclusions.held).to_string());
        self.read(move |connection| {
            // One row more than the page is fetched, to learn whether there is a next page.
            let params = named_params! {
                ":player": player,
                ":tournament": tournament,
                ":before": before.unwrap_or(i64::MAX),
                ":voided": voided,
                ":held": held,
                ":limit": limit + 1,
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
                    void: row.get(6)?,
                })
            });
            let mut matches = found?.collect::<Result<Vec<_>, _>>()?;
            let has_more = matches.len() > limit as usize;
            matches.truncate(limit as usize);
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
        let (voided, held) =
            (json!(exclusions.voided).to_string(), json!(exclusions.held).to_string());
        self.read(move |connection| {
            let sums = format!(
                "SELECT count(*), total(score), count(*) FILTER (WHERE score = 1),
                count(*) FILTER (WHERE score = 0), count(fault) FROM seats WHERE name = :name
                AND seq NOT IN (SELECT seq FROM matches WHERE id IN (SELECT value FROM json_each(:voided)))
                AND (:held = '{{}}' OR NOT (SELECT {IS_HELD} FROM matches WHERE matches.seq = seats.seq))"
            );
            let params = named_params! { ":name": name, ":voided": voided, ":held": held };
            Ok(connection.prepare_cached(&sums)?.query_one(params, |row| {
                Ok(PlayerStats {
                    played: row.get(0)?,
                    score: row.get(1)?,
                    wins: row.get(2)?,
                    losses: row.get(3)?,
                    faults: row.get(4)?,
                })
            })?)
        })
        .await
    }
}
