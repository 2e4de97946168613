//! The limits, and stopping.

use std::time::Duration;

use serde_json::json;
use tokio::time::{Instant, sleep};
use turnstone_server::Config;

use crate::class::Class;
use crate::rig::{Rig, catalog, faults, in_time, services};

fn limited(limits: &str) -> Rig {
    Rig::with(services(), &format!("limits = {{ {limits} }}"))
}

#[tokio::test(start_paused = true)]
async fn when_guests_fill_the_server_entrants_get_in_and_matches_go_on() {
    let class = Class::new(limited("connections = 2"), "a b", "[[phase]]; game = 'ttt'").await;
    let rig = &class.rig;
    let (x, mut o, _) = rig.duel(json!({})).await;
    let began = Instant::now();
    let mut third = rig.connect().await;
    third.send(json!({"type": "hello", "protocol": 1, "name": "third"})).await;
    assert!(
        third.error("server_full", true).await.contains("send a `token`")
            && began.elapsed().is_zero()
    );
    class.spawn_agents("a b", 0).await;
    let mut x = rig.resume(&x.hang_up()).await;
    let (mut heard, _) = tokio::join!(x.play_out(), o.play_out());
    assert_eq!(faults(&heard.pop().unwrap()), json!([null, null]));
    class.start().await;
    class.finish().await;
    drop(x);
    sleep(Duration::from_secs(1)).await;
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
    assert!(
        oldest.error("server_full", true).await.contains("yet to say `hello`")
            && began.elapsed().is_zero()
    );
}

#[tokio::test(start_paused = true)]
async fn one_token_cannot_fill_the_server_or_lose_its_own_seat() {
    let class = Class::new(limited("token_sessions = 2"), "a b", "[[phase]]; game = 'ttt'").await;
    let hello = json!({"token": class.tokens["a"]});
    let mut seated = class.enter("a").await;
    let mut spare = class.rig.hello(hello.clone()).await;
    class.rig.hello(hello).await.hears_nothing().await;
    spare.error("server_full", true).await;
    seated.hears_nothing().await;
}

#[tokio::test(start_paused = true)]
async fn practice_tables_lines_and_nesting_have_their_limits() {
    let rig = limited("practice_tables = 1, lines_per_second = 2, json_depth = 4");
    let table =
        |name| json!({"type": "join", "lobby": name, "table": {"game": "tsuro", "seats": 3}});
    let mut first = rig.guest("first").await;
    let mut second = rig.guest("second").await;
    first.join(table("one")).await;
    second.send(table("two")).await;
    second.error("server_full", false).await;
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
    let mut services = services();
    services.admin_token = Some("secret".to_owned());
    let rig = Rig::with(services, "limits = { body_kb = 1, web_connections = 1 }");
    let mut idle = rig.ask("GET /api/live", "Connection: keep-alive\r\n", 1 << 16).await;
    sleep(Duration::from_secs(1)).await;
    let head = "Authorization: Bearer secret\r\nContent-Type: application/json\r\nContent-Length: 2002\r\n";
    assert_eq!(
        rig.fetch("POST /admin/tournaments", &format!("{head}\r\n{}", " ".repeat(2000))).await.0,
        413
    );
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
    let rig = Rig::in_memory();
    rig.server.start_demo();
    let (mut x, mut o, turn) = rig.duel(json!({})).await;
    let began = Instant::now();
    let play = async {
        sleep(Duration::from_secs(2)).await;
        assert_eq!(rig.fetch("GET /healthz", "").await.0, 503);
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
    let rig = Rig::with(services(), "drain_ms = 7000");
    let (_x, _o, _) = rig.duel(json!({"turn_ms": 60000})).await;
    let mut late = rig.guest("late").await;
    late.join(json!({"lobby": "p", "table": {"game": "ttt", "bots": ["first"]}})).await;
    let began = Instant::now();
    in_time(rig.server.drain()).await;
    let status = rig.api("/api/status").await;
    assert_eq!(began.elapsed().as_secs(), 7);
    assert_eq!(
        json!([status["faults"], status["matches"]]),
        json!([{"init_timeout": 1}, {"running": 1, "finished": 1, "void": 0, "abandoned": 0}])
    );
}
