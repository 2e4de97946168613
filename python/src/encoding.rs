//! A view as an array, and a move as an action's number, for learning.
//!
//! Each is made from one seat's view alone, so it can show nothing that is hidden.

use turnstone_games::tsuro::{self, HAND, Paths, Port, Tsuro};
use turnstone_games::ttt::{self, Simultaneous, Ttt};
use turnstone_games::{Game, Seat};

use crate::moves::PyMove;

/// A game that Python can play.
pub(crate) trait PyGame: Game<Move: PyMove> {
    /// The shape of the observation, and its numbers in row-major order.
    fn observe(setup: &Self::Setup, view: &Self::View, seat: Seat) -> (Vec<usize>, Vec<u8>);

    fn action_count(setup: &Self::Setup) -> usize;

    /// The number of one of the view's legal moves.
    fn action(view: &Self::View, choice: Self::Move) -> usize;
}

macro_rules! encode_marks {
    ($game:ty) => {
        impl PyGame for $game {
            fn observe(setup: &ttt::Setup, view: &ttt::View, _: Seat) -> (Vec<usize>, Vec<u8>) {
                let planes = |(_, mark)| {
                    [view.mark, view.mark.other()].map(|side| u8::from(mark == Some(side)))
                };
                (vec![setup.size, setup.size, 2], view.board.cells().flat_map(planes).collect())
            }

            fn action_count(setup: &ttt::Setup) -> usize {
                setup.size * setup.size
            }

            fn action(view: &ttt::View, choice: ttt::Move) -> usize {
                choice.row * view.board.size() + choice.col
            }
        }
    };
}

encode_marks!(Ttt);
encode_marks!(Simultaneous);

/// How many pairs of ports there are.
const PAIRS: usize = 28;
/// How many ways there are to join the eight ports in pairs: 7 * 5 * 3.
const PAIRINGS: usize = 105;

/// For each pair of ports, from (0, 1), (0, 2) to (6, 7): 1 if the tile joins them.
fn joins(paths: Option<Paths>) -> impl Iterator<Item = u8> {
    let pairs = Port::all()
        .flat_map(|one| Port::all().skip(one.index() + 1).map(move |other| (one, other)));
    pairs.map(move |(one, other)| paths.is_some_and(|paths| paths.exit(one) == other).into())
}

/// A tile's place among the pairings, which is the same however it is turned.
fn kind(paths: Paths) -> usize {
    let paths = paths.canonical();
    let mut free: Vec<Port> = Port::all().collect();
    let mut kind = 0;
    while !free.is_empty() {
        let exit = paths.exit(free.remove(0));
        let place = free.iter().position(|&port| port == exit).unwrap_or_default();
        kind = kind * free.len() + place;
        free.remove(place);
    }
    kind
}

impl PyGame for Tsuro {
    fn observe(setup: &tsuro::Setup, view: &tsuro::View, seat: Seat) -> (Vec<usize>, Vec<u8>) {
        let seats = view.stones.len();
        let from_own = || (seat.index()..seats).chain(0..seat.index());
        let mut numbers = Vec::with_capacity(setup.size * setup.size * (PAIRS + 8 * seats));
        for (row, cells) in view.board.iter().enumerate() {
            for (col, cell) in cells.iter().enumerate() {
                numbers.extend(joins(cell.map(|placed| placed.paths)));
                for stone in from_own().map(|other| view.stones[other]) {
                    let is_at = |port| stone == Some(tsuro::Stone { row, col, port });
                    numbers.extend(Port::all().map(|port| u8::from(is_at(port))));
                }
            }
        }
        for slot in 0..HAND {
            numbers.extend(joins(view.hand.get(slot).map(|tile| tile.paths)));
        }
        numbers.extend(from_own().map(|other| view.hand_sizes[other] as u8));
        let mut unseen = [0; PAIRINGS];
        for tile in &view.unseen {
            unseen[kind(setup.deck[tile.index()].paths)] += 1;
        }
        numbers.extend(unseen);
        (vec![numbers.len()], numbers)
    }

    fn action_count(_: &tsuro::Setup) -> usize {
        4 * HAND
    }

    fn action(view: &tsuro::View, choice: tsuro::Move) -> usize {
        let slot = view.hand.iter().position(|tile| tile.id == choice.tile);
        4 * slot.expect("a legal move is of a tile in the hand") + usize::from(choice.rotation)
    }
}
