//! Each mistake that an agent can make, over a real socket.

use serde_json::json;

use crate::agent::{against_bot, faults, hello, merged};
use crate::rig::{Rig, jump};

#[tokio::test]
async fn framing_is_generous() {
    let rig = Rig::on_tcp().await;
    let mut agent = rig.connect().await;
    for byte in
        "\u{feff} {\"name\":\"李雷\",\"extra\":[],\"protocol\":1.0,\"type\":\"hello\"} \r\n\n"
            .bytes()
    {
        agent.write(&[byte]).await;
        tokio::task::yield_now().await;
    }
    let join = r#"{"type":"join","lobby":"p","matches":1.0,"seat":0.0,"table":{"game":"ttt","size":3.0,"bots":["first"]}}"#;
    agent.write(format!("{{\"type\":\"ping\"}}\n\r\n{join}\n").as_bytes()).await;
    assert_eq!(agent.next("welcome").await["name"], "李雷");
    agent.next("pong").await;
    agent.next("joined").await;
    agent.answer("start").await;
    agent.next("turn").await;
    agent.write(b"{\"type\":\"move\",\"id\":2.0,\"move\":{\"row\":1.0,\"col\":2e0}}\n").await;
    assert_eq!(agent.next("event").await["move"], json!({"row": 1, "col": 2}));
}

#[tokio::test]
async fn bad_json_leaves_the_clock_running_and_is_named_in_the_timeout() {
    let rig = Rig::on_tcp().await;
    let (mut x, _o, _) = rig.duel(json!({"turn_ms": 30_000})).await;
    for line in [
        &b"{'type': 'move'}\n"[..],
        b"\"caf\xe9\"\n",
        &[b"[".repeat(5000), b"\n".to_vec()].concat(),
    ] {
        x.write(line).await;
        x.error("bad_json", false).await;
    }
    jump(31).await;
    let end = x.after_events("end").await;
    assert_eq!(faults(&end), json!(["turn_timeout", null]));
    assert!(end["results"][0]["detail"].as_str().unwrap().contains("bad_json"));
}

#[tokio::test]
async fn a_bad_message_changes_nothing() {
    let rig = Rig::on_tcp().await;
    let mut early = rig.connect().await;
    early.refused_join(json!({"lobby": "ttt"}), "bad_message").await;

    let (mut x, mut o, turn) = rig.duel(json!({})).await;
    let cases = [
        (json!({"type": "mvoe"}), "did you mean \"move\""),
        (json!([1]), "JSON object"),
        (json!({"type": "move", "id": 2}), "needs a field `move`"),
        (json!({"type": "move", "move": turn["legal"][0]}), "needs an `id`"),
        (json!({"type": "move", "id": 99, "move": turn["legal"][0]}), "no request had id 99"),
        (json!({"type": "ready", "id": 2}), "answer it with `move`"),
        (json!({"type": "hello", "protocol": 1, "name": "again"}), "already"),
        (json!({"type": "join", "lobby": "ttt"}), "under way"),
        (json!({"type": "join"}), "lobby"),
    ];
    for (message, advice) in cases {
        x.send(message).await;
        let said = x.error("bad_message", false).await;
        assert!(said.contains(advice), "{said}");
    }
    x.reply(&turn).await;
    o.after_events("turn").await;
}

#[tokio::test]
async fn a_second_answer_is_stale_and_lines_are_answered_in_order() {
    let rig = Rig::on_tcp().await;
    let (mut x, mut o, first) = rig.duel(json!({})).await;
    x.reply(&first).await;
    o.answer("turn").await;
    x.after_events("turn").await;
    x.write(b"{\"type\":\"move\",\"id\":2,\"move\":{\"row\":2,\"col\":2}}\n{\"type\":\"ping\"}\n")
        .await;
    x.error("stale", false).await;
    x.next("pong").await;
}

#[tokio::test]
async fn an_illegal_move_costs_the_match_and_not_the_connection() {
    let huge = json!({"row": 1e300, "col": u64::MAX});
    for choice in [json!({"row": 3, "col": 0}), json!({"row": -1, "col": 0}), huge] {
        let rig = Rig::on_tcp().await;
        let (mut x, _o, turn) = rig.duel(json!({})).await;
        x.send(json!({"type": "move", "id": turn["id"], "move": choice})).await;
        x.error("illegal_move", false).await;
        assert_eq!(x.next("event").await["reason"], "illegal_move");
        assert_eq!(faults(&x.next("end").await), json!(["illegal_move", null]));
        assert_eq!(x.next("start").await["id"], 3);
    }
}

