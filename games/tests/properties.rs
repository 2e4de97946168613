//! What must hold in every game, checked along random play.
#![cfg(test)]

use proptest::prelude::{ProptestConfig, any, proptest};
use rand::seq::IndexedRandom;
use turnstone_games::testing::{check_rules, random_play};
use turnstone_games::tsuro::Tsuro;
use turnstone_games::ttt::{Simultaneous, Ttt};
use turnstone_games::{Actor, Game, Seat};

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn play_ends_and_views_hide_what_they_should(seed in any::<u64>()) {
        check_rules::<Tsuro>(seed);
        check_rules::<Ttt>(seed);
        check_rules::<Simultaneous>(seed);
    }

    #[test]
    fn tiles_are_conserved_and_dealt_in_secret(seed in any::<u64>()) {
        random_play::<Tsuro>(seed, |setup, game, rng| {
            let view = game.view(Seat::new(0));
            let mut tiles: Vec<_> = view.board.iter().flatten().flatten().map(|placed| placed.tile).collect();
            tiles.extend(Seat::all(game.seats()).flat_map(|seat| game.hand(seat)).chain(game.pile()));
            tiles.sort();
            assert!(tiles.into_iter().eq(setup.deck.iter().map(|tile| tile.id)));

            if let Some(&tile) = game.chances().choose(rng) {
                let told = game.clone().resolve(tile).unwrap();
                for seat in Seat::all(game.seats()) {
                    let shown = !serde_json::json!(told.seen_by(seat))["tile"].is_null();
                    assert_eq!(shown, seat == view.waiting[0]);
                }
            }
        });
    }

    #[test]
    fn a_search_may_lay_any_unseen_tile_for_an_opponent(seed in any::<u64>()) {
        random_play::<Tsuro>(seed, |_, game, rng| {
            let Actor::Seat(seat) = game.actor() else { return };
            let Some(&tile) = game.view(seat).unseen.choose(rng) else { return };
            let choice = game.moves_of(tile).last().unwrap();
            let mut after = game.clone();
            after.lay(seat, choice);
            assert_eq!(after.stone(seat), game.landing(seat, choice));
            let off_board = |game: &Tsuro| game.view(seat).unseen.len() + game.hand(seat).len();
            assert_eq!(off_board(&after), off_board(game) - 1);
            assert!(!after.view(seat).unseen.contains(&tile));
        });
    }
}
