//! Running a server: its log, its signals and its open files.

use serde_json::{Value, json};

use crate::shell::{Host, QUICK, Wire};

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
    use crate::process::wait_until;
    use crate::shell::default_signals;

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
        assert!(
            host.get(&format!("/api/matches/{}", end["match"].as_str().unwrap())).contains("ada")
        );
    }
}
