//! Which connections a full web port gives up.

use std::time::Duration;

use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream, duplex};
use tokio::time::{sleep, timeout};

use crate::rig::{Rig, in_time, services};

const MOMENT: Duration = Duration::from_millis(10);

fn with_room_for(connections: usize) -> Rig {
    Rig::with(services(), &format!("limits = {{ web_connections = {connections} }}"))
}

async fn silent_socket(rig: &Rig) -> DuplexStream {
    let (ours, theirs) = duplex(1 << 16);
    rig.server.accept_web(theirs);
    sleep(MOMENT).await;
    ours
}

async fn is_closed(stream: &mut DuplexStream) -> bool {
    timeout(MOMENT, stream.read_to_end(&mut Vec::new())).await.is_ok()
}

async fn read_all(mut stream: DuplexStream) -> String {
    let mut text = String::new();
    in_time(stream.read_to_string(&mut text)).await.unwrap();
    text
}

async fn stream_request(rig: &Rig) -> String {
    let live = rig.api("/api/live").await;
    format!("GET /api/live/{}/stream", live["matches"][0]["match"].as_str().unwrap())
}

#[tokio::test(start_paused = true)]
async fn a_stream_and_a_slow_download_outlast_any_number_of_idle_sockets() {
    let rig = with_room_for(3);
    let (mut x, mut o, turn) = rig.duel(json!({})).await;
    let stream = rig.ask(&stream_request(&rig).await, "", 1 << 20).await;
    // The file fits in the server's buffer, but not in the pipe.
    let download = rig.ask("GET /assets/page.css", "", 256).await;
    sleep(MOMENT).await;
    let mut idle = Vec::new();
    for _ in 0..10 {
        idle.push(silent_socket(&rig).await);
    }
    assert_eq!(rig.api("/api/status").await["connections"]["web"], 3);

    x.reply(&turn).await;
    tokio::join!(x.play_out(), o.play_out());
    let events = read_all(stream).await;
    assert!(events.contains("\"over\":true") && events.contains("x-accel-buffering: no\r\n"));
    assert!(read_all(download).await.ends_with(include_str!("../../src/web/assets/page.css")));
}

#[tokio::test(start_paused = true)]
async fn a_page_that_keeps_asking_outlasts_a_newer_socket_that_is_silent() {
    let rig = with_room_for(2);
    let mut projector = silent_socket(&rig).await;
    let mut silent = silent_socket(&rig).await;
    projector.write_all(b"GET /api/matches HTTP/1.1\r\n\r\n").await.unwrap();
    sleep(MOMENT).await;
    let _newcomer = silent_socket(&rig).await;
    assert_eq!([is_closed(&mut projector).await, is_closed(&mut silent).await], [false, true]);
    let _another = silent_socket(&rig).await;
    assert!(is_closed(&mut projector).await);
}

#[tokio::test(start_paused = true)]
async fn a_port_that_is_busy_throughout_says_so() {
    let rig = with_room_for(1);
    let download = rig.ask("GET /assets/page.css", "", 256).await;
    sleep(MOMENT).await;
    let (status, answer) = rig.fetch("GET /", "").await;
    assert!(status == 503 && answer.contains("connections are busy"), "{answer}");
    drop(download);
    sleep(MOMENT).await;
    assert_eq!(rig.api("/api/status").await["connections"]["refused"], 1);
}

#[tokio::test(start_paused = true)]
async fn streams_cannot_take_the_whole_port() {
    let rig = with_room_for(4);
    let _players = rig.duel(json!({})).await;
    let request = stream_request(&rig).await;
    let mut streams = Vec::new();
    for _ in 0..3 {
        streams.push(rig.ask(&request, "", 1 << 20).await);
    }
    sleep(MOMENT).await;
    assert_eq!([rig.fetch(&request, "").await.0, rig.fetch("GET /", "").await.0], [503, 200]);
    streams.pop();
    sleep(MOMENT).await;
    assert!(!is_closed(&mut rig.ask(&request, "", 1 << 20).await).await);
}
