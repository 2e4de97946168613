//! The full state, and how a tile, a draw or a forfeit changes it.

use std::sync::Arc;

use arrayvec::ArrayVec;

use super::{HAND, MAX_SEATS, MAX_SIZE, Move, Paths, Placed, Setup, Stone, Tile, TileId};
use crate::{Actor, Seat};

const CELLS: usize = MAX_SIZE * MAX_SIZE;

/// A Tsuro position with every hand known. Cloning one allocates nothing.
///
/// The pile has no order. While a seat is owed a tile and the pile has one, the actor is
/// [`Actor::Chance`] and the caller says which tile comes, by [`Tsuro::draw`].
///
/// States that are the same position are equal, whatever the order of the moves or of a hand.
#[derive(Clone, Debug)]
pub struct Tsuro {
    pub(super) size: usize,
    /// Each tile's paths in each rotation.
    pub(super) deck: Arc<[[Paths; 4]]>,
    pub(super) board: [Option<Move>; CELLS],
    pub(super) players: ArrayVec<SeatState, MAX_SEATS>,
    /// In id order, so that the same random number draws the same tile whatever was played.
    pub(super) pile: ArrayVec<TileId, CELLS>,
    pub(super) waiting: ArrayVec<Seat, { MAX_SEATS * HAND }>,
    /// The search for the next mover begins here.
    pub(super) next: usize,
    /// Counts moves and forfeits, to tell who went out first.
    pub(super) step: usize,
}

#[derive(Clone, Debug)]
pub(super) struct SeatState {
    pub(super) stone: Option<Stone>,
    pub(super) hand: ArrayVec<TileId, HAND>,
    /// The step at which the stone went out.
    pub(super) lasted: usize,
}

impl SeatState {
    pub(super) fn new(stone: Option<Stone>) -> Self {
        Self { stone, hand: ArrayVec::new(), lasted: if stone.is_some() { usize::MAX } else { 0 } }
    }
}

impl Tsuro {
    /// An empty board with no seats, and nothing in the pile.
    pub(super) fn bare(setup: &Setup) -> Self {
        let rotations = |tile: &Tile| [0, 1, 2, 3].map(|quarters| tile.paths.rotated(quarters));
        Self {
            size: setup.size,
            deck: setup.deck.iter().map(rotations).collect(),
            board: [None; CELLS],
            players: ArrayVec::new(),
            pile: ArrayVec::new(),
            waiting: ArrayVec::new(),
            next: 0,
            step: 0,
        }
    }

    /// The board's side.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Where `seat`'s stone stands; `None` once it is out.
    pub fn stone(&self, seat: Seat) -> Option<Stone> {
        self.players[seat.index()].stone
    }

    /// The tiles that `seat` holds.
    pub fn hand(&self, seat: Seat) -> &[TileId] {
        &self.players[seat.index()].hand
    }

    /// The tiles in the pile, in id order.
    pub fn pile(&self) -> &[TileId] {
        &self.pile
    }

    /// The tile on a cell.
    pub fn cell(&self, row: usize, col: usize) -> Option<Placed> {
        let laid = self.board[row * self.size + col]?;
        Some(Placed { tile: laid.tile, rotation: laid.rotation, paths: self.paths(laid) })
    }

    /// The rotations of `tile` that differ from each other.
    pub fn moves_of(&self, tile: TileId) -> impl Iterator<Item = Move> + use<> {
        let count = self.deck[tile.index()][0].distinct_rotations();
        (0..count).map(move |rotation| Move { tile, rotation })
    }

    /// Where `seat`'s stone would stop if it played `choice`; `None` if it would be out.
    /// The seat need not hold the tile.
    pub fn landing(&self, seat: Seat, choice: Move) -> Option<Stone> {
        let stone = self.stone(seat)?;
        self.follow(stone, choice)
    }

