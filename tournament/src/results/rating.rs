//! The rating fit, for a phase and for a ladder: everyone's strength, from all the matches together.
//!
//! In Luce's model, a player of strength `s` takes a share `e^s / Σ e^s` of the win at its table.
//! With two seats that is Bradley and Terry's model, and Elo's. A wide normal prior keeps a perfect
//! record finite. The fit is Newton's method, and the intervals come from the curvature at the top.
//! Each step is found by conjugate gradients, which only ever multiply by the curvature, since
//! for a ladder that matrix would be too large to hold.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// Elo's points for one unit of strength: 400 of them are odds of ten to one.
pub(crate) const POINTS: f64 = 400.0 / std::f64::consts::LN_10;
const MEAN: f64 = 1500.0;
/// One over the prior's variance. Its standard deviation is about 500 points.
const PRIOR: f64 = 1.0 / 9.0;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rating {
    pub rating: f64,
    /// The 95% interval, against the mean of all who are rated, or against a ladder's anchors.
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
    let mut model = Matches::new(count);
    matches.iter().for_each(|seats| model.add(seats));
    let strengths = model.fit(vec![0.0; count], EXACT);
    let variances = model.exact_variances(&strengths);
    let rate = |place: usize| Rating::of(strengths[place], variances[place]);
    place.into_iter().map(|place| place.map(rate)).collect()
}

/// When to stop: the part of its error that a step may leave, and the longest step that still matters.
#[derive(Clone, Copy)]
pub(crate) struct Precision {
    step_error: f64,
    last_step: f64,
}

/// A phase's ratings are exported, and `verify` must find the same points again.
const EXACT: Precision = Precision { step_error: 1e-3, last_step: 1e-6 };
/// A variance is off by about the square of this part.
const VARIANCE_ERROR: f64 = 1e-5;
/// A ladder is fitted again and again, each time from where the last fit ended.
pub(crate) const QUICK: Precision = Precision { step_error: 0.03, last_step: 1e-4 };

/// The matches to be fitted. Players are numbered from 0. The first `free` of them are fitted, and
/// any others are anchors, whose strengths are fixed.
pub(crate) struct Matches {
    free: usize,
    /// The player in each seat of each match in turn, and its part of the win.
    seats: Vec<(usize, f64)>,
    /// The places in `seats` of each match.
    tables: Vec<Range<usize>>,
}

impl Matches {
    pub(crate) fn new(free: usize) -> Self {
        Self { free, seats: Vec::new(), tables: Vec::new() }
    }

    /// Adds a match, given each seat's player and its shares of the win.
    pub(crate) fn add(&mut self, seats: &[(usize, u32)]) {
        let all = f64::from(seats.iter().map(|&(_, shares)| shares).sum::<u32>());
        if all > 0.0 {
            self.tables.push(self.seats.len()..self.seats.len() + seats.len());
            self.seats.extend(seats.iter().map(|&(player, won)| (player, f64::from(won) / all)));
        }
    }

    /// `strengths` has a first guess for each free player, and then the fixed ones.
    pub(crate) fn fit(&self, mut strengths: Vec<f64>, precision: Precision) -> Vec<f64> {
        for _ in 0..100 {
            let curvature = Curvature::at(self, &strengths);
            let times = |vector: &[f64]| curvature.times(vector);
            let gradient = curvature.gradient(&strengths);
            let step = solve(times, &curvature.diagonal(), gradient, precision.step_error);
            let longest = step.iter().fold(0.0, |most: f64, part| most.max(part.abs()));
            // Far from the top, a whole step can overshoot.
            for (strength, part) in strengths.iter_mut().zip(step) {
                *strength += part / longest.max(1.0);
            }
            if longest < precision.last_step {
                break;
            }
        }
        strengths
    }

