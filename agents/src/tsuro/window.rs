//! The empty cells near the stones, and how they are linked.

use super::fast::{Board, CELLS, Cell, End};
use crate::bits::bits;

/// The place that stands for every cell outside the window.
pub(crate) const FAR: usize = 63;

/// A cell has up to one, two, three, four or more neighbours, and no, few or many live ports to spare.
pub(crate) const SHAPES: usize = 5 * 3;

/// The 63 empty cells nearest the stones, each with a place in a word. So a set of cells is one
/// number, and an evaluation costs no more on a large board than on 8 by 8.
#[derive(Clone, Debug)]
pub(crate) struct Window {
    /// For each cell, the word with just its place set; for a stone or the border, 0.
    bits: [u64; CELLS],
    cells: [Cell; 64],
    /// For each place, where its ports lead, as of the last [`Window::refresh`].
    pub(crate) ports: [Ports; 64],
    /// The places whose `ports` are out of date. A tile changes only those of its neighbours.
    stale: u64,
}

/// Where the ports of one empty cell lead.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(align(32))]
pub(crate) struct Ports {
    /// The other empty cells that the ports lead to.
    pub(crate) links: u64,
    /// Those of the `links` that two or more ports lead to.
    pub(crate) double_links: u64,
    /// How many ports lead to another empty cell.
    pub(crate) live: u8,
    /// How many ports lead off the board.
    pub(crate) fatal: u8,
    /// The `links` and the `live` ports in one number below [`SHAPES`].
    pub(crate) shape: u8,
    /// The place that each port leads to, or the cell's own place if the port leads to no other cell.
    neighbours: [u8; 8],
}

impl Ports {
    /// About how many of the ports lead into `cells`. More than two to one cell count as two.
    #[inline(always)]
    pub(crate) fn leading_into(&self, cells: u64) -> usize {
        ((self.links & cells).count_ones() + (self.double_links & cells).count_ones()) as usize
    }

    /// The union of the sets that `cells_of` gives for this cell's neighbours, and perhaps for the cell itself.
    /// It always makes eight calls, which is faster than a loop whose length the processor must guess.
    #[inline(always)]
    pub(crate) fn gather(&self, cells_of: impl Fn(usize) -> u64) -> u64 {
        self.neighbours.iter().fold(0, |cells, &place| cells | cells_of(usize::from(place % 64)))
    }
}

impl Window {
    /// The window around the stones of `seats`, and the set of its cells.
    pub(crate) fn around(board: &Board, seats: impl Iterator<Item = usize>) -> (Self, u64) {
        let mut window = Self {
            bits: std::array::from_fn(|cell| u64::from(Cell::is_real(cell)) << FAR),
            cells: [Cell::default(); 64],
            // A cell beyond the window is taken to be in the open.
            ports: [Ports { live: 8, neighbours: [FAR as u8; 8], ..Ports::default() }; 64],
            stale: u64::MAX,
        };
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

    /// Notes that the empty `cell` is about to get a tile, or has just lost one.
    #[inline(always)]
    pub(crate) fn touch(&mut self, board: &Board, cell: Cell) {
        self.stale |= board.ports(cell).iter().fold(0, |cells, end| cells | self.bit(end.cell()));
    }

    /// Brings the `ports` of the `open` places up to date.
    #[inline(always)]
    pub(crate) fn refresh(&mut self, board: &Board, open: u64) {
        for place in bits(self.stale & open) {
            self.ports[place] = self.ports_of(board, self.cells[place]);
        }
        self.stale &= !open;
    }

    #[inline(always)]
    pub(crate) fn ports_of(&self, board: &Board, cell: Cell) -> Ports {
        let mut ports = Ports::default();
        let own = self.bit(cell);
        for (port, &end) in board.ports(cell).iter().enumerate() {
            let link = self.bit(end.cell()) & (!own | 1 << FAR);
            ports.neighbours[port] = if link == 0 { own } else { link }.trailing_zeros() as u8;
            ports.double_links |= ports.links & link;
            ports.links |= link;
            ports.live += u8::from(link != 0);
            ports.fatal += u8::from(end == End::BORDER);
        }
        let neighbours = ports.links.count_ones() as u8;
        let spare = (ports.live - neighbours).div_ceil(2).min(2);
        ports.shape = 3 * (neighbours.clamp(1, 5) - 1) + spare;
        ports
    }

    /// The cells that are one move from any of `cells`.
    #[inline(always)]
    pub(crate) fn step(&self, cells: u64) -> u64 {
        let mut next = 0;
        for place in bits(cells) {
            next |= self.ports[place].links;
        }
        next
    }

    /// How many of the cells `within` can be got to from the cells `from`, without leaving them.
    #[inline(always)]
    pub(crate) fn room(&self, from: u64, within: u64) -> usize {
        let mut reached = from & within;
        let mut frontier = reached;
        while frontier != 0 && reached != within {
            frontier = self.step(frontier) & within & !reached;
            reached |= frontier;
        }
        reached.count_ones() as usize
    }
}
