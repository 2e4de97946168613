//! The reports that the admin API returns: an action's result, and a tournament's progress.

use serde::{Deserialize, Serialize};

use crate::{IssuedToken, State, Status, TournamentState};

/// What an action did.
#[derive(Clone, Serialize, Deserialize)]
pub struct ActionResult {
    pub passes: Vec<IssuedToken>,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Progress {
    pub name: String,
    pub state: State,
    /// Why the tournament is paused.
    pub reason: Option<String>,
    /// The current phase, counted from 1; `None` before the start.
    pub phase: Option<usize>,
    pub phases: usize,
    pub played: usize,
    pub scheduled: usize,
    pub running: usize,
    pub entrants: Vec<EntrantStatus>,
    pub log: Vec<LogEntry>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EntrantStatus {
    pub name: String,
    pub status: Status,
    pub connected: bool,
    /// Whether the entrant is forfeiting its matches.
    pub absent: bool,
    pub played: usize,
    pub to_play: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LogEntry {
    pub at_ms: u64,
    pub what: String,
}

impl TournamentState {
    /// The tournament's progress. `connected` is indexed by entrant; a baseline always counts as connected.
    pub fn progress(&self, connected: &[bool], is_absent: impl Fn(usize) -> bool) -> Progress {
        let status_of = |(index, one): (usize, &crate::Entrant)| EntrantStatus {
            name: one.name.clone(),
            status: one.status,
            connected: connected[index] || one.bot().is_some(),
            absent: is_absent(index),
            played: 0,
            to_play: 0,
        };
        let mut entrants: Vec<EntrantStatus> =
            self.entrants.iter().enumerate().map(status_of).collect();
        for (_, fixture, _) in self.results() {
            for &entrant in &fixture.seats {
                entrants[entrant].played += 1;
            }
        }
        for fixture in self.pending_fixtures() {
            for &entrant in &self.fixtures[fixture].seats {
                entrants[entrant].to_play += 1;
            }
        }
        Progress {
            name: self.rules.name.clone(),
            state: self.state,
            reason: self.reason.clone().filter(|reason| !reason.is_empty()),
            phase: self.phase().map(|phase| phase + 1),
            phases: self.rules.phases.len(),
            played: self.played,
            scheduled: self.scheduled(),
            running: 0,
            entrants,
            log: self
                .log
                .iter()
                .map(|(at_ms, what)| LogEntry { at_ms: *at_ms, what: what.clone() })
                .collect(),
        }
    }
}