    /// The variance of each strength less the mean of all, since with no anchor only differences mean anything.
    fn exact_variances(&self, strengths: &[f64]) -> Vec<f64> {
        let curvature = Curvature::at(self, strengths);
        let diagonal = curvature.diagonal();
        // It is multiplied by very often here, so the matches of each pair are added up first.
        let mut sums = vec![vec![0.0; self.free]; self.free];
        curvature.pairs().for_each(|(player, other, weight)| sums[player][other] += weight);
        let opponents =
            |row: Vec<f64>| (0..).zip(row).filter(|&(_, weight)| weight > 0.0).collect();
        let rows: Vec<Vec<(usize, f64)>> = sums.into_iter().map(opponents).collect();
        let times = |vector: &[f64]| {
            let mut product: Vec<f64> = diagonal.iter().zip(vector).map(|(a, b)| a * b).collect();
            for (row, part) in rows.iter().zip(vector) {
                for &(other, weight) in row {
                    product[other] -= weight * part;
                }
            }
            product
        };
        let variance = |player: usize| {
            let mut from_mean = vec![-1.0 / self.free as f64; self.free];
            from_mean[player] += 1.0;
            dot(&from_mean, &solve(times, &diagonal, from_mean.clone(), VARIANCE_ERROR))
        };
        (0..self.free).map(variance).collect()
    }

    /// An approximation for thousands of players, in three parts: the doubt about a player among the rest,
    /// about all of them together against the anchors, and about how far they are spread. It is exact for one player.
    pub(crate) fn rough_variances(&self, strengths: &[f64]) -> Vec<f64> {
        let curvature = Curvature::at(self, strengths);
        let together: f64 = curvature.times(&vec![1.0; self.free]).iter().sum();
        let own_part = 1.0 - 1.0 / self.free as f64;
        let free = &strengths[..self.free];
        let mean = free.iter().sum::<f64>() / self.free as f64;
        let offsets: Vec<f64> = free.iter().map(|strength| strength - mean).collect();
        let spread = dot(&offsets, &curvature.times(&offsets)).max(f64::MIN_POSITIVE);
        let variance = |(information, offset): (f64, f64)| {
            own_part / information + 1.0 / together + offset * offset / spread
        };
        curvature.diagonal().into_iter().zip(offsets).map(variance).collect()
    }
}

/// Minus the Hessian of the log posterior, over the free players, at some strengths.
struct Curvature<'a> {
    matches: &'a Matches,
    /// The player in each seat, and its expected part of the win.
    chances: Vec<(usize, f64)>,
    has_anchors: bool,
}

impl<'a> Curvature<'a> {
    fn at(matches: &'a Matches, strengths: &[f64]) -> Self {
        let odds: Vec<f64> = strengths.iter().map(|strength| strength.exp()).collect();
        let mut chances = Vec::with_capacity(matches.seats.len());
        for seats in matches.tables.iter().map(|table| &matches.seats[table.clone()]) {
            let total: f64 = seats.iter().map(|&(player, _)| odds[player]).sum();
            chances.extend(seats.iter().map(|&(player, _)| (player, odds[player] / total)));
        }
        Self { matches, chances, has_anchors: strengths.len() > matches.free }
    }

    fn tables(&self) -> impl Iterator<Item = &[(usize, f64)]> {
        self.matches.tables.iter().map(|table| &self.chances[table.clone()])
    }

    /// Each two players who share a table, both ways round, with how much that match tells of their difference.
    fn pairs(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        let seats = self.tables().flat_map(|table| table.iter().map(move |seat| (seat, table)));
        seats.flat_map(|(&(player, chance), table)| {
            let others = table.iter().filter(move |&&(other, _)| other != player);
            others.map(move |&(other, its_chance)| (player, other, chance * its_chance))
        })
    }

    /// How much each free player's own matches tell of it.
    fn diagonal(&self) -> Vec<f64> {
        let mut diagonal = vec![PRIOR; self.matches.free];
        let of_free = self.pairs().filter(|&(player, ..)| player < self.matches.free);
        of_free.for_each(|(player, _, weight)| diagonal[player] += weight);
        diagonal
    }

    /// The prior's part, times a vector. With anchors, the prior is centred on the players' own mean, which
    /// is shrunk toward 0 as by one more player. Centred on a constant, it would drag a class that improves
    /// back toward the anchors, and the more so the more versions there were.
    fn prior_times(&self, vector: &[f64]) -> Vec<f64> {
        let free = &vector[..self.matches.free];
        let sum = if self.has_anchors { free.iter().sum() } else { 0.0 };
        free.iter().map(|part| PRIOR * (part - sum / (free.len() + 1) as f64)).collect()
    }

