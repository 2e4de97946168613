//! Programs as agents, sound and flawed.

use std::process::{Command, Output};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::shell::{Host, QUICK, SLACK, fails, flawed, json_of, run, save, succeeds, turnstone};

/// The flawed agent's line of the report, after playing `random`, and the standard error.
fn series(flaw: &str, flags: &str, folder: &TempDir) -> (Value, String) {
    let mut command = turnstone(&format!("match --game ttt --jobs 1 --json {flags}"));
    let Output { status, stdout, stderr } =
        run(command.args([&flawed(flaw), "random"]).current_dir(folder));
    let said = String::from_utf8(stderr).unwrap();
    assert!(status.success(), "{said}");
    (serde_json::from_slice::<Value>(&stdout).unwrap()["agents"][0].take(), said)
}

#[test]
fn a_program_is_started_again_only_when_it_must_be() {
    for (flaw, faults, starts) in
        [("none", 0, 1), ("one-match", 0, 4), ("crash-once", 1, 2), ("debug", 0, 1)]
    {
        let (agent, said) =
            series(flaw, &format!("--games 4 -v {SLACK}"), &TempDir::new().unwrap());
        assert_eq!(
            (&agent["faults"], said.matches("] started").count()),
            (&json!(faults), starts),
            "{said}"
        );
    }
}

#[test]
fn a_broken_program_forfeits_each_game_for_a_stated_reason() {
    for (flaw, words) in [
        (
            "crash",
            "exited with status 1 before it answered `start`; its last output included `ValueError: a bug`",
        ),
        ("endless", "wrote over 500 lines that are not replies, such as `spam`"),
        ("endless-line", "wrote over 64 KiB with no newline"),
    ] {
        let (agent, _) = series(flaw, &format!("--games 2 {SLACK}"), &TempDir::new().unwrap());
        assert_eq!(agent["faults"], 2);
        assert!(agent["first_fault"].as_str().unwrap().contains(words), "{agent}");
    }
}

#[test]
fn until_decided_ends_against_a_program_that_always_loses() {
    let mut command = turnstone(&format!("match --until-decided --jobs 1 --json {SLACK} safe"));
    assert_eq!(json_of(command.arg(flawed("crash")))["decision"], "first");
}

#[test]
fn standard_error_is_drained_and_shown_up_to_a_cap() {
    let (agent, said) =
        series("chatty", &format!("--games 2 --verbose {SLACK}"), &TempDir::new().unwrap());
    assert_eq!(agent["faults"], 0);
    assert!(said.contains("] chatter") && said.len() < 1_100_000, "{}", said.len());
    assert!(said.ends_with("standard error is shown)\n"));
}

#[test]
fn by_default_a_failure_is_shown_once_and_other_printing_only_by_a_hint() {
    for (flaw, words, lines) in [
        ("chatty", "add --verbose", 1),
        ("crash", "ValueError: a bug", 6),
        ("panics", "it panicked, so Turnstone sent a move for it: oops", 1),
    ] {
        let (_, said) = series(flaw, &format!("--games 2 {SLACK}"), &TempDir::new().unwrap());
        assert_eq!((said.matches(words).count(), said.lines().count()), (1, lines), "{said}");
    }
}

#[test]
fn a_folder_that_was_recorded_in_twice_stands_for_its_newest_record() {
    let folder = TempDir::new().unwrap();
    let in_folder = |args: &str| succeeds(turnstone(args).current_dir(&folder));
    for size in [4, 3] {
        in_folder(&format!(
            "match random random --game ttt --size {size} --games 2 --record games"
        ));
    }
    let newest: Value = serde_json::from_str(&in_folder("replay games --json")).unwrap();
    assert_eq!(newest["setup"]["size"], 3);
    assert_eq!(in_folder("replay games --verify").lines().count(), 4);
}

#[test]
fn connect_carries_a_program_and_goes_on_after_a_crash() {
    let host = Host::start(QUICK);
    let folder = TempDir::new().unwrap();
    let connect = |flaw| {
        let mut command = turnstone(&format!(
            "connect --server {} --matches 2 --bots safe --seat 0",
            host.address
        ));
        command.arg(flawed(flaw)).current_dir(&folder);
        command
    };
    let shown = succeeds(&mut connect("crash-once"));
    let own: Vec<&str> = shown.lines().filter(|line| line.starts_with("> rank")).collect();
    assert!(own.len() == 2 && own[0].contains("(left:") && own[1].ends_with("flawed"), "{shown}");

    let Output { status, stderr, .. } = run(&mut connect("crash"));
    let said = String::from_utf8(stderr).unwrap();
    assert_eq!(
        (status.code(), said.matches("error: the program exited with status 1").count()),
        (Some(1), 1)
    );
}

