//! What earlier searches found, kept from one move to the next.

use super::position::Cell;

/// A position's score is known to lie from `least` to `most`, by a search of `depth`.
#[derive(Clone, Copy, Default)]
pub(super) struct Entry {
    check: u32,
    pub(super) least: i16,
    pub(super) most: i16,
    pub(super) depth: f32,
    /// The network's own score.
    pub(super) evaluation: i16,
    /// The best move, or 0, which is on the border.
    best: u16,
}

impl Entry {
    pub(super) fn new([least, most, evaluation]: [i32; 3], depth: f32, best: Option<Cell>) -> Self {
        let best = best.unwrap_or(0) as u16;
        Self {
            check: 0,
            least: least as i16,
            most: most as i16,
            depth,
            evaluation: evaluation as i16,
            best,
        }
    }

    pub(super) fn best(self) -> Option<Cell> {
        (self.best > 0).then_some(self.best.into())
    }
}

pub struct Table(Vec<Entry>);

impl Table {
    /// A table with room for about this many positions.
    pub fn new(positions: usize) -> Self {
        Self(vec![Entry::default(); positions.next_power_of_two()])
    }

    /// A key's place, and the part of it that tells keys at one place apart, which is never 0.
    fn locate(&self, key: u64) -> (usize, u32) {
        (key as usize & (self.0.len() - 1), (key >> 32) as u32 | 1)
    }

    pub(super) fn get(&self, key: u64) -> Option<Entry> {
        let (place, check) = self.locate(key);
        Some(self.0[place]).filter(|entry| entry.check == check)
    }

    /// Keeps `entry`, unless the same position has one from a much deeper search.
    pub(super) fn put(&mut self, key: u64, entry: Entry) {
        let (place, check) = self.locate(key);
        let old = &mut self.0[place];
        if old.check != check || old.depth <= entry.depth + 2.0 {
            *old = Entry { check, ..entry };
        }
    }
}
