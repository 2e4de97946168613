//! What a student is told of its own submissions.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::matches::LadderPlayer;
use crate::state::late;
use crate::{
    Deadline, EntrantId, HeadToHead, LadderRatings, LatePenalty, ProgramState, Rating,
    TournamentState, Version, ladder, play,
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OwnReport {
    pub name: String,
    pub alias: String,
    /// `None` if the tournament takes no uploads.
    pub uploads: Option<OwnUploads>,
    /// The number of the version that plays.
    pub in_play: Option<usize>,
    /// If none does, the number of a version that forfeited in its trial, and would be graded all the same.
    #[serde(default)]
    pub last_resort: Option<usize>,
    /// The number of the version that was last submitted, or gone back to.
    pub latest: Option<usize>,
    /// Newest first.
    pub versions: Vec<VersionReport>,
}

impl OwnReport {
    /// Which version plays, as a clause for its author.
    pub fn what_plays(&self) -> String {
        match (self.in_play, self.last_resort) {
            (Some(number), _) => format!("version {number} is in play"),
            (None, Some(number)) => format!(
                "no version is in play; if none of yours passes its trial, version {number} is \
                 graded as it is, and loses each game that it forfeits"
            ),
            (None, None) => "you have no version that can play".to_owned(),
        }
    }
}

/// One version, with what its build wrote.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct VersionDetails {
    #[serde(flatten)]
    pub report: VersionReport,
    pub build_log: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OwnUploads {
    /// With any extension.
    pub until: Deadline,
    /// Why no upload would be taken now, if none would.
    pub closed: Option<String>,
    /// How many more new versions may be submitted now.
    pub left: u64,
    pub per_day: u64,
    pub upload_mb: u64,
    /// `None` if lateness costs nothing.
    pub late: Option<LateTerms>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LateTerms {
    /// With any extension.
    pub due: Deadline,
    /// The penalty, as a sentence.
    pub rule: String,
    /// What new files would lose now.
    pub penalty: Option<LatePenalty>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct VersionReport {
    pub number: usize,
    pub hash: String,
    /// When it first came, in milliseconds since 1970.
    pub received_ms: u64,
    pub state: VersionState,
    /// While it is queued or being built, its place among the builds, from 1.
    pub place_in_queue: Option<usize>,
    pub language: String,
    /// Why it failed.
    pub verdict: Option<String>,
    /// What is lost if this version is the one that is graded.
    pub late_penalty: Option<LatePenalty>,
    /// On the ladder.
    pub played: usize,
    pub faults: usize,
    pub rating: Option<Rating>,
    /// The number of the last version before it that could play, and how it has fared against that.
    pub against_last: Option<(usize, HeadToHead)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum VersionState {
    Queued,
    Building,
    /// The host has failed to build it, and will try again.
    Delayed,
    /// A newer version came before its turn to be built.
    Skipped,
    Failed,
    Ready,
}

display_as_in_json!(VersionState);

/// What the journal does not tell of the builds that are yet to be done.
#[derive(Clone, Debug, Default)]
pub struct BuildQueue {
    pub workers: usize,
    /// The hashes of the versions that the host has failed to build.
    pub delayed: HashSet<String>,
}

pub fn own_report(
    tournament: &TournamentState,
    entrant: EntrantId,
    ratings: &LadderRatings,
    queue: &BuildQueue,
    now_ms: u64,
) -> OwnReport {
    let charged = tournament.charged_uploads(entrant, now_ms).len() as u64;
    let uploads = tournament.config.upload_terms().map(|terms| OwnUploads {
        until: tournament.deadline_of(entrant, terms),
        closed: tournament.check_is_open(entrant, now_ms).err().map(|why| why.to_string()),
        left: terms.per_day.saturating_sub(charged),
        per_day: terms.per_day,
        upload_mb: terms.upload_mb,
        late: late_terms(tournament, entrant, now_ms),
    });
    let report = |version| version_report(tournament, entrant, version, ratings, queue);
    let mut versions: Vec<VersionReport> =
        tournament.programs.distinct_versions(entrant).map(report).collect();
    versions.reverse();
    let ready = tournament.programs.newest_ready(entrant).map(|version| version.number);
    let graded = tournament.programs.in_play(entrant).map(|(version, _)| version.number);
    OwnReport {
        name: tournament.entrants[entrant].name.clone(),
        alias: tournament.entrants[entrant].alias.clone(),
        uploads,
        in_play: ready,
        last_resort: graded.filter(|_| ready.is_none()),
        latest: tournament.programs.versions(entrant).last().map(|version| version.number),
        versions,
    }
}

fn late_terms(tournament: &TournamentState, entrant: EntrantId, now_ms: u64) -> Option<LateTerms> {
    Some(LateTerms {
        due: late::due_of(tournament, entrant)?.deadline(),
        rule: tournament.config.rubric().late_rule()?,
        penalty: late::penalty_at(tournament, entrant, now_ms),
    })
}

fn version_report(
    tournament: &TournamentState,
    entrant: EntrantId,
    version: &Version,
    ratings: &LadderRatings,
    queue: &BuildQueue,
) -> VersionReport {
    let player = LadderPlayer { entrant, version: version.number };
    let hash = version.hash().unwrap_or_default();
    let is_awaited = tournament
        .programs
        .awaited_build(entrant)
        .is_some_and(|awaited| awaited.number == version.number);
    let (state, place_in_queue) = match tournament.programs.state_of(version) {
        ProgramState::Ready => (VersionState::Ready, None),
        ProgramState::Failed | ProgramState::Missing => (VersionState::Failed, None),
        ProgramState::Building if !is_awaited => (VersionState::Skipped, None),
        ProgramState::Building if queue.delayed.contains(hash) => (VersionState::Delayed, None),
        ProgramState::Building => match place_in_queue(tournament, hash, queue) {
            place if place <= queue.workers => (VersionState::Building, Some(place)),
            place => (VersionState::Queued, Some(place)),
        },
    };
    let seats = tournament.ladder.matches_of(player).filter_map(|played| played.seat_of(player));
    let last = ladder::last_version(tournament, player)
        .filter(|_| state == VersionState::Ready && tournament.config.ladder().is_some());
    VersionReport {
        number: version.number,
        hash: hash.to_owned(),
        received_ms: version.received_ms,
        state,
        place_in_queue,
        language: tournament.programs.language_of(version).to_owned(),
        verdict: tournament.programs.failure(version).map(str::to_owned),
        late_penalty: late::penalty_of(tournament, entrant, version),
        played: tournament.ladder.matches_of(player).len(),
        faults: seats.filter(|seat| seat.fault.is_some()).count(),
        rating: ratings.rating(player),
        against_last: last.map(|last| (last.version, tournament.ladder.head_to_head(player, last))),
    }
}

fn place_in_queue(tournament: &TournamentState, hash: &str, queue: &BuildQueue) -> usize {
    let ahead =
        play::awaited_builds(tournament).map(|(_, other)| other).take_while(|&other| other != hash);
    1 + ahead.filter(|&other| !queue.delayed.contains(other)).collect::<HashSet<_>>().len()
}
