//! Looks for a *pairing*: pairs of cells, no two of which share one, with a pair on every line.
//! Breaker then answers each mark with its partner, and no line is ever finished.
//!
//! Lines that overlap are put in a *bundle*, which one pair from their common cells can serve. Giving
//! each bundle two cells of its own is a bipartite matching. Where that fails, a bundle is split, as
//! its parts have more cells to choose from. A pairing may be missed, but one that is found is real.

use arrayvec::ArrayVec;

use super::gaps::{Cells, Gaps};
use crate::bits::bits;

/// Each bundle takes two of the 64 cells.
const MAX_BUNDLES: usize = 32;
const MAX_MEMBERS: usize = 4;

struct Bundle {
    common: Cells,
    lines: ArrayVec<Cells, MAX_MEMBERS>,
}

impl Bundle {
    fn of(lines: impl Iterator<Item = Cells> + Clone) -> Self {
        Self {
            common: lines.clone().fold(Cells::MAX, |common, line| common & line),
            lines: lines.collect(),
        }
    }
}

struct Matching {
    bundles: ArrayVec<Bundle, MAX_BUNDLES>,
    owners: [u8; 64],
    taken: Cells,
}

/// The cells of a pairing, if one is found.
#[inline(always)]
pub(super) fn pairing(gaps: &Gaps) -> Option<Cells> {
    let mut matching = Matching { bundles: ArrayVec::new(), owners: [0; 64], taken: 0 };
    for &line in &gaps.0 {
        let overlaps = |bundle: &&mut Bundle| {
            (bundle.common & line).count_ones() >= 2 && !bundle.lines.is_full()
        };
        match matching.bundles.iter_mut().find(overlaps) {
            Some(bundle) => {
                bundle.common &= line;
                bundle.lines.push(line);
            }
            None => matching.bundles.try_push(Bundle::of([line].into_iter())).ok()?,
        }
    }
    let all = gaps.0.iter().fold(0, |all, line| all | line);
    let mut wants: ArrayVec<usize, 128> =
        (0..2 * matching.bundles.len()).map(|want| want / 2).collect();
    while let Some(bundle) = wants.pop() {
        let mut seen = 0;
        if 2 * matching.bundles.len() > all.count_ones() as usize {
            return None;
        }
        if !matching.find_cell(bundle, &mut seen) {
            matching.split(bundle, seen)?;
            let new = matching.bundles.len() - 1;
            wants.extend([new, new, bundle]);
        }
    }
    Some(matching.taken)
}

impl Matching {
    /// Gives `bundle` one more cell, if need be by finding another for that cell's owner.
    fn find_cell(&mut self, bundle: usize, seen: &mut Cells) -> bool {
        let choices = self.bundles[bundle].common & !*seen;
        *seen |= choices;
        let cell = bits(choices & !self.taken).next().or_else(|| {
            bits(choices).find(|&cell| {
                let owner = usize::from(self.owners[cell]);
                owner != bundle && self.find_cell(owner, seen)
            })
        });
        let Some(cell) = cell else { return false };
        self.owners[cell] = bundle as u8;
        self.taken |= 1 << cell;
        true
    }

    /// The bundles that own the cells of `crowded` have too few among them. Takes from one of them the
    /// line whose going opens the most other cells, and makes it a bundle of its own.
    fn split(&mut self, short_of_cells: usize, crowded: Cells) -> Option<()> {
        let involved =
            bits(crowded).fold(1 << short_of_cells, |set, cell| set | 1 << self.owners[cell]);
        let mut best = None;
        for index in bits(involved).filter(|&index| self.bundles[index].lines.len() > 1) {
            let lines = &self.bundles[index].lines;
            for &line in lines {
                let rest = lines
                    .iter()
                    .filter(|&&other| other != line)
                    .fold(Cells::MAX, |common, other| common & other);
                let opened = (line | rest) & !crowded;
                // The new bundle wants two cells, so it takes three to gain one.
                if opened.count_ones() >= 3 && rest != Cells::MAX {
                    let gain = opened.count_ones() + 2 * (opened & !self.taken).count_ones();
                    best = best.max(Some((gain, index, line)));
                }
            }
        }
        let (_, index, line) = best?;
        self.bundles[index] = Bundle::of(
            self.bundles[index].lines.clone().into_iter().filter(|&other| other != line),
        );
        self.bundles.try_push(Bundle::of([line].into_iter())).ok()
    }
}
