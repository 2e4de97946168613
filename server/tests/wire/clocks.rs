//! The clocks as the server keeps them. The referee's own tests have the arithmetic.

use std::time::Duration;

use serde_json::json;
use tokio::time::{Instant, advance, sleep};

use crate::rig::{Rig, faults};

fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

#[tokio::test(start_paused = true)]
async fn a_late_seat_is_out_and_the_match_goes_on() {
    let rig = Rig::in_memory();
    let mut late = rig.guest("late").await;
    late.join(json!({"lobby": "p", "seat": 0, "table": {"game": "tsuro", "bots": ["first", "first"], "seed": 1}})).await;
    late.answer("start").await;
    late.after_events("turn").await;
    let asked = Instant::now();
    assert_eq!(late.next("event").await["reason"], "turn_timeout");
    assert_eq!(asked.elapsed(), ms(3250));
    let rest = late.play_out().await;
    assert!(rest.iter().any(|message| message["kind"] == "moved"));
    assert_eq!(faults(rest.last().unwrap()), json!(["turn_timeout", null, null]));
}

#[tokio::test(start_paused = true)]
async fn when_every_seat_fails_init_there_is_no_winner() {
    let rig = Rig::in_memory();
    let mut ada = rig.guest("ada").await;
    let mut bob = rig.guest("bob").await;
    ada.join(json!({"lobby": "ttt"})).await;
    bob.join(json!({"lobby": "ttt"})).await;
    ada.next("start").await;
    let asked = Instant::now();
    let end = ada.after_events("end").await;
    assert_eq!(asked.elapsed(), ms(5250));
    assert_eq!((&end["winners"], &end["outcome"]), (&json!([]), &json!("lose")));
    assert_eq!(faults(&end), json!(["init_timeout", "init_timeout"]));
}

#[tokio::test(start_paused = true)]
async fn overtime_pays_for_a_late_move() {
    let rig = Rig::in_memory();
    let (mut x, mut o, turn) =
        rig.duel(json!({"turn_ms": 100, "grace_ms": 0, "overtime_ms": 1000})).await;
    sleep(ms(410)).await;
    x.reply(&turn).await;
    o.answer("turn").await;
    assert_eq!(x.after_events("turn").await["overtime_ms"], 690);
}

#[tokio::test(start_paused = true)]
async fn a_clock_waits_until_its_request_is_written() {
    let rig = Rig::in_memory();
    let mut slow = rig.connect_with_buffer(64).hello(json!({"name": "slow"})).await;
    slow.join(
        json!({"lobby": "p", "seat": 0, "table": {"game": "ttt", "size": 20, "bots": ["first"]}}),
    )
    .await;
    slow.answer("start").await;
    sleep(ms(9000)).await;
    slow.answer("turn").await;
    assert_eq!(slow.next("event").await["kind"], "moved");
}

#[tokio::test(start_paused = true)]
async fn a_steady_flow_of_bytes_does_not_hold_off_a_timeout() {
    let rig = Rig::in_memory();
    let mut noisy = rig.connect_with_buffer(8 << 20).hello(json!({"name": "noisy"})).await;
    noisy.join(json!({"lobby": "p", "seat": 0, "table": {"game": "ttt", "bots": ["first"]}})).await;
    noisy.answer("start").await;
    let turn = noisy.next("turn").await;
    // More than the server reads in several wake-ups, in too few lines to count as a flood.
    noisy.write(format!("{}\n", " ".repeat(60_000)).repeat(100).as_bytes()).await;
    noisy.reply(&turn).await;
    advance(ms(4000)).await;
    assert_eq!(noisy.next("event").await["reason"], "turn_timeout");
}

#[tokio::test(start_paused = true)]
async fn a_late_reply_is_not_taken_for_the_next_match() {
    let rig = Rig::in_memory();
    let (mut x, mut o, turn) = rig.duel(json!({})).await;
    x.after_events("end").await;
    o.after_events("end").await;
    sleep(ms(9000)).await;
    o.hears_nothing().await;

    x.reply(&turn).await;
    x.error("stale", false).await;
    assert_eq!(x.answer("start").await["id"], 3);
    o.answer("start").await;
    x.next("turn").await;
    x.reply(&turn).await;
    x.error("stale", false).await;
    o.hears_nothing().await;
}

#[tokio::test(start_paused = true)]
async fn with_no_late_reply_it_is_seated_again_after_ten_seconds() {
    let rig = Rig::in_memory();
    let (mut x, _o, _) = rig.duel(json!({})).await;
    x.after_events("end").await;
    let ended = Instant::now();
    x.next("start").await;
    assert_eq!(ended.elapsed(), ms(10_000));
}

#[tokio::test(start_paused = true)]
async fn a_quiet_connection_gets_heartbeats() {
    let rig = Rig::in_memory();
    let mut agent = rig.guest("ada").await;
    let began = Instant::now();
    for _ in 0..2 {
        assert_eq!(agent.line().await.unwrap(), json!({"type": "heartbeat"}));
    }
    assert_eq!(began.elapsed(), ms(10_000));
}

#[tokio::test(start_paused = true)]
async fn a_client_that_stops_reading_is_dropped_and_delays_nobody() {
    let rig = Rig::in_memory();
    let mut deaf = rig.connect_with_buffer(64).hello(json!({"name": "deaf"})).await;
    let table = json!({"game": "tsuro", "seats": 3, "bots": ["first"], "seed": 1});
    deaf.join(json!({"lobby": "p", "seat": 0, "table": table})).await;
    let mut ada = rig.guest("ada").await;
    ada.join(json!({"lobby": "p", "matches": 1})).await;
    deaf.answer("start").await;
    deaf.send(json!({"type": "leave"})).await;

    let began = Instant::now();
    ada.play_out().await;
    assert_eq!(began.elapsed(), ms(0));
    sleep(ms(10_001)).await;
    let mut rest = Vec::new();
    deaf.read_to_end(&mut rest).await;
    assert_eq!(rest.len(), 64, "only what its buffer held");
}
