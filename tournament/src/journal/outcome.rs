//! A match, summed up from its record for the journal.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use turnstone_protocol::{Fault, Record, SeatResult, Step};

use crate::EntrantId;

/// A win has this many shares, so that it splits exactly among any of up to eight seats.
pub(crate) const WIN: u32 = 840;

/// All that the ratings take from a ladder's match. It outlives the record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LadderMatch {
    #[serde(rename = "match")]
    pub match_id: String,
    pub seats: Vec<LadderSeat>,
    /// As in a [`MatchSummary`].
    pub game_hash: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct LadderSeat {
    pub player: LadderPlayer,
    /// The seat's part of the 840 shares of the win.
    pub shares: u32,
    pub rank: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fault: Option<Fault>,
}

/// What has a rating on a ladder: one version of an entrant's program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct LadderPlayer {
    pub entrant: EntrantId,
    /// The version's number, from 1. A built-in agent's is 0.
    pub version: usize,
}

impl LadderMatch {
    /// Sums up the record of a match with these players in its seats.
    pub fn of(record: &Record, players: &[LadderPlayer]) -> Self {
        let seat = |(result, &player): (&SeatResult, &LadderPlayer)| LadderSeat {
            player,
            shares: shares_of(result),
            rank: result.rank,
            fault: result.fault,
        };
        Self {
            match_id: record.match_id.clone(),
            seats: record.results.iter().zip(players).map(seat).collect(),
            game_hash: game_hash(record),
        }
    }

    pub fn seat_of(&self, player: LadderPlayer) -> Option<&LadderSeat> {
        self.seats.iter().find(|seat| seat.player == player)
    }
}

fn shares_of(result: &SeatResult) -> u32 {
    (result.score * f64::from(WIN)).round() as u32
}

/// All that the standings take from a record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MatchSummary {
    #[serde(rename = "match")]
    pub match_id: String,
    pub seats: Vec<SeatOutcome>,
    /// The processor of the worker that played it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub processor: Option<Box<str>>,
    /// The release of any built-in agents that played.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub built_in_release: Option<Box<str>>,
    /// The same for two matches with the same setup, chances and moves.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub game_hash: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SeatOutcome {
    /// The seat's part of the 840 shares of the win.
    pub shares: u32,
    pub fault: Option<Fault>,
    pub absent: bool,
    pub reconnects: u32,
    pub moves: u32,
    pub think_us: u64,
    pub slowest_us: u64,
    /// In a hosted match, the version that played.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<Box<str>>,
}

impl MatchSummary {
    /// Sums up a record, which must follow the game's rules.
    pub fn of(record: &Record) -> Self {
        let absent = record.tournament.as_ref().map_or(&[][..], |tag| &tag.absent);
        let seats = record.results.iter().map(|result| SeatOutcome {
            shares: shares_of(result),
            fault: result.fault,
            absent: absent.contains(&result.seat),
            version: record.hosted.as_ref().and_then(|hosted| {
                Some(hosted.seats.get(result.seat.index())?.version.as_str().into())
            }),
            ..SeatOutcome::default()
        });
        let mut seats: Vec<SeatOutcome> = seats.collect();
        for step in &record.steps {
            match step {
                Step::Reconnect { seat, .. } => seats[seat.index()].reconnects += 1,
                Step::Move { seat, think_ms: Some(ms), .. } => {
                    let seat = &mut seats[seat.index()];
                    let us = (ms * 1000.0).round() as u64;
                    seat.moves += 1;
                    seat.slowest_us = seat.slowest_us.max(us);
                    seat.think_us = seat.think_us.saturating_add(us);
                }
                _ => {}
            }
        }
        let processor = record.hosted.as_ref().map(|hosted| hosted.processor.as_str().into());
        Self {
            match_id: record.match_id.clone(),
            seats,
            processor,
            built_in_release: record.built_in_release.as_deref().map(Into::into),
            game_hash: Some(game_hash(record)),
        }
    }
}

fn game_hash(record: &Record) -> u32 {
    let mut hash = Sha256::new();
    hash.update(record.setup.to_string());
    for step in &record.steps {
        match step {
            Step::Move { choice, .. } => hash.update(choice.to_string()),
            Step::Chance { outcome, .. } => hash.update(outcome.to_string()),
            _ => {}
        }
    }
    hash.finalize().first_chunk().copied().map_or(0, u32::from_le_bytes)
}
