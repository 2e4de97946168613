//! Matches whose agents have gone.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::sleep;

use crate::agent::Agent;
use crate::class::Class;
use crate::rig::{Rig, faults};

/// A large table, at which the bots are far from done when seat 0 drops out.
fn table(bots: usize) -> Value {
    let bots = vec!["first"; bots];
    json!({"game": "tsuro", "size": 16, "seats": 8, "bots": bots, "seed": 1, "turn_ms": 600_000})
}

async fn seated(rig: &Rig, name: &str, seat: usize, table: Value) -> Agent {
    let mut agent = rig.guest(name).await;
    agent.join(json!({"lobby": "t", "seat": seat, "table": table})).await;
    agent
}

/// How many matches are running, have finished, and were abandoned.
fn counts(rig: &Rig) -> Value {
    let matches = &rig.server.metrics()["matches"];
    json!([matches["running"], matches["finished"], matches["abandoned"]])
}

#[tokio::test(start_paused = true)]
async fn when_the_last_agent_leaves_it_gets_its_end_and_nobody_gets_a_result() {
    let rig = Rig::in_memory();
    for has_begun in [false, true] {
        let mut eve = seated(&rig, "eve", 0, table(7)).await;
        let start = eve.next("start").await;
        if has_begun {
            eve.reply(&start).await;
            eve.after_events("turn").await;
        }
        eve.send(json!({"type": "leave"})).await;
        let heard = eve.play_out().await;
        let end = heard.last().unwrap();
        assert!(heard.iter().all(|message| message["kind"] != "moved"));
        assert_eq!(
            json!([end["void"], end["outcome"], end["winners"], end["replay"], faults(end)[0]]),
            json!([true, "lose", [], null, "left"])
        );
        assert_eq!(faults(end).as_array().unwrap()[1..], vec![Value::Null; 7]);
        eve.hears_nothing().await;
    }
    assert_eq!((counts(&rig), &rig.server.metrics()["bots"]), (json!([0, 0, 2]), &json!(0)));
    assert_eq!(rig.api("/api/player?name=bot:first").await["played"], 0);
}

#[tokio::test(start_paused = true)]
async fn leaving_a_duel_is_still_a_loss_on_record() {
    let rig = Rig::in_memory();
    let mut eve = seated(&rig, "eve", 1, json!({"game": "ttt", "bots": ["first"]})).await;
    eve.answer("start").await;
    eve.send(json!({"type": "leave"})).await;
    assert_eq!(eve.play_out().await.pop().unwrap()["winners"], json!([0]));
    assert_eq!(rig.api("/api/player?name=eve").await["faults"], 1);
}

#[tokio::test(start_paused = true)]
async fn an_agent_that_may_come_back_keeps_the_match_going_until_its_session_expires() {
    for comes_back in [true, false] {
        let rig = Rig::in_memory();
        let mut ada = seated(&rig, "ada", 0, table(6)).await;
        let mut eve = seated(&rig, "eve", 1, table(6)).await;
        eve.next("start").await;
        eve.send(json!({"type": "leave"})).await;
        ada.answer("start").await;
        ada.after_events("turn").await;
        let welcome = ada.hang_up();
        sleep(Duration::from_secs(50)).await;
        assert_eq!(counts(&rig), json!([1, 0, 0]));
        if comes_back {
            rig.resume(&welcome).await.play_out().await;
        }
        let end = eve.after_events("end").await;
        let ada_fault = if comes_back { json!(null) } else { json!("disconnected") };
        assert_eq!([&faults(&end)[0], &faults(&end)[1]], [&ada_fault, &json!("left")]);
        assert_eq!(end["void"].is_null(), comes_back);
    }
}

#[tokio::test(start_paused = true)]
async fn baselines_and_the_demo_play_on_with_no_agent() {
    let rules = "baselines = ['first', 'twin']; [[phase]]; game = 'tsuro'; seats = 3; games = 3";
    let class = Class::new(Rig::in_memory(), "a", rules).await;
    let mut entrant = class.enter("a").await;
    class.start().await;
    entrant.next("start").await;
    entrant.send(json!({"type": "leave"})).await;
    assert!(entrant.after_events("end").await["void"].is_null());

    let rig = Rig::in_memory();
    rig.server.start_demo();
    sleep(Duration::from_secs(60)).await;
    assert!(counts(&rig)[1] != 0 && counts(&rig)[2] == 0);
}
