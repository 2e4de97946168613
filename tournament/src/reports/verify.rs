//! The check of an export's standings against its records.

use std::collections::{HashMap, HashSet};

use turnstone_protocol::{Games, Record, RecordError};

use crate::{
    Entry, Export, FixtureId, JournalError, MatchSummary, Row, Standings, State, TournamentState,
    results,
};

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
    #[error("match {0}: it is not counted, but no action in the journal took it out")]
    VoidWithoutCause(String),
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
    #[error(
        "the score of {0:?} is right, but not its rank or rating; the release that wrote this export \
         misplaced those who missed a league or never played, so export it again"
    )]
    OutdatedRankOrRating(String),
    #[error("the standings have a line too many")]
    ExtraRow,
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
        let tournament = TournamentState::open(&export.journal)?;
        Ok(Self { export, games, tournament, voided, appealed })
    }

    pub fn add(&mut self, record: &Record) -> Result<(), VerifyError> {
        let match_id = || record.match_id.clone();
        let tag =
            record.tournament.as_ref().ok_or_else(|| VerifyError::NoTournament(match_id()))?;
        let fixture = FixtureId(tag.fixture);
        if self.voided.contains(record.match_id.as_str()) {
            let has_cause =
                self.appealed.contains(&fixture) || self.tournament.schedule.is_dropped(fixture);
            return if has_cause { Ok(()) } else { Err(VerifyError::VoidWithoutCause(match_id())) };
        }
        record
            .verify(self.games)
            .map_err(|error| VerifyError::BadRecord { match_id: match_id(), error })?;
        if !self.tournament.schedule.is_unplayed(fixture) {
            return Err(VerifyError::WrongFixture(match_id()));
        }
        let tournament = &mut self.tournament;
        let scheduled = &tournament.schedule[fixture];
        let seated = scheduled.seats.iter().map(|&entrant| &tournament.entrants[entrant].alias);
        if !seated.eq(&record.players)
            || record.game != tournament.config.phases[scheduled.phase].game
        {
            return Err(VerifyError::WrongPlayersOrGame(match_id()));
        }
        tournament.schedule.add_result(fixture, &MatchSummary::of(record), 0);
        Ok(())
    }

    /// Gives the standings, if they are the export's.
    pub fn finish(self) -> Result<Standings, VerifyError> {
        let Self { export, tournament, .. } = self;
        if tournament.schedule.played() != export.played {
            let counted = export.played;
            return Err(VerifyError::WrongCount {
                counted,
                recorded: tournament.schedule.played(),
            });
        }
        if export.state == State::Finished && tournament.schedule.pending() > 0 {
            return Err(VerifyError::MissingRecords(tournament.schedule.pending()));
        }
        let is_first_release = export.voided.is_none();
        let standings = results::standings(&tournament, None);
        compare(&standings, &export.standings, is_first_release)?;
        for phase in 0..tournament.config.phases.len() {
            let claimed = export.phases.get(phase).map_or(&[][..], Vec::as_slice);
            compare(&results::standings(&tournament, Some(phase)), claimed, is_first_release)
                .map_err(|error| VerifyError::PhaseStandings { phase, error })?;
        }
        Ok(standings)
    }
}

fn compare(
    standings: &Standings,
    claimed: &[Row],
    is_first_release: bool,
) -> Result<(), StandingsError> {
    let by_name: HashMap<&str, &Row> = claimed.iter().map(|row| (row.name.as_str(), row)).collect();
    for row in &standings.rows {
        let Row { rank, score, played, .. } = *row;
        let wrong = || StandingsError::WrongRow { name: row.name.clone(), rank, score, played };
        let mut line = Row::clone(by_name.get(row.name.as_str()).ok_or_else(wrong)?);
        line.entrant = row.entrant;
        if is_first_release {
            line.owed = row.owed;
            line.phase_means.clone_from(&row.phase_means);
        }
        if line == *row {
            continue;
        }
        if is_first_release && (Row { rank, rating: row.rating, ..line }) == *row {
            return Err(StandingsError::OutdatedRankOrRating(row.name.clone()));
        }
        return Err(wrong());
    }
    if standings.rows.len() == claimed.len() { Ok(()) } else { Err(StandingsError::ExtraRow) }
}
