//! A tournament's export, and the check of its standings against its records.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use turnstone_protocol::Record;

use crate::{Entry, JournalEntry, Outcome, Row, Standings, State, TournamentState};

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
    pub fn of(mut journal: Vec<JournalEntry>) -> Result<Self, String> {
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
pub fn verify(export: &Export, records: &[Record]) -> Result<Standings, String> {
    let mut tournament = TournamentState::open(&export.journal)?;
    let voided = export.journal.iter().flat_map(|dated| match &dated.entry {
        Entry::Voided { matches, .. } => &matches[..],
        _ => &[],
    });
    let voided: HashSet<&str> = voided.map(|(_, id)| id.as_str()).collect();
    for record in records.iter().filter(|record| !voided.contains(record.match_id.as_str())) {
        let untrue = |why: &str| format!("match {}: {why}", record.match_id);
        record.verify().map_err(|error| untrue(&error.to_string()))?;
        let fixture =
            record.tournament.as_ref().ok_or_else(|| untrue("it is from no tournament"))?.fixture;
        let entry = Entry::Played { fixture, outcome: Outcome::of(record), elapsed_ms: 0 };
        if !tournament.fits(&entry) {
            return Err(untrue("its place in the schedule is another match's, or there is none"));
        }
        let scheduled = &tournament.fixtures[fixture];
        let seated = scheduled.seats.iter().map(|&entrant| &tournament.entrants[entrant].alias);
        if !seated.eq(&record.players)
            || record.game != tournament.rules.phases[scheduled.phase].game
        {
            return Err(untrue("its players or its game are not those of the schedule"));
        }
        tournament.apply(&JournalEntry { at_ms: 0, entry });
    }
    if tournament.played != export.played {
        return Err(format!(
            "{} matches are counted, and {} have records",
            export.played, tournament.played
        ));
    }
    if export.state == State::Finished && tournament.pending > 0 {
        return Err(format!(
            "it has finished, and {} scheduled matches have no record",
            tournament.pending
        ));
    }
    let standings = tournament.standings(None);
    compare(&standings, &export.standings)?;
    for phase in 0..tournament.rules.phases.len() {
        let claimed = export.phases.get(phase).map_or(&[][..], Vec::as_slice);
        compare(&tournament.standings(Some(phase)), claimed)
            .map_err(|why| format!("in phase {}, {why}", phase + 1))?;
    }
    Ok(standings)
}

fn compare(standings: &Standings, claimed: &[Row]) -> Result<(), String> {
    let written = |row: &Row| serde_json::to_string(row).unwrap_or_default();
    let lines: HashSet<String> = claimed.iter().map(written).collect();
    let differs = |row: &&Row| !lines.contains(&written(row));
    match standings.rows.iter().find(differs) {
        Some(Row { name, rank, score, played, .. }) => Err(format!(
            "the line of {name:?} is not what the records give: rank {rank}, with {score} from {played} matches"
        )),
        None if standings.rows.len() != claimed.len() => {
            Err("the standings have a line too many".to_owned())
        }
        None => Ok(()),
    }
}
