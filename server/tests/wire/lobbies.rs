//! Names, lobbies and seating.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;

use crate::rig::{Rig, faults};

#[tokio::test(start_paused = true)]
async fn a_name_in_use_gets_a_number() {
    let rig = Rig::in_memory();
    let long = "é".repeat(80);
    let mut blocked = Vec::new();
    for (asked, given) in
        [("eve", "eve"), ("Eve ", "Eve-2"), ("eve", "eve-3"), ("ada", "ada-2"), (&long, &long)]
    {
        blocked.push(rig.guest(asked).await);
        assert_eq!(blocked.last().unwrap().welcome["name"], given);
    }
    assert_eq!(rig.guest(&long).await.welcome["name"], format!("{}-2", "é".repeat(78)));
}

#[tokio::test(start_paused = true)]
async fn house_bots_fill_a_table_after_three_seconds() {
    let rig = Rig::in_memory();
    let mut ada = rig.guest("eve").await;
    let mut bob = rig.guest("joe").await;
    let began = Instant::now();
    ada.join(json!({"lobby": "with-bots", "matches": 1})).await;
    tokio::time::sleep(Duration::from_secs(2)).await;
    bob.join(json!({"lobby": "with-bots", "matches": 1})).await;
    ada.join(json!({"lobby": "with-bots", "matches": 5})).await;
    let (heard, _) = tokio::join!(ada.play_out(), bob.play_out());
    assert_eq!(began.elapsed(), Duration::from_secs(3));
    let mut players: Vec<String> = serde_json::from_value(heard[0]["players"].clone()).unwrap();
    players.sort();
    assert_eq!(players, ["bot:first", "bot:first", "eve", "joe"]);
    ada.bye("done").await;
    assert_eq!(rig.guest("eve").await.welcome["name"], "eve", "a finished session frees its name");
}

#[tokio::test(start_paused = true)]
async fn practice_tables_are_unlisted_and_compared_with_defaults_filled_in() {
    let rig = Rig::in_memory();
    let mut ada = rig.guest("eve").await;
    let mut bob = rig.guest("joe").await;
    ada.join(json!({"lobby": "ours", "table": {"game": "ttt"}})).await;
    tokio::time::sleep(Duration::from_secs(60)).await;
    ada.send(json!({"type": "lobbies"})).await;
    let listed = ada.next("lobbies").await["lobbies"].clone();
    assert_eq!(listed.as_array().unwrap().len(), 4);
    assert_eq!(
        [&listed[1]["name"], &listed[1]["seats"], &listed[2]["needs_token"]],
        [&json!("with-bots"), &json!(4), &json!(true)]
    );
    bob.join(json!({"lobby": "ours", "table": {"game": "ttt", "size": 3, "k": 3, "turn_ms": 3000, "bots": []}})).await;
    ada.next("start").await;
}

async fn openings(rig: &Rig, lobby: &str, seed: Value) -> Vec<(Value, Value)> {
    let mut agent = rig.guest("eve").await;
    let table = json!({"game": "tsuro", "bots": ["first"], "seed": seed});
    agent.join(json!({"lobby": lobby, "matches": 40, "table": table})).await;
    let mut seen = Vec::new();
    for _ in 0..40 {
        let heard = agent.play_out().await;
        let dealt: Value = heard[1..7].iter().map(|event| event["tile"]["id"].clone()).collect();
        seen.push((heard[0]["seat"].clone(), dealt));
    }
    seen
}

#[tokio::test(start_paused = true)]
async fn seats_and_deals_vary_and_only_a_seed_repeats_them() {
    let rig = Rig::in_memory();
    let seeded = openings(&rig, "a", json!(7)).await;
    assert_eq!(seeded, openings(&rig, "b", json!(7)).await);
    assert_ne!(seeded[0].1, seeded[1].1);
    assert!((10..=30).contains(&seeded.iter().filter(|(seat, _)| seat == 0).count()));
    assert_ne!(openings(&rig, "c", json!(null)).await, openings(&rig, "d", json!(null)).await);
}

#[tokio::test(start_paused = true)]
async fn leave_forfeits_and_keeps_the_connection() {
    let rig = Rig::in_memory();
    let (mut x, mut o, turn) = rig.duel(json!({})).await;
    o.send(json!({"type": "leave"})).await;
    o.join(json!({"lobby": "next", "matches": 1, "table": {"game": "ttt", "bots": ["first"]}}))
        .await;
    x.reply(&turn).await;
    assert_eq!(faults(&o.after_events("end").await), json!([null, "left"]));
    assert_eq!(faults(o.play_out().await.last().unwrap()), json!([null, null]));
    o.bye("done").await;
}

#[tokio::test(start_paused = true)]
async fn an_entrant_never_plays_itself_and_one_more_connection_replaces_its_oldest() {
    let rig = Rig::in_memory();
    let mut adas = Vec::new();
    for _ in 0..3 {
        let mut ada = rig.hello(json!({"token": "token-of-ada"})).await;
        ada.join(json!({"lobby": "wide"})).await;
        adas.push(ada);
    }
    adas.remove(0).bye("replaced").await;
    for ada in &mut adas {
        ada.hears_nothing().await;
    }
    let mut bob = rig.hello(json!({"token": "token-of-bob"})).await;
    bob.join(json!({"lobby": "wide"})).await;
    let players = bob.next("start").await["players"].clone();
    assert!(players == json!(["ada", "bob"]) || players == json!(["bob", "ada"]));
}
