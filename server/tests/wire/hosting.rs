//! What the server does for its host: records, feeds, and bots that fail.

use std::sync::{Arc, Mutex, mpsc};

use serde_json::{Value, json};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use turnstone_protocol::Record;
use turnstone_server::{Archive, Audience, Feed, Services};

use crate::rig::{Rig, TestHouse, faults};

struct Hook<F>(F);

impl<F: Fn(&Record) -> std::io::Result<()> + Send + Sync> Archive for Hook<F> {
    fn keep(&self, record: &Record) -> std::io::Result<()> {
        (self.0)(record)
    }
}

impl Audience for Hook<UnboundedSender<Feed>> {
    fn opened(&self, feed: Feed) {
        self.0.send(feed).unwrap();
    }
}

fn archiving(keep: impl Fn(&Record) -> std::io::Result<()> + Send + Sync + 'static) -> Rig {
    let mut services = Services::new(Arc::new(TestHouse));
    services.archive = Some(Arc::new(Hook(keep)));
    Rig::with(services, "")
}

fn watched() -> (Rig, UnboundedReceiver<Feed>) {
    let (sender, feeds) = unbounded_channel();
    let mut services = Services::new(Arc::new(TestHouse));
    services.audience = Some(Arc::new(Hook(sender)));
    (Rig::with(services, ""), feeds)
}

async fn read_all(mut feed: Feed) -> Vec<Value> {
    let mut lines = Vec::new();
    while let Some(line) = feed.next().await {
        lines.push(serde_json::from_str(&line).unwrap());
    }
    lines
}

#[tokio::test(start_paused = true)]
async fn end_waits_until_the_record_is_kept() {
    let (handed, mut records) = unbounded_channel();
    let (release, gate) = mpsc::channel();
    let gate = Mutex::new(gate);
    let rig = archiving(move |record| {
        handed.send(record.clone()).unwrap();
        gate.lock().unwrap().recv().unwrap()
    });
    let (mut x, _o, _) = rig.duel(json!({})).await;
    x.send(json!({"type": "leave"})).await;
    let record = records.recv().await.unwrap();
    record.verify().unwrap();
    x.next("event").await;
    tokio::select! {
        biased;
        early = x.line() => panic!("{early:?} came before the record was kept"),
        () = async { for _ in 0..100 { tokio::task::yield_now().await } } => {}
    }
    // An archive that fails is logged, and the players still get their result.
    release.send(Err(std::io::Error::other("the disk is full"))).unwrap();
    let end = x.next("end").await;
    assert_eq!((&end["match"], &end["results"]), (&json!(record.match_id), &json!(record.results)));
}

#[tokio::test(start_paused = true)]
async fn a_panic_voids_only_its_own_match() {
    let rig = archiving(|record| {
        assert_ne!(record.lobby.as_deref(), Some("cursed"), "this panic is part of the test");
        Ok(())
    });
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
    heard
        .iter_mut()
        .filter(|event| event["kind"] == "dealt")
        .for_each(|event| event["tile"] = json!(null));

    let feed = feeds.recv().await.unwrap();
    assert_eq!(feed.lobby(), "with-bots");
    let lines = read_all(feed).await;
    let [start, events @ .., end] = lines.as_slice() else { panic!() };
    assert_eq!([&start["type"], &end["type"]], ["start", "end"]);
    assert_eq!(events, heard);
}

#[tokio::test(start_paused = true)]
async fn the_demo_keeps_bots_playing() {
    let (rig, mut feeds) = watched();
    rig.server.start_demo();
    for _ in 0..2 {
        let lines = read_all(feeds.recv().await.unwrap()).await;
        assert_eq!(faults(lines.last().unwrap()), json!([null, null, null, null]));
    }
}
