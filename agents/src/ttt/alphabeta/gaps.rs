//! One side's live lines as sets of empty cells, and the ways to show, with no search, that the
//! other side can spoil them all. Call the two sides Maker and Breaker.

use arrayvec::ArrayVec;
use turnstone_sdk::ttt::Mark;

use crate::bits::wide_bits;
use crate::ttt::grid::Grid;
use crate::ttt::transposition::scramble;

const MAX_LINES: usize = 128;
pub(super) const MAX_CELLS: usize = 128;

/// A set of cells, a bit for each.
pub(super) type Cells = u128;
/// A set of the lines of one [`Gaps`], a bit for each.
pub(super) type Lines = u128;

/// For each line, the cells that Maker still needs.
#[derive(Clone, Debug, Default)]
pub(super) struct Gaps(pub(super) ArrayVec<Cells, MAX_LINES>);

/// For each cell, the set of the lines through it.
pub(super) struct Crossings {
    pub(super) lines: [Lines; MAX_CELLS],
    /// The sum over those lines of 2^-gaps, with [`ONE`] for 1.
    pub(super) danger: [u64; MAX_CELLS],
    total_danger: u64,
    pub(super) cells: Cells,
}

const ONE: u64 = 1 << 40;

/// A line's danger, by its gaps.
#[inline(always)]
pub(super) fn danger_of(line: Cells) -> u64 {
    ONE >> line.count_ones().min(40)
}

impl Gaps {
    /// `maker`'s lines, if they and their empty cells are few enough.
    pub(super) fn of(grid: &Grid, maker: Mark) -> Option<Self> {
        if grid.live_lines(maker) as usize > MAX_LINES {
            return None;
        }
        let weight = |cell| grid.tally(cell, maker).weight();
        let mut cells: ArrayVec<usize, MAX_CELLS> = ArrayVec::new();
        for cell in grid.empty_cells().filter(|&cell| weight(cell) > 0) {
            cells.try_push(cell).ok()?;
        }
        // On a small board a cell keeps its own number, so that one search can use another's results.
        let is_small = grid.size * grid.size <= MAX_CELLS;
        let bit = |cell| {
            1_u128 << if is_small { cell } else { cells.partition_point(|&other| other < cell) }
        };
        let mut gaps = Self::default();
        for (&cell, direction) in
            cells.iter().flat_map(|cell| (0..4).map(move |direction| (cell, direction)))
        {
            if grid.tallies(cell, maker)[direction].weight() == 0 {
                continue;
            }
            let through = grid.lines_through(cell, direction);
            for (place, counts) in grid.lines(&through, direction) {
                // Each line is taken once, from its first gap.
                if counts[maker.other() as usize] == 0
                    && grid.gaps(&through, place).next() == Some(cell)
                {
                    gaps.0.push(grid.gaps(&through, place).map(bit).sum());
                }
            }
        }
        Some(gaps)
    }

