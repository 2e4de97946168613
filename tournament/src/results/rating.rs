//! The rating fit: every entrant's rating, from all the matches together.
//!
//! In Luce's model, an entrant of strength `s` takes a share `e^s / Σ e^s` of the win at its table.
//! With two seats that is Bradley and Terry's model, and Elo's. A wide normal prior keeps a perfect
//! record finite. The fit is Newton's method, and the intervals come from the curvature at the top.

use serde::{Deserialize, Serialize};

/// Elo's points for one unit of strength: 400 of them are odds of ten to one.
pub(crate) const POINTS: f64 = 400.0 / std::f64::consts::LN_10;
const MEAN: f64 = 1500.0;
/// One over the prior's variance. Its standard deviation is about 500 points.
pub(crate) const PRIOR: f64 = 1.0 / 9.0;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rating {
    pub rating: f64,
    /// The 95% interval, against the mean of all who are rated, or against a ladder's marks.
    pub low: f64,
    pub high: f64,
}

impl Rating {
    pub(crate) fn of(strength: f64, variance: f64) -> Self {
        let rating = MEAN + POINTS * strength;
        let margin = 1.96 * POINTS * variance.max(0.0).sqrt();
        let [rating, low, high] = [rating, rating - margin, rating + margin].map(f64::round);
        Self { rating, low, high }
    }

    pub(crate) fn strength(self) -> f64 {
        (self.rating - MEAN) / POINTS
    }
}

/// For one match, each seat's entrant and its shares of the win.
pub(crate) type MatchShares = Vec<(usize, u32)>;

/// Fits a rating for each entrant that has played an opponent in one of `matches`.
pub(crate) fn fit(entrants: usize, mut matches: Vec<MatchShares>) -> Vec<Option<Rating>> {
    matches.retain(|seats| seats.len() > 1 && seats.iter().any(|&(_, shares)| shares > 0));
    // Sorted, so that not even the rounding depends on the order of play.
    matches.sort_unstable();
    let mut place = vec![None; entrants];
    let mut count = 0;
    for (entrant, _) in matches.iter_mut().flatten() {
        *entrant = *place[*entrant].get_or_insert(count);
        count = count.max(*entrant + 1);
    }
    let mut strengths = vec![0.0; count];
    let mut factor = Vec::new();
    for _ in 0..100 {
        let (gradient, curvature) = derivatives(&strengths, &matches);
        factor = cholesky(curvature);
        let step = backward(&factor, forward(&factor, gradient, 0));
        let longest = step.iter().fold(0.0, |most: f64, part| most.max(part.abs()));
        // Far from the top, a whole step can overshoot.
        for (strength, part) in strengths.iter_mut().zip(step) {
            *strength += part / longest.max(1.0);
        }
        if longest < 1e-6 {
            break;
        }
    }
    let rate = |place: usize| {
        let mut unit = vec![0.0; count];
        unit[place] = 1.0;
        let column = forward(&factor, unit, place);
        // Only differences mean anything, so the doubt about the mean of all is taken out.
        let variance = dot(&column, &column) - 1.0 / (PRIOR * count as f64);
        Rating::of(strengths[place], variance)
    };
    place.into_iter().map(|place| place.map(rate)).collect()
}

/// The gradient of the log posterior, and the lower triangle of minus its Hessian.
fn derivatives(strengths: &[f64], matches: &[MatchShares]) -> (Vec<f64>, Vec<Vec<f64>>) {
    let mut gradient: Vec<f64> = strengths.iter().map(|strength| -PRIOR * strength).collect();
    let row = |place| [vec![0.0; place], vec![PRIOR]].concat();
    let mut curvature: Vec<Vec<f64>> = (0..strengths.len()).map(row).collect();
    let odds: Vec<f64> = strengths.iter().map(|strength| strength.exp()).collect();
    for seats in matches {
        let total: f64 = seats.iter().map(|&(one, _)| odds[one]).sum();
        let all_shares: u32 = seats.iter().map(|&(_, shares)| shares).sum();
        for &(one, shares) in seats {
            let chance = odds[one] / total;
            gradient[one] += f64::from(shares) / f64::from(all_shares) - chance;
            curvature[one][one] += chance;
            for &(other, _) in seats.iter().filter(|&&(other, _)| other <= one) {
                curvature[one][other] -= chance * odds[other] / total;
            }
        }
    }
    (gradient, curvature)
}

pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The triangle L for which L Lᵀ is this matrix.
fn cholesky(mut rows: Vec<Vec<f64>>) -> Vec<Vec<f64>> {
    for place in 0..rows.len() {
        let (above, rest) = rows.split_at_mut(place);
        let row = &mut rest[0];
        for (column, earlier) in above.iter().enumerate() {
            row[column] = (row[column] - dot(&row[..column], earlier)) / earlier[column];
        }
        row[place] = (row[place] - dot(&row[..place], &row[..place])).sqrt();
    }
    rows
}

/// Solves L x = b, where b is zero before `from`.
fn forward(factor: &[Vec<f64>], mut b: Vec<f64>, from: usize) -> Vec<f64> {
    for (place, row) in factor.iter().enumerate().skip(from) {
        b[place] = (b[place] - dot(&row[from..place], &b[from..place])) / row[place];
    }
    b
}

/// Solves Lᵀ x = b.
fn backward(factor: &[Vec<f64>], mut b: Vec<f64>) -> Vec<f64> {
    for (place, row) in factor.iter().enumerate().rev() {
        b[place] /= row[place];
        for column in 0..place {
            b[column] -= row[column] * b[place];
        }
    }
    b
}

#[cfg(test)]
mod tests {
    use rand::seq::{IndexedRandom, SliceRandom, index::sample};
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;

    fn play(truth: &[f64], seats: usize, matches: usize, rng: &mut StdRng) -> Vec<MatchShares> {
        let one_match = |_| {
            let table = sample(rng, truth.len(), seats).into_vec();
            let winner = *table.choose_weighted(rng, |&one| (truth[one] / POINTS).exp()).unwrap();
            table.into_iter().map(|one| (one, u32::from(one == winner))).collect()
        };
        (0..matches).map(one_match).collect()
    }

    /// With `--nocapture` this prints the figures in `docs/tournaments.md`.
    #[test]
    fn it_recovers_known_strengths_and_its_intervals_cover() {
        let rng = &mut StdRng::seed_from_u64(1);
        for (entrants, seats, games) in [(2, 2, 100), (20, 2, 19), (37, 4, 100), (37, 8, 100)] {
            let mut covered = 0;
            let mut squares = 0.0;
            let runs = 2000 / entrants;
            for _ in 0..runs {
                let truth: Vec<f64> =
                    (0..entrants).map(|_| rng.random_range(-250.0..250.0)).collect();
                let mean = truth.iter().sum::<f64>() / entrants as f64;
                let matches = play(&truth, seats, entrants * games / seats, rng);
                for (found, truth) in fit(entrants, matches).into_iter().zip(truth) {
                    let Rating { rating, low, high } = found.unwrap();
                    let truth = MEAN + truth - mean;
                    covered += usize::from((low..=high).contains(&truth));
                    squares += (rating - truth).powi(2);
                }
            }
            let trials = (runs * entrants) as f64;
            let coverage = covered as f64 / trials;
            let error = (squares / trials).sqrt();
            println!(
                "{entrants} entrants, {seats} seats, {games} games: {coverage:.3} covered, error {error:.0}"
            );
            assert!((0.93..0.98).contains(&coverage) && error < 125.0);
        }
    }

    #[test]
    fn three_wins_in_four_are_191_points() {
        let matches =
            (0..4000).map(|game| vec![(0, u32::from(game % 4 > 0)), (2, u32::from(game % 4 == 0))]);
        let [Some(better), None, Some(worse)] = fit(3, matches.collect())[..] else { panic!() };
        assert_eq!((better.rating, worse.rating), (1595.0, 1405.0));
    }

    #[test]
    fn order_does_not_matter_and_a_perfect_record_is_finite() {
        let rng = &mut StdRng::seed_from_u64(2);
        let mut matches = play(&[9000.0, 0.0, 50.0, -9000.0], 3, 3000, rng);
        let ratings = fit(4, matches.clone());
        matches.shuffle(rng);
        assert_eq!(fit(4, matches), ratings);
        let [best, .., worst] = [ratings[0].unwrap(), ratings[3].unwrap()];
        assert!(2200.0 < best.low && best.high < 4000.0, "{best:?}");
        assert!(-1000.0 < worst.low && worst.high < 1200.0, "{worst:?}");
    }
}
