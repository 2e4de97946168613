//! Looks for a *pairing*: pairs of cells, no two of which share one, with a pair on every line.
//! Breaker then answers each mark with its partner, and no line is ever finished.
//!
//! Lines that overlap are put in a *bundle*, which one pair from their common cells can serve. Giving
//! each bundle two cells of its own is a bipartite matching. Where that fails, a bundle is split, as
//! its parts have more cells to choose from. A pairing may be missed, but one that is found is real.
//!
//! A move changes few bundles, so a position's matching is copied and updated for each of its moves.

use super::gaps::{Cells, Gaps, Lines, MAX_CELLS};
use crate::bits::{bits, wide_bits};

/// Each bundle takes two of the 64 cells, and a few more may wait for a move to remove them.
const MAX_BUNDLES: usize = 48;

#[derive(Clone, Copy, Default)]
struct Bundle {
    lines: Lines,
    common: Cells,
    /// The common cells that it has been given: two at the most.
    held: Cells,
}

#[derive(Clone)]
pub(super) struct Matching<'a> {
    gaps: &'a Gaps,
    bundles: [Bundle; MAX_BUNDLES],
    /// The places in `bundles` that are in use, and those of them that hold fewer than two cells.
    live: u64,
    short: u64,
    /// For each held cell, its bundle.
    owners: [u8; MAX_CELLS],
    held: Cells,
    empty: Cells,
}

impl<'a> Matching<'a> {
    /// With as many cells given out as can be. `None` if it is plain that there is no pairing near.
    #[inline(always)]
    pub(super) fn of(gaps: &'a Gaps) -> Option<Self> {
        let empty = gaps.0.iter().fold(0, |all, line| all | line);
        let bundles = [Bundle::default(); MAX_BUNDLES];
        let mut matching =
            Self { gaps, bundles, live: 0, short: 0, owners: [0; MAX_CELLS], held: 0, empty };
        for line in 0..gaps.0.len() {
            matching.add(line)?;
        }
        matching.give_out_cells();
        Some(matching)
    }

    /// After Maker marks `cell`.
    #[inline(always)]
    pub(super) fn made(&self, cell: usize) -> Option<Self> {
        let mut next = self.clone();
        next.empty &= !(1 << cell);
        let mut loose = 0;
        for index in bits(self.live).filter(|&index| self.bundles[index].common >> cell & 1 == 1) {
            next.narrow(index, next.empty);
            if next.bundles[index].common.count_ones() < 2 {
                loose |= next.bundles[index].lines;
                next.close(index);
            }
        }
        for line in wide_bits(loose) {
            next.add(line)?;
        }
        next.give_out_cells();
        Some(next)
    }

    /// After Breaker marks `cell`, which is on the lines `spoilt`.
    #[inline(always)]
    pub(super) fn broken(&self, cell: usize, spoilt: Lines) -> Self {
        let mut next = self.clone();
        next.empty &= !(1 << cell);
        for index in bits(self.live).filter(|&index| self.bundles[index].lines & spoilt != 0) {
            match self.bundles[index].lines & !spoilt {
                0 => next.close(index),
                rest => next.keep_only(index, rest),
            }
        }
        next
    }

    /// The cells of a pairing, if one is found.
    #[inline(always)]
    pub(super) fn pairing(mut self) -> Option<Cells> {
        while let Some(index) = bits(self.short).next() {
            if 2 * self.live.count_ones() > self.empty.count_ones() {
                return None;
            }
            let mut seen = 0;
            if !self.find_cell(index, &mut seen) {
                self.split(index, seen)?;
            }
        }
        Some(self.held)
    }

    /// Guesses how far off a pairing is, from the bundles and the cells that they lack.
    #[inline(always)]
    pub(super) fn difficulty(mut self) -> u32 {
        self.give_out_cells();
        let lacking = 2 * self.live.count_ones() - self.held.count_ones();
        2 * self.live.count_ones() + lacking
    }

    /// Puts a line in the first bundle that it fits, or else in a new one.
    #[inline(always)]
    fn add(&mut self, line: usize) -> Option<()> {
        let cells = self.gaps.0[line] & self.empty;
        match bits(self.live).find(|&index| (self.bundles[index].common & cells).count_ones() >= 2)
        {
            Some(index) => {
                self.bundles[index].lines |= 1 << line;
                self.narrow(index, cells);
                Some(())
            }
            None if cells.count_ones() >= 2 => self.open(line),
            None => None,
        }
    }

