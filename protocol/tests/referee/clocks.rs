use serde_json::json;
use turnstone_protocol::{AgentMessage, Input};

use crate::bench::Bench;

#[test]
fn a_reply_has_its_limit_and_the_grace() {
    let mut bench = Bench::starting(json!({"game": "ttt"}));
    bench.wait(5249);
    for seat in 0..2 {
        bench.ready(seat);
    }
    bench.wait(3249);
    bench.play_first(0);
    bench.wait(3249);
    assert!(bench.record.is_none());
    bench.wait(1);
    assert_eq!(bench.results("fault"), json!([null, "turn_timeout"]));
    assert_eq!(bench.results("score"), json!([1.0, 0.0]));
}

#[test]
fn a_clock_starts_when_its_request_is_written() {
    let mut bench = Bench::playing(json!({"game": "ttt"}));
    bench.writes = false;
    bench.play_first(0);
    bench.wait(60_000);
    bench.input(1, Input::Written(2));
    bench.wait(3249);
    assert!(bench.record.is_none());
    bench.wait(1);
    assert!(bench.record.is_some());
}

#[test]
fn time_past_the_grace_comes_out_of_the_bank() {
    let mut bench = Bench::playing(json!({"game": "ttt", "overtime_ms": 1000}));
    bench.wait(3250 + 620);
    bench.play_first(0);
    assert_eq!(bench.last(1, "turn")["overtime_ms"], 1000);
    bench.play_first(1);
    assert_eq!(bench.last(0, "turn")["overtime_ms"], 380);
    bench.wait(3250 + 379);
    assert!(bench.record.is_none());
    bench.wait(1);
    assert_eq!(bench.results("fault"), json!(["turn_timeout", null]));
}

#[test]
fn the_bank_does_not_pay_for_init() {
    let mut bench = Bench::starting(json!({"game": "ttt", "overtime_ms": 1000}));
    bench.ready(0);
    bench.wait(5250);
    assert_eq!(bench.results("fault"), json!([null, "init_timeout"]));
}

#[test]
fn a_reply_found_by_a_drain_is_in_time_and_costs_no_overtime() {
    let mut bench = Bench::playing(json!({"game": "ttt", "overtime_ms": 1000}));
    let drain = bench.stall(60_000);
    assert_eq!(drain.len(), 1);
    bench.play_first(0);
    bench.carry_out(drain);
    bench.play_first(1);
    assert_eq!(bench.last(0, "turn")["overtime_ms"], 1000);
    assert!(bench.record.is_none());
}

#[test]
fn a_stall_in_overtime_does_not_empty_the_bank() {
    let mut bench = Bench::playing(json!({"game": "ttt", "overtime_ms": 1000}));
    bench.wait(3250 + 100);
    bench.stall(60_000);
    bench.play_first(0);
    bench.play_first(1);
    assert_eq!(bench.last(0, "turn")["overtime_ms"], 850);
}

#[test]
fn a_stall_does_not_fault_a_seat_that_is_on_its_way_back() {
    let mut bench = Bench::playing(json!({"game": "ttt"}));
    bench.input(1, Input::Away);
    bench.play_first(0);
    let effects = bench.stall(60_000);
    bench.carry_out(effects);
    bench.wait(100);
    bench.input(1, Input::Back(0));
    bench.ready(1);
    assert_eq!(bench.last(1, "turn")["time_ms"], 3000);
}

#[test]
fn a_timeout_names_the_mistake_before_it() {
    let mut bench = Bench::playing(json!({"game": "ttt"}));
    bench.input(0, Input::Mistake(AgentMessage::parse(b"thinking...").unwrap_err()));
    bench.wait(3250);
    assert!(bench.results("detail")[0].as_str().unwrap().contains("bad_json"));
}

#[test]
fn a_written_turn_keeps_its_id_and_deadline_over_a_reconnect() {
    let mut bench = Bench::playing(json!({"game": "ttt"}));
    bench.play_first(0);
    bench.input(1, Input::Away);
    bench.wait(1000);
    bench.heard[1].clear();
    bench.input(1, Input::Back(0));
    let start = bench.last(1, "start");
    assert_eq!((&start["id"], &start["resumed"]), (&json!(3), &json!(true)));
    assert_eq!(bench.kinds(1), ["start"]);
    bench.ready(1);
    assert_eq!(bench.kinds(1), ["start", "moved", "turn"]);
    let turn = bench.last(1, "turn");
    assert_eq!((&turn["id"], &turn["time_ms"]), (&json!(2), &json!(2000)));
    bench.wait(2250);
    assert_eq!(bench.results("fault"), json!([null, "turn_timeout"]));
}

#[test]
fn turns_wait_for_a_seat_that_is_away_up_to_a_total() {
    let mut bench = Bench::playing(json!({"game": "ttt"}));
    bench.input(1, Input::Away);
    bench.play_first(0);
    bench.wait(5000);
    bench.input(1, Input::Back(0));
    bench.wait(2000);
    bench.ready(1);
    assert_eq!(bench.last(1, "turn")["time_ms"], 3000);
    bench.play_first(1);
    bench.input(1, Input::Away);
    bench.play_first(0);
    bench.wait(2999);
    assert!(bench.record.is_none());
    bench.wait(1);
    assert_eq!(bench.results("fault"), json!([null, "disconnected"]));
}

#[test]
fn a_reconnect_does_not_restart_the_init_clock() {
    let mut bench = Bench::starting(json!({"game": "ttt"}));
    bench.ready(0);
    bench.wait(4000);
    bench.input(1, Input::Back(0));
    assert_eq!(bench.last(1, "start")["init_ms"], 1000);
    bench.wait(1250);
    assert_eq!(bench.results("fault"), json!([null, "init_timeout"]));
}

#[test]
fn spectators_see_no_move_while_a_seat_is_away() {
    let mut bench = Bench::playing(json!({"game": "ttt"}));
    bench.input(1, Input::Away);
    bench.play_first(0);
    bench.input(1, Input::Back(0));
    assert_eq!(bench.published.len(), 1);
    bench.ready(1);
    assert_eq!(bench.published[1]["kind"], "moved");
}
