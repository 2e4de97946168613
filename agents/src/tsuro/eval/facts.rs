//! How facts are numbered, and listed.
//!
//! A *group* is a small table of facts, with a side for each thing that it combines, such as a cell's
//! distance and its number of neighbours.

/// More facts than can hold for one seat: two for each cell of the window, and under 64 others.
const MOST: usize = 256;

/// The facts that hold for one seat. One may hold several times over.
pub(super) struct Facts {
    list: [u16; MOST],
    count: usize,
}

impl Facts {
    pub(super) const NONE: Self = Self { list: [0; MOST], count: 0 };

    #[inline(always)]
    pub(super) fn clear(&mut self) {
        self.count = 0;
    }

    #[inline(always)]
    pub(super) fn push(&mut self, fact: u16) {
        self.list[self.count % MOST] = fact;
        self.count += 1;
    }

    #[inline(always)]
    pub(super) fn iter(&self) -> impl Iterator<Item = usize> {
        self.list[..self.count].iter().map(|&fact| fact.into())
    }
}

pub(super) struct Group<const N: usize> {
    start: usize,
    sides: [usize; N],
}

impl<const N: usize> Group<N> {
    pub(super) const fn end(&self) -> usize {
        let mut size = 1;
        let mut side = 0;
        while side < N {
            size *= self.sides[side];
            side += 1;
        }
        self.start + size
    }

    /// The fact for these values. A value too great for its side counts as the greatest.
    #[inline(always)]
    pub(super) fn fact(&self, values: [usize; N]) -> u16 {
        let index = values
            .iter()
            .zip(self.sides)
            .fold(0, |index, (&value, side)| index * side + value.min(side - 1));
        (self.start + index) as u16
    }
}

pub(super) const fn group<const N: usize>(start: usize, sides: [usize; N]) -> Group<N> {
    Group { start, sides }
}
