//! When two Tsuro states are the same position.

use std::hash::{Hash, Hasher};

use arrayvec::ArrayVec;

use super::{HAND, MAX_SEATS, Move, Stone, TileId, Tsuro};
use crate::{Game, Seat};

/// What decides the rest of a game. It leaves out the order of a hand and the count of steps, which
/// depend on how the position was reached, and the pile, which is all the other tiles.
#[derive(PartialEq, Eq, Hash)]
struct Position<'a> {
    board: &'a [Option<Move>],
    seats: ArrayVec<SeatPosition, MAX_SEATS>,
    waiting: &'a [Seat],
    /// The first seat that is still in, from where the search for the next mover begins.
    next: Option<Seat>,
}

#[derive(PartialEq, Eq, Hash)]
struct SeatPosition {
    stone: Option<Stone>,
    sorted_hand: ArrayVec<TileId, HAND>,
    rank: usize,
}

impl Tsuro {
    fn position(&self) -> Position<'_> {
        let seat_position = |seat: Seat| {
            let mut sorted_hand = self.players[seat.index()].hand.clone();
            sorted_hand.sort_unstable();
            SeatPosition { stone: self.stone(seat), sorted_hand, rank: self.rank(seat) }
        };
        Position {
            board: &self.board[..self.size * self.size],
            seats: Seat::all(self.seats()).map(seat_position).collect(),
            waiting: &self.waiting,
            next: self.seats_from_next().find(|&seat| self.is_in(seat)),
        }
    }
}

impl PartialEq for Tsuro {
    fn eq(&self, other: &Self) -> bool {
        self.position() == other.position() && self.deck == other.deck
    }
}

impl Eq for Tsuro {}

impl Hash for Tsuro {
    /// The deck is left out, since all the states of one search share it.
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.position().hash(hasher);
    }
}
