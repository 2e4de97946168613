//! The ladder, which plays matches between the newest versions for as long as uploads are open.
//!
//! A ladder has no schedule. Each match is paired when a worker needs one, and counts in no phase's score.

pub mod on_demand;
mod pairing;
mod ratings;

use serde::{Deserialize, Serialize};
use turnstone_games::{Games, ParamError};
use turnstone_protocol::Tag;
use turnstone_protocol::work::MatchJob;

use crate::matches::{LadderMatch, LadderPlayer};
use crate::{
    Entrant, EntrantId, PhaseId, ProgramState, Rating, State, Status, TournamentState, Version,
    play,
};
pub use pairing::{Pairer, Pairing};
pub use ratings::LadderRatings;

/// The anchor of a ladder whose file names no built-in agent. It plays every game.
pub(crate) const USUAL_ANCHOR: &str = "random";
/// One in this many of a version's matches is against the entrant's last version.
const AGAINST_LAST_EVERY: usize = 5;

/// Whether ladder matches may start.
pub fn is_ladder_running(tournament: &TournamentState) -> bool {
    tournament.config.ladder().is_some()
        && tournament.state == State::Running
        && !tournament.programs.are_uploads_closed()
}

/// The built-in agents whose ratings are fixed, and against which all others are measured.
fn anchors(tournament: &TournamentState) -> Vec<LadderPlayer> {
    let those = |is_anchor: &dyn Fn(&Entrant) -> bool| -> Vec<LadderPlayer> {
        let entrants = tournament.entrants.ids().filter(|&id| is_anchor(&tournament.entrants[id]));
        entrants.map(|entrant| LadderPlayer { entrant, version: 0 }).collect()
    };
    let named = those(&|entrant| tournament.config.names_as_anchor(entrant));
    if named.is_empty() { those(&|entrant| entrant.bot() == Some(USUAL_ANCHOR)) } else { named }
}

/// The matches that the anchors have played among themselves, which fix their ratings.
fn calibration_matches<'a>(
    tournament: &'a TournamentState,
    anchors: &'a [LadderPlayer],
) -> impl Iterator<Item = &'a LadderMatch> {
    let has_only_anchors =
        |played: &&LadderMatch| played.seats.iter().all(|seat| anchors.contains(&seat.player));
    tournament.ladder.matches_among_built_in().filter(has_only_anchors)
}

fn calibration_matches_due(tournament: &TournamentState, anchors: &[LadderPlayer]) -> usize {
    let games = tournament.config.ladder().map_or(0, |ladder| ladder.games());
    (games * anchors.len().saturating_sub(1))
        .saturating_sub(calibration_matches(tournament, anchors).count())
}

/// What the entrant plays with on the ladder, if it is on it.
fn ladder_player(tournament: &TournamentState, entrant: EntrantId) -> Option<LadderPlayer> {
    let entered = &tournament.entrants[entrant];
    let ladder = tournament.config.ladder().filter(|_| entered.status == Status::Active)?;
    let built_in = LadderPlayer { entrant, version: 0 };
    let is_opponent = || ladder.opponents.iter().any(|name| Some(name.as_str()) == entered.bot());
    if entered.sits_out.contains(&PhaseId::FIRST)
        && !is_opponent()
        && !anchors(tournament).contains(&built_in)
    {
        return None;
    }
    if tournament.is_built_in(entrant) {
        return Some(built_in);
    }
    let version = tournament.programs.newest_ready(entrant)?;
    Some(LadderPlayer { entrant, version: version.number })
}

/// The entrant's newest version before this one that could play.
pub(crate) fn last_version(
    tournament: &TournamentState,
    LadderPlayer { entrant, version }: LadderPlayer,
) -> Option<LadderPlayer> {
    let is_ready = |own: &Version| tournament.programs.state_of(own) == ProgramState::Ready;
    let mut earlier = (1..version).rev();
    let version = earlier
        .find(|&number| tournament.programs.version(entrant, number).is_some_and(is_ready))?;
    Some(LadderPlayer { entrant, version })
}

/// How many more matches a player is due in all, and how many of those against its last version.
fn matches_due(tournament: &TournamentState, player: LadderPlayer) -> (usize, usize) {
    let games = tournament.config.ladder().map_or(0, |ladder| ladder.games());
    let against_last = last_version(tournament, player).map_or(0, |last| {
        let played = tournament.ladder.head_to_head(player, last).played();
        games.div_ceil(AGAINST_LAST_EVERY).saturating_sub(played)
    });
    let in_all = games.saturating_sub(tournament.ladder.matches_of(player).len());
    (in_all.max(against_last), against_last)
}

