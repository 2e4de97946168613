//! Measures a position: who gets to each empty cell first, and what lies around each cell.
//!
//! Everything here is inlined, so that it is compiled for each processor that `network` is.

use turnstone_sdk::tsuro::MAX_SEATS;

use crate::bits::{bits, pack};
use crate::tsuro::fast::Cell;
use crate::tsuro::position::Position;
use crate::tsuro::window::FAR;

/// When a stone could first face a cell: eight ticks for each move that it needs, and one for each
/// seat that moves before it.
pub(super) type Time = u8;
pub(super) const MOVE: Time = MAX_SEATS as Time;
pub(super) const NEVER: Time = Time::MAX;
/// Longer trips count as this many moves.
pub(super) const HORIZON: Time = 7;

/// Each measurement writes over the last.
pub(super) struct Reachability {
    stones: [StoneReach; MAX_SEATS],
    alive: usize,
    /// For each empty cell, the cells within two moves of it, and those that are exactly three moves away.
    /// Their sizes tell a mesh of paths, in which a stone can circle, from a tree of dead ends.
    pub(super) within_two: [u64; 64],
    pub(super) at_three: [u64; 64],
}

/// Where one seat's stone can get to, and how soon.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(super) struct StoneReach {
    pub(super) arrival: [Time; 64],
    /// The earliest arrival of any other seat.
    pub(super) others: [Time; 64],
    pub(super) seat: usize,
    pub(super) cell: Cell,
    /// The cell's place in the window.
    pub(super) place: usize,
    /// The cells that the stone could get to.
    pub(super) reach: u64,
    /// The cells that the stone could get to first, and how many they are.
    pub(super) first_to: u64,
    pub(super) territory: usize,
}

impl Reachability {
    pub(super) fn new() -> Self {
        let stone = StoneReach {
            arrival: [NEVER; 64],
            others: [NEVER; 64],
            seat: 0,
            cell: Cell::default(),
            place: 0,
            reach: 0,
            first_to: 0,
            territory: 0,
        };
        Self { stones: [stone; MAX_SEATS], alive: 0, within_two: [0; 64], at_three: [0; 64] }
    }

    /// The seats that are in, in the order of play from the mover.
    #[inline(always)]
    pub(super) fn stones(&self) -> &[StoneReach] {
        &self.stones[..self.alive]
    }

    #[inline(always)]
    pub(super) fn measure(&mut self, position: &Position) {
        self.measure_races(position);
        self.measure_surroundings(position);
    }

    #[inline(always)]
    fn measure_surroundings(&mut self, position: &Position) {
        let ports = &position.window.ports;
        for place in bits(position.state.open) {
            self.within_two[place] =
                ports[place].links | ports[place].gather(|next| ports[next].links);
        }
        for place in bits(position.state.open) {
            self.at_three[place] =
                ports[place].gather(|next| self.within_two[next]) & !self.within_two[place];
        }
    }

    #[inline(always)]
    fn measure_races(&mut self, position: &Position) {
        let alive = position.state.round.alive;
        self.alive = alive.len();
        let stones = &mut self.stones[..self.alive];
        for (order, seat) in alive.from(position.mover()).enumerate() {
            stones[order].search(position, seat, order as Time);
        }
        let (mut first, mut second) = ([NEVER; 64], [NEVER; 64]);
        for stone in stones.iter() {
            for place in 0..64 {
                second[place] = second[place].min(first[place].max(stone.arrival[place]));
                first[place] = first[place].min(stone.arrival[place]);
            }
        }
        for stone in stones {
            let mut is_first = [0; 64];
            for place in 0..64 {
                let own = stone.arrival[place];
                stone.others[place] =
                    if own == first[place] { second[place] } else { first[place] };
                is_first[place] = u8::from(own < second[place]);
            }
            stone.first_to = pack(&is_first);
            stone.territory = stone.first_to.count_ones() as usize;
        }
    }
}

impl StoneReach {
    /// A breadth-first search from `seat`'s stone, as if every tile could be had.
    #[inline(always)]
    fn search(&mut self, position: &Position, seat: usize, order: Time) {
        let window = &position.window;
        let cell = position.board.stone(seat).cell();
        let place = window.place(cell);
        let mut reach = 1 << place;
        let mut frontier = match place {
            FAR => window.ports_of(&position.board, cell).links,
            _ => window.ports[place].links,
        };
        let mut time = order;
        self.arrival = [NEVER; 64];
        self.arrival[place] = time;
        while frontier != 0 {
            time = (time + MOVE).min(HORIZON * MOVE + order);
            reach |= frontier;
            let mut next = 0;
            for place in bits(frontier) {
                self.arrival[place] = time;
                next |= window.ports[place].links;
            }
            frontier = next & !reach;
        }
        (self.seat, self.cell, self.place, self.reach) = (seat, cell, place, reach);
    }
}
