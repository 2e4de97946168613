//! A transposition table, and the keys of positions.

use turnstone_sdk::ttt::{Mark, Move};

use super::grid::{Cell, Grid};

/// Spreads a number's bits over the whole word, by the last steps of SplitMix64.
pub(crate) fn scramble(number: u64) -> u64 {
    let mut word = number.wrapping_add(0x9e37_79b9_7f4a_7c15);
    word = (word ^ (word >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    word = (word ^ (word >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ (word >> 31)
}

/// What one mark adds to a key, by exclusive or.
pub(crate) fn mark_key(cell: Cell, side: Mark) -> u64 {
    scramble((2 * cell + side as usize) as u64)
}

/// A position's key under each of the board's eight turns and reflections.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Keys([u64; 8]);

impl Keys {
    pub(crate) fn of(grid: &Grid) -> Self {
        grid.marked().fold(Self::default(), |keys, (cell, side)| keys.with(grid, cell, side))
    }

    pub(crate) fn with(self, grid: &Grid, cell: Cell, side: Mark) -> Self {
        self.with_move(grid.size, grid.choice(cell), side)
    }

    pub(crate) fn with_move(mut self, size: usize, Move { row, col }: Move, side: Mark) -> Self {
        let last = size - 1;
        let mirrors = [(row, col), (row, last - col), (last - row, col), (last - row, last - col)];
        for ([upright, transposed], (row, col)) in self.0.as_chunks_mut().0.iter_mut().zip(mirrors)
        {
            *upright ^= mark_key(row * size + col, side);
            *transposed ^= mark_key(col * size + row, side);
        }
        self
    }

    /// The same for all eight images of a position.
    pub(crate) fn canonical(self) -> u64 {
        self.0.into_iter().fold(u64::MAX, u64::min)
    }

    /// Whether the position is one of its own other images.
    pub(crate) fn is_symmetric(self) -> bool {
        self.0[1..].contains(&self.0[0])
    }

    /// [`Keys::canonical`], or with no `symmetry` the key of the position as it stands.
    pub(crate) fn key(self, symmetry: bool) -> u64 {
        if symmetry { self.canonical() } else { self.0[0] }
    }
}

/// Remembers a value for each key, and forgets when another key needs the place.
/// It starts small, so that a short search does not pay for a large table, and grows to a limit.
pub(crate) struct TranspositionTable<T> {
    entries: Vec<(u64, T)>,
    writes: usize,
    most_entries: usize,
}

impl<T: Copy + Default> TranspositionTable<T> {
    pub(crate) fn new() -> Self {
        Self::up_to(1 << 22)
    }

    /// `most_entries` is a power of two.
    pub(crate) fn up_to(most_entries: usize) -> Self {
        Self {
            entries: vec![Default::default(); (most_entries >> 12).max(1)],
            writes: 0,
            most_entries,
        }
    }

    fn place(&self, key: u64) -> usize {
        key as usize & (self.entries.len() - 1)
    }

    /// The key 0 marks a free place, and is the empty board's, so keys are changed on the way in.
    pub(crate) fn get(&self, key: u64) -> Option<T> {
        let (kept, value) = self.entries[self.place(!key)];
        (kept == !key).then_some(value)
    }

    pub(crate) fn put(&mut self, key: u64, value: T) {
        let place = self.place(!key);
        self.writes += usize::from(self.entries[place].0 == 0);
        self.entries[place] = (!key, value);
        if self.writes > self.entries.len() / 3 && self.entries.len() < self.most_entries {
            let doubled = vec![Default::default(); 2 * self.entries.len()];
            for entry in std::mem::replace(&mut self.entries, doubled)
                .into_iter()
                .filter(|entry| entry.0 != 0)
            {
                let place = self.place(entry.0);
                self.entries[place] = entry;
            }
        }
    }
}
