//! The board as the two ends of each path.
//!
//! What a path does between its ends never matters again. An end is a port of an empty cell, a
//! stone, or the border, and the board is one table: for each end, the other end of its path.
//! Laying a tile splices four pairs of paths. The cell's own entries are left as they were, and they
//! are all that is needed to take the tile up again.

use turnstone_sdk::tsuro::{MAX_SEATS, MAX_SIZE, Placed, Port, Stone};

use super::{Kinds, OrientedTile, OrientedTileSet, Seats};
use crate::bits::bits;

/// The table has eight ends to a row: a row of stones, a row for the border, and a row a cell.
const FIRST_CELL: usize = 2;
/// One more than the greatest [`Cell::index`].
pub(crate) const CELLS: usize = FIRST_CELL + MAX_SIZE * MAX_SIZE;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cell(u16);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct End(u16);

impl Cell {
    pub(crate) fn at(row: usize, col: usize, size: usize) -> Self {
        Self((FIRST_CELL + row * size + col) as u16)
    }

    /// Whether this row of the table is a cell's.
    pub(crate) const fn is_real(index: usize) -> bool {
        index >= FIRST_CELL
    }

    pub(crate) const fn index(self) -> usize {
        self.0 as usize
    }

    fn end(self, port: usize) -> End {
        End(8 * self.0 + port as u16)
    }
}

impl End {
    pub(crate) const BORDER: Self = Self(MAX_SEATS as u16);

    fn stone(seat: usize) -> Self {
        Self(seat as u16)
    }

    pub(super) fn of(Stone { row, col, port }: Stone, size: usize) -> Self {
        Cell::at(row, col, size).end(port.index())
    }

    /// Whether it is a port of an empty cell. A stone that comes to any other end is out: if it
    /// meets a stone, it continues along that one's path, back to the border.
    pub(crate) fn is_port(self) -> bool {
        Cell::is_real(self.cell().index())
    }

    pub(crate) fn is_stone(self) -> bool {
        self.0 < Self::BORDER.0
    }

    pub fn cell(self) -> Cell {
        Cell(self.0 / 8)
    }

    pub(crate) fn port(self) -> usize {
        usize::from(self.0 % 8)
    }
}

#[derive(Debug)]
pub struct Board {
    far: Vec<End>,
}

impl Clone for Board {
    fn clone(&self) -> Self {
        Self { far: self.far.clone() }
    }

    fn clone_from(&mut self, other: &Self) {
        self.far.clone_from(&other.far);
    }
}

impl Board {
    /// The board that has these tiles, by row and then column, and these stones.
    pub(crate) fn new(
        size: usize,
        tiles: &[Vec<Option<Placed>>],
        stones: &[Option<Stone>],
    ) -> Self {
        let mut board = Self { far: vec![End::BORDER; 8 * FIRST_CELL] };
        for (row, col) in (0..size * size).map(|cell| (cell / size, cell % size)) {
            board.far.extend(Port::all().map(|port| match port.beyond(row, col, size) {
                Some((row, col)) => End::of(Stone { row, col, port: port.across() }, size),
                None => End::BORDER,
            }));
        }
        for (index, tile) in tiles.iter().flatten().enumerate() {
            if let Some(tile) = tile {
                board.lay(Cell::at(index / size, index % size, size), OrientedTile::of(tile.paths));
            }
        }
        for (seat, stone) in stones.iter().enumerate() {
            if let Some(stone) = stone {
                board.join(End::stone(seat), End::of(*stone, size));
            }
        }
        board
    }

    /// Equal but for the border's own entry, which is written to and never read.
    #[cfg(test)]
    pub(super) fn is_like(&self, other: &Self) -> bool {
        (0..self.far.len() as u16)
            .map(End)
            .all(|end| end == End::BORDER || self.far(end) == other.far(end))
    }

    fn far(&self, end: End) -> End {
        self.far[usize::from(end.0)]
    }

    fn join(&mut self, one: End, other: End) {
        self.far[usize::from(one.0)] = other;
        self.far[usize::from(other.0)] = one;
    }

    /// Where each port of an empty cell leads.
    #[inline(always)]
    pub(crate) fn ports(&self, cell: Cell) -> &[End; 8] {
        &self.far.as_chunks().0[cell.index()]
    }

    /// The port on which a stone stands, if it is in.
    pub fn stone(&self, seat: usize) -> End {
        self.far(End::stone(seat))
    }

