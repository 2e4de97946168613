//! What anyone may know of a tournament. Nothing here has a real name that an alias hides, or a column of the roster.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde::Serialize;
use tokio::sync::Mutex;
use tokio::time::{Duration, Instant};
use turnstone_protocol::Fault;
use turnstone_tournament::{Format, Progress, Rating, State, Status, TournamentState};

use super::Site;
use crate::{Admin, ApiError};

/// While a tournament runs, its ratings are fitted at most this often.
const FRESH: Duration = Duration::from_secs(1);
/// The cross table has this many of the best.
const CROSSED: usize = 40;

/// A table, the ledger's version that it shows, and when it was made.
type CacheEntry = (Arc<PublicStandings>, usize, Instant);

/// The last table of each tournament, by name.
#[derive(Default)]
pub(super) struct Cache(Mutex<HashMap<String, CacheEntry>>);

pub(super) struct PublicStandings {
    pub(super) lines: Vec<Row>,
    pub(super) cross: Vec<Vec<Option<f64>>>,
    pub(super) knockouts: Vec<Knockout>,
}

#[derive(Serialize)]
pub(super) struct Row {
    #[serde(skip)]
    entrant: usize,
    pub(super) rank: usize,
    pub(super) name: String,
    /// False once it is withdrawn or disqualified.
    pub(super) active: bool,
    pub(super) played: u32,
    pub(super) score: f64,
    pub(super) mean: f64,
    pub(super) wins: u32,
    pub(super) rating: Option<Rating>,
    pub(super) walkovers: u32,
    pub(super) absent: u32,
    pub(super) faults: BTreeMap<Fault, u32>,
    pub(super) think_ms: f64,
}

#[derive(Serialize)]
pub(super) struct Knockout {
    /// From 1.
    pub(super) phase: usize,
    pub(super) rounds: Vec<Round>,
}

#[derive(Serialize)]
pub(super) struct Round {
    pub(super) byes: Vec<String>,
    pub(super) ties: Vec<Vec<Side>>,
}

#[derive(Serialize)]
pub(super) struct Side {
    pub(super) name: String,
    pub(super) score: f64,
    /// Whether it goes on, as things stand.
    pub(super) ahead: bool,
}

pub(super) struct Summary {
    pub(super) progress: Progress,
    pub(super) table: Arc<PublicStandings>,
}

impl Summary {
    pub(super) fn is_connected(&self, line: &Row) -> bool {
        self.progress.entrants[line.entrant].connected
    }
}

impl Site {
    pub(super) async fn progress(&self, name: &str) -> Result<Progress, ApiError> {
        Ok(Admin(Arc::clone(&self.hub)).look(name).await?.1)
    }

    pub(super) async fn summary(&self, name: &str) -> Result<Summary, ApiError> {
        // Taken first, so that nothing in the cache is newer than what is seen here.
        let mut cache = self.summaries.0.lock().await;
        let (ledger, progress) = Admin(Arc::clone(&self.hub)).look(name).await?;
        let version = ledger.version;
        let is_good = |(_, shown, made): &&CacheEntry| {
            *shown == version || (ledger.state == State::Running && made.elapsed() < FRESH)
        };
        if let Some((table, ..)) = cache.get(name).filter(is_good) {
            return Ok(Summary { progress, table: Arc::clone(table) });
        }
        let table = self
            .hub
            .pages
            .run(move || Arc::new(PublicStandings::of(&ledger)))
            .await
            .map_err(ApiError::Unavailable)?;
        cache.insert(name.to_owned(), (Arc::clone(&table), version, Instant::now()));
        Ok(Summary { progress, table })
    }
}

impl PublicStandings {
    fn of(ledger: &TournamentState) -> Self {
        let line = |row: turnstone_tournament::Row| Row {
            entrant: row.entrant,
            rank: row.rank,
            name: row.alias,
            active: row.status == Status::Active,
            played: row.played,
            score: row.score,
            mean: row.mean,
            wins: row.wins,
            rating: row.rating,
            walkovers: row.walkovers,
            absent: row.absent,
            faults: row.faults,
            think_ms: row.think_ms,
        };
        let lines: Vec<Row> = ledger.standings(None).rows.into_iter().map(line).collect();
        let best: Vec<usize> = lines.iter().take(CROSSED).map(|line| line.entrant).collect();
        let alias = |entrant: usize| ledger.entrants[entrant].alias.clone();
        let round = |bracket: turnstone_tournament::Bracket| {
            let tie = |tie: &turnstone_tournament::Tie| {
                let side = |(place, &(entrant, score))| Side {
                    name: alias(entrant),
                    score,
                    ahead: place < tie.advancing,
                };
                tie.entrants.iter().enumerate().map(side).collect()
            };
            Round {
                byes: bracket.byes.iter().copied().map(alias).collect(),
                ties: bracket.ties.iter().map(tie).collect(),
            }
        };
        let phases = (0..ledger.rules.phases.len())
            .filter(|&phase| ledger.rules.phases[phase].format == Format::Knockout);
        let knockouts = phases.map(|phase| Knockout {
            phase: phase + 1,
            rounds: ledger.brackets(phase).into_iter().map(round).collect(),
        });
        Self {
            cross: ledger.cross_table(&best),
            lines,
            knockouts: knockouts.filter(|one| !one.rounds.is_empty()).collect(),
        }
    }
}
