use serde_json::json;
use turnstone_games::Seat;
use turnstone_protocol::{Input, Outcome, Reply};

use crate::bench::Bench;

#[test]
fn when_every_seat_fails_init_nobody_wins() {
    for table in [json!({"game": "tsuro", "seats": 3}), json!({"game": "ttt"})] {
        let mut bench = Bench::starting(table);
        bench.wait(5250);
        let record = bench.record.unwrap();
        assert_eq!(record.winners, []);
        assert!(record.results.iter().all(|result| result.score == 0.0 && result.fault.is_some()));
        assert_eq!(record.end(Seat::new(0)).outcome, Outcome::Lose);
    }
}

#[test]
fn the_deal_follows_init_and_skips_a_seat_that_failed_it() {
    let mut bench = Bench::starting(json!({"game": "tsuro", "seats": 3}));
    bench.ready(1);
    bench.ready(2);
    assert_eq!(bench.kinds(1), ["start"]);
    bench.wait(5250);
    assert_eq!(bench.last(1, "turn")["view"]["hand_sizes"], json!([0, 3, 3]));
    assert_eq!(bench.kinds(1)[..3], ["start", "out", "dealt"]);
}

#[test]
fn an_illegal_move_brings_the_error_then_the_out_then_the_draws() {
    let mut bench = Bench::playing(json!({"game": "tsuro", "size": 3, "seats": 3}));
    let before = bench.heard[0].len();
    bench.play(0, json!({"tile": -1, "rotation": 1e30}));
    assert_eq!(bench.kinds(0)[before..], ["error", "out", "dealt"]);
    assert_eq!(bench.last(0, "error")["code"], "illegal_move");
    assert_eq!(bench.last(1, "turn")["view"]["hand_sizes"], json!([0, 3, 3]));
}

#[test]
fn a_value_that_is_no_move_is_an_illegal_move_at_once_and_is_quoted() {
    for (choice, quoted) in [
        (json!({"row": 0}), r#"{"row":0}"#),
        (json!({"row": "0"}), r#"{"row":"0"}"#),
        (json!({"row": 0.5}), r#"{"row":0.5}"#),
        (json!([1, {"row": 0}]), r#"[1,{"row":0}]"#),
        (json!(null), "null"),
        (json!("(-inf, None)"), "(-inf, None)"),
        (json!("é".repeat(9000)), &*"é".repeat(80)),
    ] {
        let mut bench = Bench::playing(json!({"game": "ttt"}));
        bench.play(0, choice);
        assert_eq!(bench.results("fault"), json!(["illegal_move", null]));
        let detail = format!(
            "`{quoted}` is not a move: a move in ttt is an object with an integer `row` and an integer `col`; send one of `legal`"
        );
        assert_eq!(bench.results("detail")[0], detail);
    }
}

#[test]
fn a_reply_of_the_wrong_kind_leaves_the_turn_open() {
    let mut bench = Bench::playing(json!({"game": "ttt"}));
    bench.input(0, Input::Reply(Reply::Ready { id: 2 }));
    assert_eq!(bench.heard[0].pop().unwrap()["code"], "bad_message");
    bench.play(0, json!({"row": 0, "col": 0, "note": "unknown keys are dropped"}));
    assert_eq!(bench.last(1, "event")["move"], json!({"row": 0, "col": 0}));
}

#[test]
fn a_fault_out_of_turn_waits_for_the_open_turn() {
    let mut bench = Bench::playing(json!({"game": "ttt"}));
    bench.input(1, Input::Left);
    assert!(bench.record.is_none());
    bench.play_first(0);
    assert_eq!(bench.kinds(1), ["start", "moved", "out"]);
    assert_eq!(bench.results("fault"), json!([null, "left"]));
}

#[test]
fn a_seat_that_left_does_not_win_when_the_mover_goes_off_the_board() {
    let mut falls = 0;
    for seed in 0..20 {
        let mut bench = Bench::playing(json!({"game": "tsuro", "seed": seed}));
        bench.input(1, Input::Left);
        bench.play_first(0);
        falls += bench.heard[0].iter().filter(|line| line["reason"] == "off_board").count();
        assert_eq!(bench.results("score"), json!([1.0, 0.0]));
        assert_eq!(bench.results("rank"), json!([1, 2]));
    }
    assert!(falls > 0);
}

#[test]
fn a_seat_that_is_out_earns_no_second_fault_and_ranks_follow_who_lasted() {
    let mut bench = Bench::playing(json!({"game": "tsuro", "seats": 4}));
    bench.wait(3250);
    bench.input(0, Input::Left);
    bench.input(2, Input::Gone("its program ended".into()));
    bench.wait(3250);
    assert_eq!(
        bench.results("fault"),
        json!(["turn_timeout", "turn_timeout", "disconnected", null])
    );
    assert_eq!(bench.results("rank"), json!([4, 2, 2, 1]));
}

#[test]
fn simultaneous_moves_are_told_only_when_both_are_in() {
    let mut bench = Bench::playing(json!({"game": "ttt-simultaneous"}));
    bench.play_first(1);
    assert_eq!((bench.kinds(0), bench.published.len()), (vec!["start", "turn"], 1));
    bench.play_first(0);
    let void = json!({"type": "event", "kind": "void", "seat": null, "move": {"row": 0, "col": 0}});
    assert_eq!(bench.last(0, "event"), void);
    bench.play(1, json!({"row": 2, "col": 2}));
    bench.play_first(0);
    assert_eq!([&bench.published[2]["seat"], &bench.published[3]["seat"]], [0, 1]);
    bench.wait(3250);
    assert_eq!(bench.record.unwrap().winners, []);
}

#[test]
fn a_random_opening_comes_as_events_before_the_first_turn() {
    let bench = Bench::playing(json!({"game": "ttt", "size": 15, "opening": 3}));
    assert_eq!(bench.kinds(1), ["start", "moved", "moved", "moved", "turn"]);
    for event in &bench.heard[1][1..4] {
        assert!((4..=10).contains(&event["move"]["row"].as_u64().unwrap()));
    }
}
