//! The network's weights, and their file.

use turnstone_sdk::rand::{Rng, RngExt};

use super::features::FEATURES;
use crate::bits::pack;

pub(super) const WIDTH: usize = 64;
pub(super) const HALF: usize = WIDTH / 2;
/// After a row for each fact comes a row for each number of a summary. Its first half feeds the
/// seat's own second layer, and its other half that of any seat whose rival this is.
pub(super) const MIXING: usize = FEATURES;
/// The last row has the second layer's biases, and then its weights in the strength.
pub(super) const TOP: usize = MIXING + WIDTH;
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
pub struct Row(pub [f32; WIDTH]);

impl Row {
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

    #[inline(always)]
    pub(super) fn positive(&self) -> u64 {
        let mut flags = [0; WIDTH];
        for (flag, &value) in flags.iter_mut().zip(&self.0) {
            *flag = u8::from(value > 0.0);
        }
        pack(&flags)
    }
}

/// The weights, or anything else of their shape, such as a gradient.
#[derive(Clone, Debug, PartialEq)]
pub struct Weights(pub Vec<Row>);

impl Weights {
    pub fn zero() -> Self {
        Self(vec![Row::ZERO; TOP + 1])
    }

    pub fn untrained(rng: &mut impl Rng) -> Self {
        let mut weights = Self::zero();
        for (index, row) in weights.0.iter_mut().enumerate() {
            let spread = if index < MIXING { 0.03 } else { 0.15 };
            row.0.fill_with(|| rng.random_range(-spread..spread));
        }
        weights
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, WeightsError> {
        let expected = 2 * WIDTH * (TOP + 1);
        if bytes.len() != expected {
            return Err(WeightsError { expected, found: bytes.len() });
        }
        let mut weights = Self::zero();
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
fn weights_read_back_as_written() {
    let bytes = include_bytes!("weights.bin");
    assert_eq!(Weights::from_bytes(bytes).unwrap().to_bytes(), bytes);
    assert!(Weights::from_bytes(&bytes[1..]).unwrap_err().to_string().contains("bytes"));
}
