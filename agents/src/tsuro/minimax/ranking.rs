//! Goes through a short list from its greatest number down. A search often stops after the first few.

/// No list is longer: it has at most one move for each oriented tile, and one that loses.
pub(super) const MOST_MOVES: usize = 128;

/// The last bits of a key, which hold its place in the list.
const PLACE: u32 = MOST_MOVES as u32 - 1;

/// Gives the place of each number, with the number itself to five digits.
pub(super) struct Ranking {
    /// Positive numbers are in the same order as their bits. The keys that are not in use are 0.
    keys: [u32; MOST_MOVES],
    count: usize,
    given: usize,
    last: u32,
}

impl Ranking {
    #[inline(always)]
    pub(super) fn new() -> Self {
        Self { keys: [0; MOST_MOVES], count: 0, given: 0, last: u32::MAX }
    }

    /// Adds a number that is not negative.
    #[inline(always)]
    pub(super) fn push(&mut self, number: f32) {
        self.keys[self.count] = number.abs().to_bits() & !PLACE | self.count as u32;
        self.count += 1;
    }
}

impl Iterator for Ranking {
    type Item = (usize, f32);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        if self.given == self.count {
            return None;
        }
        self.given += 1;
        // The keys below the last one wrap round to the top, so one pass without a branch finds the next.
        let mut greatest = 0;
        for chunk in &self.keys.as_chunks::<32>().0[..self.count.div_ceil(32)] {
            for key in chunk {
                greatest = key.wrapping_sub(self.last).max(greatest);
            }
        }
        self.last = self.last.wrapping_add(greatest);
        Some(((self.last & PLACE) as usize, f32::from_bits(self.last & !PLACE)))
    }
}

#[cfg(test)]
proptest::proptest! {
    #[test]
    fn it_gives_every_place_once_and_the_greatest_first(eighths in proptest::collection::vec(0..=8_u8, 0..=MOST_MOVES)) {
        let mut ranking = Ranking::new();
        let mut expected: Vec<_> = eighths.iter().map(|&count| f32::from(count) / 8.0).enumerate().collect();
        expected.iter().for_each(|&(_, number)| ranking.push(number));
        expected.sort_by(|a, b| a.1.total_cmp(&b.1));
        expected.reverse();
        assert_eq!(ranking.collect::<Vec<_>>(), expected);
    }
}
