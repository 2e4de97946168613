//! The plain evaluation of a position: count each side's live lines, and more for those that lack less.
//! `alphabeta` and `nash` use it where they cannot see to the end, and `threat` builds on it.

use turnstone_sdk::ttt::Mark;

use super::grid::{Cell, Grid};
use super::lookahead::Evaluator;
use super::tally::LEVELS;

impl Evaluator for Grid {
    fn grid(&self) -> &Grid {
        self
    }

    fn place(&mut self, cell: Cell, side: Mark) {
        Grid::place(self, cell, side);
    }

    fn undo(&mut self) {
        Grid::undo(self);
    }

    fn move_priority(&self, cell: Cell, mover: Mark) -> i32 {
        (self.tally(cell, mover).weight() + self.tally(cell, mover.other()).weight()) as i32
    }

    fn score(&self, mover: Mark) -> i32 {
        let worth = |side| -> i32 {
            let line = |marks: usize| {
                marks * marks + (1 << (2 * (LEVELS + 1).saturating_sub(self.k - marks)))
            };
            (1..self.k)
                .map(|marks| self.lines_lacking(side, self.k - marks) as i32 * line(marks) as i32)
                .sum()
        };
        (worth(mover) * 5 / 4 - worth(mover.other())).clamp(-100_000, 100_000) / 2
    }

    fn width(_: i32) -> usize {
        16
    }
}