    /// The seats whose stones are on the board.
    pub fn standing(&self) -> Seats {
        let stones = self.ports(Cell(0)).iter().enumerate();
        Seats(stones.map(|(seat, end)| u8::from(end.is_port()) << seat).sum())
    }

    pub fn lay(&mut self, cell: Cell, oriented: &OrientedTile) {
        for [one, other] in oriented.paths {
            self.join(self.far(cell.end(one.into())), self.far(cell.end(other.into())));
        }
    }

    /// Undoes the last [`Board::lay`].
    pub fn lift(&mut self, cell: Cell, oriented: &OrientedTile) {
        for &port in oriented.paths.as_flattened().iter().rev() {
            let near = cell.end(port.into());
            let far = self.far(near);
            self.far[usize::from(far.0)] = near;
        }
    }

    /// Whether `seat`'s stone stays in if the cell that it faces gets this oriented tile.
    pub(crate) fn survives(&self, seat: usize, oriented: &OrientedTile) -> bool {
        let mut end = self.stone(seat);
        let cell = end.cell();
        while end.cell() == cell {
            end = self.far(cell.end(oriented.exits[end.port()].into()));
        }
        end.is_port()
    }

    /// Whether this oriented tile puts `seat` out and leaves another in. If all go out together, they tie.
    pub fn loses(&self, seat: usize, oriented: &OrientedTile) -> bool {
        let stays = |other| {
            self.stone(other).cell() != self.stone(seat).cell() || self.survives(other, oriented)
        };
        !self.survives(seat, oriented) && self.standing().iter().any(stays)
    }

    /// The ports of an empty cell whose other ends pass `test`, a bit each.
    #[inline(always)]
    pub(crate) fn ports_where(&self, cell: Cell, test: impl Fn(End) -> bool) -> u8 {
        let mut ports = 0;
        for (port, &end) in self.ports(cell).iter().enumerate() {
            ports |= u16::from(test(end)) << port;
        }
        ports as u8
    }

    /// The ports of an empty cell that lead to another empty cell, a bit each.
    #[inline(always)]
    pub(crate) fn live_ports(&self, cell: Cell) -> u8 {
        self.ports_where(cell, |end| end.is_port() & (end.cell() != cell))
    }

    /// How many paths run between two empty cells.
    #[inline(always)]
    pub(crate) fn ports_between(&self, cell: Cell, other: Cell) -> u8 {
        self.ports(cell).iter().map(|end| u16::from(end.cell() == other)).sum::<u16>() as u8
    }

    /// For each port of its cell, the orientations by which a path that comes in at `entry` leaves there for good.
    #[inline(always)]
    pub(super) fn exits(&self, entry: End) -> [OrientedTileSet; 8] {
        if self.ports_between(entry.cell(), entry.cell()) == 0 {
            return *OrientedTileSet::joining(entry.port());
        }
        let mut exits = [OrientedTileSet::NONE; 8];
        self.trace(entry, OrientedTileSet::ALL, 0, &mut exits);
        exits
    }

    /// For each port of the cell that `seat` faces, the kinds that can take its stone out by that port.
    #[inline(always)]
    pub(crate) fn exit_kinds(&self, seat: usize) -> [Kinds; 8] {
        let entry = self.stone(seat);
        match self.ports_between(entry.cell(), entry.cell()) {
            0 => *Kinds::joining(entry.port()),
            _ => self.exits(entry).map(OrientedTileSet::kinds),
        }
    }

    /// The orientations that keep `seat`'s stone in, if they are laid on the cell that it faces.
    #[inline(always)]
    pub(crate) fn safe_tiles(&self, seat: usize) -> OrientedTileSet {
        let entry = self.stone(seat);
        let exits = self.exits(entry);
        bits(self.live_ports(entry.cell()).into())
            .fold(OrientedTileSet::NONE, |safe, port| safe | exits[port])
    }

    fn trace(
        &self,
        entry: End,
        orientations: OrientedTileSet,
        used: u8,
        exits: &mut [OrientedTileSet; 8],
    ) {
        let used = used | 1 << entry.port();
        let onward = self.ports(entry.cell()).iter().zip(OrientedTileSet::joining(entry.port()));
        for (port, (&far, &joining)) in onward.enumerate() {
            if far.cell() != entry.cell() {
                exits[port] = exits[port] | orientations & joining;
            } else if used >> port & 1 == 0 && used >> far.port() & 1 == 0 {
                self.trace(far, orientations & joining, used | 1 << port, exits);
            }
        }
    }
}