#[test]
fn a_files_program_plays_unchanged_and_ttt_carries_a_program() {
    let ttt = env!("CARGO_BIN_EXE_ttt");
    let mut command = turnstone(&format!("match --games 4 --json {SLACK} alphabeta"));
    let report = json_of(command.arg(format!("files:\"{ttt}\" --turn-ms 60000")));
    assert_eq!(
        json!([report["agents"][1]["score"], report["agents"][1]["faults"]]),
        json!([0.5, 0])
    );

    let mut command = turnstone(&format!("match --games 2 --json {SLACK} random"));
    let report = json_of(
        command.arg(format!("files:\"{ttt}\" --agent \"{}\"", flawed("none").replace('"', "\\\""))),
    );
    assert_eq!(report["agents"][1]["faults"], 0, "{report}");

    let folder = TempDir::new().unwrap();
    for (flaw, words) in [
        ("crash", "error: the program exited with status 1"),
        ("illegal", "error: flawed chose row 200 col 200, and it is off the 3 by 3 board"),
    ] {
        let mut broken = Command::new(ttt);
        broken.args(["3", "3", "x", "--agent", &flawed(flaw)]).current_dir(&folder);
        let Output { status, stdout, stderr } = run(&mut broken);
        let said = String::from_utf8(stderr).unwrap();
        assert!(said.contains(words), "{said}");
        assert_eq!((status.code(), stdout), (Some(1), Vec::new()));
    }
}

#[test]
fn a_program_that_cannot_be_run_is_named_before_any_game() {
    let folder = TempDir::new().unwrap();
    save(&folder, "agent.py", "");
    for (agent, words) in [
        ("./gone", "cannot run ./gone: there is no such file"),
        ("no-such-program x", "there is no such program on the PATH"),
        ("files:./gone", "there is no such file"),
        ("", "there is no agent"),
        #[cfg(unix)]
        ("./agent.py", "it is not executable; write \"python3 ./agent.py\""),
        #[cfg(unix)]
        ("python3 'agent.py", "a quote is not closed"),
    ] {
        fails(turnstone("match safe").arg(agent).current_dir(&folder), 2, words);
    }
}

#[test]
fn new_writes_a_starter_that_runs_and_overwrites_nothing() {
    let folder = TempDir::new().unwrap();
    succeeds(turnstone("new python mine").current_dir(&folder));
    let agent = format!("\"{}\" mine/agent.py", crate::shell::python());
    let mut command = turnstone(&format!("match --games 2 --json {SLACK} safe"));
    assert_eq!(json_of(command.arg(agent).current_dir(&folder))["agents"][1]["faults"], 0);
    fails(turnstone("new java mine").current_dir(&folder), 1, "already has a file README.md");
    assert!(!folder.path().join("mine/Agent.java").exists());
    fails(turnstone("new pyton x").current_dir(&folder), 2, "did you mean \"python\"?");
    fails(
        turnstone("new rust x --sdk nowhere").current_dir(&folder),
        2,
        "the SDK is not in nowhere",
    );
}

#[cfg(target_os = "linux")]
mod process_groups {
    use super::*;
    use crate::shell::{Process, after, default_signals, wait_until};

    /// Waits until the agent and its child have gone. Unless killed, they outsleep the wait.
    fn assert_all_end(folder: &TempDir) {
        let pids = std::fs::read_to_string(folder.path().join("pids")).unwrap();
        assert_eq!(pids.split_whitespace().count(), 2, "{pids}");
        let is_gone = |pid| {
            let stat = std::fs::read_to_string(format!("/proc/{pid}/stat"));
            stat.map_or(true, |stat| stat.contains(") Z "))
        };
        wait_until(&format!("the end of {pids}"), || pids.split_whitespace().all(is_gone));
    }

    #[test]
    fn a_timeout_ends_the_program_and_its_children_and_costs_one_game() {
        let folder = TempDir::new().unwrap();
        let (agent, said) =
            series("hang-once", "--games 4 -v --init-ms 60000 --turn-ms 1500", &folder);
        assert_eq!((&agent["faults"], said.matches("] started").count()), (&json!(1), 2));
        assert!(agent["first_fault"].as_str().unwrap().contains("turn_timeout"));
        assert_all_end(&folder);
    }

    #[test]
    fn each_signal_to_stop_ends_the_program_and_its_children() {
        let host = Host::start(QUICK);
        let connect = format!("connect --server {}", host.address);
        let series = format!("match {SLACK} --jobs 1 safe");
        std::thread::scope(|scope| {
            for args in [&connect, &series, "check --init-ms 60000"] {
                scope.spawn(move || {
                    for signal in ["INT", "HUP", "QUIT"] {
                        assert_stops(args, signal);
                    }
                });
            }
        });
    }

    fn assert_stops(args: &str, signal: &str) {
        let folder = TempDir::new().unwrap();
        let mut command = after(&default_signals(), turnstone(args).arg(flawed("deaf")));
        let process = Process::piped(command.current_dir(&folder));
        wait_until("the agent to hang", || {
            std::fs::read(folder.path().join("pids")).is_ok_and(|pids| pids.ends_with(b"\n"))
        });
        process.signal(signal);
        let Output { status, stdout, stderr } = process.finish();
        let said = String::from_utf8([stdout, stderr].concat()).unwrap();
        assert!(said.contains("error: stopped") && !said.contains("FAIL"), "{args}: {said}");
        assert_eq!(status.code(), Some(1));
        assert_all_end(&folder);
    }
}
