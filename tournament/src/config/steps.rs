//! How many games an adaptive phase plays at a time.

use super::phase::{Format, Phase};

/// Nobody's grade is settled on fewer games than this, nor on fewer deals.
const FIRST_GAMES: usize = 20;
const FIRST_DEALS: usize = 8;
/// The default of `max_games`.
const USUAL_MAX_GAMES: usize = 1000;
/// A step adds at least this many games.
const SMALLEST_STEP: usize = 4;

/// The games that are asked for each entrant of a league or a gauntlet, before they are rounded up.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Quota {
    pub(crate) games: usize,
    /// Whether more may follow. A league of two seats then need not have every pair meet.
    pub(crate) is_adaptive: bool,
}

/// The numbers of games after which an adaptive phase looks at an entrant's results.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Steps {
    /// The fewest games that have every seat, opponent and size equally often.
    unit: usize,
    /// The games that everyone plays.
    pub(crate) first: usize,
    pub(crate) most: usize,
}

impl Steps {
    pub(crate) fn of(phase: &Phase) -> Self {
        let seats = phase.seats();
        let most = phase.max_games.map_or(USUAL_MAX_GAMES, |games| games as usize).max(seats);
        let opponents = if phase.format == Format::Gauntlet { phase.opponents.len() } else { 1 };
        let cycle = seats * opponents * phase.sizes().len();
        let unit = if cycle <= most { cycle } else { seats };
        let most = most / unit * unit;
        let first = FIRST_GAMES.max(FIRST_DEALS * seats).next_multiple_of(unit).min(most);
        Self { unit, first, most }
    }

    /// An entrant's games after one more step of its own, when it has had `games`.
    pub(crate) fn after_step(self, games: usize) -> usize {
        self.rounded(games + (games / 8).max(SMALLEST_STEP))
    }

    /// The same for a round of a playoff. Rounds are longer, since all their players wait for the slowest.
    pub(crate) fn after_round(self, games: usize) -> usize {
        self.rounded(games + (games / 4).max(2 * SMALLEST_STEP))
    }

    fn rounded(self, games: usize) -> usize {
        games.next_multiple_of(self.unit).clamp(self.first, self.most)
    }
}
