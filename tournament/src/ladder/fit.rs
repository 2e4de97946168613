//! The fit of `rating.rs`, for a ladder: some strengths are fixed, and there may be thousands of others.
//!
//! The model and Newton's method are the same. Each step is found by conjugate gradients, which only
//! ever multiply by the curvature, since that matrix would be too large to hold.
//!
//! The prior is centred on the players' own mean. Centred on a constant, it would drag a class that
//! improves back toward the anchors, and the more so the more versions there were.

use crate::results::rating::{PRIOR, dot};

/// A step is found well enough once the error of its equations has shrunk to this part.
const STEP_ERROR: f64 = 0.03;

/// The matches to be fitted. Players are numbered from 0, and the first `free` of them are not fixed.
pub(super) struct Matches {
    free: usize,
    /// The player in each seat of each match in turn, and its part of the win.
    seats: Vec<(usize, f64)>,
    /// How many seats each match has.
    table: usize,
}

pub(super) struct Fit {
    /// Of every player.
    pub(super) strengths: Vec<f64>,
    /// Of the free players.
    pub(super) variances: Vec<f64>,
}

impl Matches {
    pub(super) fn new(free: usize, table: usize) -> Self {
        Self { free, seats: Vec::new(), table }
    }

    /// Adds a match, given each seat's player and its shares of the win.
    pub(super) fn add(&mut self, seats: &[(usize, u32)]) {
        let all: u32 = seats.iter().map(|&(_, shares)| shares).sum();
        if all > 0 && seats.len() == self.table {
            self.seats.extend(
                seats.iter().map(|&(one, shares)| (one, f64::from(shares) / f64::from(all))),
            );
        }
    }

    /// `strengths` has a first guess for each free player, and then the fixed ones.
    pub(super) fn fit(&self, mut strengths: Vec<f64>) -> Fit {
        for _ in 0..100 {
            let chances = self.chances(&strengths);
            let step = self.solve(&chances, self.gradient(&strengths, &chances));
            let longest = step.iter().fold(0.0, |most: f64, part| most.max(part.abs()));
            // Far from the top, a whole step can overshoot.
            for (strength, part) in strengths.iter_mut().zip(step) {
                *strength += part / longest.max(1.0);
            }
            if longest < 1e-4 {
                break;
            }
        }
        Fit { variances: self.variances(&strengths, &self.chances(&strengths)), strengths }
    }

    /// Each seat's expected part of the win.
    fn chances(&self, strengths: &[f64]) -> Vec<f64> {
        let odds: Vec<f64> = strengths.iter().map(|strength| strength.exp()).collect();
        let mut chances = Vec::with_capacity(self.seats.len());
        for seats in self.seats.chunks_exact(self.table) {
            let total: f64 = seats.iter().map(|&(one, _)| odds[one]).sum();
            chances.extend(seats.iter().map(|&(one, _)| odds[one] / total));
        }
        chances
    }

    /// The curvature of the prior, times a vector. The mean is shrunk toward 0 as by one more player.
    fn prior_times(&self, vector: &[f64]) -> Vec<f64> {
        let mean = vector[..self.free].iter().sum::<f64>() / (self.free + 1) as f64;
        vector[..self.free].iter().map(|part| PRIOR * (part - mean)).collect()
    }

    fn gradient(&self, strengths: &[f64], chances: &[f64]) -> Vec<f64> {
        let mut gradient: Vec<f64> = self.prior_times(strengths).iter().map(|pull| -pull).collect();
        for (&(one, share), chance) in self.seats.iter().zip(chances) {
            if let Some(own) = gradient.get_mut(one) {
                *own += share - chance;
            }
        }
        gradient
    }

    /// Minus the Hessian of the log posterior, times a vector over the free players.
    fn curvature_times(&self, chances: &[f64], vector: &[f64]) -> Vec<f64> {
        let mut product = self.prior_times(vector);
        let part = |one: usize| vector.get(one).copied().unwrap_or(0.0);
        for (seats, chances) in
            self.seats.chunks_exact(self.table).zip(chances.chunks_exact(self.table))
        {
            let mut mean = 0.0;
            for (&(one, _), chance) in seats.iter().zip(chances) {
                mean += chance * part(one);
            }
            for (&(one, _), chance) in seats.iter().zip(chances) {
                if let Some(own) = product.get_mut(one) {
                    *own += chance * (vector[one] - mean);
                }
            }
        }
        product
    }

