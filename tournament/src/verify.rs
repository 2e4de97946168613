//! A tournament's export, and the check of its standings against its records.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use turnstone_protocol::{Games, Record, RecordError};

use crate::{Entry, JournalEntry, JournalError, Outcome, Row, Standings, State, TournamentState};

/// Why an export is not what its records give.
#[derive(Debug, thiserror::Error)]
pub enum VerifyError {
    #[error(transparent)]
    Journal(#[from] JournalError),
    #[error("match {match_id}: {error}")]
    BadRecord { match_id: String, error: RecordError },
    #[error("match {0}: it is from no tournament")]
    NoTournament(String),
    #[error("match {0}: its place in the schedule is another match's, or there is none")]
    WrongFixture(String),
    #[error("match {0}: its players or its game are not those of the schedule")]
    WrongPlayersOrGame(String),
    #[error("{counted} matches are counted, and {recorded} have records")]
    WrongCount { counted: usize, recorded: usize },
    #[error("it has finished, and {0} scheduled matches have no record")]
    MissingRecords(usize),
    #[error(transparent)]
    Standings(#[from] StandingsError),
    #[error("in phase {}, {error}", .phase + 1)]
    PhaseStandings { phase: usize, error: StandingsError },
}

/// How exported standings differ from those that the records give.
#[derive(Debug, thiserror::Error)]
pub enum StandingsError {
    /// The fields are the row as the records give it.
    #[error(
        "the line of {name:?} is not what the records give: rank {rank}, with {score} from {played} matches"
    )]
    WrongRow { name: String, rank: usize, score: f64, played: u32 },
    #[error("the standings have a line too many")]
    ExtraRow,
}

/// All of a tournament but its records.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Export {
    pub name: String,
    pub state: State,
    pub played: usize,
    pub scheduled: usize,
    pub standings: Vec<Row>,
    /// The standings of each phase alone.
    pub phases: Vec<Vec<Row>>,
    /// How many records there are, with those of voided matches.
    pub stored: usize,
    /// The journal, with no result and no hash of a token.
    pub journal: Vec<JournalEntry>,
}

impl Export {
    pub fn of(mut journal: Vec<JournalEntry>) -> Result<Self, JournalError> {
        let tournament = TournamentState::open(&journal)?;
        journal.retain(|dated| !matches!(dated.entry, Entry::Played { .. }));
        for dated in &mut journal {
            match &mut dated.entry {
                Entry::Entered { entrants } => {
                    for entrant in entrants {
                        entrant.token_hash = None;
                    }
                }
                Entry::Reissued { token_hashes } => {
                    for (_, hash) in token_hashes {
                        hash.clear();
                    }
                }
                _ => {}
            }
        }
        Ok(Self {
            name: tournament.rules.name.clone(),
            state: tournament.state,
            played: tournament.played,
            scheduled: tournament.scheduled(),
            standings: tournament.standings(None).rows,
            phases: (0..tournament.rules.phases.len())
                .map(|phase| tournament.standings(Some(phase)).rows)
                .collect(),
            stored: tournament.version - journal.len(),
            journal,
        })
    }
}

/// Replays every record by the rules, adds them up afresh, and compares that with the export's
/// standings. From the journal it takes only the roster, the schedule and which matches are void.
pub fn verify(
    export: &Export,
    records: &[Record],
    games: &Games,
) -> Result<Standings, VerifyError> {
    let mut tournament = TournamentState::open(&export.journal)?;
    let voided = export.journal.iter().flat_map(|dated| match &dated.entry {
        Entry::Voided { matches, .. } => &matches[..],
        _ => &[],
    });
    let voided: HashSet<&str> = voided.map(|(_, id)| id.as_str()).collect();
    for record in records.iter().filter(|record| !voided.contains(record.match_id.as_str())) {
        let match_id = || record.match_id.clone();
        record
            .verify_with(games)
            .map_err(|error| VerifyError::BadRecord { match_id: match_id(), error })?;
        let tag =
            record.tournament.as_ref().ok_or_else(|| VerifyError::NoTournament(match_id()))?;
        let fixture = tag.fixture;
        let entry = Entry::Played { fixture, outcome: Outcome::of(record), elapsed_ms: 0 };
        if !tournament.fits(&entry) {
            return Err(VerifyError::WrongFixture(match_id()));
        }
        let scheduled = &tournament.fixtures[fixture];
        let seated = scheduled.seats.iter().map(|&entrant| &tournament.entrants[entrant].alias);
        if !seated.eq(&record.players)
            || record.game != tournament.rules.phases[scheduled.phase].game
        {
            return Err(VerifyError::WrongPlayersOrGame(match_id()));
        }
        tournament.apply(&JournalEntry { at_ms: 0, entry });
    }
    if tournament.played != export.played {
        return Err(VerifyError::WrongCount {
            counted: export.played,
            recorded: tournament.played,
        });
    }
    if export.state == State::Finished && tournament.pending > 0 {
        return Err(VerifyError::MissingRecords(tournament.pending));
    }
    let standings = tournament.standings(None);
    compare(&standings, &export.standings)?;
    for phase in 0..tournament.rules.phases.len() {
        let claimed = export.phases.get(phase).map_or(&[][..], Vec::as_slice);
        compare(&tournament.standings(Some(phase)), claimed)
            .map_err(|error| VerifyError::PhaseStandings { phase, error })?;
    }
    Ok(standings)
}

fn compare(standings: &Standings, claimed: &[Row]) -> Result<(), StandingsError> {
    let written = |row: &Row| serde_json::to_string(row).unwrap_or_default();
    let lines: HashSet<String> = claimed.iter().map(written).collect();
    let differs = |row: &&Row| !lines.contains(&written(row));
    match standings.rows.iter().find(differs) {
        Some(&Row { ref name, rank, score, played, .. }) => {
            Err(StandingsError::WrongRow { name: name.clone(), rank, score, played })
        }
        None if standings.rows.len() != claimed.len() => Err(StandingsError::ExtraRow),
        None => Ok(()),
    }
}
