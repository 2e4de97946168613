//! When an entrant of an adaptive phase has played enough.
//!
//! A line's points would be too high if the true mean were well below the measured one, and too low if it were well
//! above. Play stops once the results rule out both. A mean is ruled out when the results are far likelier under the
//! measured mean than under it, which is a generalized likelihood ratio test.
//!
//! `turnstone match` has another sequential test, whose error is bounded however the scores are spread. This one
//! trades that proof for far fewer games, and `benches/adaptive.rs` measures its errors.

use serde::{Deserialize, Serialize};
use turnstone_protocol::interval::Z;

use crate::config::rubric::Kind;
use crate::matches::WIN;

/// A true mean that is nearer than this to a threshold may be put on either side of it.
pub(crate) const MARGIN: f64 = 0.05;
/// The log of the likelihood ratio that rules out a mean at the margin. It is set by simulation.
const SURE_OF_SIDE: f64 = 4.7;
/// A slope is settled when its 95% interval is worth at most this share of its points, either way.
pub(crate) const SLOPE_DOUBT: f64 = 0.1;
/// The log of the likelihood ratio at the ends of a 95% interval.
const SURE_OF_INTERVAL: f64 = Z * Z / 2.0;
const BISECTIONS: usize = 20;
/// Until it has about this many deals, an entrant's games are taken to be independent wins and losses.
const PRIOR_DEALS: f64 = 20.0;

/// Why an entrant played no more games in an adaptive phase.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    /// More games were unlikely to change the line's points.
    Settled,
    /// The same, since most of its games only repeated earlier ones.
    Repeats,
    /// It reached `max_games`.
    AtLimit,
}

/// Some deals of one entrant's, added up.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tally {
    shares: u64,
    games: usize,
    deals: usize,
    /// The square of each deal's mean, added up over the games.
    squares: f64,
}

impl std::ops::Add for Tally {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            shares: self.shares + other.shares,
            games: self.games + other.games,
            deals: self.deals + other.deals,
            squares: self.squares + other.squares,
        }
    }
}

impl Tally {
    pub(super) fn of_deal(shares: u64, games: usize) -> Self {
        Self { shares, games, deals: 1, squares: games as f64 * mean(shares, games).powi(2) }
    }

    /// `None` if there are no games.
    pub(super) fn mean(self) -> Option<f64> {
        (self.games > 0).then(|| mean(self.shares, self.games))
    }

    /// Whether more games are unlikely to change what a line of this kind gives.
    pub(super) fn settles(self, kind: Kind) -> bool {
        match kind {
            Kind::Threshold(threshold) => self.is_above(threshold) || self.is_below(threshold),
            Kind::Slope(low, high) => self.settles_slope(low, high),
            _ => true,
        }
    }

    /// Whether the mean is at `line` or over it, and the true mean is not a margin under it.
    pub(super) fn is_above(self, line: f64) -> bool {
        self.mean().is_some_and(|mean| mean >= line)
            && self.rules_out(line - MARGIN.min(line / 2.0), SURE_OF_SIDE)
    }

    /// Whether the mean is under `line`, and the true mean is not a margin over it.
    pub(super) fn is_below(self, line: f64) -> bool {
        self.mean().is_some_and(|mean| mean < line)
            && self.rules_out(line + MARGIN.min((1.0 - line) / 2.0), SURE_OF_SIDE)
    }

    fn settles_slope(self, low: f64, high: f64) -> bool {
        let Some(mean) = self.mean() else { return false };
        let (graded, doubt) = (mean.clamp(low, high), SLOPE_DOUBT * (high - low));
        (graded - doubt <= low || self.rules_out(graded - doubt, SURE_OF_INTERVAL))
            && (graded + doubt >= high || self.rules_out(graded + doubt, SURE_OF_INTERVAL))
    }

