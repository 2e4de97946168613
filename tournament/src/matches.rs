//! A match as the journal has it: its fixture and its stage when it is scheduled, and its summary once it is played.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use turnstone_protocol::{Fault, Record, SeatResult, Step};

use crate::PhaseId;
use crate::{EntrantId, FixtureId};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredFixture", into = "StoredFixture")]
pub struct Fixture {
    pub phase: PhaseId,
    pub round: usize,
    pub size: Option<usize>,
    /// The entrant in each seat.
    pub seats: Vec<EntrantId>,
    pub purpose: Purpose,
    /// In a hosted tournament or a gauntlet, a number that it shares with the other matches on its deal.
    pub deal: Option<usize>,
    /// In a gauntlet, the seat of the entrant. The other seats have the opponents, who get no score.
    pub tested_seat: Option<usize>,
    /// In an adaptive phase, for a match that comes after the first games.
    pub step: Option<AdaptiveStep>,
}

/// What a later match of an adaptive phase is part of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AdaptiveStep {
    /// The round of a playoff that has this index in the schedule. An appellant plays it alone.
    Playoff(usize),
    /// One student's step with this number, from 1.
    Own(usize),
}

/// A round of an adaptive phase, among those who are near a last place that counts.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PlayoffRound {
    pub phase: PhaseId,
    /// The places that it is about. Once the rubric has others, it counts no more.
    pub places: Vec<usize>,
    /// Whose places are in doubt, in the order of their ids. Others may fill their tables.
    pub field: Vec<EntrantId>,
    /// Who stopped just before it as clearly above those places. Any other who stopped is below them.
    pub above: Vec<EntrantId>,
    /// How many games each plays in it.
    pub games: usize,
}

/// Why a match is played.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Purpose {
    /// It is part of a phase's own schedule, and counts for all who take part.
    #[default]
    Scheduled,
    /// It makes up for a match that `entrant` missed, and counts for nobody else.
    MakeUp { entrant: EntrantId },
    /// It takes the place of an earlier match, in the score of `entrant` alone.
    Appeal { entrant: EntrantId, replaces: FixtureId },
    /// It helps to decide a line of the rubric for `entrant`. `extends` is the newest fixture of the score that it
    /// adds to. After an appeal that is no longer the newest, and the extra game does not count.
    Extra { entrant: EntrantId, extends: FixtureId },
}

impl Fixture {
    /// The entrants who take part. A gauntlet's opponents are not among them: they can fill any
    /// number of seats at once, and are never away.
    pub fn contestants(&self) -> &[EntrantId] {
        self.tested_seat.map_or(&self.seats, |seat| &self.seats[seat..=seat])
    }

    pub(crate) fn seat_of(&self, entrant: EntrantId) -> Option<usize> {
        self.seats.iter().position(|&seated| seated == entrant)
    }

    /// Whether the match is meant for the score of this entrant, who has a seat in it.
    pub(crate) fn counts_for(&self, entrant: EntrantId) -> bool {
        self.only_for().is_none_or(|only| only == entrant) && self.contestants().contains(&entrant)
    }

    /// The one entrant whom it counts for, unless it counts for all.
    pub fn only_for(&self) -> Option<EntrantId> {
        match self.purpose {
            Purpose::Scheduled => None,
            Purpose::MakeUp { entrant }
            | Purpose::Appeal { entrant, .. }
            | Purpose::Extra { entrant, .. } => Some(entrant),
        }
    }

    pub(crate) fn replaces(&self) -> Option<FixtureId> {
        if let Purpose::Appeal { replaces, .. } = self.purpose { Some(replaces) } else { None }
    }

    pub fn extends(&self) -> Option<FixtureId> {
        if let Purpose::Extra { extends, .. } = self.purpose { Some(extends) } else { None }
    }

    /// Whether it only helps to settle a grade, and so is in no score.
    pub fn is_extra(&self) -> bool {
        self.extends().is_some() || self.step.is_some()
    }

