//! A position with every hand known, for playouts.

use turnstone_sdk::rand::{Rng, RngExt};
use turnstone_sdk::tsuro::{HAND, MAX_SEATS, Setup, View};

use super::{Board, Deck, Hand, Kind, OrientedTile, Round};

#[derive(Clone, Debug)]
pub struct Deal {
    pub board: Board,
    pub round: Round,
    /// Each hand has its oldest tile first.
    pub hands: [Hand; MAX_SEATS],
    pub(crate) pile: Vec<Kind>,
}

fn draw(pile: &mut Vec<Kind>, rng: &mut impl Rng) -> Kind {
    pile.swap_remove(below(pile.len(), rng))
}

/// A random number below `limit`. Its bias, under one in 16 million, is the price of its speed.
fn below(limit: usize, rng: &mut impl Rng) -> usize {
    ((u64::from(rng.random::<u32>()) * limit as u64) >> 32) as usize
}

impl Deal {
    /// A new game, dealt at random.
    pub fn opening(setup: &Setup, rng: &mut impl Rng) -> Self {
        let stones: Vec<_> = setup.starts.iter().copied().map(Some).collect();
        let mut pile: Vec<Kind> =
            setup.deck.iter().map(|tile| OrientedTile::of(tile.paths).kind).collect();
        let mut hands: [Hand; MAX_SEATS] = Default::default();
        let tiles = pile.len();
        let round =
            Round::opening(stones.len(), tiles, |seat| hands[seat].push(draw(&mut pile, rng)));
        Self { board: Board::new(setup.size, &[], &stones), round, hands, pile }
    }

    /// What `seat` sees on its turn. The other hands are in the pile until [`Deal::sample`] deals them.
    pub fn from_view(deck: &Deck, view: &View, seat: usize) -> Self {
        let mut hands: [Hand; MAX_SEATS] = Default::default();
        hands[seat].extend(view.hand.iter().map(|tile| deck.kind(tile.id)));
        Self {
            board: Board::new(view.board.len(), &view.board, &view.stones),
            round: Round::from_view(view, seat),
            hands,
            pile: view.unseen.iter().map(|&tile| deck.kind(tile)).collect(),
        }
    }

    /// Becomes `seen`, with its hidden hands dealt at random.
    pub fn sample(&mut self, seen: &Self, rng: &mut impl Rng) {
        self.board.clone_from(&seen.board);
        self.pile.clone_from(&seen.pile);
        self.round = seen.round;
        for seat in self.round.alive.iter() {
            let hand = &mut self.hands[seat];
            hand.clone_from(&seen.hands[seat]);
            while hand.len() < self.round.held(seat) {
                hand.push(draw(&mut self.pile, rng));
            }
        }
    }

    /// The mover lays a tile from its hand, and those who are owed a tile draw.
    pub fn play(&mut self, oriented: &OrientedTile, rng: &mut impl Rng) {
        let Self { board, round, hands, pile } = self;
        let mover = round.mover();
        let held = hands[mover].iter().position(|&kind| kind == oriented.kind);
        hands[mover].remove(held.expect("the mover holds the tile"));
        board.lay(board.stone(mover).cell(), oriented);
        let standing = board.standing();
        for out in round.alive.without(standing).iter() {
            pile.extend(hands[out].drain(..));
        }
        round.advance(standing, |seat| hands[seat].push(draw(pile, rng)));
    }

    /// One of the mover's safe moves at random, or any move if none is safe.
    pub fn safe_move(&self, rng: &mut impl Rng) -> &'static OrientedTile {
        let mover = self.round.mover();
        let hand = &self.hands[mover];
        let mut untried: [u8; 4 * HAND] = std::array::from_fn(|index| index as u8);
        let mut left = 4 * hand.len();
        loop {
            let pick = below(left, rng);
            let oriented =
                &hand[usize::from(untried[pick] / 4)].rotations()[usize::from(untried[pick] % 4)];
            left -= 1;
            if left == 0 || self.board.survives(mover, oriented) {
                return oriented;
            }
            untried[pick] = untried[left];
        }
    }

    /// Plays safe moves at random to the end, and gives each seat's share of the win.
    pub fn playout(&mut self, rng: &mut impl Rng) -> [f32; MAX_SEATS] {
        loop {
            match self.round.winners {
                Some(winners) => return winners.shares(),
                None => self.play(self.safe_move(rng), rng),
            }
        }
    }
}