    /// The 95% interval that goes with these tests: the means that are not ruled out. Only the share `distinct` of
    /// the deals counts, since the rest repeat those.
    pub(super) fn interval(self, distinct: f64) -> [f64; 2] {
        [0.0, 1.0].map(|mut outside: f64| {
            let mut inside = mean(self.shares, self.games);
            for _ in 0..BISECTIONS {
                let middle = inside.midpoint(outside);
                if self.rules_out(middle, SURE_OF_INTERVAL / distinct) {
                    outside = middle
                } else {
                    inside = middle
                }
            }
            inside
        })
    }

    /// Whether the results are at least e^`sure` times likelier under their own mean than under `truth`.
    fn rules_out(self, truth: f64, sure: f64) -> bool {
        // No mean is beyond either end, so a threshold there cannot be misjudged in that direction.
        if truth <= 0.0 || truth >= 1.0 {
            return true;
        }
        let mean = mean(self.shares, self.games);
        let divergence = surprise(mean, truth) + surprise(1.0 - mean, 1.0 - truth);
        self.effective_games() * divergence >= sure
    }

    /// How many independent wins and losses would tell as much. That is fewer than its games if those of a deal
    /// go together, and more if many are drawn.
    fn effective_games(self) -> f64 {
        let (games, mean) = (self.games as f64, mean(self.shares, self.games));
        let variance_of_a_game = mean * (1.0 - mean);
        if variance_of_a_game == 0.0 {
            return games;
        }
        let scatter = (self.squares - games * mean * mean) / variance_of_a_game;
        games * (self.deals as f64 - 1.0 + PRIOR_DEALS) / (scatter + PRIOR_DEALS)
    }
}

/// One outcome's term of the Kullback-Leibler divergence.
fn surprise(seen: f64, expected: f64) -> f64 {
    if seen == 0.0 { 0.0 } else { seen * (seen / expected).ln() }
}

/// One division of whole numbers, so that a mean of just 70% equals the threshold 0.7.
pub(super) fn mean(shares: u64, games: usize) -> f64 {
    shares as f64 / (f64::from(WIN) * games as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many games settle a line, if deals of two games bring these wins in turn.
    fn games_to_settle(kind: Kind, wins: &[u32]) -> usize {
        let mut tally = Tally::default();
        for &won in wins.iter().cycle() {
            tally = tally + Tally::of_deal(u64::from(won * WIN), 2);
            if tally.deals.is_multiple_of(wins.len()) && tally.settles(kind) {
                break;
            }
        }
        tally.games
    }

    #[test]
    fn games_of_a_deal_that_go_together_count_for_less() {
        let games = |wins| games_to_settle(Kind::Threshold(0.45), wins);
        let (split, independent, together) = (games(&[1]), games(&[0, 1, 1, 2]), games(&[0, 2]));
        assert!(2 * split < independent && 3 * independent < 2 * together, "{independent}");
    }

    #[test]
    fn the_interval_is_that_of_the_likelihood_ratio() {
        let perfect =
            (0..10).fold(Tally::default(), |sum, _| sum + Tally::of_deal(u64::from(2 * WIN), 2));
        // The low end to the power of 20 is e^-1.92.
        assert_eq!(perfect.interval(1.0).map(|end| (1000.0 * end).round()), [908.0, 1000.0]);
        assert_eq!((1000.0 * perfect.interval(0.1)[0]).round(), 383.0);
    }

    #[test]
    fn a_threshold_at_either_end_is_settled() {
        assert_eq!(games_to_settle(Kind::Threshold(0.0), &[0]), 2);
        assert_eq!(games_to_settle(Kind::Threshold(1.0), &[1]), 2);
        // A perfect record must rule out 95%.
        assert_eq!(games_to_settle(Kind::Threshold(1.0), &[2]), 92);
    }

    #[test]
    fn a_slope_takes_many_games_only_between_its_ends() {
        let games = |wins| games_to_settle(Kind::Slope(0.3, 0.7), wins);
        assert!(games(&[0]) <= 6 && games(&[2]) <= 6);
        assert!((580..=620).contains(&games(&[0, 1, 1, 2])));
    }
}
