use proptest::prelude::{ProptestConfig, any, proptest};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::{Value, json};
use turnstone_games::Games;
use turnstone_protocol::{Input, Record};

use crate::bench::Bench;

/// Plays to the end among seats that also stall, leave, reconnect and cheat.
fn unruly_match(game: &str, seed: u64) -> Bench {
    let rng = &mut StdRng::seed_from_u64(seed);
    let seats = if game == "tsuro" { rng.random_range(2..=8) } else { 2 };
    let size = rng.random_range(3..=6);
    let mut bench = Bench::starting(
        json!({"game": game, "size": size, "seats": seats, "seed": seed, "overtime_ms": 99}),
    );
    for _ in 0..100_000 {
        if bench.record.is_some() {
            return bench;
        }
        let seat = rng.random_range(0..seats);
        let turn = bench.last(seat, "turn");
        match (rng.random_range(0..400), turn["legal"].as_array()) {
            (0, _) => bench.input(seat, Input::Left),
            (1, Some(_)) => {
                bench.play(seat, json!({"row": -1, "col": 0, "tile": 0, "rotation": 9}))
            }
            (2..6, _) => bench.input(seat, Input::Away),
            (6..20, _) => bench.input(seat, Input::Back(0)),
            (20..30, _) => bench.wait(rng.random_range(0..2000)),
            (30..300, Some(legal)) => bench.play(seat, legal.choose(rng).unwrap().clone()),
            _ => bench.ready(seat),
        }
    }
    panic!("the match did not end");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_match_ends_and_its_record_replays(seed in any::<u64>()) {
        for game in Games::built_in().names() {
            let bench = unruly_match(game, seed);
            let record = bench.record.unwrap();
            let reread = Record::parse(&record.to_json()).unwrap();
            assert_eq!(reread, record);
            reread.verify(&Games::built_in()).unwrap();
            assert!(record.winners.iter().all(|seat| record.results[seat.index()].fault.is_none()));
            assert!(bench.published.iter().all(|line| line["tile"].is_null()));
            for (seat, heard) in bench.heard.iter().enumerate() {
                assert!(heard.iter().all(|line| line["tile"].is_null() || line["seat"] == seat));
            }
        }
    }
}

#[test]
fn a_seed_repeats_its_match_and_no_other() {
    let record = |seed| unruly_match("tsuro", seed).record.unwrap();
    assert_eq!(record(1), record(1));
    let hand = |seed| {
        Bench::playing(json!({"game": "tsuro", "seed": seed})).last(0, "turn")["view"]["hand"]
            .clone()
    };
    assert_ne!(hand(1), hand(2));
}

#[test]
fn a_record_that_was_tampered_with_says_where() {
    let mut bench = Bench::playing(json!({"game": "ttt"}));
    for turn in 0..7 {
        bench.play_first(turn % 2);
    }
    let honest = json!(bench.record.unwrap());
    let cases: [(&str, Value, &str); 7] = [
        ("/steps/1/move/col", json!(0), "step 2 breaks the rules: row 0 col 0 already holds x"),
        ("/steps/1/seat", json!(9), "step 2 breaks the rules"),
        ("/steps", json!([]), "stop before the game is over"),
        ("/results/1/score", json!(1.0), "differs"),
        ("/winners", json!([1]), "winners"),
        ("/setup/size", json!(1_000_000), "the setup is wrong"),
        ("/format", json!(2), "upgrade Turnstone"),
    ];
    for (path, value, complaint) in cases {
        let mut forged = honest.clone();
        *forged.pointer_mut(path).unwrap() = value;
        let error = Record::parse(&forged.to_string())
            .and_then(|record| record.verify(&Games::built_in()))
            .unwrap_err();
        assert!(error.to_string().contains(complaint), "{path}: {error}");
    }
}
