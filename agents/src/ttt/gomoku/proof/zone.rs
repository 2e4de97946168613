//! The cells that a win depends on.

use crate::ttt::gomoku::line::{FORK, Threats};
use crate::ttt::gomoku::position::{Cell, Position};

const WORDS: usize = 9;
/// The cells of a board of up to this size have numbers that fit.
pub(super) const MOST_SIZE: usize = 20;

/// The attacker still wins if the defender is given one more mark anywhere outside its win's zone.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Zone([u64; WORDS]);

impl Zone {
    pub(super) const EVERYWHERE: Self = Self([u64::MAX; WORDS]);

    pub(super) fn has(&self, cell: Cell) -> bool {
        self.0[cell / 64] >> (cell % 64) & 1 == 1
    }

    pub(super) fn add(&mut self, cell: Cell) {
        self.0[cell / 64] |= 1 << (cell % 64);
    }

    pub(super) fn add_zone(&mut self, other: &Self) {
        for (word, other) in self.0.iter_mut().zip(other.0) {
            *word |= other;
        }
    }

    /// Adds the cells on which the mover would make `least` or more.
    pub(super) fn add_counter_threats(&mut self, position: &Position, least: Threats) {
        for cell in position.near_cells() {
            if position.cells[cell].threats[position.mover as usize] >= least {
                self.add(cell);
            }
        }
    }

    /// Adds each fork against the mover, and the cells that it would threaten.
    pub(super) fn add_forks(&mut self, position: &Position) {
        let attacker = position.mover.other();
        for (fork, _) in position.threatening_cells(attacker, FORK) {
            self.add(fork);
            for gap in position.gaps_after(fork, attacker) {
                self.add(gap);
            }
        }
    }
}