    /// The curvature's diagonal: how much each free player's own matches tell of it.
    fn information(&self, chances: &[f64]) -> Vec<f64> {
        let mut information = vec![PRIOR; self.free];
        for (seats, chances) in
            self.seats.chunks_exact(self.table).zip(chances.chunks_exact(self.table))
        {
            for (&(one, _), chance) in
                seats.iter().zip(chances).filter(|((one, _), _)| *one < self.free)
            {
                let of_others = seats.iter().zip(chances).filter(|((other, _), _)| *other != one);
                information[one] += chance * of_others.map(|(_, chance)| chance).sum::<f64>();
            }
        }
        information
    }

    /// The step that the curvature takes to `gradient`, by conjugate gradients scaled by the diagonal.
    fn solve(&self, chances: &[f64], gradient: Vec<f64>) -> Vec<f64> {
        let information = self.information(chances);
        let scaled = |error: &[f64]| -> Vec<f64> {
            error.iter().zip(&information).map(|(error, information)| error / information).collect()
        };
        let mut step = vec![0.0; self.free];
        let mut error = gradient;
        let mut direction = scaled(&error);
        let mut size = dot(&error, &direction);
        let small_enough = size * STEP_ERROR * STEP_ERROR;
        for _ in 0..self.free.min(500) {
            if size <= small_enough {
                break;
            }
            let product = self.curvature_times(chances, &direction);
            let length = size / dot(&direction, &product);
            for one in 0..self.free {
                step[one] += length * direction[one];
                error[one] -= length * product[one];
            }
            let next = scaled(&error);
            let next_size = dot(&error, &next);
            for (part, next) in direction.iter_mut().zip(next) {
                *part = next + *part * next_size / size;
            }
            size = next_size;
        }
        step
    }

    /// An approximation in three parts: the doubt about a player among the rest, about all of them
    /// together against the anchors, and about how far they are spread. It is exact for one player.
    fn variances(&self, strengths: &[f64], chances: &[f64]) -> Vec<f64> {
        let together: f64 = self.curvature_times(chances, &vec![1.0; self.free]).iter().sum();
        let own_part = 1.0 - 1.0 / self.free as f64;
        let free = &strengths[..self.free];
        let mean = free.iter().sum::<f64>() / self.free as f64;
        let offsets: Vec<f64> = free.iter().map(|strength| strength - mean).collect();
        let spread = dot(&offsets, &self.curvature_times(chances, &offsets)).max(f64::MIN_POSITIVE);
        let variance = |(information, offset): (f64, f64)| {
            own_part / information + 1.0 / together + offset * offset / spread
        };
        self.information(chances).into_iter().zip(offsets).map(variance).collect()
    }
}

#[cfg(test)]
mod tests {
    use rand::seq::index::sample;
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;
    use crate::results::rating::{self, Rating};

    #[test]
    fn with_no_anchor_it_is_the_fit_of_any_other_phase() {
        let rng = &mut StdRng::seed_from_u64(1);
        let one_match = |_| {
            let mut table = sample(rng, 30, 4).into_vec();
            table.sort_unstable();
            let winner = rng.random_range(0..4).max(rng.random_range(0..4));
            table
                .into_iter()
                .enumerate()
                .map(|(seat, one)| (one, u32::from(seat == winner)))
                .collect()
        };
        let all: Vec<rating::MatchShares> = (0..900).map(one_match).collect();
        let mut matches = Matches::new(30, 4);
        for seats in &all {
            matches.add(seats);
        }
        let found = matches.fit(vec![0.0; 30]).strengths;
        for (found, dense) in found.into_iter().zip(rating::fit(30, all)) {
            assert_eq!(Rating::of(found, 0.0).rating, dense.unwrap().rating);
        }
    }

    #[test]
    fn three_wins_in_four_are_191_points_over_an_anchor() {
        let mut matches = Matches::new(1, 2);
        for game in 0..4000 {
            matches.add(&[(0, u32::from(game % 4 > 0)), (1, u32::from(game % 4 == 0))]);
        }
        let Fit { strengths, variances } = matches.fit(vec![0.0, 0.0]);
        assert_eq!(strengths[1], 0.0);
        assert_eq!(
            Rating::of(strengths[0], variances[0]),
            Rating { rating: 1691.0, low: 1678.0, high: 1703.0 }
        );
    }
}
