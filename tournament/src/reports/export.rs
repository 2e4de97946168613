//! A tournament's export: its standings, and the journal from which they can be checked.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::progress::processors;
use crate::{Entry, JournalEntry, JournalError, Row, State, TournamentState, play, results};

/// All of a tournament but its records, and the matches of any ladder.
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
    /// The journal, with no result, no hash of a token and no secret of the deals.
    pub journal: Vec<JournalEntry>,
    /// The ids of the stored matches that do not count. An export of the first release has no such list.
    pub voided: Option<Vec<String>>,
    /// How many make-ups and matches to be played again are still waiting.
    #[serde(default)]
    pub waiting: usize,
    /// How many of the results came from each model of processor, if workers played them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub processors: BTreeMap<String, usize>,
}

impl Export {
    pub fn of(mut journal: Vec<JournalEntry>) -> Result<Self, JournalError> {
        let tournament = TournamentState::open(&journal)?;
        let stored =
            journal.iter().filter(|dated| matches!(dated.entry, Entry::Played { .. })).count();
        journal
            .retain(|dated| !matches!(dated.entry, Entry::Played { .. } | Entry::LadderPlayed(_)));
        for dated in &mut journal {
            match &mut dated.entry {
                Entry::Entered { entrants } | Entry::Edited { entrants, .. } => {
                    for entrant in entrants {
                        entrant.token_hash = None;
                    }
                }
                Entry::Reissued { token_hashes } => {
                    for (_, hash) in token_hashes {
                        hash.clear();
                    }
                }
                Entry::Scheduled { stage, .. } => stage.secret = None,
                _ => {}
            }
        }
        Ok(Self {
            name: tournament.config.name.clone(),
            state: tournament.state,
            played: tournament.schedule.played(),
            scheduled: play::scheduled(&tournament),
            standings: results::standings(&tournament, None).rows,
            phases: (0..tournament.config.phases.len())
                .map(|phase| results::standings(&tournament, Some(phase)).rows)
                .collect(),
            stored,
            journal,
            voided: Some(tournament.schedule.voided().iter().cloned().collect()),
            waiting: tournament.schedule.waiting().len(),
            processors: processors(&tournament),
        })
    }

    /// The names of those who are owed matches, and so rank below the rest.
    pub fn owed(&self) -> Vec<&str> {
        self.standings.iter().filter(|row| row.owed > 0).map(|row| row.name.as_str()).collect()
    }
}
