//! What the server does for its host: feeds, and bots that fail.

use std::sync::Arc;

use serde_json::{Value, json};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use turnstone_server::{Feed, FeedObserver};

use crate::rig::{Rig, faults, in_time, services};

struct FeedCollector(UnboundedSender<Feed>);

impl FeedObserver for FeedCollector {
    fn opened(&self, feed: Feed) {
        assert_ne!(feed.lobby(), "cursed", "this panic is part of the test");
        self.0.send(feed).unwrap();
    }
}

fn watched() -> (Rig, UnboundedReceiver<Feed>) {
    let (sender, feeds) = unbounded_channel();
    let mut services = services();
    services.feed_observer = Some(Arc::new(FeedCollector(sender)));
    (Rig::with(services, ""), feeds)
}

async fn read_all(mut feed: Feed) -> Vec<Value> {
    let mut lines = Vec::new();
    while let Some(line) = in_time(feed.next()).await {
        lines.push(serde_json::from_str(&line).unwrap());
    }
    lines
}

#[tokio::test(start_paused = true)]
async fn a_panic_voids_only_its_own_match() {
    let (rig, _feeds) = watched();
    let (mut x, mut o, turn) = rig.duel(json!({})).await;
    for (lobby, bot) in [("cursed", "first"), ("fine", "panics")] {
        let mut agent = rig.guest("eve").await;
        agent
            .join(json!({"lobby": lobby, "matches": 1, "table": {"game": "ttt", "bots": [bot]}}))
            .await;
        let heard = agent.play_out().await;
        let [.., error, end] = heard.as_slice() else { panic!() };
        assert_eq!(
            [&error["code"], &end["void"], &end["winners"]],
            [&json!("internal"), &json!(true), &json!([])]
        );
        assert_eq!(faults(end), json!([null, null]));
    }
    x.reply(&turn).await;
    let (heard, _) = tokio::join!(x.play_out(), o.play_out());
    assert_eq!(heard.last().unwrap()["outcome"], "win");
}

#[tokio::test(start_paused = true)]
async fn the_feed_has_the_whole_match_and_no_hand() {
    let (rig, mut feeds) = watched();
    let mut agent = rig.guest("eve").await;
    agent.join(json!({"lobby": "with-bots", "matches": 1})).await;
    let mut heard = agent.play_out().await;
    heard.retain(|message| message["type"] == "event");
    for event in heard.iter_mut().filter(|event| event["kind"] == "dealt") {
        event["tile"] = json!(null);
    }

    let feed = in_time(feeds.recv()).await.unwrap();
    assert_eq!(feed.lobby(), "with-bots");
    let mut lines = read_all(feed).await;
    lines.retain(|line| line["type"] != "turn");
    let [start, events @ .., end] = lines.as_slice() else { panic!() };
    assert_eq!([&start["type"], &end["type"]], ["start", "end"]);
    assert!(events.iter().any(|event| event["kind"] == "dealt"));
    assert_eq!(events, heard);
}

#[tokio::test(start_paused = true)]
async fn the_demo_keeps_bots_playing() {
    let (rig, mut feeds) = watched();
    rig.server.start_demo();
    for _ in 0..2 {
        let lines = read_all(in_time(feeds.recv()).await.unwrap()).await;
        assert_eq!(faults(lines.last().unwrap()), json!([null, null, null, null]));
    }
}
