//! A scheduled match: who sits where, and whose score it is for.

use serde::{Deserialize, Serialize};

use crate::{EntrantId, FixtureId};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredFixture", into = "StoredFixture")]
pub struct Fixture {
    pub phase: usize,
    pub round: usize,
    pub size: Option<usize>,
    /// The entrant in each seat.
    pub seats: Vec<EntrantId>,
    pub purpose: Purpose,
    /// In a hosted tournament or a gauntlet, a number that it shares with the other matches on its deal.
    pub deal: Option<usize>,
    /// In a gauntlet, the seat of the entrant. The other seats have the opponents, who get no score.
    pub tested_seat: Option<usize>,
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
    /// It helps to decide a threshold for `entrant`. `extends` is the newest fixture of the score that it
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

    /// Whether a score lacks a match until this one is played. An appeal has the old result meanwhile.
    pub(crate) fn adds_to_a_score(&self) -> bool {
        matches!(self.purpose, Purpose::Scheduled | Purpose::MakeUp { .. })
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
    phase: usize,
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
}

impl From<StoredFixture> for Fixture {
    fn from(stored: StoredFixture) -> Self {
        let purpose = match (stored.only_for, stored.replaces, stored.extends) {
            (None, ..) => Purpose::Scheduled,
            (Some(entrant), Some(replaces), _) => Purpose::Appeal { entrant, replaces },
            (Some(entrant), _, Some(extends)) => Purpose::Extra { entrant, extends },
            (Some(entrant), ..) => Purpose::MakeUp { entrant },
        };
        let StoredFixture { phase, round, size, seats, deal, tested_seat, .. } = stored;
        Self { phase, round, size, seats, purpose, deal, tested_seat }
    }
}

impl From<Fixture> for StoredFixture {
    fn from(fixture: Fixture) -> Self {
        let (only_for, replaces, extends) =
            (fixture.only_for(), fixture.replaces(), fixture.extends());
        let Fixture { phase, round, size, seats, deal, tested_seat, .. } = fixture;
        Self { phase, round, size, seats, only_for, deal, replaces, tested_seat, extends }
    }
}
