//! The settings file, its limits, which connections a full web port gives up, and stopping.

use std::time::Duration;

use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream, duplex};
use tokio::time::{Instant, sleep, timeout};
use turnstone_server::Config;

use crate::agent::{against_bot, faults};
use crate::class::Class;
use crate::rig::{AS_ADMIN, LOBBIES, Rig, catalog, in_time, ms, read_all, seconds};

const LOBBY: &str = "[[lobby]]\nname = \"a\"\ngame = \"tsuro\"\n";
const MOMENT: Duration = ms(10);

#[test]
fn a_wrong_key_or_value_names_the_file_the_line_and_the_choices() {
    let cases = [
        (
            "\nlisen = \"x\"".to_owned(),
            "line 2: unknown field `lisen`, expected one of `listen`, `http`",
        ),
        ("listen = \"7878\"".to_owned(), "line 1: `listen` must be HOST:PORT"),
        ("\n\nturn_ms = 0".to_owned(), "line 3: `turn_ms` must be 1 to 3600000"),
        ("bot_threads = 0".to_owned(), "line 1: `bot_threads` must be 1 to 256"),
        ("turn_ms = \"3s\"".to_owned(), "line 1: invalid type: string \"3s\", expected u64"),
        (
            format!("{LOBBY}seets = 4"),
            "line 4: unknown key `seets`, expected one of `name`, `game`",
        ),
        (
            "\ndata =\u{a0}'a'".to_owned(),
            "line 2: missing opening quote, expected `'`; the line has the space U+00A0",
        ),
        (format!("{LOBBY}\nseats = 9"), "line 5: `seats` must be 2 to 8"),
        (format!("{LOBBY}k = 3"), "line 4: tsuro has no `k`"),
        (
            format!("{LOBBY}bots = [\"x\"]"),
            "line 4: there is no tsuro bot \"x\"; choose from random, safe, mcts, minimax, first, panics, last",
        ),
        (format!("{LOBBY}{LOBBY}"), "line 5: there is already a lobby \"a\""),
        (LOBBY.replace("tsuro", "go"), "line 3: there is no game \"go\"; choose from tsuro, ttt"),
        ("\n[[lobby]]\nname = \"a\"".to_owned(), "line 2: missing key `game`"),
        (
            format!("{LOBBY}entrants = {{ a = \"hush-hush\", b = \"hush-hush\" }}"),
            "line 4: \"a\" and \"b\" have the same",
        ),
        (format!("{LOBBY}entrants = {{ a = \"hush-hush }}"), "line 4: "),
    ];
    for (text, complaint) in cases {
        let error = Config::parse("class.toml", &text, &catalog()).err().unwrap().to_string();
        assert!(error.starts_with(&format!("class.toml, {complaint}")), "{error}");
        assert!(!error.contains("hush") && !error.contains('\n'), "{error}");
    }
}