#[tokio::test]
async fn a_refused_hello_may_be_fixed_for_ten_seconds() {
    let rig = Rig::on_tcp().await;
    let cases = [
        (json!({"name": ""}), "bad_name"),
        (json!({"name": "a\nb"}), "bad_name"),
        (json!({"name": "é".repeat(81)}), "bad_name"),
        (json!({"name": "Bot:minimax"}), "bad_name"),
        (json!({}), "bad_name"),
        (json!({"resume": "forgotten"}), "unknown_session"),
    ];
    for (fields, code) in cases {
        let mut fixes = rig.connect().await;
        let mut waits = rig.connect().await;
        for agent in [&mut fixes, &mut waits] {
            agent.send(hello(fields.clone())).await;
            agent.error(code, false).await;
        }
        let mut fixes = fixes.hello(json!({"name": "é".repeat(80), "resume": "forgotten"})).await;
        assert_eq!(fixes.welcome["resumed"], false);
        jump(10).await;
        waits.error(code, true).await;
        fixes.hears_nothing().await;
    }
}

#[tokio::test]
async fn a_refused_join_may_be_fixed_for_ten_seconds() {
    let rig = Rig::on_tcp().await;
    let table = |table| json!({"lobby": "mine", "table": table});
    let cases = [
        (json!({"lobby": "tt"}), "unknown_lobby", "did you mean \"ttt\""),
        (json!({"lobby": "class"}), "not_allowed", "token"),
        (json!({"lobby": "ttt", "seat": 0}), "not_allowed", "at random"),
        (json!({"lobby": "ttt", "table": {"game": "ttt"}}), "bad_table", "different settings"),
        (json!({"lobby": "mine", "table": {"game": "ttt"}, "seat": 2}), "bad_table", "0 to 1"),
        (table(json!({"game": "chess"})), "bad_table", "tsuro, ttt"),
        (table(json!({"game": "tsuro", "size": 2})), "bad_table", "3 to 16"),
        (table(json!({"game": "tsuro", "size": -6})), "bad_table", "`size`"),
        (table(json!({"game": "tsuro", "turn_ms": u64::MAX})), "bad_table", "`turn_ms`"),
        (table(json!({"game": "tsuro", "bots": ["frist"]})), "bad_table", "did you mean \"first\""),
        (
            table(json!({"game": "tsuro", "seats": 2, "bots": ["first", "first"]})),
            "bad_table",
            "no seat",
        ),
        (table(json!("tsuro")), "bad_table", "an object"),
    ];
    for (number, (fields, code, advice)) in cases.into_iter().enumerate() {
        let mut fixes = rig.guest("fixes").await;
        let mut waits = rig.guest("waits").await;
        for agent in [&mut fixes, &mut waits] {
            let said = agent.refused_join(fields.clone(), code).await;
            assert!(said.contains(advice), "{said}");
        }
        fixes.join(json!({"lobby": format!("alone-{number}"), "table": {"game": "ttt"}})).await;
        jump(10).await;
        waits.error(code, true).await;
        fixes.hears_nothing().await;
    }
}

#[tokio::test]
async fn a_wrong_token_or_protocol_closes_the_connection() {
    let rig = Rig::on_tcp().await;
    for (fields, code) in
        [(json!({"token": "guess"}), "bad_token"), (json!({"protocol": 2}), "unsupported_protocol")]
    {
        let mut agent = rig.connect().await;
        agent.send(hello(merged(json!({"name": "ada"}), fields))).await;
        // Input that the server never handles must not cost the agent its last line.
        agent.write(&b"{\"type\":\"ping\"}\n".repeat(5000)).await;
        assert!(!agent.error(code, true).await.contains("guess"));
    }
}

#[tokio::test]
async fn a_line_may_be_64_kib_and_no_more() {
    let rig = Rig::on_tcp().await;
    let mut agent = rig.guest("ada").await;
    let ping = |length: usize| format!("{{\"type\":\"ping\"{}}}\n", " ".repeat(length - 15));
    agent.write(ping(65_536).as_bytes()).await;
    agent.next("pong").await;
    agent.write(ping(65_537).as_bytes()).await;
    agent.error("line_too_long", true).await;
}

#[tokio::test]
async fn no_hello_closes_the_connection() {
    let rig = Rig::on_tcp().await;
    let mut agent = rig.connect().await;
    agent.write(b"hello?\n").await;
    agent.error("bad_json", false).await;
    jump(10).await;
    assert!(agent.error("hello_timeout", true).await.contains("bad_json"));
}

#[tokio::test]
async fn a_flood_closes_the_connection() {
    let rig = Rig::on_tcp().await;
    let mut agent = rig.guest("ada").await;
    agent.write(&b"{\"type\":\"ping\"}\n".repeat(5000)).await;
    let mut last = json!(null);
    while let Some(message) = agent.message().await {
        last = message;
    }
    assert_eq!((&last["code"], &last["fatal"]), (&json!("too_many"), &json!(true)));
}

#[tokio::test(start_paused = true)]
async fn replies_are_never_a_flood() {
    let rig = Rig::new("");
    let mut agent = rig.joined("ada", against_bot(json!({"matches": 200}))).await;
    for _ in 0..200 {
        assert!(agent.play_out().await.iter().all(|message| message["type"] != "error"));
    }
    agent.bye("done").await;
}
