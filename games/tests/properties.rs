//! What must hold in every game, checked along random play.
#![cfg(test)]

use proptest::prelude::{ProptestConfig, any, proptest};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng, rngs::StdRng};
use turnstone_games::tsuro::Tsuro;
use turnstone_games::{Actor, GAMES, Game, Params, Seat, Visitor, visit};

/// Plays one random game with a few forfeits, and shows `inspect` each position.
fn play_out<G: Game>(seed: u64, mut inspect: impl FnMut(&G::Setup, &G, &mut StdRng)) {
    let rng = &mut StdRng::seed_from_u64(seed);
    let (size, setup) = loop {
        let size = rng.random_range(1..=16);
        let k = rng.random_bool(0.5).then(|| rng.random_range(1..=6));
        if let Ok(setup) =
            G::arrange(Params::new(Some(size), Some(rng.random_range(2..=8)), k), rng)
        {
            break (size, setup);
        }
    };
    let mut game = G::new(&setup).unwrap();
    for _ in 0..50 * size * size {
        inspect(&setup, &game, rng);
        match game.actor() {
            Actor::Over => return,
            Actor::Chance => drop(game.resolve(*game.chances().choose(rng).unwrap()).unwrap()),
            _ if rng.random_ratio(1, 100) => {
                game.forfeit(&[Seat::new(rng.random_range(0..game.seats()))])
            }
            actor => {
                let seat = *actor.seats().choose(rng).unwrap();
                game.play(seat, *game.legal(seat).choose(rng).unwrap()).unwrap();
            }
        }
    }
    panic!("the game did not end");
}

fn check_position<G: Game>(setup: &G::Setup, game: &G, rng: &mut StdRng) {
    let actor = game.actor();
    assert_eq!(game.chances().is_empty(), actor != Actor::Chance);
    for seat in Seat::all(game.seats()) {
        let legal = game.legal(seat);
        assert_eq!(legal.is_empty(), !actor.seats().contains(&seat));
        let Some(&choice) = legal.choose(rng) else { continue };
        assert!(legal.contains(game.distinct(seat).choose(rng).unwrap()));

        let view = game.view(seat);
        let text = serde_json::to_string(&view).unwrap();
        assert_eq!(serde_json::from_str::<G::View>(&text).unwrap(), view);
        let mut written = Vec::new();
        game.write_view(seat, &mut written);
        assert_eq!(String::from_utf8(written).unwrap(), text);

        // A state that differs only in what is hidden gives the same view, so the view holds none of it.
        let sample = G::sample(setup, &view, seat, rng);
        assert_eq!(sample.view(seat), view);
        assert_eq!(sample.legal(seat), legal);

        let (mut checked, mut unchecked) = (game.clone(), game.clone());
        let events = checked.play(seat, choice).unwrap();
        unchecked.apply(seat, choice);
        assert_eq!(format!("{checked:?}"), format!("{unchecked:?}"));
        if let Actor::Several(seats) = &actor {
            assert!(events.is_empty(), "a move is told before the others are in");
            assert!(seats.iter().all(|&other| checked.view(other) == game.view(other)));
        }
    }
    if actor == Actor::Over {
        let total: f64 = Seat::all(game.seats()).map(|seat| game.score(seat)).sum();
        assert!((total - 1.0).abs() < 1e-9);
    }
}

struct RandomPlay(u64);

impl Visitor for RandomPlay {
    type Output = ();

    fn visit<G: Game>(self) {
        play_out::<G>(self.0, check_position);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn play_ends_and_views_hide_what_they_should(seed in any::<u64>()) {
        for game in GAMES {
            visit(game, RandomPlay(seed)).unwrap();
        }
    }

    #[test]
    fn tiles_are_conserved_and_dealt_in_secret(seed in any::<u64>()) {
        play_out::<Tsuro>(seed, |setup, game, rng| {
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
        play_out::<Tsuro>(seed, |_, game, rng| {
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
