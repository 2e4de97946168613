//! `turnstone check`.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use crate::manual::blocks;
use crate::shell::{PYTHON, fails, flawed, succeeds, turnstone};

/// The report on an agent that must fail.
fn report(flaw: &str, game: &str) -> String {
    // These two are found out only when the time is up. The rest get enough for a busy machine.
    let init_ms = if ["unflushed", "no-newline"].contains(&flaw) { 5000 } else { 60_000 };
    let mut check = turnstone(&format!("check --init-ms {init_ms} --game"));
    let output = check.arg(game).arg(flawed(flaw)).env_remove("PYTHONUNBUFFERED").output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{flaw}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_sound_agent_passes_every_case() {
    let mut check = turnstone("check --init-ms 60000 --game tsuro,ttt,ttt-simultaneous");
    let output = check.arg(flawed("none")).output().unwrap();
    let shown = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success(), "{shown}");
    assert_eq!(shown.lines().filter(|line| line.starts_with("ok ")).count(), 13, "{shown}");
}

#[test]
fn each_usual_mistake_is_named_with_its_mend() {
    let mistakes = [
        ("unflushed", "as x: output not flushed", "flush=True"),
        ("no-newline", "as x: the answer to `start` has no newline", "\\n"),
        ("debug", "as x: debug text on standard output: `thinking`", "standard error"),
        ("repr", "is not JSON", "json.dumps"),
        ("wrong-id", "as x: wrong `id`: `turn` had id 2, and the answer has 1", "copy the `id`"),
        ("illegal", "as x: illegal move", "one of the turn's `legal`"),
        (
            "crash",
            "as x: it exited with status 1",
            "| ValueError: a bug\nFAIL  tic-tac-toe as o, after an opening: the same",
        ),
        ("endless-line", "has no newline", "\\n"),
        ("slow", "the time limits: too slow: `turn` allowed 100 ms", "`time_ms`"),
        ("strict", "unknown types and fields: it exited", "ignore the types"),
        ("panics", "as x: it panicked (oops)", "though the SDK moves for it"),
        ("one-match", "a second match: in the second match", "do not stop at `end`"),
    ];
    // With all of them starting at once, a busy machine makes some miss `init_ms`.
    std::thread::scope(|scope| {
        for batch in mistakes.chunks(4) {
            scope.spawn(move || {
                for (flaw, what, mend) in batch {
                    let shown = report(flaw, "ttt");
                    assert!(shown.contains(what) && shown.contains(mend), "{flaw}: {shown}");
                }
            });
        }
    });
}

#[test]
fn a_socket_agent_is_checked_over_one_connection() {
    let mut check = turnstone("check --listen 127.0.0.1:0");
    let mut check = check.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let waiting = BufReader::new(check.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    let agent =
        blocks("protocol.md", "python")[0].replace("7878", waiting.rsplit(':').next().unwrap());
    succeeds(Command::new(PYTHON).arg("-c").arg(agent).env("PYTHONIOENCODING", "utf-8"));
    let shown = String::from_utf8(check.wait_with_output().unwrap().stdout).unwrap();
    assert!(shown.ends_with("all 12 cases passed\n"), "{shown}");
}

#[test]
fn the_time_to_get_ready_can_be_set() {
    let output = turnstone("check --init-ms 7 --game ttt").arg(flawed("drowsy")).output().unwrap();
    let shown = String::from_utf8(output.stdout).unwrap();
    assert!(shown.starts_with("FAIL") && shown.contains("`start`"), "{shown}");
}

#[test]
fn what_cannot_be_checked_is_wrong_usage() {
    fails(turnstone("check --init-ms 0").arg(flawed("none")), 2, "`init_ms` must be 1 to");
    fails(&mut turnstone("check ./gone"), 2, "cannot run ./gone: there is no such file");
    fails(turnstone("check --game chess").arg(flawed("none")), 2, "there is no game \"chess\"");
}
