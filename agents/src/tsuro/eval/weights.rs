//! Rows of weights, and their form in a file.

use multiversion::multiversion;
use turnstone_sdk::rand::{Rng, RngExt};

use crate::bits::pack;

/// In a file a weight is a little-endian `i16`, in these units.
const UNIT: f32 = 1.0 / 4096.0;

/// A file of weights has the wrong length for this network.
#[derive(Debug, thiserror::Error)]
#[error("weights take {expected} bytes, and this has {found}")]
pub struct WeightsError {
    expected: usize,
    found: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(align(64))]
pub struct Row<const WIDTH: usize>(pub [f32; WIDTH]);

impl<const WIDTH: usize> Row<WIDTH> {
    pub const ZERO: Self = Self([0.0; WIDTH]);

    #[inline(always)]
    pub(super) fn add(&mut self, factor: f32, other: &Self) {
        for (sum, value) in self.0.iter_mut().zip(&other.0) {
            *sum += factor * value;
        }
    }

    #[inline(always)]
    pub(super) fn dot(&self, other: &Self) -> f32 {
        // Eight sums side by side, as the compiler may not reorder one.
        let mut sums = [0.0; 8];
        for (ours, theirs) in self.0.as_chunks::<8>().0.iter().zip(other.0.as_chunks::<8>().0) {
            for lane in 0..8 {
                sums[lane] += ours[lane] * theirs[lane];
            }
        }
        sums.iter().sum()
    }
}

impl Row<64> {
    #[inline(always)]
    pub(super) fn positive(&self) -> u64 {
        let mut flags = [0; 64];
        for (flag, &value) in flags.iter_mut().zip(&self.0) {
            *flag = u8::from(value > 0.0);
        }
        pack(&flags)
    }
}

/// What 1 stands for in a [`SmallRow`], whose numbers therefore lie between -64 and 64.
pub(super) const SMALL_UNIT: f32 = 1.0 / 512.0;

/// A row in small integers, of which a processor adds twice as many at once.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct SmallRow<const WIDTH: usize>(pub(super) [i16; WIDTH]);

impl<const WIDTH: usize> SmallRow<WIDTH> {
    pub(super) const ZERO: Self = Self([0; WIDTH]);

    /// A sum stops at either end of its range, which the many facts of a large board can reach.
    #[inline(always)]
    pub(super) fn add(&mut self, other: &Self) {
        for (sum, &value) in self.0.iter_mut().zip(&other.0) {
            *sum = sum.saturating_add(value);
        }
    }
}

#[multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt"))]
pub(super) fn small_rows<const WIDTH: usize>(rows: &[Row<WIDTH>]) -> Vec<SmallRow<WIDTH>> {
    let mut small_rows = vec![SmallRow::ZERO; rows.len()];
    for (small_row, row) in small_rows.iter_mut().zip(rows) {
        for (small, weight) in small_row.0.iter_mut().zip(row.0) {
            *small = (weight / SMALL_UNIT).round_ties_even() as i16;
        }
    }
    small_rows
}

/// The weights, or anything else of their shape, such as a gradient.
#[derive(Clone, Debug, PartialEq)]
pub struct Weights<const WIDTH: usize>(pub Vec<Row<WIDTH>>);

impl<const WIDTH: usize> Weights<WIDTH> {
    pub fn zero(rows: usize) -> Self {
        Self(vec![Row::ZERO; rows])
    }

    /// Weights to start training from: a row for each of the `facts`, and then the rows of the later `layers`.
    pub(super) fn random(facts: usize, layers: usize, rng: &mut impl Rng) -> Self {
        let mut weights = Self::zero(facts + layers);
        for (index, row) in weights.0.iter_mut().enumerate() {
            // A sum of facts starts a little above zero, where it has a slope.
            let range = if index < facts { -0.04..0.044 } else { -0.12..0.12 };
            row.0.fill_with(|| rng.random_range(range.clone()));
        }
        weights
    }

    pub(super) fn from_bytes(bytes: &[u8], rows: usize) -> Result<Self, WeightsError> {
        let expected = 2 * WIDTH * rows;
        if bytes.len() != expected {
            return Err(WeightsError { expected, found: bytes.len() });
        }
        let mut weights = Self::zero(rows);
        let in_file = weights.0.iter_mut().flat_map(|row| &mut row.0);
        for (weight, &pair) in in_file.zip(bytes.as_chunks().0) {
            *weight = f32::from(i16::from_le_bytes(pair)) * UNIT;
        }
        Ok(weights)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let weights = self.0.iter().flat_map(|row| row.0);
        weights.flat_map(|weight| ((weight / UNIT).round() as i16).to_le_bytes()).collect()
    }
}

#[test]
fn a_sum_that_is_too_large_keeps_its_sign() {
    let row = small_rows(&[Row([7.0, -7.0, 0.25])])[0];
    let mut sum = SmallRow::ZERO;
    for _ in 0..10 {
        sum.add(&row);
    }
    assert_eq!(sum.0, [i16::MAX, i16::MIN, (2.5 / SMALL_UNIT) as i16]);
}