    /// Whether a score lacks a match until this one is played. An appeal has the old result meanwhile.
    pub(crate) fn adds_to_a_score(&self) -> bool {
        matches!(self.purpose, Purpose::Scheduled | Purpose::MakeUp { .. }) && !self.is_extra()
    }

    /// Every place that names an entrant.
    pub(crate) fn entrants_mut(&mut self) -> impl Iterator<Item = &mut EntrantId> {
        let only_for = match &mut self.purpose {
            Purpose::Scheduled => None,
            Purpose::MakeUp { entrant }
            | Purpose::Appeal { entrant, .. }
            | Purpose::Extra { entrant, .. } => Some(entrant),
        };
        self.seats.iter_mut().chain(only_for)
    }
}

/// A fixture as journals have it.
#[derive(Serialize, Deserialize)]
struct StoredFixture {
    phase: PhaseId,
    round: usize,
    size: Option<usize>,
    seats: Vec<EntrantId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    only_for: Option<EntrantId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    deal: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    replaces: Option<FixtureId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tested_seat: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    extends: Option<FixtureId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    step: Option<AdaptiveStep>,
}

impl From<StoredFixture> for Fixture {
    fn from(stored: StoredFixture) -> Self {
        let purpose = match (stored.only_for, stored.replaces, stored.extends) {
            (None, ..) => Purpose::Scheduled,
            (Some(entrant), Some(replaces), _) => Purpose::Appeal { entrant, replaces },
            (Some(entrant), _, Some(extends)) => Purpose::Extra { entrant, extends },
            (Some(entrant), ..) => Purpose::MakeUp { entrant },
        };
        let StoredFixture { phase, round, size, seats, deal, tested_seat, step, .. } = stored;
        Self { phase, round, size, seats, purpose, deal, tested_seat, step }
    }
}

impl From<Fixture> for StoredFixture {
    fn from(fixture: Fixture) -> Self {
        let (only_for, replaces, extends) =
            (fixture.only_for(), fixture.replaces(), fixture.extends());
        let Fixture { phase, round, size, seats, deal, tested_seat, step, .. } = fixture;
        Self { phase, round, size, seats, only_for, deal, replaces, tested_seat, extends, step }
    }
}

/// What is scheduled at once: a league or a gauntlet, a make-up for one, or a round of a knockout.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Stage {
    pub phase: PhaseId,
    /// Whose matches these are. In a knockout, best seed first and with those that have a bye.
    pub field: Vec<EntrantId>,
    /// In a league, how many matches each plays in a round.
    pub round_games: usize,
    /// In an adaptive phase, how many first games each plays.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub games: Option<usize>,
    /// In a knockout, who meets whom.
    pub ties: Vec<Vec<EntrantId>>,
    /// What a hosted phase's deals come from. Only its first stage's is used.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret: Option<String>,
    /// Set if the server scheduled this by itself, for an entrant's late version: how many versions that entrant had.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub for_version: Option<usize>,
}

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
    /// Set if a student asked for the match, which then counts toward no rating.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub demand: Option<Demand>,
}

/// Who asked for a match and whom they asked to play, by their seats.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Demand {
    pub asker: usize,
    pub opponent: usize,
    pub asked_ms: u64,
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
    pub fn of(record: &Record, players: &[LadderPlayer], demand: Option<Demand>) -> Self {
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
            demand,
        }
    }

    /// The two sides of a match on demand.
    pub fn asker_and_opponent(&self) -> Option<(LadderPlayer, LadderPlayer)> {
        let Demand { asker, opponent, .. } = self.demand?;
        Some((self.seats.get(asker)?.player, self.seats.get(opponent)?.player))
    }

    pub fn seat_of(&self, player: LadderPlayer) -> Option<&LadderSeat> {
        self.seats.iter().find(|seat| seat.player == player)
    }
}

fn shares_of(result: &SeatResult) -> u32 {
    (result.score * f64::from(WIN)).round() as u32
}

/// All that the standings take from a record.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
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
