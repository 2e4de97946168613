//! A position as one seat knows it.
//!
//! A hand has *known* tiles and *hidden* ones. Opponents' tiles are all hidden, and so is any that
//! this seat draws during a search. A hidden tile could be any of the unseen.

use turnstone_sdk::tsuro::MAX_SEATS;

use super::fast::{Board, Cell, Deal, Hand, KINDS, Kind, Kinds, OrientedTile, Round};
use super::window::Window;

/// Each seat's expected share of the win.
pub(crate) type Shares = [f32; MAX_SEATS];

#[derive(Clone, Debug)]
pub struct Position {
    pub board: Board,
    pub(crate) window: Window,
    /// The seat whose knowledge this is.
    pub me: usize,
    /// For each seat, the chance that it plays to win, and not just at random among its safe moves.
    pub(crate) skill: [f32; MAX_SEATS],
    pub(crate) state: TurnState,
}

/// The small part of a position that a move changes, apart from the board.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct TurnState {
    pub(crate) round: Round,
    /// The known tiles of the seat whose knowledge this is.
    known: Hand,
    /// How many tiles of each kind are unseen.
    copies: [u8; KINDS],
    pub(crate) unseen: Kinds,
    /// The kinds of which several tiles are or were unseen. There are none up to 6 by 6.
    repeated: Kinds,
    pub(crate) unseen_tiles: usize,
    /// The window's cells that are empty.
    pub(crate) open: u64,
}

impl TurnState {
    fn hide(&mut self, kind: Kind) {
        self.copies[kind.index()] += 1;
        self.repeated.0 |= self.unseen.0 & 1 << kind.index();
        self.unseen.0 |= 1 << kind.index();
        self.unseen_tiles += 1;
    }

    fn reveal(&mut self, kind: Kind) {
        self.copies[kind.index()] -= 1;
        self.unseen.0 ^= u64::from(self.copies[kind.index()] == 0) << kind.index();
        self.unseen_tiles -= 1;
    }
}

impl Position {
    /// What `me` knows of `deal`, if it has looked at only its `known` oldest tiles.
    pub fn new(deal: &Deal, me: usize, known: usize, skill: [f32; MAX_SEATS]) -> Self {
        let (window, open) = Window::around(&deal.board, deal.round.alive.from(me));
        let mut state = TurnState {
            round: deal.round,
            known: Hand::new(),
            copies: [0; KINDS],
            unseen: Kinds::default(),
            repeated: Kinds::default(),
            unseen_tiles: 0,
            open,
        };
        for &kind in deal.hands.iter().flatten().chain(&deal.pile) {
            state.hide(kind);
        }
        for &kind in deal.hands[me].iter().take(known) {
            state.reveal(kind);
            state.known.push(kind);
        }
        Self { board: deal.board.clone(), window, me, skill, state }
    }

    pub fn mover(&self) -> usize {
        self.state.round.mover()
    }

    pub(crate) fn known(&self, seat: usize) -> &[Kind] {
        if seat == self.me { &self.state.known } else { &[] }
    }

    pub(crate) fn hidden(&self, seat: usize) -> usize {
        self.state.round.held(seat) - self.known(seat).len()
    }

    pub(crate) fn copies(&self, kind: Kind) -> usize {
        self.state.copies[kind.index()].into()
    }

    /// How many of the unseen tiles are of these kinds.
    #[inline(always)]
    pub(crate) fn unseen_among(&self, kinds: Kinds) -> usize {
        let kinds = kinds & self.state.unseen;
        kinds.len()
            + (kinds & self.state.repeated).iter().map(|kind| self.copies(kind) - 1).sum::<usize>()
    }

    /// How many tiles have yet to be laid.
    pub(crate) fn tiles_left(&self) -> usize {
        self.state.unseen_tiles + self.state.known.len()
    }

    /// The mover lays a tile: a known one of that kind if it has one, and else a hidden one.
    /// Returns the cell that it went on.
    pub(crate) fn play(&mut self, oriented: &OrientedTile) -> Cell {
        let mover = self.mover();
        match self.known(mover).iter().position(|&kind| kind == oriented.kind) {
            Some(place) => _ = self.state.known.remove(place),
            None => self.state.reveal(oriented.kind),
        }
        let cell = self.board.stone(mover).cell();
        self.window.touch(&self.board, cell);
        self.board.lay(cell, oriented);
        self.state.open &= !self.window.bit(cell);
        let standing = self.board.standing();
        if !standing.has(self.me) {
            for kind in self.state.known.take() {
                self.state.hide(kind);
            }
        }
        self.state.round.advance(standing, |_| {});
        cell
    }

    /// One of my hidden tiles turns out to be of this kind.
    pub(crate) fn learn(&mut self, kind: Kind) {
        self.state.reveal(kind);
        self.state.known.push(kind);
    }

    /// Plays `oriented`, looks at the position that it leads to, and takes it back.
    pub fn after<T>(&mut self, oriented: &OrientedTile, look: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.state.clone();
        let cell = self.play(oriented);
        let seen = look(self);
        self.board.lift(cell, oriented);
        self.window.touch(&self.board, cell);
        self.state = before;
        seen
    }

    /// The mover's different moves with its known tiles.
    pub fn known_moves(&self) -> impl Iterator<Item = &'static OrientedTile> + use<> {
        Kinds::of(self.known(self.mover())).iter().flat_map(Kind::orientations)
    }
}

/// The ways to draw `held` of `tiles`, in order. A hand holds at most three.
#[inline(always)]
pub(crate) fn hands(tiles: usize, held: usize) -> f32 {
    let n = tiles as i32;
    [1, n, n * (n - 1), n * (n - 1) * (n - 2)][held] as f32
}