    fn times(&self, vector: &[f64]) -> Vec<f64> {
        let mut product = self.prior_times(vector);
        let part = |player: usize| vector.get(player).copied().unwrap_or(0.0);
        for table in self.tables() {
            let mean: f64 = table.iter().map(|&(player, chance)| chance * part(player)).sum();
            for &(player, chance) in table.iter().filter(|seat| seat.0 < self.matches.free) {
                product[player] += chance * (vector[player] - mean);
            }
        }
        product
    }

    /// The gradient of the log posterior, at the same `strengths`.
    fn gradient(&self, strengths: &[f64]) -> Vec<f64> {
        let mut gradient: Vec<f64> = self.prior_times(strengths).iter().map(|pull| -pull).collect();
        for (&(player, won), (_, chance)) in self.matches.seats.iter().zip(&self.chances) {
            if let Some(own) = gradient.get_mut(player) {
                *own += won - chance;
            }
        }
        gradient
    }
}

/// Finds the vector that `times` takes to `target`, by conjugate gradients scaled by the matrix's
/// diagonal. It stops once the error has shrunk to `part_left` of what it was.
fn solve(
    times: impl Fn(&[f64]) -> Vec<f64>,
    diagonal: &[f64],
    target: Vec<f64>,
    part_left: f64,
) -> Vec<f64> {
    let scaled =
        |error: &[f64]| error.iter().zip(diagonal).map(|(error, scale)| error / scale).collect();
    let mut solution = vec![0.0; diagonal.len()];
    let mut error = target;
    let mut direction: Vec<f64> = scaled(&error);
    let mut size = dot(&error, &direction);
    let small_enough = size * part_left * part_left;
    for _ in 0..500 {
        if size <= small_enough {
            break;
        }
        let product = times(&direction);
        let length = size / dot(&direction, &product);
        for player in 0..solution.len() {
            solution[player] += length * direction[player];
            error[player] -= length * product[player];
        }
        let next: Vec<f64> = scaled(&error);
        let next_size = dot(&error, &next);
        for (part, next) in direction.iter_mut().zip(next) {
            *part = next + *part * next_size / size;
        }
        size = next_size;
    }
    solution
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[cfg(test)]
mod tests {
    use rand::seq::{IndexedRandom, SliceRandom, index::sample};
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;

    fn play(truth: &[f64], seats: usize, matches: usize, rng: &mut StdRng) -> Vec<MatchShares> {
        let one_match = |_| {
            let table = sample(rng, truth.len(), seats).into_vec();
            let winner =
                *table.choose_weighted(rng, |&player| (truth[player] / POINTS).exp()).unwrap();
            table.into_iter().map(|player| (player, u32::from(player == winner))).collect()
        };
        (0..matches).map(one_match).collect()
    }

    /// With `--nocapture` this prints the figures in `docs/instructors/reference/tournaments.md`.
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

    #[test]
    fn with_an_idle_anchor_a_ladder_gets_the_ratings_of_any_other_phase() {
        let all = play(&[0.0; 30], 4, 900, &mut StdRng::seed_from_u64(1));
        let mut ladder = Matches::new(30);
        all.iter().for_each(|seats| ladder.add(seats));
        for (found, exact) in ladder.fit(vec![0.0; 31], QUICK).into_iter().zip(fit(30, all)) {
            assert_eq!(Rating::of(found, 0.0).rating, exact.unwrap().rating);
        }
    }

    #[test]
    fn three_wins_in_four_are_191_points_over_an_anchor() {
        let mut matches = Matches::new(1);
        for game in 0..4000 {
            matches.add(&[(0, u32::from(game % 4 > 0)), (1, u32::from(game % 4 == 0))]);
        }
        let strengths = matches.fit(vec![0.0, 0.0], QUICK);
        let rating = Rating::of(strengths[0], matches.rough_variances(&strengths)[0]);
        assert_eq!(strengths[1], 0.0);
        assert_eq!(rating, Rating { rating: 1691.0, low: 1678.0, high: 1703.0 });
    }
}
