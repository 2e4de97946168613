//! What a tile does on one cell, so that tiles that do the same can be searched as one.
//!
//! A tile matters only by which paths it joins. Near the border and late in a game, many tiles join the same ones.
//! Many more join the same *cells*, by other ports. Those differ only in which tiles will fit there later.

use super::{Board, End, OrientedTile};

/// How alike two tiles must be to have the same effect.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Likeness {
    /// They leave the same board.
    Paths,
    /// They join the same cells and stones to each other, and to the border.
    Cells,
}

/// What the ports of the cell that a seat faces lead to.
pub(crate) struct Effects {
    /// For each port, the first port that counts as the same.
    groups: [u8; 8],
    /// For each port, the lowest bit of its group's byte in a key, or 0 if it leads off the board or back to this cell.
    units: [u64; 8],
    /// The paths that leave the cell and come back to it, each as its two ports.
    loops: [[u8; 2]; 4],
    loop_count: usize,
}

impl Effects {
    #[inline(always)]
    pub(crate) fn new(board: &Board, seat: usize, likeness: Likeness) -> Self {
        let cell = board.stone(seat).cell();
        let mut effects = Self { groups: [0; 8], units: [0; 8], loops: [[0; 2]; 4], loop_count: 0 };
        for (port, &end) in board.ports(cell).iter().enumerate() {
            let alike = match likeness == Likeness::Cells && !end.is_stone() {
                true => board.ports_where(cell, |other| other.cell() == end.cell()),
                false => board.ports_where(cell, |other| other == end),
            };
            let is_loop = end.cell() == cell;
            let group = alike.trailing_zeros() % 8;
            effects.groups[port] = group as u8;
            effects.units[port] = u64::from(!is_loop & (end != End::BORDER)) << (8 * group);
            // The stone's own port is no loop, so there are at most three.
            effects.loops[effects.loop_count % 4] = [port as u8, end.port() as u8];
            effects.loop_count += usize::from(is_loop & (port < end.port()));
        }
        effects
    }

    /// For each port whose path comes from elsewhere, the port by which that path would leave for good.
    #[inline(always)]
    pub(crate) fn exits(&self, oriented: &OrientedTile) -> [u8; 8] {
        let mut exits = oriented.exits;
        for &[one, other] in &self.loops[..self.loop_count] {
            let (from, to) = (exits[usize::from(one % 8)], exits[usize::from(other % 8)]);
            exits = exits.map(|exit| {
                if exit == one {
                    to
                } else if exit == other {
                    from
                } else {
                    exit
                }
            });
        }
        exits
    }

    /// A number that is the same for `exits` with the same effect. Each group has a byte, which counts where its paths go.
    #[inline(always)]
    pub(crate) fn key(&self, exits: [u8; 8]) -> u64 {
        let mut key = 0_u64;
        for (unit, exit) in self.units.iter().zip(exits) {
            key = key.wrapping_add(unit << self.groups[usize::from(exit % 8)]);
        }
        key
    }
}
