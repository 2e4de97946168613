//! `serve` and `connect`, and a running server's log, signals and open files.

use serde_json::{Value, json};

use crate::shell::{Host, QUICK, Wire, fails, save, succeeds, turnstone};

#[test]
fn connect_plays_a_game_and_the_server_keeps_its_record() {
    let host = Host::start(QUICK);
    let args = format!("connect safe --server {} --lobby tsuro --matches 1", host.address);
    let shown = succeeds(&mut turnstone(&args));
    assert_eq!(shown.matches("+-------+-------+-------+-------+-------+-------+").count(), 7);
    assert_eq!((shown.matches("  bot:").count(), shown.matches("\n> rank ").count()), (3, 1));
    let id = &shown.split_once("match ").unwrap().1[..36];
    assert!(host.log().matches(id).count() > 3);
    let record = host.folder.path().join("record.json");
    std::fs::write(&record, host.get(&format!("/api/matches/{id}"))).unwrap();
    assert!(succeeds(turnstone("replay --verify").arg(record)).starts_with("ok: tsuro match"));
}

#[test]
fn with_no_lobby_in_its_settings_it_has_the_default_ones() {
    let host = Host::start("");
    let mut ada = host.dial();
    ada.send(&json!({"type": "hello", "protocol": 1, "name": "ada"}));
    ada.send(&json!({"type": "lobbies"}));
    let listed = ada.until(&["lobbies"]);
    let lobbies = listed["lobbies"].as_array().unwrap().iter();
    let shapes: Vec<_> =
        lobbies.map(|at| json!([at["name"], at["size"], at["seats"], at["k"]])).collect();
    let expected = json!([
        ["tsuro", 6, 4, null],
        ["tsuro-duel", 6, 2, null],
        ["ttt", 3, 2, 3],
        ["ttt-8-4", 8, 2, 4],
        ["gomoku", 15, 2, 5]
    ]);
    assert_eq!(json!(shapes), expected);
}