    /// Lays a tile for `seat` without checking whose turn it is.
    ///
    /// If the seat does not hold the tile, it is first swapped with one that the seat does hold.
    /// So a search can try any unseen tile for an opponent in a sampled state.
    ///
    /// # Panics
    /// If the seat is out or has no tiles, or the tile is on the board.
    pub fn lay(&mut self, seat: Seat, choice: Move) {
        let Stone { row, col, .. } = self.stone(seat).expect("the mover is in");
        self.take(seat, choice.tile);
        self.board[row * self.size + col] = Some(choice);
        self.step += 1;
        self.next = seat.index() + 1;
        self.waiting.push(seat);
        for other in Seat::all(self.players.len()) {
            let Some(stone) = self.stone(other).filter(|at| (at.row, at.col) == (row, col)) else {
                continue;
            };
            match self.follow(stone, choice) {
                Some(landed) => self.players[other.index()].stone = Some(landed),
                None => self.put_out(other),
            }
        }
    }

    /// Gives `tile` from the pile to the seat that has waited longest, and says which seat that is.
    ///
    /// # Panics
    /// If nobody is owed a tile, or the tile is not in the pile.
    pub fn draw(&mut self, tile: TileId) -> Seat {
        let place = self.pile.binary_search(&tile).expect("the tile is in the pile");
        self.pile.remove(place);
        let seat = self.waiting.remove(0);
        self.players[seat.index()].hand.push(tile);
        seat
    }

    pub(super) fn tile(&self, id: TileId) -> Tile {
        Tile { id, paths: self.deck[id.index()][0] }
    }

    /// The tiles that are neither on the board nor in `seat`'s hand, in id order, which hides where they are.
    pub(super) fn unseen(&self, seat: Seat) -> ArrayVec<TileId, CELLS> {
        let others = Seat::all(self.players.len()).filter(|&other| other != seat);
        let mut unseen = self.pile.clone();
        unseen.extend(others.flat_map(|other| self.hand(other)).copied());
        unseen.sort_unstable();
        unseen
    }

    pub(super) fn paths(&self, choice: Move) -> Paths {
        self.deck[choice.tile.index()][usize::from(choice.rotation)]
    }

    fn has_rivals(&self) -> bool {
        self.players.iter().filter(|player| player.stone.is_some()).count() > 1
    }

    pub(super) fn is_draw_due(&self) -> bool {
        !self.waiting.is_empty() && !self.pile.is_empty() && self.has_rivals()
    }

    pub(super) fn to_act(&self) -> Actor {
        if !self.has_rivals() {
            return Actor::Over;
        }
        if self.is_draw_due() {
            return Actor::Chance;
        }
        // A seat with no tile passes. When none has one, all the tiles have been played.
        let mover = self.seats_from_next().find(|&seat| !self.hand(seat).is_empty());
        mover.map_or(Actor::Over, Actor::Seat)
    }

    /// Every seat in turn order, beginning after the last mover.
    pub(super) fn seats_from_next(&self) -> impl Iterator<Item = Seat> + use<> {
        (self.next..self.players.len()).chain(0..self.next).map(Seat::new)
    }

    pub(super) fn put_out(&mut self, seat: Seat) {
        let player = &mut self.players[seat.index()];
        player.stone = None;
        player.lasted = self.step;
        for tile in player.hand.drain(..) {
            self.pile.insert(self.pile.partition_point(|&other| other < tile), tile);
        }
        self.waiting.retain(|owed| *owed != seat);
    }

    /// Walks a stone to the end of its path, with `choice` on the cell it faces.
    pub(super) fn follow(&self, mut stone: Stone, choice: Move) -> Option<Stone> {
        let faced = (stone.row, stone.col);
        loop {
            let on_board = self.board[stone.row * self.size + stone.col];
            let here = if (stone.row, stone.col) == faced { Some(choice) } else { on_board };
            let Some(laid) = here else { return Some(stone) };
            let exit = self.paths(laid).exit(stone.port);
            let (row, col) = exit.beyond(stone.row, stone.col, self.size)?;
            stone = Stone { row, col, port: exit.across() };
        }
    }

    fn take(&mut self, seat: Seat, tile: TileId) {
        let hand = &mut self.players[seat.index()].hand;
        if let Some(place) = hand.iter().position(|&held| held == tile) {
            hand.remove(place);
            return;
        }
        let given_up = hand.pop().expect("the mover holds a tile");
        let hands = self.players.iter_mut().flat_map(|player| &mut player.hand);
        let slot = hands.chain(&mut self.pile).find(|held| **held == tile);
        *slot.expect("the tile is not on the board") = given_up;
        self.pile.sort_unstable();
    }
}
