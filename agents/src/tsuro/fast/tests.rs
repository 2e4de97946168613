//! Holds the fast state to the plain rules.

use proptest::prelude::*;
use turnstone_sdk::rand::seq::IndexedRandom;
use turnstone_sdk::rand::{RngExt, SeedableRng, rngs::StdRng};
use turnstone_sdk::tsuro::{Move, Setup, Tsuro};
use turnstone_sdk::{Actor, Game, Seat};

use super::board::End;
use super::*;

/// One turn of a game under the plain rules.
pub(crate) struct Turn {
    pub(crate) before: Tsuro,
    pub(crate) seat: Seat,
    pub(crate) choice: Move,
    /// After the move and the draws that follow it.
    pub(crate) after: Tsuro,
}

/// A game of moves that are mostly safe.
pub(crate) fn random_game(size: usize, seats: usize, seed: u64) -> (Setup, Vec<Turn>) {
    let rng = &mut StdRng::seed_from_u64(seed);
    let setup = Tsuro::set_up(&[("size", size), ("seats", seats)].into(), rng);
    let deal = |game: &mut Tsuro, rng: &mut StdRng| {
        while game.actor() == Actor::Chance {
            game.draw(*game.pile().choose(rng).unwrap());
        }
    };
    let mut game = Tsuro::new(&setup).unwrap();
    let mut turns = Vec::new();
    deal(&mut game, rng);
    while let Actor::Seat(seat) = game.actor() {
        let before = game.clone();
        let legal = game.legal(seat);
        let mut safe = legal.clone();
        safe.retain(|&choice| game.landing(seat, choice).is_some() || rng.random_bool(0.01));
        let choice = *safe.choose(rng).or(legal.choose(rng)).unwrap();
        game.play(seat, choice).unwrap();
        deal(&mut game, rng);
        turns.push(Turn { before, seat, choice, after: game.clone() });
    }
    (setup, turns)
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(300))]

    #[test]
    fn a_whole_game_goes_as_under_the_plain_rules(size in 3..=16_usize, seats in 2..=8_usize, seed: u64) {
        let (setup, turns) = random_game(size, seats, seed);
        let deck = Deck::new(&setup);
        let rng = &mut StdRng::seed_from_u64(seed);
        let Deal { mut board, mut round, .. } = Deal::opening(&setup, rng);
        for Turn { before, seat, choice, after } in turns {
            let view = before.view(seat);
            assert_eq!((round, round.mover()), (Round::from_view(&view, seat.index()), seat.index()));
            let rebuilt = Board::new(size, &view.board, &view.stones);
            let cell = board.stone(seat.index()).cell();
            assert_eq!(board.ports(cell).map(|end| end.is_port().then_some(end)), rebuilt.ports(cell).map(|end| end.is_port().then_some(end)));
            board.lay(cell, deck.oriented(choice));
            round.advance(board.standing(), |_| {});
            let over = after.actor() == Actor::Over;
            for other in Seat::all(seats) {
                let end = board.stone(other.index());
                assert_eq!(end.is_port().then_some(end), after.stone(other).map(|stone| End::of(stone, size)));
                let share = round.winners.map(|winners| winners.shares()[other.index()]);
                assert_eq!(share, over.then(|| after.score(other) as f32));
            }
        }
    }

    #[test]
    fn every_oriented_tile_lands_where_it_should_and_can_be_undone(size in 3..=7_usize, seats in 2..=8_usize, seed: u64) {
        let (setup, turns) = random_game(size, seats, seed);
        let deck = Deck::new(&setup);
        for Turn { before, seat, .. } in turns {
            let Deal { mut board, .. } = Deal::from_view(&deck, &before.view(seat), seat.index());
            let untouched = board.clone();
            let exits = board.exits(board.stone(seat.index()));
            let cell = board.stone(seat.index()).cell();
            for choice in setup.deck.iter().flat_map(|tile| before.moves_of(tile.id)) {
                let oriented = deck.oriented(choice);
                let landing = before.landing(seat, choice);
                assert_eq!(board.survives(seat.index(), oriented), landing.is_some());
                assert_eq!(board.safe_tiles(seat.index()).has(oriented), landing.is_some());
                let leads = |(end, orientations): (&End, OrientedTileSet)| orientations.has(oriented).then(|| end.is_port().then_some(*end));
                let traced: Vec<_> = board.ports(cell).iter().zip(exits).filter_map(leads).collect();
                assert_eq!(traced, [landing.map(|stone| End::of(stone, size))]);
                board.lay(cell, oriented);
                board.lift(cell, oriented);
                assert!(board.is_like(&untouched));
            }
        }
    }

    #[test]
    fn tiles_have_the_same_effect_just_when_they_join_the_same_ends(size in 3..=5_usize, seats in 2..=8_usize, seed: u64) {
        let (setup, turns) = random_game(size, seats, seed);
        let Turn { before, seat, .. } = &turns[seed as usize % turns.len()];
        let Deal { board, .. } = Deal::from_view(&Deck::new(&setup), &before.view(*seat), seat.index());
        let cell = board.stone(seat.index()).cell();
        let paths: Vec<End> = board.ports(cell).iter().copied().filter(|&end| end != End::BORDER && end.cell() != cell).collect();
        for likeness in [Likeness::Paths, Likeness::Cells] {
            let name = |end: End| (end.cell().index(), (likeness == Likeness::Paths || end.is_stone()).then(|| end.port()));
            let effects = Effects::new(&board, seat.index(), likeness);
            let outcome = |oriented| {
                let mut after = board.clone();
                after.lay(cell, oriented);
                let mut joins: Vec<_> = paths.iter().map(|&end| (name(end), name(after.ports(end.cell())[end.port()]))).collect();
                joins.sort();
                (effects.key(effects.exits(oriented)), joins)
            };
            let outcomes: Vec<_> = (0..KINDS).flat_map(|kind| Kind::new(kind).orientations()).map(outcome).collect();
            for (one, other) in outcomes.iter().flat_map(|one| outcomes.iter().map(move |other| (one, other))) {
                assert_eq!(one.0 == other.0, one.1 == other.1, "{likeness:?}");
            }
        }
    }

    #[test]
    fn a_playout_keeps_every_tile(size in 3..=9_usize, seats in 2..=8_usize, seed: u64) {
        let (setup, turns) = random_game(size, seats, seed);
        let Turn { before, seat, .. } = &turns[turns.len() / 2];
        let rng = &mut StdRng::seed_from_u64(seed);
        let seen = Deal::from_view(&Deck::new(&setup), &before.view(*seat), seat.index());
        let mut deal = seen.clone();
        deal.sample(&seen, rng);
        deal.playout(rng);
        deal.sample(&seen, rng);
        let mut left = setup.deck.len() - turns.len() / 2;
        while deal.round.winners.is_none() {
            assert_eq!(deal.pile.len() + deal.hands.iter().flatten().count(), left);
            assert!((0..8).all(|seat| deal.hands[seat].len() == deal.round.held(seat)));
            let mover = deal.round.mover();
            let oriented = deal.safe_move(rng);
            let mut all = deal.hands[mover].iter().flat_map(|kind| kind.orientations());
            assert_eq!(deal.board.survives(mover, oriented), all.any(|oriented| deal.board.survives(mover, oriented)));
            deal.play(oriented, rng);
            left -= 1;
        }
    }
}
