//! The clocks as the server keeps them, also while an agent has lost its connection. The referee's own tests have the arithmetic.

use serde_json::json;
use tokio::time::{Instant, advance, sleep};

use crate::agent::{against_bot, faults};
use crate::rig::{Rig, in_time, ms, seconds};

#[tokio::test(start_paused = true)]
async fn a_late_seat_is_out_and_the_match_goes_on() {
    let rig = Rig::new("");
    let mut late = rig.joined("late", json!({"lobby": "p", "seat": 0, "table": {"game": "tsuro", "bots": ["first", "first"], "seed": 1}})).await;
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
    let rig = Rig::new("");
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
    let rig = Rig::new("");
    let (mut x, mut o, turn) =
        rig.duel(json!({"turn_ms": 100, "grace_ms": 0, "overtime_ms": 1000})).await;
    sleep(ms(410)).await;
    x.reply(&turn).await;
    o.answer("turn").await;
    assert_eq!(x.after_events("turn").await["overtime_ms"], 690);
}

#[tokio::test(start_paused = true)]
async fn a_game_clock_pays_for_each_move_and_the_servers_turn_ms_does_not_cut_it_short() {
    let rig = Rig::new("turn_ms = 100");
    let (mut x, mut o, turn) = rig.duel(json!({"clock_ms": 5000, "increment_ms": 200})).await;
    sleep(ms(4010)).await;
    x.reply(&turn).await;
    o.answer("turn").await;
    assert_eq!(x.after_events("turn").await["clock_ms"], 1190);
    assert_eq!(faults(&x.after_events("end").await), json!(["turn_timeout", null]));
}

#[tokio::test(start_paused = true)]
async fn a_clock_waits_until_its_request_is_written() {
    let rig = Rig::new("");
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
    let rig = Rig::new("");
    let mut noisy = rig.connect_with_buffer(8 << 20).hello(json!({"name": "noisy"})).await;
    noisy.join(against_bot(json!({"seat": 0}))).await;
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
    let rig = Rig::new("");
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
    let rig = Rig::new("");
    let (mut x, _o, _) = rig.duel(json!({})).await;
    x.after_events("end").await;
    let ended = Instant::now();
    x.next("start").await;
    assert_eq!(ended.elapsed(), ms(10_000));
}

#[tokio::test(start_paused = true)]
async fn a_quiet_connection_gets_heartbeats() {
    let rig = Rig::new("");
    let mut agent = rig.guest("ada").await;
    let began = Instant::now();
    for _ in 0..2 {
        assert_eq!(agent.line().await.unwrap(), json!({"type": "heartbeat"}));
    }
    assert_eq!(began.elapsed(), ms(10_000));
}

#[tokio::test(start_paused = true)]
async fn a_client_that_stops_reading_is_dropped_and_delays_nobody() {
    let rig = Rig::new("");
    let mut deaf = rig.connect_with_buffer(64).hello(json!({"name": "deaf"})).await;
    let table = json!({"game": "tsuro", "seats": 3, "bots": ["first"], "seed": 1});
    deaf.join(json!({"lobby": "p", "seat": 0, "table": table})).await;
    let mut ada = rig.joined("ada", json!({"lobby": "p", "matches": 1})).await;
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

#[tokio::test(start_paused = true)]
async fn resume_replaces_a_connection_that_looks_alive() {
    let rig = Rig::new("");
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
    let rig = Rig::new("");
    let (x, mut o, _) = rig.duel(json!({})).await;
    let asked = Instant::now();
    x.hang_up();
    assert_eq!(faults(&o.after_events("end").await), json!(["disconnected", null]));
    assert_eq!(asked.elapsed(), ms(3250));
}

#[tokio::test(start_paused = true)]
async fn a_turn_that_falls_due_waits_for_ten_seconds_in_all() {
    let rig = Rig::new("");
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
    let rig = Rig::new("");
    let mut ada = rig.joined("ada", against_bot(json!({"matches": 2}))).await;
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
    let rig = Rig::new("");
    let dead = rig.joined("ada", against_bot(json!({"matches": 1}))).await;
    sleep(seconds(30)).await;
    let mut ada = rig.resume(&dead.welcome).await;
    ada.next("end").await;
    ada.bye("done").await;
}

#[tokio::test(start_paused = true)]
async fn a_session_and_its_name_and_table_are_gone_after_a_minute() {
    let rig = Rig::new("");
    let eve = rig.joined("eve", json!({"lobby": "p", "table": {"game": "ttt"}})).await;
    let session = eve.hang_up();
    sleep(seconds(61)).await;
    let mut eve = rig.hello(json!({"resume": session["session"], "name": "eve"})).await;
    assert_eq!((&eve.welcome["resumed"], &eve.welcome["name"]), (&json!(false), &json!("eve")));
    eve.refused_join(json!({"lobby": "p"}), "unknown_lobby").await;
}

#[tokio::test(start_paused = true)]
async fn a_session_that_expires_in_a_match_gives_up_its_seat() {
    let rig = Rig::new("");
    let (x, mut o, _) = rig.duel(json!({"turn_ms": 3_600_000})).await;
    x.hang_up();
    assert_eq!(faults(&o.after_events("end").await), json!(["disconnected", null]));
}

#[tokio::test(start_paused = true)]
async fn an_agent_that_is_away_is_not_seated() {
    let rig = Rig::new("");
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
        let rig = Rig::new("");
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
