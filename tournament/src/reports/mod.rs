//! What the staff and the students are told: progress, a student's own versions, forecasts and exports.

mod export;
mod forecast;
mod luck;
mod own_ladder;
mod own_report;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use turnstone_protocol::work::HostTools;

use crate::{
    Deadline, Entrant, EntrantId, Fixture, IssuedToken, Placing, ProgramState, StaffMember, State,
    Status, Submission, TournamentState, Version, ladder, play, results,
};
pub use export::*;
pub use forecast::*;
pub use luck::*;
pub use own_ladder::{MatchRequest, OwnDemands, OwnLadder, OwnMatch, latest_losses, own_ladder};
pub use own_report::*;

/// What an action did, or in a dry run would do.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ActionResult {
    #[serde(rename = "passes")]
    pub tokens: Vec<IssuedToken>,
    pub notes: Vec<String>,
    /// The entrants whose score, rank or matches the action touches.
    #[serde(default)]
    pub touched: Vec<Touched>,
    /// The ids of the played matches that the action touches.
    #[serde(default)]
    pub matches: Vec<String>,
    /// Whether the action changes a student's total in a tournament that has finished.
    #[serde(default)]
    pub changes_final_grades: bool,
}

impl ActionResult {
    pub fn of_note(note: &str) -> Self {
        Self { notes: vec![note.to_owned()], ..Self::default() }
    }
}

/// What an action does to one entrant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Touched {
    pub name: String,
    /// How many of the entrant's matches are added, dropped, to be played again, or to be forfeited.
    pub matches: usize,
    /// How many of those count in the entrant's score. Another's make-up does not.
    pub scored_matches: usize,
    pub before: Placing,
    /// Where the entrant stands right after the action, before any of those matches is played.
    pub after: Placing,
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
    /// Whether `scheduled` may still grow, because an adaptive phase has not ended.
    #[serde(default)]
    pub is_open_ended: bool,
    pub running: usize,
    /// How many make-ups and matches to be played again there are.
    #[serde(default)]
    pub waiting: usize,
    pub entrants: Vec<EntrantStatus>,
    pub log: Vec<LogEntry>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hosted: Option<HostedProgress>,
}

impl Progress {
    /// The number of matches in all, such as "240" or "at least 240".
    pub fn total_in_words(&self) -> String {
        format!("{}{}", if self.is_open_ended { "at least " } else { "" }, self.scheduled)
    }

    /// The word that goes before an estimate of the time that is left.
    pub fn about_or_at_least(&self) -> &'static str {
        if self.is_open_ended { "at least" } else { "about" }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct HostedProgress {
    /// How many versions are yet to be built.
    pub builds: usize,
    /// How many matches are scheduled, and have yet to go to a worker.
    pub queued: usize,
    /// Whether any of its jobs is with a worker, or is waiting for one.
    pub is_busy: bool,
    pub workers: Vec<WorkerStatus>,
    /// How many matches have been void through the host's fault.
    pub voids: usize,
    /// What is holding up its jobs, if anything is.
    pub trouble: Option<String>,
    /// At the pace of its latest matches.
    pub seconds_left: Option<u64>,
    /// How many of the results came from each model of processor.
    pub processors: BTreeMap<String, usize>,
    /// The class's deadline, until it has taken effect.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub uploads_until: Option<Deadline>,
    /// The entrants that have a later deadline, until it has taken effect.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub extensions: Vec<(String, Deadline)>,
    /// The entrants whose versions are yet to be built, first in line first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub build_queue: Vec<String>,
    #[serde(default)]
    pub tools: HostTools,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorkerStatus {
    pub host: String,
    pub core: usize,
    pub processor: String,
    pub is_busy: bool,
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
    /// Whether the entrant is connected, but has missed `ready` twice running and not answered since.
    #[serde(default)]
    pub unresponsive: bool,
    /// How many of the waiting matches wait for this entrant to come.
    #[serde(default)]
    pub awaited: usize,
    /// How many matches the entrant is owed, as in the standings.
    #[serde(default)]
    pub owed: usize,
    /// In a hosted tournament, the state of a student's program.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub program: Option<ProgramState>,
    /// Why the host keeps failing to play the entrant's matches.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub flagged: Option<String>,
    /// Whether its newest submission has failed, even if an earlier one is in play.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[serde(rename = "last_hand_in_failed")]
    pub last_submission_failed: bool,
}

/// What the staff, or its owner, may see of how one entrant's program has fared.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EntrantLogs {
    pub submission: Submission,
    /// That of its newest version.
    pub build_log: String,
    pub faults: Vec<FaultReport>,
}

/// A match that a hosted program forfeited.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FaultReport {
    #[serde(rename = "match")]
    pub match_id: String,
    pub version: String,
    /// Worded to follow "it", and with the end of any trace.
    pub verdict: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LogEntry {
    pub at_ms: u64,
    pub what: String,
    /// `None` for what the server or a student did, and for an action from before the log had names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<StaffMember>,
}

impl std::fmt::Display for LogEntry {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if let Some(by) = &self.by {
            write!(f, "[{by}] ")?;
        }
        f.write_str(&self.what)
    }
}

