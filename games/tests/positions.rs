//! States as keys of a transposition table, and as values with their types erased.
#![cfg(test)]

use std::collections::HashSet;

use rand::{SeedableRng, rngs::StdRng};
use serde_json::json;
use turnstone_games::tsuro::{TileId, Tsuro};
use turnstone_games::ttt::{Board, Mark, Move, Ttt};
use turnstone_games::{Actor, Game, Games, ParamMap, Seat};

const X: Seat = Seat::new(0);
const O: Seat = Seat::new(1);

#[test]
fn tic_tac_toe_moves_in_another_order_are_the_same_position() {
    let after = |cols: [usize; 3]| {
        let mut game = Ttt::from_board(Board::new(3), 3, Mark::X);
        for (seat, col) in [X, O, X].into_iter().zip(cols) {
            game.apply(seat, Move { row: 0, col });
        }
        game
    };
    let table = HashSet::from([after([0, 1, 2])]);
    assert!(table.contains(&after([2, 1, 0])));
    assert!(!table.contains(&after([1, 0, 2])));
}

#[test]
fn a_tsuro_position_does_not_depend_on_how_it_was_reached() {
    let rng = &mut StdRng::seed_from_u64(1);
    let setup = Tsuro::set_up(&ParamMap::default(), rng);
    let dealt = |tiles: [u8; 6]| {
        let mut game = Tsuro::new(&setup).unwrap();
        for tile in tiles {
            game.draw(TileId(tile));
        }
        game
    };
    let mut game = dealt([0, 1, 2, 3, 4, 5]);
    let table = HashSet::from([game.clone()]);
    assert!(table.contains(&dealt([4, 3, 0, 5, 2, 1])), "the same hands, in another order");
    assert!(!table.contains(&dealt([1, 0, 2, 3, 4, 5])), "other hands");

    // A sample has counted no moves, and is still the same position once it guesses the hand.
    for (seat, drawn) in [(X, 6), (O, 7)] {
        let survives = |&choice: &_| game.landing(seat, choice).is_some();
        let choice = game.legal(seat).into_iter().find(survives).unwrap();
        game.apply(seat, choice);
        game.draw(TileId(drawn));
    }
    let view = game.view(X);
    let samples: HashSet<Tsuro> =
        (0..40_000).map(|_| Tsuro::sample(&setup, &view, X, rng)).collect();
    assert!(samples.contains(&game));
    assert!(samples.len() <= 30 * 29 * 28 / 6, "there is one state for each hand of three");
}

#[test]
fn an_erased_state_can_be_searched() {
    let rng = &mut StdRng::seed_from_u64(1);
    let games = Games::built_in();
    let mut game = games.get("tsuro").unwrap().start(&ParamMap::default(), rng).unwrap();
    while let Some(tile) = game.random_chance(rng) {
        game.resolve(&tile).unwrap();
    }
    assert_eq!(game.legal(X).len(), 12);
    assert!(game.legal(O).is_empty());

    let sample = game.sample(X, rng);
    assert_eq!(sample.view(X), game.view(X));
    assert_ne!(sample.held(O), game.held(O));

    let mut child = game.clone();
    child.play(X, &game.random_safe_move(X, rng).unwrap()).unwrap();
    assert_eq!(child.actor(), Actor::Chance);
    assert_eq!(game.actor(), Actor::Seat(X));
}

#[test]
fn a_parameter_that_is_no_whole_number_is_named() {
    let asked: ParamMap = serde_json::from_value(json!({"size": "big"})).unwrap();
    let error = Games::built_in().complete("tsuro", &asked).unwrap_err();
    assert_eq!(error.message, r#"`size` must be a whole number, 3 to 16 in tsuro, not "big""#);
}