    #[inline(always)]
    fn open(&mut self, line: usize) -> Option<()> {
        let index = self.live.trailing_ones() as usize;
        let common = self.gaps.0[line] & self.empty;
        *self.bundles.get_mut(index)? = Bundle { lines: 1 << line, common, held: 0 };
        self.live |= 1 << index;
        self.short |= 1 << index;
        Some(())
    }

    #[inline(always)]
    fn close(&mut self, index: usize) {
        self.narrow(index, 0);
        self.live &= !(1 << index);
        self.short &= !(1 << index);
    }

    /// Leaves a bundle only those of its cells that are among `cells`.
    #[inline(always)]
    fn narrow(&mut self, index: usize, cells: Cells) {
        let bundle = &mut self.bundles[index];
        let lost = bundle.held & !cells;
        bundle.common &= cells;
        bundle.held ^= lost;
        self.held ^= lost;
        self.short |= u64::from(lost != 0) << index;
    }

    /// Leaves a bundle only some of its lines, which may have more cells in common.
    #[inline(always)]
    fn keep_only(&mut self, index: usize, lines: Lines) {
        self.bundles[index].lines = lines;
        self.bundles[index].common = self.common(lines);
    }

    #[inline(always)]
    fn common(&self, lines: Lines) -> Cells {
        wide_bits(lines).fold(self.empty, |common, line| common & self.gaps.0[line])
    }

    #[inline(always)]
    fn give_out_cells(&mut self) {
        // Cells that were of no use to one bundle are of none to the next.
        let mut useless = 0;
        for index in bits(self.short) {
            while self.short >> index & 1 == 1 {
                let mut seen = useless;
                if !self.find_cell(index, &mut seen) {
                    useless = seen;
                    break;
                }
            }
        }
    }

    /// Gives a bundle one more cell, if need be by finding another for that cell's owner.
    fn find_cell(&mut self, index: usize, seen: &mut Cells) -> bool {
        let choices = self.bundles[index].common & !self.bundles[index].held & !*seen;
        *seen |= choices;
        if let Some(spare) = wide_bits(choices & !self.held).next() {
            self.hold(index, spare);
            return true;
        }
        let Some(cell) =
            wide_bits(choices).find(|&cell| self.find_cell(self.owners[cell].into(), seen))
        else {
            return false;
        };
        let owner = usize::from(self.owners[cell]);
        self.bundles[owner].held ^= 1 << cell;
        self.note_if_short(owner);
        self.hold(index, cell);
        true
    }

    #[inline(always)]
    fn hold(&mut self, index: usize, cell: usize) {
        self.bundles[index].held |= 1 << cell;
        self.owners[cell] = index as u8;
        self.held |= 1 << cell;
        self.note_if_short(index);
    }

    #[inline(always)]
    fn note_if_short(&mut self, index: usize) {
        let held = self.bundles[index].held;
        let is_short = held == 0 || held.is_power_of_two();
        self.short = self.short & !(1 << index) | u64::from(is_short) << index;
    }

    /// The bundles that own the `seen` cells have too few among them. Takes from one of them the first
    /// or last line, whichever opens the most other cells, and makes it a bundle of its own.
    #[inline(always)]
    fn split(&mut self, short_of_cells: usize, seen: Cells) -> Option<()> {
        let involved =
            wide_bits(seen).fold(1 << short_of_cells, |set, cell| set | 1 << self.owners[cell]);
        let crowded = bits(involved).fold(seen, |cells, index| cells | self.bundles[index].held);
        let spare = |cells: Cells| (cells & !self.held).count_ones();
        let mut best = None;
        for index in bits(involved).filter(|&index| !self.bundles[index].lines.is_power_of_two()) {
            let lines = self.bundles[index].lines;
            for line in [lines.trailing_zeros() as usize, lines.ilog2() as usize] {
                let (one, rest) = (self.gaps.0[line] & self.empty, self.common(lines ^ 1 << line));
                let opened = (one | rest) & !crowded;
                // The new bundle wants two cells, so it takes three to gain one.
                if opened.count_ones() >= 3 {
                    let served = spare(one).min(2) + spare(rest).min(2);
                    best = best.max(Some((
                        8 * served + 2 * spare(opened) + opened.count_ones(),
                        index,
                        line,
                    )));
                }
            }
        }
        let (_, index, line) = best?;
        self.keep_only(index, self.bundles[index].lines ^ 1 << line);
        self.open(line)
    }
}
