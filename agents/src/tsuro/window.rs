//! The empty cells that the evaluation looks at.

use crate::tsuro::fast::{Board, CELLS, Cell};

/// The place that stands for every cell outside the window.
pub(crate) const FAR: usize = 63;

/// The 63 empty cells nearest the stones, each with a place in a word. So a set of cells is one
/// number, and an evaluation costs no more on a large board than on 8 by 8.
#[derive(Clone, Debug)]
pub(crate) struct Window {
    /// For each cell, the word with just its place set; for a stone or the border, 0.
    bits: [u64; CELLS],
    pub(crate) cells: [Cell; 64],
}

impl Window {
    /// The window around the stones of `seats`, and the set of its cells.
    pub(crate) fn around(board: &Board, seats: impl Iterator<Item = usize>) -> (Self, u64) {
        let bits = std::array::from_fn(|cell| u64::from(Cell::is_real(cell)) << FAR);
        let mut window = Self { bits, cells: [Cell::default(); 64] };
        let mut count = 0;
        for seat in seats {
            window.add(board.stone(seat).cell(), &mut count);
        }
        let mut next = 0;
        while next < count {
            for end in board.ports(window.cells[next]) {
                window.add(end.cell(), &mut count);
            }
            next += 1;
        }
        (window, (1 << count) - 1)
    }

    fn add(&mut self, cell: Cell, count: &mut usize) {
        if self.bit(cell) == 1 << FAR && *count < FAR {
            self.bits[cell.index()] = 1 << *count;
            self.cells[*count] = cell;
            *count += 1;
        }
    }

    #[inline(always)]
    pub(crate) fn bit(&self, cell: Cell) -> u64 {
        self.bits[cell.index()]
    }

    #[inline(always)]
    pub(crate) fn place(&self, cell: Cell) -> usize {
        self.bit(cell).trailing_zeros() as usize % 64
    }
}