#[test]
fn a_file_reads_the_same_however_an_editor_saved_it() {
    let text = "data = \"kept\"\r\n[[lobby]]\r\nname = \"café\"\r\ngame = \"ttt\"\r\n";
    let marked = format!("\u{feff}{text}");
    let saves: [Vec<u8>; 5] = [
        marked.clone().into(),
        text.replace('\n', "").into(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        text.chars().map(|c| c as u8).collect(),
    ];
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("class.toml");
    for bytes in saves {
        std::fs::write(&path, bytes).unwrap();
        let config = Config::load(&path, LOBBIES, &catalog()).unwrap();
        assert_eq!(config.lobby_names().collect::<Vec<_>>(), ["café"]);
        assert_eq!(config.data, Some(folder.path().join("kept")));
    }
    std::fs::write(&path, "grace_ms = 0").unwrap();
    assert_eq!(Config::load(&path, LOBBIES, &catalog()).unwrap().lobby_names().count(), 4);
}

fn limited(limits: &str) -> Rig {
    Rig::new(&format!("limits = {{ {limits} }}"))
}

#[tokio::test(start_paused = true)]
async fn when_guests_fill_the_server_entrants_get_in_and_matches_go_on() {
    let class = Class::new(limited("connections = 2"), "a b", "[[phase]]; game = 'ttt'").await;
    let rig = &class.rig;
    let (x, mut o, _) = rig.duel(json!({})).await;
    let began = Instant::now();
    let refusal = rig.refused(json!({"name": "third"}), "server_full", true).await;
    assert!(refusal.contains("send a `token`") && began.elapsed().is_zero());
    class.spawn_agents("a b", 0).await;
    let mut x = rig.resume(&x.hang_up()).await;
    let (mut heard, _) = tokio::join!(x.play_out(), o.play_out());
    assert_eq!(faults(&heard.pop().unwrap()), json!([null, null]));
    class.start().await;
    class.finish().await;
    drop(x);
    sleep(seconds(1)).await;
    rig.guest("third").await;
    assert_eq!(rig.api("/api/status").await["connections"]["refused"], 1);
}

#[tokio::test(start_paused = true)]
async fn silent_sockets_make_way_for_one_that_speaks() {
    let rig = limited("greeting = 2");
    let mut oldest = rig.connect().await;
    let _second = rig.connect().await;
    let began = Instant::now();
    rig.hello(json!({"token": "token-of-ada"})).await;
    let refusal = oldest.error("server_full", true).await;
    assert!(refusal.contains("not sent `hello` yet") && began.elapsed().is_zero());
}

#[tokio::test(start_paused = true)]
async fn one_token_cannot_fill_the_server_or_lose_its_own_seat() {
    let class = Class::new(limited("token_sessions = 2"), "a b", "[[phase]]; game = 'ttt'").await;

    let mut seated = class.enter("a").await;
    let mut spare = class.connect("a").await;
    class.connect("a").await.hears_nothing().await;
    spare.error("server_full", true).await;
    seated.hears_nothing().await;
}

#[tokio::test(start_paused = true)]
async fn practice_tables_lines_and_nesting_have_their_limits() {
    let rig = limited("practice_tables = 1, lines_per_second = 2, json_depth = 4");
    let table = |name| json!({"lobby": name, "table": {"game": "tsuro", "seats": 3}});
    let mut first = rig.guest("first").await;
    let mut second = rig.guest("second").await;
    first.join(table("one")).await;
    second.refused_join(table("two"), "server_full").await;
    first.send(json!({"type": "leave"})).await;
    first.hears_nothing().await;
    second.join(table("two")).await;

    second.send(json!({"type": "ping", "a": [[["[[[\\\"[[["]]], "b": [[[]]]})).await;
    second.next("pong").await;
    second.send(json!({"type": "ping", "a": [[[[]]]]})).await;
    assert!(second.error("bad_json", false).await.contains("over 4 deep"));
    for _ in 0..5 {
        second.hears_nothing().await;
    }
    second.send(json!({"type": "ping"})).await;
    assert!(second.error("too_many", true).await.contains("at most 2 a second"));
}

#[tokio::test(start_paused = true)]
async fn a_large_body_is_refused_and_an_idle_connection_makes_way() {
    let rig = limited("body_kb = 1, web_connections = 1");
    let mut idle = rig.ask("GET /api/live", "Connection: keep-alive\r\n", 1 << 16).await;
    sleep(seconds(1)).await;
    let rest = format!("Content-Type: application/json\r\nContent-Length: 2002\r\n\r\n{:2000}", "");
    assert_eq!(rig.fetch("POST /admin/tournaments", &format!("{AS_ADMIN}{rest}")).await.0, 413);
    let began = Instant::now();
    in_time(tokio::io::copy(&mut idle, &mut tokio::io::sink())).await.unwrap();
    assert!(began.elapsed().is_zero());
}

#[test]
fn the_limits_shrink_to_leave_open_files_for_entrants() {
    let mut config = Config::parse("", "", &catalog()).unwrap();
    assert_eq!(config.fit_open_files(20_000), None);
    assert_eq!(
        config.fit_open_files(1024).unwrap(),
        "connections = 384, greeting = 64, web_connections = 64"
    );
    let wrong = Config::parse("s.toml", "[limits]\n\njson_depth = 1", &catalog()).err().unwrap();
    assert_eq!(wrong.to_string(), "s.toml, line 3: `json_depth` must be 4 to 100, not 1");
}

#[tokio::test(start_paused = true)]
async fn a_drain_lets_a_match_finish_and_starts_no_other() {
    let rig = Rig::new("");
    rig.server.start_demo();
    let (mut x, mut o, turn) = rig.duel(json!({})).await;
    let began = Instant::now();
    let play = async {
        sleep(seconds(2)).await;
        assert_eq!(rig.page("/healthz").await.0, 503);
        x.reply(&turn).await;
        tokio::join!(x.play_out(), o.play_out())
    };
    tokio::join!(in_time(rig.server.drain()), play);
    assert_eq!(began.elapsed().as_secs(), 2);
    x.hears_nothing().await;
    let status = rig.api("/api/status").await;
    assert_eq!(status["turn_latency_ms"]["count"], 7);
    tokio::join!(in_time(rig.server.stop()), x.bye("shutdown"), o.bye("shutdown"));
}

#[tokio::test(start_paused = true)]
async fn a_drain_has_its_limit_and_faults_are_counted_by_kind() {
    let rig = Rig::new("drain_ms = 7000");
    let (_x, _o, _) = rig.duel(json!({"turn_ms": 60000})).await;
    let _late = rig.joined("late", against_bot(json!({}))).await;
    let began = Instant::now();
    in_time(rig.server.drain()).await;
    let status = rig.api("/api/status").await;
    assert_eq!(began.elapsed().as_secs(), 7);
    assert_eq!(
        json!([status["faults"], status["matches"]]),
        json!([{"init_timeout": 1}, {"running": 1, "finished": 1, "void": 0, "abandoned": 0}])
    );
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

#[tokio::test(start_paused = true)]
async fn a_stream_and_a_slow_download_outlast_any_number_of_idle_sockets() {
    let rig = limited("web_connections = 3");
    let (mut x, mut o, turn) = rig.duel(json!({})).await;
    let stream = rig.ask(&rig.stream_request().await, "", 1 << 20).await;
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
    let rig = limited("web_connections = 2");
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
    let rig = limited("web_connections = 1");
    let download = rig.ask("GET /assets/page.css", "", 256).await;
    sleep(MOMENT).await;
    let (status, answer) = rig.page("/").await;
    assert!(status == 503 && answer.contains("connections are busy"), "{answer}");
    drop(download);
    sleep(MOMENT).await;
    assert_eq!(rig.api("/api/status").await["connections"]["refused"], 1);
}

#[tokio::test(start_paused = true)]
async fn streams_cannot_take_the_whole_port() {
    let rig = limited("web_connections = 4");
    let _players = rig.duel(json!({})).await;
    let request = rig.stream_request().await;
    let mut streams = Vec::new();
    for _ in 0..3 {
        streams.push(rig.ask(&request, "", 1 << 20).await);
    }
    sleep(MOMENT).await;
    assert_eq!([rig.fetch(&request, "").await.0, rig.page("/").await.0], [503, 200]);
    streams.pop();
    sleep(MOMENT).await;
    assert!(!is_closed(&mut rig.ask(&request, "", 1 << 20).await).await);
}

#[tokio::test(start_paused = true)]
async fn a_client_that_sends_all_of_a_refused_upload_gets_the_refusal() {
    let rig = limited("");
    let upload = vec![0; 4 << 20];
    let headers = format!("Content-Length: {}\r\n", upload.len());
    let mut client = rig.ask("POST /admin/files/read", &headers, 1 << 16).await;
    client.write_all(&upload).await.unwrap();
    let mut answer = String::new();
    client.read_to_string(&mut answer).await.unwrap();
    assert!(answer.starts_with("HTTP/1.0 401"), "{answer}");

    // The server does not listen for ever.
    sleep(seconds(3)).await;
    assert!(client.write_all(&upload).await.is_err());
}