fn log_entries(tournament: &TournamentState) -> Vec<LogEntry> {
    let lines = tournament.log.iter().cloned().enumerate();
    let entries = lines.map(|(place, (at_ms, what))| LogEntry {
        at_ms,
        what,
        by: tournament.signatures.get(&place).cloned(),
    });
    entries.collect()
}

/// The tournament's progress. The slices are indexed by entrant; a baseline always counts as connected.
pub fn progress(
    tournament: &TournamentState,
    connected: &[bool],
    unresponsive: &[bool],
    is_absent: impl Fn(EntrantId) -> bool,
) -> Progress {
    let TournamentState { programs, schedule, .. } = tournament;
    let owed = results::owed(tournament, None);
    let has_failed = |version: &Version| programs.state_of(version) == ProgramState::Failed;
    let status_of = |(id, entrant): (EntrantId, &Entrant)| EntrantStatus {
        name: entrant.name.clone(),
        status: entrant.status,
        connected: connected[id] || entrant.bot().is_some(),
        absent: is_absent(id),
        played: tournament.ladder.matches_of_entrant(id),
        to_play: ladder::ladder_matches_due(tournament, id),
        unresponsive: unresponsive[id],
        awaited: 0,
        owed: owed[id],
        program: (tournament.config.is_hosted() && entrant.bot().is_none() && !entrant.has_nobody)
            .then(|| programs.submission(id, "").state),
        flagged: programs.flagged().get(&id).cloned(),
        last_submission_failed: programs.versions(id).last().is_some_and(has_failed),
    };
    let mut entrants: Vec<EntrantStatus> = tournament.entrants.with_ids().map(status_of).collect();
    let due_on_ladder: usize = entrants.iter().map(|status| status.to_play).sum();
    for &entrant in schedule.results().flat_map(|(_, fixture, _)| fixture.contestants()) {
        entrants[entrant].played += 1;
    }
    for &entrant in schedule.pending_fixtures().flat_map(Fixture::contestants) {
        entrants[entrant].to_play += 1;
    }
    let name_of = |id: EntrantId| tournament.entrants[id].name.clone();
    for &entrant in schedule.waiting_fixtures().flat_map(Fixture::contestants) {
        let own = &mut entrants[entrant];
        let is_here = own.status == Status::Active && own.connected && !own.unresponsive;
        own.to_play += 1;
        own.awaited += usize::from(!is_here);
    }
    Progress {
        name: tournament.config.name.clone(),
        state: tournament.state,
        reason: tournament.reason.clone().filter(|reason| !reason.is_empty()),
        phase: tournament
            .has_begun()
            .then(|| tournament.schedule.phase().unwrap_or_default().number()),
        phases: tournament.config.phases.len(),
        played: tournament.schedule.played() + tournament.ladder.played(),
        scheduled: play::scheduled(tournament) + tournament.ladder.played() + due_on_ladder,
        is_open_ended: play::is_open_ended(tournament),
        running: 0,
        waiting: tournament.schedule.waiting().len(),
        entrants,
        log: log_entries(tournament),
        hosted: tournament.config.is_hosted().then(|| HostedProgress {
            builds: play::awaited_builds(tournament).count(),
            voids: tournament.host_faults,
            queued: due_on_ladder,
            build_queue: play::awaited_builds(tournament).map(|(id, _)| name_of(id)).collect(),
            uploads_until: tournament.open_deadline(),
            extensions: tournament
                .open_extensions()
                .map(|(id, until)| (name_of(id), until))
                .collect(),
            processors: processors(tournament),
            tools: tournament.tools(),
            ..HostedProgress::default()
        }),
    }
}

fn processors(tournament: &TournamentState) -> BTreeMap<String, usize> {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for processor in
        tournament.schedule.results().filter_map(|(.., outcome)| outcome.processor.as_deref())
    {
        *counts.entry(processor).or_default() += 1;
    }
    counts.into_iter().map(|(processor, count)| (processor.to_owned(), count)).collect()
}
