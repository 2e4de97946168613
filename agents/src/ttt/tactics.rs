//! Threats, and the moves that they force. All of this is exact.
//!
//! A side that has a line with one gap threatens to *win*. A move that makes such threats on two
//! cells is a *fork*: only one can be blocked.

use arrayvec::ArrayVec;
use turnstone_sdk::ttt::Mark;

use super::grid::{Cell, Grid};

/// What the threats on the board leave the mover to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ForcedMove {
    /// The mover wins on this cell.
    Win(Cell),
    /// The mover must block this cell.
    Block(Cell),
    /// The mover can block this cell, and loses on another.
    Lose(Cell),
    /// Nothing is forced.
    Free,
}

impl Grid {
    pub(crate) fn forced_move(&self, mover: Mark) -> ForcedMove {
        if let Some(cell) = self.cells_lacking(mover, 1).next() {
            return ForcedMove::Win(cell);
        }
        let mut threats = self.cells_lacking(mover.other(), 1);
        match threats.next() {
            None => ForcedMove::Free,
            Some(cell)
                if self.tally(cell, mover.other()).lacking(1) as u32
                    == self.lines_lacking(mover.other(), 1) =>
            {
                ForcedMove::Block(cell)
            }
            Some(cell) => ForcedMove::Lose(cell),
        }
    }

    /// Up to three of the cells on which `side` would threaten to win if it marked `cell`.
    fn threats_from(&self, cell: Cell, side: Mark) -> ArrayVec<Cell, 3> {
        let mut threats = ArrayVec::new();
        for direction in
            (0..4).filter(|&direction| self.tallies(cell, side)[direction].lacking(2) > 0)
        {
            let through = self.lines_through(cell, direction);
            for (place, counts) in self.lines(&through, direction) {
                if counts[side.other() as usize] == 0
                    && usize::from(counts[side as usize]) + 2 == self.k
                {
                    let gap = self.gaps(&through, place).find(|&gap| gap != cell);
                    threats.extend(gap.filter(|gap| !threats.contains(gap) && !threats.is_full()));
                }
            }
        }
        threats
    }

    /// Each fork that `side` has, with the cells that it would threaten.
    pub(crate) fn forks(&self, side: Mark) -> impl Iterator<Item = (Cell, ArrayVec<Cell, 3>)> {
        let any = (self.lines_lacking(side, 2) >= 2).then(|| self.cells_lacking(side, 2));
        let crossings =
            any.into_iter().flatten().filter(move |&cell| self.tally(cell, side).lacking(2) >= 2);
        crossings
            .map(move |cell| (cell, self.threats_from(cell, side)))
            .filter(|(_, threats)| threats.len() >= 2)
    }

    /// If the other side has a fork, the only moves that may not lose to it: those that spoil every
    /// fork, and those that make a threat, which must be answered first.
    pub(crate) fn defences(&self, mover: Mark) -> Option<Vec<Cell>> {
        let spoilers = |(fork, threats): (Cell, ArrayVec<Cell, 3>)| {
            let mut cells = if threats.len() == 2 { threats } else { ArrayVec::new() };
            cells.push(fork);
            cells
        };
        let mut forks = self.forks(mover.other()).map(spoilers);
        let mut moves = forks.next()?.to_vec();
        for spoilers in forks {
            moves.retain(|cell| spoilers.contains(cell));
        }
        moves.extend(self.cells_lacking(mover, 2));
        moves.sort_unstable();
        moves.dedup();
        Some(moves)
    }
}
