//! Counts of a side's live lines by how many marks they lack, packed in one word.

use std::ops::{Add, Sub};

/// Tallies tell apart the lines that lack up to this many marks.
pub(crate) const LEVELS: usize = 4;

/// A sum over some of one side's live lines. Its five counts are packed, so that they add in one step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Tally(u64);

impl Tally {
    /// The tally of one line of `k` cells that has `marks`.
    pub(crate) fn of(marks: usize, k: usize) -> Self {
        let level =
            if (1..=LEVELS).contains(&(k - marks)) { 1 << (8 * (k - marks - 1)) } else { 0 };
        // Each mark doubles a line's weight, but for long lines, whose weights would not fit.
        let weight = if k <= 20 { 1 << marks } else { (1 << (20 * marks / k)) + 4 * marks as u64 };
        Self(weight << 32 | level)
    }

    pub(crate) fn times(self, lines: usize) -> Self {
        Self(self.0.wrapping_mul(lines as u64))
    }

    /// How many of the lines lack just this many marks, 1 to [`LEVELS`].
    pub(crate) fn lacking(self, marks: usize) -> usize {
        usize::from((self.0 >> (8 * (marks - 1))) as u8)
    }

    /// The least that any of the lines lacks, if that is no more than [`LEVELS`], and how many lack it.
    pub(crate) fn best(self) -> Option<(usize, usize)> {
        let marks = 1 + (self.0 as u32).trailing_zeros() as usize / 8;
        (marks <= LEVELS).then(|| (marks, self.lacking(marks)))
    }

    /// The lines' weights, which is 0 only if there is no line.
    pub(crate) fn weight(self) -> u32 {
        (self.0 >> 32) as u32
    }
}

impl Sub for Tally {
    type Output = Self;
    /// The result may be negative, and is then only good for adding to another tally.
    fn sub(self, other: Self) -> Self {
        Self(self.0.wrapping_sub(other.0))
    }
}

impl Add for Tally {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0.wrapping_add(other.0))
    }
}
