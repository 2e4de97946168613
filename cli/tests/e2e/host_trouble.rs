//! Trouble on the machine that runs a match is never the agent's fault.

use std::process::{Command, Output};

use tempfile::TempDir;

use crate::shell::{after, fails, flawed, json_of, python, run, succeeds, turnstone};

/// A turn is shorter than the 2 s for which these agents stop turnstone.
const SERIES: &str = "match --game ttt --games 2 --jobs 1 --json --init-ms 60000 --turn-ms 1200";

/// Plays the first free cell through the files. Before its first move it stops turnstone, and waits.
const STOPS_THROUGH_FILES: &str = r#"
import os, signal, sys, time
marker, mark = sys.argv[1], sys.argv[-1]
open(f"{mark}moves.txt", "w").close()
while True:
    moves = open("xmoves.txt").read().split() + open("omoves.txt").read().split()
    free = [r + c for r in "123" for c in "abc" if not any(m[1:] == r + c for m in moves)]
    if free and "xo"[len(moves) % 2] == mark:
        if len(moves) > 1 and not os.path.exists(marker):
            open(marker, "w").close()
            os.kill(os.getppid(), signal.SIGSTOP)
            time.sleep(2)
            os.kill(os.getppid(), signal.SIGCONT)
            time.sleep(0.05)
        with open(f"{mark}moves.txt", "a") as file:
            file.write(f"{mark}{free[0]}\n")
    time.sleep(0.01)
"#;

fn assert_not_charged(agent: &str) {
    let folder = TempDir::new().unwrap();
    let report = json_of(turnstone(SERIES).args([agent, "random"]).current_dir(&folder));
    assert_eq!(report["agents"][0]["faults"], 0, "{report}");
}

#[test]
fn a_stop_costs_a_program_no_time() {
    let folder = TempDir::new().unwrap();
    let [script, marker] = ["agent.py", "stopped"].map(|name| folder.path().join(name));
    std::fs::write(&script, STOPS_THROUGH_FILES).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| assert_not_charged(&flawed("stops-host")));
        scope.spawn(|| assert_not_charged(&flawed("stops-all")));
        assert_not_charged(&format!("files:\"{}\" {script:?} {marker:?}", python()));
    });
    assert!(marker.exists());
}

#[test]
fn a_stop_fails_no_case_of_check() {
    let folder = TempDir::new().unwrap();
    let mut check = turnstone("check --init-ms 60000 --game ttt");
    let shown = succeeds(check.arg(flawed("stops-all")).current_dir(&folder));
    let first_ms = shown.lines().next().unwrap().rsplit(' ').nth(1).unwrap();
    assert!(
        folder.path().join("pids").exists() && first_ms.parse::<u32>().unwrap() < 2000,
        "{shown}"
    );
}

/// Runs `command` under each limit on open files, up to the first that is enough. Gives the errors.
fn short_of_files(command: &Command) -> Vec<String> {
    let mut failed = Vec::new();
    for limit in (10..100).step_by(2) {
        let Output { status, stdout, stderr } =
            run(&mut after(&format!("ulimit -n {limit};"), command));
        let [shown, said] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(!shown.contains("FAIL") && !shown.contains("first fault"), "{shown}");
        if status.success() {
            return failed;
        }
        assert!(status.code() == Some(1) && said.contains("Too many open files"), "{said}");
        failed.push(said);
    }
    panic!("no limit was enough for {command:?}");
}

#[test]
fn running_out_of_files_fails_the_command_and_faults_nobody() {
    let series = "match --game ttt --games 2 --jobs 1 --init-ms 60000 --turn-ms 60000 random";
    let through_files = format!("files:\"{}\" --agent random", env!("CARGO_BIN_EXE_ttt"));
    for (args, agent) in [
        (series, flawed("none")),
        (series, through_files),
        ("check --init-ms 60000 --game ttt", flawed("none")),
    ] {
        let failed = short_of_files(turnstone(args).arg(agent));
        assert!(failed.iter().any(|said| said.contains("could not be started")), "{failed:?}");
    }
}

#[test]
fn with_no_temporary_folder_a_files_program_forfeits_nothing() {
    let mut command = turnstone(SERIES);
    command.args(["random", &format!("files:\"{}\"", env!("CARGO_BIN_EXE_ttt"))]);
    let folder = TempDir::new().unwrap();
    command.env("TMPDIR", folder.path().join("gone"));
    fails(
        &mut command,
        1,
        "stopped after 0 of 2 matches: the program could not be given a temporary",
    );
}
