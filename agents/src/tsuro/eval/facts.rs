//! How facts are numbered and listed.
//!
//! A *group* is a small table of facts, with a side for each thing that it combines, such as a cell's
//! distance and its number of neighbours.

/// More facts than can hold for one seat: four for each cell of the window, and under 64 others.
const MOST: usize = 512;

/// The facts that hold for one seat. One may hold several times over.
pub(super) struct Facts<'a> {
    list: &'a mut FactList,
    count: usize,
}

pub(super) type FactList = [u16; MOST];
pub(super) const NO_FACTS: FactList = [0; MOST];

impl<'a> Facts<'a> {
    #[inline(always)]
    pub(super) fn new(list: &'a mut FactList) -> Self {
        Self { list, count: 0 }
    }

    #[inline(always)]
    pub(super) fn push(&mut self, fact: u16) {
        self.list[self.count % MOST] = fact;
        self.count += 1;
    }

    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.count
    }
}

pub(super) struct Group<const N: usize> {
    start: usize,
    sides: [usize; N],
}

pub(super) const fn group<const N: usize>(start: usize, sides: [usize; N]) -> Group<N> {
    Group { start, sides }
}

impl<const N: usize> Group<N> {
    pub(super) const fn end(&self) -> usize {
        self.fact([usize::MAX; N]) as usize + 1
    }

    /// The fact for these values. A value too great for its side counts as the greatest.
    #[inline(always)]
    pub(super) const fn fact(&self, values: [usize; N]) -> u16 {
        self.start as u16 + self.offset(values)
    }

    /// How far that fact is from the group's first. The offsets of values on different sides add up.
    #[inline(always)]
    pub(super) const fn offset(&self, values: [usize; N]) -> u16 {
        let mut index = 0;
        let mut side = 0;
        while side < N {
            let size = self.sides[side];
            index = index * size + if values[side] < size { values[side] } else { size - 1 };
            side += 1;
        }
        index as u16
    }
}
