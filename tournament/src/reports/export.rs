//! A tournament's export, which has its standings and its journal, and the check of an export against the records.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::{Deserialize, Serialize};
use turnstone_protocol::{Games, Record};

use super::processors;
use crate::entrants::MEMBERS;
use crate::state::Part;
use crate::{
    Entry, FixtureId, JournalEntry, JournalError, MatchSummary, Row, Standings, State,
    TournamentState, play, results,
};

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
            dated.entry.visit(&mut |part| match part {
                Part::NewEntrants(entrants) => {
                    entrants.iter_mut().for_each(|new| new.token_hash = None)
                }
                Part::TokenHashes(hashes) => hashes.iter_mut().for_each(|(_, hash)| hash.clear()),
                Part::NewStage(stage) => stage.secret = None,
                _ => {}
            });
        }
        let rows = |phase| results::standings(&tournament, phase).rows;
        Ok(Self {
            name: tournament.config.name.clone(),
            state: tournament.state,
            played: tournament.schedule.played(),
            scheduled: play::scheduled(&tournament),
            standings: rows(None),
            phases: tournament.config.phase_ids().map(Some).map(rows).collect(),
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

/// Why an export is not what its records give.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct VerifyError(String);

fn untrue<T>(why: impl ToString) -> Result<T, VerifyError> {
    Err(VerifyError(why.to_string()))
}

/// Checks an export against all its records at once. See [`Verifier`].
pub fn verify(
    export: &Export,
    records: &[Record],
    games: &Games,
) -> Result<Standings, VerifyError> {
    let mut verifier = Verifier::new(export, games)?;
    for record in records {
        verifier.add(record)?;
    }
    verifier.finish()
}

/// Replays every record by the rules, adds them up afresh, and compares that with the export's
/// standings. From the export it takes only the roster, the schedule and which matches are void.
///
/// It takes the records one at a time, in any order, and keeps only their results.
pub struct Verifier<'a> {
    export: &'a Export,
    games: &'a Games,
    tournament: TournamentState,
    /// The ids of the matches that do not count.
    voided: HashSet<&'a str>,
    /// The fixtures that an admin has voided or had played again.
    appealed: HashSet<FixtureId>,
}

impl<'a> Verifier<'a> {
    pub fn new(export: &'a Export, games: &'a Games) -> Result<Self, VerifyError> {
        let named = export.journal.iter().flat_map(|dated| match &dated.entry {
            Entry::Voided { matches, .. }
            | Entry::ReplayOrdered { matches, .. }
            | Entry::Undone { replays: matches } => &matches[..],
            _ => &[],
        });
        let voided = match &export.voided {
            Some(ids) => ids.iter().map(String::as_str).collect(),
            None => named.clone().map(|(_, id)| id.as_str()).collect(),
        };
        let appealed = named.map(|&(fixture, _)| fixture).collect();
        let tournament = TournamentState::open(&export.journal).or_else(untrue)?;
        tournament.config.provide_games(games).or_else(untrue)?;
        Ok(Self { export, games, tournament, voided, appealed })
    }

    pub fn add(&mut self, record: &Record) -> Result<(), VerifyError> {
        self.count(record).or_else(|why| untrue(format!("match {}: {why}", record.match_id)))
    }

    fn count(&mut self, record: &Record) -> Result<(), VerifyError> {
        let Some(tag) = &record.tournament else {
            return untrue("it does not belong to a tournament");
        };
        if play::position_of(&self.tournament, FixtureId(tag.fixture)) != record.position.as_deref()
        {
            return untrue("its test position does not match the schedule");
        }
        let TournamentState { config, entrants, schedule, .. } = &mut self.tournament;
        let fixture = FixtureId(tag.fixture);
        if self.voided.contains(record.match_id.as_str()) {
            if !self.appealed.contains(&fixture) && !schedule.is_dropped(fixture) {
                return untrue("it is not counted, but no action in the journal removed it");
            }
            return Ok(());
        }
        record.verify(self.games).or_else(untrue)?;
        if !schedule.is_unplayed(fixture) {
            return untrue("its place in the schedule belongs to another match, or does not exist");
        }
        let seated = schedule[fixture].seats.iter().map(|&entrant| &entrants[entrant].alias);
        if !seated.eq(&record.players) || record.game != config.phases[schedule[fixture].phase].game
        {
            return untrue("its players or its game do not match the schedule");
        }
        schedule.add_result(fixture, &MatchSummary::of(record), 0);
        Ok(())
    }

    /// Gives the standings, if they are the export's.
    pub fn finish(self) -> Result<Standings, VerifyError> {
        let Self { export, tournament, .. } = self;
        let (counted, recorded) = (export.played, tournament.schedule.played());
        if counted != recorded {
            return untrue(format!("{counted} matches are counted, and {recorded} have records"));
        }
        let missing = tournament.schedule.pending();
        if export.state == State::Finished && missing > 0 {
            return untrue(format!(
                "it has finished, and {missing} scheduled matches have no record"
            ));
        }
        let is_first_release = export.voided.is_none();
        let standings = results::standings(&tournament, None);
        compare(&standings, &export.standings, is_first_release)?;
        for phase in tournament.config.phase_ids() {
            let claimed = export.phases.get(phase.0).map_or(&[][..], Vec::as_slice);
            compare(&results::standings(&tournament, Some(phase)), claimed, is_first_release)
                .or_else(|why| untrue(format!("in phase {}, {why}", phase.number())))?;
        }
        Ok(standings)
    }
}

fn compare(
    standings: &Standings,
    claimed: &[Row],
    is_first_release: bool,
) -> Result<(), VerifyError> {
    let by_name: HashMap<&str, &Row> = claimed.iter().map(|row| (row.name.as_str(), row)).collect();
    for row in &standings.rows {
        let Row { ref name, rank, score, played, .. } = *row;
        let wrong = || {
            VerifyError(format!(
                "the line of {name:?} is not what the records give: rank {rank}, with {score} from {played} matches"
            ))
        };
        let mut line = Row::clone(by_name.get(name.as_str()).ok_or_else(wrong)?);
        // Another release may have worded the reason differently.
        line.not_playing = line.not_playing.map(|why| row.not_playing.clone().unwrap_or(why));
        line.entrant = row.entrant;
        // An earlier release left a team's later members out of its columns.
        if line.extra.len() == 1 && line.extra[0].0 == MEMBERS {
            line.extra.clone_from(&row.extra);
        }
        if is_first_release {
            line.owed = row.owed;
            line.phase_means.clone_from(&row.phase_means);
        }
        if line == *row {
            continue;
        }
        if is_first_release && (Row { rank, rating: row.rating, ..line }) == *row {
            return untrue(format!(
                "the score of {name:?} is right, but not its rank or rating; the release that wrote this export \
                 misplaced those who missed a league or never played, so export it again"
            ));
        }
        return Err(wrong());
    }
    if standings.rows.len() == claimed.len() {
        Ok(())
    } else {
        untrue("the standings have an extra line")
    }
}