    #[inline(always)]
    pub(super) fn key(&self) -> u64 {
        // The high half of a line is folded onto the low.
        self.0.iter().fold(0, |key, &line| {
            key.wrapping_add(scramble(
                line as u64
                    ^ ((line >> 64) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(32),
            ))
        })
    }

    /// For each cell, how much Breaker gains by it. A line weighs 1.7 times as much for each gap fewer,
    /// which picks moves with shorter proofs than [`danger_of`] does.
    #[inline(always)]
    pub(super) fn gains(&self) -> [u32; MAX_CELLS] {
        const WEIGHTS: [u32; 8] = [410, 241, 142, 84, 49, 29, 17, 10];
        let mut gains = [0; MAX_CELLS];
        for &line in &self.0 {
            for cell in wide_bits(line) {
                gains[cell] += WEIGHTS[(line.count_ones() as usize).min(7)];
            }
        }
        gains
    }

    /// The cells on which Maker wins at once if it is to move: a last gap, or a fork and its two threats.
    #[inline(always)]
    pub(super) fn quick_win(&self) -> Option<Cells> {
        let mut nearly = 0;
        for &line in self.0.iter().filter(|line| line.count_ones() <= 2) {
            if line.count_ones() < 2 {
                return Some(line);
            }
            let crosses =
                |&&other: &&Cells| other.count_ones() == 2 && other != line && other & line != 0;
            if line & nearly != 0
                && let Some(other) = self.0.iter().find(crosses)
            {
                return Some(line | other);
            }
            nearly |= line;
        }
        None
    }

    /// After Maker marks `cell`. A line whose gaps include all of another's no longer matters.
    #[inline(always)]
    pub(super) fn made(&self, cell: usize) -> Self {
        let shrunk =
            || self.0.iter().filter(|&&line| line >> cell & 1 == 1).map(|line| line ^ 1 << cell);
        let mut next = Self(shrunk().collect());
        let count = next.0.len();
        for &line in self.0.iter().filter(|&&line| line >> cell & 1 == 0) {
            if next.0[..count].iter().all(|short| short & !line != 0) {
                next.0.push(line);
            }
        }
        next
    }

    /// After Breaker marks `cell`.
    #[inline(always)]
    pub(super) fn broken(&self, cell: usize) -> Self {
        Self(self.0.iter().copied().filter(|line| line >> cell & 1 == 0).collect())
    }

    #[inline(always)]
    pub(super) fn crossings(&self) -> Crossings {
        let mut crossings =
            Crossings { lines: [0; MAX_CELLS], danger: [0; MAX_CELLS], total_danger: 0, cells: 0 };
        for (index, &line) in self.0.iter().enumerate() {
            let danger = danger_of(line);
            for cell in wide_bits(line) {
                crossings.lines[cell] |= 1 << index;
                crossings.danger[cell] += danger;
            }
            crossings.total_danger += danger;
            crossings.cells |= line;
        }
        crossings
    }

    /// Removes lines by *twins*: two cells that lie on just the same lines. Breaker answers one with
    /// the other, which spoils those lines and costs it nothing elsewhere. Returns the twins.
    #[inline(always)]
    pub(super) fn drop_twins(&mut self) -> (Cells, Crossings) {
        let mut twins = 0;
        loop {
            let crossings = self.crossings();
            let mut left = u128::MAX;
            let all = &crossings.lines;
            for (index, &line) in self.0.iter().enumerate() {
                let same = |(one, other): &(usize, usize)| (all[*one] ^ all[*other]) & left == 0;
                if let Some((one, other)) =
                    pairs(line).take_while(|_| left >> index & 1 == 1).find(same)
                {
                    twins |= 1 << one | 1 << other;
                    left &= !all[one];
                }
            }
            if left == u128::MAX {
                return (twins, crossings);
            }
            let mut index = 0..;
            self.0.retain(|_| index.next().is_some_and(|index| left >> index & 1 == 1));
        }
    }
}

#[inline(always)]
fn pairs(cells: Cells) -> impl Iterator<Item = (usize, usize)> {
    wide_bits(cells).flat_map(move |one| {
        wide_bits(cells & !(Cells::MAX >> (Cells::BITS as usize - 1 - one)))
            .map(move |other| (one, other))
    })
}

impl Crossings {
    /// The bound of Erdos and Selfridge, with Maker to move. A finished line has a danger of 1. If the
    /// total is below 1 on Breaker's turn, Breaker keeps it so, by taking the most dangerous cell.
    #[inline(always)]
    pub(super) fn is_harmless(&self) -> bool {
        self.total_danger + self.danger.iter().max().unwrap_or(&0) < ONE
    }

    /// The cells worth a move, most dangerous first, and the cells that stand in for the rest.
    /// A cell is never better than another that lies on all of its lines.
    #[inline(always)]
    pub(super) fn moves(&self, gaps: &Gaps) -> (ArrayVec<usize, MAX_CELLS>, Cells) {
        let mut moves = ArrayVec::new();
        let mut betters = 0;
        for cell in wide_bits(self.cells) {
            let line = gaps.0[self.lines[cell].trailing_zeros() as usize];
            let covers = |&other: &usize| {
                self.lines[cell] & !self.lines[other] == 0
                    && (self.lines[cell] != self.lines[other] || other < cell)
            };
            match wide_bits(line).find(covers) {
                Some(better) => betters |= 1 << better,
                None => moves.push(cell),
            }
        }
        moves.sort_by_key(|&cell| std::cmp::Reverse(self.danger[cell]));
        (moves, betters)
    }
}
