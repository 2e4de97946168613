//! What a student is told of its own play on the ladder: its place, its losses and its matches on demand.
//! Others appear only under the names that the public sees.

use serde::{Deserialize, Serialize};
use turnstone_protocol::Fault;

use crate::ladder::on_demand::{self, Opponent};
use crate::matches::WIN;
use crate::{EntrantId, LadderMatch, LadderPlayer, LadderRow, TournamentState};

/// This many faults are listed, and as many other losses.
const LOSSES_SHOWN: usize = 6;
const ON_DEMAND_SHOWN: usize = 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OwnLadder {
    /// `None` until a version is ready.
    pub row: Option<LadderRow>,
    /// How many students have a place.
    pub ranked: usize,
    /// Those of the row's version.
    pub losses: Vec<OwnMatch>,
    pub on_demand: OwnDemands,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OwnDemands {
    /// Why no match can be asked for now, the daily limit aside.
    pub closed: Option<String>,
    pub left: usize,
    pub per_day: usize,
    pub allows_classmates: bool,
    pub opponents: Vec<Opponent>,
    /// The latest request, unless its match has been played.
    pub request: Option<MatchRequest>,
    /// The latest, newest first, whoever asked for them.
    pub matches: Vec<OwnMatch>,
}

/// A request whose match has not been played. The server keeps it only in memory.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MatchRequest {
    /// The id that its match will have.
    #[serde(rename = "match")]
    pub match_id: String,
    pub opponent: String,
    pub asked_ms: u64,
    /// Why it will not be played. It then costs nothing.
    pub problem: Option<String>,
}

/// A match, as one of its players sees it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OwnMatch {
    #[serde(rename = "match")]
    pub match_id: String,
    /// Such as "Lost to Amber Wren".
    pub summary: String,
    /// The student's own version.
    pub version: usize,
    /// The student's part of the win, from 0 to 1.
    pub score: f64,
    pub rank: usize,
    pub seats: usize,
    pub fault: Option<Fault>,
}

impl OwnMatch {
    fn of(played: &LadderMatch, own: LadderPlayer, summary: String) -> Option<Self> {
        let seat = played.seat_of(own)?;
        Some(Self {
            match_id: played.match_id.clone(),
            summary,
            version: own.version,
            score: f64::from(seat.shares) / f64::from(WIN),
            rank: seat.rank,
            seats: played.seats.len(),
            fault: seat.fault,
        })
    }

    /// A match on demand is summed up by how the student fared against the other side, whoever else won.
    fn on_demand(
        tournament: &TournamentState,
        played: &LadderMatch,
        own: EntrantId,
    ) -> Option<Self> {
        let (asker, opponent) = played.asker_and_opponent()?;
        let has_asked = asker.entrant == own;
        let (player, other) = if has_asked { (asker, opponent) } else { (opponent, asker) };
        let seats_of_other = played.seats.iter().filter(|seat| seat.player == other);
        let best_of_other = seats_of_other.map(|seat| seat.rank).min()?;
        let verb = match played.seat_of(player)?.rank.cmp(&best_of_other) {
            std::cmp::Ordering::Less => "Beat",
            std::cmp::Ordering::Equal => "Tied with",
            std::cmp::Ordering::Greater => "Lost to",
        };
        let who_asked = if has_asked { "" } else { ", who asked for it" };
        Self::of(played, player, format!("{verb} {}{who_asked}", name_of(tournament, other, own)))
    }
}

/// What the `reader` calls a player.
fn name_of(tournament: &TournamentState, player: LadderPlayer, reader: EntrantId) -> String {
    match player.entrant == reader {
        true => format!("your version {}", player.version),
        false => tournament.entrants[player.entrant].alias.clone(),
    }
}

/// The version's latest faults, and then its latest other losses.
pub fn latest_losses(tournament: &TournamentState, player: LadderPlayer) -> Vec<OwnMatch> {
    let mut losses = Vec::new();
    for has_fault in [true, false] {
        let lost = tournament.ladder.matches_of(player).rev().filter(|played| {
            let seat = played.seat_of(player);
            seat.is_some_and(|seat| seat.shares == 0 && seat.fault.is_some() == has_fault)
        });
        for played in lost.take(LOSSES_SHOWN) {
            let winners = played.seats.iter().filter(|seat| seat.shares > 0);
            let names: Vec<_> =
                winners.map(|seat| name_of(tournament, seat.player, player.entrant)).collect();
            losses.extend(OwnMatch::of(played, player, format!("Lost to {}", names.join(" and "))));
        }
    }
    losses
}

/// `rows` is the public ladder, and `request` is the student's latest, unless that has been played.
pub fn own_ladder(
    tournament: &TournamentState,
    entrant: EntrantId,
    rows: &[LadderRow],
    request: Option<MatchRequest>,
    now_ms: u64,
) -> OwnLadder {
    let row = rows.iter().find(|row| row.entrant == entrant).cloned();
    let rated = row.as_ref().map(|row| LadderPlayer { entrant, version: row.version });
    let own = on_demand::check_is_open(tournament, entrant);
    let opponents = own.iter().flat_map(|&own| on_demand::opponents(tournament, own));
    let matches = tournament.ladder.on_demand.matches_of(entrant).rev().take(ON_DEMAND_SHOWN);
    let per_day = on_demand::per_day(tournament);
    OwnLadder {
        row,
        ranked: rows.iter().filter(|row| row.rank.is_some()).count(),
        losses: rated.map(|player| latest_losses(tournament, player)).unwrap_or_default(),
        on_demand: OwnDemands {
            closed: own.as_ref().err().map(ToString::to_string),
            left: per_day.saturating_sub(on_demand::charged(tournament, entrant, now_ms).len()),
            per_day,
            allows_classmates: tournament.ladder.on_demand.allows_classmates(entrant),
            opponents: opponents.map(|(opponent, _)| opponent).collect(),
            request,
            matches: matches
                .filter_map(|played| OwnMatch::on_demand(tournament, played, entrant))
                .collect(),
        },
    }
}