#[test]
fn each_mistake_at_the_command_line_gets_one_clear_line() {
    let host = Host::start(QUICK);
    let address = host.address.clone();
    fails(&mut turnstone(&format!("serve --listen {address}")), 1, "the port is in use");
    let connect = |rest| turnstone(&format!("connect --server {address} {rest}"));
    fails(&mut connect("minmax"), 2, r#"did you mean "minimax"?"#);
    fails(&mut connect("safe --lobby tsuor"), 1, r#"did you mean "tsuro"?"#);
    fails(&mut connect("safe --bots sfae"), 1, r#"did you mean "safe"?"#);
    fails(&mut connect("safe --game ttt"), 2, r#"safe plays tsuro, not "ttt""#);
    fails(&mut connect("safe --token nonsense"), 1, "bad_token");
    save(&host.folder, "bad.toml", "\nturn_sm = 5");
    let mut serve = turnstone("serve --config bad.toml");
    fails(serve.current_dir(&host.folder), 1, "bad.toml, line 2");
    let mut serve = turnstone("serve --listen 127.0.0.1:0 --data bad.toml");
    fails(serve.current_dir(&host.folder), 1, "cannot keep data in bad.toml");
}

#[test]
fn a_server_that_is_not_there_gets_one_clear_line() {
    // Bound and not listening, so that no other test's server can be given this port.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let args = format!("connect safe --server {}", socket.local_addr().unwrap());
    fails(&mut turnstone(&args), 1, "is `turnstone serve` running there?");
}

#[test]
fn logs_and_records_hold_no_secret_and_no_forged_line() {
    let host = Host::start(&format!("{QUICK}entrants = {{ ada = 'secret-of-ada' }}"));
    let mut stranger = host.dial();
    stranger.send(&json!({"type": "hello", "protocol": 1, "token": "secret-of-nobody"}));
    assert_eq!(stranger.next()["code"], "bad_token");
    let mut ada = host.dial();
    ada.send(&json!({"type": "hello", "protocol": 1, "token": "secret-of-ada"}));
    let session = ada.next()["session"].as_str().unwrap().to_owned();
    ada.send(&json!({"type": "join", "lobby": "x\nFORGED"}));
    let mut ada = host.dial();
    ada.send(&json!({"type": "hello", "protocol": 1, "resume": session, "token": "secret-of-ada"}));
    ada.send(&json!({"type": "join", "lobby": "tsuro", "matches": 1}));
    let end = ada.play_out();
    let kept = host.log() + &host.get(&format!("/api/matches/{}", end["match"].as_str().unwrap()));
    assert!(kept.contains("match ends"), "{kept}");
    for unwanted in ["secret-of", &session, "\nFORGED"] {
        assert!(!kept.contains(unwanted), "{unwanted} is in {kept}");
    }
}

#[cfg(unix)]
#[test]
fn a_server_that_is_stopped_for_longer_than_a_turn_faults_nobody() {
    let host = Host::start("");
    let table = json!({"game": "ttt-simultaneous", "init_ms": 60000, "turn_ms": 1200, "grace_ms": 0, "max_voids": 1});
    let mut agents = ["ada", "bob"].map(|name| {
        let mut agent = host.dial();
        agent.send(&json!({"type": "hello", "protocol": 1, "name": name}));
        agent.send(&json!({"type": "join", "lobby": "p", "table": table}));
        agent
    });
    for agent in &mut agents {
        let start = agent.until(&["start"]);
        agent.answer(&start);
    }
    let turns = agents.each_mut().map(|agent| agent.until(&["turn"]));
    host.signal("STOP");
    for (agent, turn) in agents.iter_mut().zip(&turns) {
        agent.answer(turn);
    }
    std::thread::sleep(std::time::Duration::from_millis(1500));
    host.signal("CONT");
    assert_eq!(agents[0].until(&["end"])["winners"], json!([0, 1]));
}

fn seated(host: &Host, hello: Value) -> Wire {
    let mut agent = host.dial();
    agent.send(&hello);
    agent.send(&json!({"type": "join", "lobby": "tsuro"}));
    agent
}

fn guest(host: &Host) -> Wire {
    seated(host, json!({"type": "hello", "protocol": 1, "name": "a \"b\""}))
}

#[test]
fn on_request_each_line_of_the_log_is_json() {
    let host = Host::with(QUICK, "", "--log-json");
    let end = guest(&host).play_out();
    let log = host.log();
    let lines: Vec<Value> = log
        .split_inclusive('\n')
        .filter(|line| line.ends_with('\n'))
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert!(
        lines
            .iter()
            .any(|line| line["message"] == "match ends" && line["span"]["id"] == end["match"])
    );
}

#[cfg(unix)]
mod unix {
    use super::*;
    use crate::shell::{default_signals, wait_for, wait_until};

    /// Sends the server a signal, and waits until it has begun to shut down.
    fn interrupt(host: &Host, signal: &str) {
        host.signal(signal);
        wait_until("the shutdown to begin", || {
            host.log().contains("finishing the running matches")
        });
    }

    #[test]
    fn one_signal_lets_the_match_finish_and_two_do_not() {
        for (signal, twice) in
            [("INT", false), ("TERM", false), ("HUP", false), ("QUIT", false), ("TERM", true)]
        {
            let mut host =
                Host::with(&format!("drain_ms = 600000\n{QUICK}"), &default_signals(), "");
            let mut ada = guest(&host);
            let start = ada.until(&["start"]);
            interrupt(&host, signal);
            if twice {
                host.signal(signal);
            } else {
                // A closing terminal may hang up once more.
                host.signal("HUP");
                ada.answer(&start);
                assert_eq!(ada.play_out()["results"][0]["fault"], Value::Null);
            }
            assert_eq!(ada.next(), json!({"type": "bye", "reason": "shutdown"}));
            drop(ada);
            assert_eq!(host.wait(), Some(0));
        }
    }

    #[test]
    fn a_signal_that_was_ignored_at_the_start_stays_ignored() {
        let mut host = Host::with(QUICK, "trap '' HUP QUIT;", "");
        host.signal("HUP");
        host.signal("QUIT");
        guest(&host).play_out();
        assert!(!host.log().contains("finishing the running matches"));
        host.signal("TERM");
        assert_eq!(host.wait(), Some(0));
    }

    #[test]
    fn it_raises_its_limit_on_open_files_and_outlives_running_out() {
        let settings = format!("{QUICK}entrants = {{ ada = 'token-of-ada' }}");
        let host = Host::with(&settings, "ulimit -Sn 32; ulimit -Hn 100;", "");
        assert!(host.log().contains("only 100 files may be open"), "{}", host.log());
        let hello = json!({"type": "hello", "protocol": 1, "token": "token-of-ada"});
        let mut ada = seated(&host, hello.clone());
        let start = ada.until(&["start"]);
        // Only entrants can use up the files that are kept for entrants.
        let mut crowd = Vec::new();
        wait_until("the server to run out of files", || {
            // More than the limit, and few enough for the listener's backlog to hold the rest.
            if crowd.len() < 120 {
                let mut connection = host.dial();
                connection.send(&hello);
                crowd.push(connection);
            }
            host.log().contains("cannot accept a connection")
        });
        ada.answer(&start);
        let end = ada.play_out();
        drop(crowd);
        // Until it has closed the crowd's connections, it may drop a new one to make room.
        let path = format!("/api/matches/{}", end["match"].as_str().unwrap());
        let (status, record) =
            wait_for("an answer", || host.try_request("GET", &path, "", "").ok());
        assert!(status == 200 && record.contains("ada"), "{record}");
    }
}
