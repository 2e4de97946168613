//! A tournament's public standings.
//!
//! Nothing here has a column of the roster. Only the presenter's screen asks for a real name that an alias hides.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde::Serialize;
use tokio::sync::Mutex;
use tokio::time::{Duration, Instant};
use turnstone_protocol::Fault;
use turnstone_tournament::{
    Entrant, EntrantId, Entrants, Format, Progress, Rating, State, Status, Tie, TournamentState,
    privacy, results, show,
};

use super::site::Site;
use crate::tournaments::{ApiError, Overview};

/// While a tournament runs, its ratings are fitted at most this often.
const REFIT_INTERVAL: Duration = Duration::from_secs(1);
/// The cross table has this many of the best entrants.
const CROSS_TABLE_SIZE: usize = 100;

struct CacheEntry {
    standings: Arc<PublicStandings>,
    /// The version of the tournament that `standings` shows.
    version: usize,
    /// Its entrants, whom the rows point to. An edit, or another tournament of this name, has others.
    entrants: Entrants,
    made_at: Instant,
}

/// The last standings of each tournament, by its name.
#[derive(Default)]
pub(super) struct StandingsCache(Mutex<HashMap<String, CacheEntry>>);

pub(super) struct PublicStandings {
    pub(super) rows: Vec<Row>,
    pub(super) cross: Vec<Vec<Option<f64>>>,
    pub(super) knockouts: Vec<Knockout>,
}

#[derive(Serialize)]
pub(super) struct Row {
    #[serde(skip)]
    pub(super) entrant: EntrantId,
    pub(super) rank: usize,
    pub(super) name: String,
    /// False once the entrant is withdrawn, or in a tournament that is not anonymous, disqualified.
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
    /// Matches that the entrant has yet to make up. Any rank it below the rest.
    pub(super) owed: usize,
}

#[derive(Serialize)]
pub(super) struct Knockout {
    /// The phase's number, counted from 1.
    pub(super) phase: usize,
    pub(super) rounds: Vec<Round>,
}

#[derive(Serialize)]
pub(super) struct Round {
    pub(super) byes: Vec<String>,
    pub(super) ties: Vec<Vec<Side>>,
    /// How many rounds follow it: 0 for the final.
    pub(super) rounds_after: usize,
}

#[derive(Serialize)]
pub(super) struct Side {
    pub(super) name: String,
    pub(super) score: f64,
    /// Whether the entrant goes on to the next round, as things stand.
    pub(super) ahead: bool,
    /// Whether all its tie's matches have been played.
    pub(super) decided: bool,
}

/// What a tournament's page shows.
pub(super) struct Summary {
    pub(super) progress: Progress,
    pub(super) standings: Arc<PublicStandings>,
}

impl Summary {
    pub(super) fn is_connected(&self, row: &Row) -> bool {
        self.progress.entrants[row.entrant].connected
    }
}

impl Site {
    pub(super) async fn progress(&self, name: &str) -> Result<Overview, ApiError> {
        Ok(self.tournaments.overview(name).await)
    }

    pub(super) async fn summary(&self, name: &str) -> Result<Summary, ApiError> {
        // The cache is locked first, so that nothing in it is newer than the state that is seen here.
        let mut cache = self.standings.0.lock().await;
        let (tournament, progress) = self.tournaments.snapshot(name).await?;
        let version = tournament.version;
        let entrants = tournament.entrants.clone();
        if let Some(cached) = cache.get(name).filter(|one| one.entrants.is_clone_of(&entrants)) {
            let is_recent = cached.made_at.elapsed() < REFIT_INTERVAL;
            if cached.version == version || (tournament.state == State::Running && is_recent) {
                return Ok(Summary { progress, standings: Arc::clone(&cached.standings) });
            }
        }
        let make = move || match show::show_step(&tournament) {
            Some(step) => {
                PublicStandings::of(&privacy::for_the_public(&show::as_shown_at(&tournament, step)))
            }
            None => PublicStandings::of(&privacy::for_the_public(&tournament)),
        };
        let standings = Arc::new(self.page_pool.run(make).await?);
        let entry = CacheEntry {
            standings: Arc::clone(&standings),
            version,
            entrants,
            made_at: Instant::now(),
        };
        cache.insert(name.to_owned(), entry);
        Ok(Summary { progress, standings })
    }
}

impl PublicStandings {
    pub(super) fn of(tournament: &TournamentState) -> Self {
        let public_row = |row: turnstone_tournament::Row| Row {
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
            owed: row.owed,
        };
        let rows: Vec<Row> =
            results::standings(tournament, None).rows.into_iter().map(public_row).collect();
        let best: Vec<EntrantId> =
            rows.iter().take(CROSS_TABLE_SIZE).map(|row| row.entrant).collect();
        Self {
            cross: results::cross_table(tournament, &best),
            rows,
            knockouts: knockouts(tournament),
        }
    }
}

fn knockouts(tournament: &TournamentState) -> Vec<Knockout> {
    let phases = tournament.config.phases.iter().enumerate();
    let knockouts =
        phases.filter(|(_, phase)| phase.format == Format::Knockout).map(|(phase, _)| Knockout {
            phase: phase + 1,
            rounds: rounds(tournament, phase, |one| &one.alias),
        });
    knockouts.filter(|knockout| !knockout.rounds.is_empty()).collect()
}

/// A knockout's rounds so far, with each player called by its `name`.
pub(super) fn rounds(
    tournament: &TournamentState,
    phase: usize,
    name: fn(&Entrant) -> &String,
) -> Vec<Round> {
    let name_of = |entrant: EntrantId| name(&tournament.entrants[entrant]).clone();
    let sides = |tie: &Tie| {
        let side = |(place, &(entrant, score))| Side {
            name: name_of(entrant),
            score,
            ahead: place < tie.advancing,
            decided: tie.is_decided,
        };
        tie.entrants.iter().enumerate().map(side).collect()
    };
    let rounds = results::brackets(tournament, phase).into_iter().map(|bracket| Round {
        byes: bracket.byes.iter().copied().map(name_of).collect(),
        ties: bracket.ties.iter().map(sides).collect(),
        rounds_after: bracket.rounds_after,
    });
    rounds.collect()
}
