//! Lists of finished matches, for the pages.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use rusqlite::named_params;
use serde::{Deserialize, Serialize};
use serde_json::json;
use turnstone_protocol::SeatResult;
use turnstone_tournament::{Hold, TournamentState, show};

use super::{Store, StoreError};

const LARGEST_PAGE: u32 = 200;

/// The SQL for whether a row of `matches` is held back. It goes by the record's own tag, which is
/// there from the moment that the match is stored.
const IS_HELD: &str = "EXISTS (SELECT 1 FROM json_each(:held) AS hold WHERE hold.key = tournament
    AND record ->> '$.tournament.phase' >= hold.value ->> 'phase'
    AND record ->> '$.tournament.fixture' >= hold.value ->> 'fixture')";

/// Which of a tournament's stored matches are not like the others.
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

/// The matches that are stored, but are not like the others.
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

impl FromIterator<String> for Voided {
    fn from_iter<I: IntoIterator<Item = String>>(ids: I) -> Self {
        Self(vec![Arc::new(ids.into_iter().collect())])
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
            "SELECT seq, id, lobby, game, started_ms, results FROM {rows} AND seq < :before AND NOT {IS_HELD} GROUP BY seq ORDER BY seq DESC"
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
                found.filter(|row| !(skips_void && row.as_ref().is_ok_and(|one| one.void)));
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
                 WHERE name = :name AND (:held = '{{}}' OR NOT {IS_HELD})"
            ))?;
            let mut rows = select.query(named_params! { ":name": name, ":held": held })?;
            let mut stats = PlayerStats::default();
            while let Some(row) = rows.next()? {
                if !voided.contains(&row.get::<_, String>(2)?) {
                    stats.add(row.get(0)?, row.get(1)?);
                }
            }
            Ok(stats)
        })
        .await
    }
}

impl PlayerStats {
    fn add(&mut self, score: f64, has_fault: bool) {
        self.played += 1;
        self.score += score;
        self.wins += u32::from(score == 1.0);
        self.losses += u32::from(score == 0.0);
        self.faults += u32::from(has_fault);
    }
}
