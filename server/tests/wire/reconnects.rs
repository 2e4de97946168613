//! Losing the connection.

use std::time::Duration;

use serde_json::json;
use tokio::time::{Instant, sleep};

use crate::rig::{Rig, faults, in_time};

fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

#[tokio::test(start_paused = true)]
async fn resume_replaces_a_connection_that_looks_alive() {
    let rig = Rig::in_memory();
    let (mut x, mut o, turn) = rig.duel(json!({})).await;
    x.reply(&turn).await;
    let open = o.after_events("turn").await;
    sleep(seconds(1)).await;

    let mut back = rig.resume(&o.welcome).await;
    assert_eq!((&back.welcome["resumed"], &back.welcome["name"]), (&json!(true), &json!("o")));
    o.bye("replaced").await;
    let start = back.next("start").await;
    assert_eq!((&start["resumed"], &start["id"]), (&json!(true), &json!(3)));
    back.hears_nothing().await;
    back.reply(&start).await;
    assert_eq!(back.next("event").await["kind"], "moved");
    let again = back.answer("turn").await;
    assert_eq!((&again["id"], &again["time_ms"]), (&open["id"], &json!(2000)));
    x.answer("turn").await;
    assert_eq!(back.after_events("turn").await["id"], 4);
}

#[tokio::test(start_paused = true)]
async fn a_written_turn_keeps_its_deadline() {
    let rig = Rig::in_memory();
    let (x, mut o, _) = rig.duel(json!({})).await;
    let asked = Instant::now();
    x.hang_up();
    assert_eq!(faults(&o.after_events("end").await), json!(["disconnected", null]));
    assert_eq!(asked.elapsed(), Duration::from_millis(3250));
}

#[tokio::test(start_paused = true)]
async fn a_turn_that_falls_due_waits_for_ten_seconds_in_all() {
    let rig = Rig::in_memory();
    let (mut x, o, turn) = rig.duel(json!({})).await;
    let session = o.hang_up();
    sleep(seconds(1)).await;
    x.reply(&turn).await;
    sleep(seconds(7)).await;
    let mut o = rig.resume(&session).await;
    o.answer("start").await;
    assert_eq!(o.answer("turn").await["time_ms"], 3000);

    o.hang_up();
    sleep(seconds(1)).await;
    x.answer("turn").await;
    let due = Instant::now();
    assert_eq!(faults(&x.after_events("end").await), json!([null, "disconnected"]));
    assert_eq!(due.elapsed(), seconds(3));
}

#[tokio::test(start_paused = true)]
async fn a_session_keeps_its_lobby_its_count_and_a_missed_end() {
    let rig = Rig::in_memory();
    let mut ada = rig.guest("ada").await;
    ada.join(json!({"lobby": "p", "matches": 2, "table": {"game": "ttt", "bots": ["first"]}}))
        .await;
    let first = ada.answer("start").await;
    let session = ada.hang_up();
    sleep(seconds(59)).await;

    let mut ada = rig.resume(&session).await;
    assert_eq!(ada.next("end").await["match"], first["match"]);
    let second = ada.play_out().await;
    assert_eq!((&second[0]["type"], &second[0]["resumed"]), (&json!("start"), &json!(null)));
    ada.bye("done").await;
}

#[tokio::test(start_paused = true)]
async fn a_last_end_that_went_into_a_dead_connection_comes_again() {
    let rig = Rig::in_memory();
    let mut dead = rig.guest("ada").await;
    dead.join(json!({"lobby": "p", "matches": 1, "table": {"game": "ttt", "bots": ["first"]}}))
        .await;
    sleep(seconds(30)).await;
    let mut ada = rig.resume(&dead.welcome).await;
    ada.next("end").await;
    ada.bye("done").await;
}

#[tokio::test(start_paused = true)]
async fn a_session_and_its_name_and_table_are_gone_after_a_minute() {
    let rig = Rig::in_memory();
    let mut eve = rig.guest("eve").await;
    eve.join(json!({"lobby": "p", "table": {"game": "ttt"}})).await;
    let session = eve.hang_up();
    sleep(seconds(61)).await;
    let mut eve = rig.hello(json!({"resume": session["session"], "name": "eve"})).await;
    assert_eq!((&eve.welcome["resumed"], &eve.welcome["name"]), (&json!(false), &json!("eve")));
    eve.send(json!({"type": "join", "lobby": "p"})).await;
    eve.error("unknown_lobby", false).await;
}

#[tokio::test(start_paused = true)]
async fn a_session_that_expires_in_a_match_gives_up_its_seat() {
    let rig = Rig::in_memory();
    let (x, mut o, _) = rig.duel(json!({"turn_ms": 3_600_000})).await;
    x.hang_up();
    assert_eq!(faults(&o.after_events("end").await), json!(["disconnected", null]));
}

#[tokio::test(start_paused = true)]
async fn an_agent_that_is_away_is_not_seated() {
    let rig = Rig::in_memory();
    let mut ada = rig.guest("ada").await;
    let mut bob = rig.guest("bob").await;
    ada.join(json!({"lobby": "ttt"})).await;
    let session = ada.hang_up();
    sleep(seconds(1)).await;
    bob.join(json!({"lobby": "ttt"})).await;
    sleep(seconds(1)).await;
    bob.hears_nothing().await;
    rig.resume(&session).await.next("start").await;
}

#[tokio::test(start_paused = true)]
async fn a_restarted_program_takes_back_its_seat_with_its_token() {
    for (lobby, crashed) in [("class", false), ("wide", true)] {
        let rig = Rig::in_memory();
        let mut old = rig.hello(json!({"token": "token-of-ada"})).await;
        let mut bob = rig.hello(json!({"token": "token-of-bob"})).await;
        old.join(json!({"lobby": lobby})).await;
        bob.join(json!({"lobby": lobby, "matches": 1})).await;
        let start = old.answer("start").await;
        let mut old = Some(old);
        if crashed {
            drop(old.take());
        }
        sleep(seconds(1)).await;

        let mut new = rig.hello(json!({"token": "token-of-ada", "name": "ignored"})).await;
        assert_eq!((&new.welcome["name"], &new.welcome["resumed"]), (&json!("ada"), &json!(false)));
        new.join(json!({"lobby": lobby, "matches": 1})).await;
        if let Some(old) = old {
            old.bye("replaced").await;
        }
        new.next("start").await;
        let mut new = rig.resume(&new.welcome).await;
        let (heard, _) = tokio::join!(new.play_out(), bob.play_out());
        assert_eq!((&heard[0]["match"], &heard[0]["resumed"]), (&start["match"], &json!(true)));
        assert_eq!(faults(heard.last().unwrap()), json!([null, null]));
        new.bye("done").await;
    }
}

#[tokio::test]
async fn a_server_that_stops_says_bye_and_sends_no_end() {
    let rig = Rig::on_tcp().await;
    let mut silent = rig.connect().await;
    silent.write(b"?\n").await;
    silent.error("bad_json", false).await;
    let (x, o, _) = rig.duel(json!({})).await;
    let stopped = rig.stop();
    for agent in [x, o, silent] {
        agent.bye("shutdown").await;
    }
    in_time(stopped).await.unwrap();
}