/// How many more ladder matches the entrant's version in play is due. A built-in agent is due none.
pub(crate) fn ladder_matches_due(tournament: &TournamentState, entrant: EntrantId) -> usize {
    let player = ladder_player(tournament, entrant)
        .filter(|player| player.version > 0 && !tournament.programs.are_uploads_closed());
    player.map_or(0, |player| matches_due(tournament, player).0)
}

/// The job for a ladder match with these players in its seats. `seed` must be fresh and secret.
pub fn ladder_job(
    tournament: &TournamentState,
    players: &[LadderPlayer],
    match_id: String,
    seed: [u8; 32],
    games: &Games,
) -> Result<MatchJob, ParamError> {
    let ladder = &tournament.config.phases[PhaseId::FIRST];
    let seat = |&LadderPlayer { entrant, version }: &LadderPlayer| {
        play::seat_job(tournament, ladder, entrant, tournament.programs.version(entrant, version))
    };
    let sizes = ladder.sizes();
    let terms = ladder.terms(games, sizes[usize::from(seed[0]) % sizes.len()], players.len())?;
    let opening = u16::from_le_bytes([seed[1], seed[2]]).into();
    Ok(MatchJob {
        match_id,
        tournament: tournament.config.name.clone(),
        tag: Tag::default(),
        position: None,
        first_moves: ladder.first_moves(opening, &terms, games),
        terms: play::hosted_terms(tournament, ladder, terms),
        rules: ladder.rules_file.clone(),
        seed,
        seats: players.iter().map(seat).collect(),
        limits: tournament.config.limits(),
        tools: tournament.tools(),
    })
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LadderRow {
    #[serde(skip)]
    pub entrant: EntrantId,
    /// Among the students that have a rating. Those who are level share one.
    pub rank: Option<usize>,
    /// Its alias, unless the row is for the staff.
    pub name: String,
    /// The number of the version that is rated; 0 for a built-in agent.
    pub version: usize,
    /// By that version.
    pub played: usize,
    pub rating: Option<Rating>,
    /// Whether it is a built-in agent whose rating is fixed.
    #[serde(rename = "is_mark")]
    pub is_anchor: bool,
    /// Whether it has yet to play all its games.
    pub is_provisional: bool,
}

pub fn ladder_rows(tournament: &TournamentState, ratings: &LadderRatings) -> Vec<LadderRow> {
    let anchors = anchors(tournament);
    let are_anchors_provisional = calibration_matches_due(tournament, &anchors) > 0;
    let row = |entrant: EntrantId| {
        let player = shown_player(tournament, ladder_player(tournament, entrant)?);
        let is_anchor = anchors.contains(&player);
        let played = tournament.ladder.matches_of(player).len();
        let has_games_left = if is_anchor {
            are_anchors_provisional
        } else {
            played < tournament.config.phases[0].games()
        };
        Some(LadderRow {
            entrant,
            rank: None,
            name: tournament.entrants[entrant].alias.clone(),
            version: player.version,
            played,
            rating: ratings.rating(player),
            is_anchor,
            is_provisional: has_games_left && !tournament.programs.are_uploads_closed(),
        })
    };
    let mut rows: Vec<LadderRow> = tournament.entrants.ids().filter_map(row).collect();
    let points = |row: &LadderRow| row.rating.map_or(f64::MIN, |fitted| fitted.rating);
    // Then by alias, or the order would give away the names behind them.
    rows.sort_by(|one, other| {
        points(other).total_cmp(&points(one)).then(one.name.cmp(&other.name))
    });

    let is_ranked = |row: &LadderRow| row.rating.is_some() && tournament.is_student(row.entrant);
    let best_first: Vec<f64> = rows.iter().filter(|row| is_ranked(row)).map(points).collect();
    for row in rows.iter_mut().filter(|row| is_ranked(row)) {
        row.rank = Some(1 + best_first.partition_point(|&other| other > points(row)));
    }
    rows
}

/// Once the ladder has closed, a version that came too late to play gives way to the last that did.
fn shown_player(tournament: &TournamentState, in_play: LadderPlayer) -> LadderPlayer {
    let has_played = |player: &LadderPlayer| tournament.ladder.matches_of(*player).len() > 0;
    let newest_first =
        (1..=in_play.version).rev().map(|version| LadderPlayer { version, ..in_play });
    newest_first
        .filter(|_| tournament.programs.are_uploads_closed())
        .find(has_played)
        .unwrap_or(in_play)
}
