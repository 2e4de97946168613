//! `turnstone check`.

use std::process::Command;

use crate::manual::blocks;
use crate::shell::{Process, fails, flawed, python, run, succeeds, turnstone};

/// Checks an agent that must fail, and whose report must say `what` is wrong and its `fix`.
fn assert_named(flaw: &str, init_ms: u64, what: &str, fix: &str) {
    let mut check = turnstone(&format!("check --init-ms {init_ms} --game ttt"));
    let output = run(check.arg(flawed(flaw)).env_remove("PYTHONUNBUFFERED"));
    let shown = String::from_utf8(output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(1), "{flaw}: {shown}");
    assert!(shown.contains(what) && shown.contains(fix), "{flaw}: {shown}");
}

#[test]
fn a_sound_agent_passes_every_case() {
    let mut check = turnstone("check --init-ms 60000 --game tsuro,ttt,ttt-simultaneous");
    let output = run(check.arg(flawed("none")));
    let shown = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success(), "{shown}");
    assert_eq!(shown.lines().filter(|line| line.starts_with("ok ")).count(), 13, "{shown}");
}

#[test]
fn an_answer_that_never_comes_out_is_named_with_its_fix() {
    // Each is found out only when the time is up, so they wait side by side. The checker waits
    // for seconds beyond `init_ms`, which is enough for a busy machine to start the agent.
    std::thread::scope(|scope| {
        scope.spawn(|| assert_named("unflushed", 500, "as x: output not flushed", "flush=True"));
        assert_named("no-newline", 500, "as x: the answer to `start` has no newline", "\\n");
    });
}

#[test]
fn each_usual_mistake_is_named_with_its_fix() {
    let mistakes = [
        ("debug", "as x: debug text on standard output: `thinking`", "standard error"),
        ("repr", "is not JSON", "json.dumps"),
        ("wrong-id", "as x: wrong `id`: `turn` had id 2, and the answer has 1", "copy the `id`"),
        ("illegal", "as x: illegal move", "; send one of `legal`"),
        (
            "crash",
            "as x: it exited with status 1",
            "| ValueError: a bug\nFAIL  tic-tac-toe as o, after an opening: the same",
        ),
        // The cases between these two pass, and the later one must not get a fix of its own.
        ("crash-as-x", "as x: it exited", "unknown types and fields: the same failure as in"),
        ("endless-line", "has no newline", "\\n"),
        ("slow", "the time limits: too slow: `turn` allowed 100 ms", "`time_ms`"),
        ("strict", "unknown types and fields: it exited", "ignore the types"),
        // Standard error is read on a thread of its own, so a later case may be the one to see it.
        ("panics", ": it panicked (oops)", "though Turnstone sends a move"),
        ("one-match", "a second match: in the second match", "do not stop at `end`"),
    ];
    // Three run at a time. With all of them at once, a busy machine could make one miss a turn.
    std::thread::scope(|scope| {
        for batch in mistakes.chunks(4) {
            scope.spawn(move || {
                for (flaw, what, fix) in batch {
                    assert_named(flaw, 60_000, what, fix);
                }
            });
        }
    });
}

#[test]
fn a_socket_agent_is_checked_over_one_connection() {
    let mut check = Process::piped(&mut turnstone("check --listen 127.0.0.1:0"));
    let waiting = check.stderr_lines().next().unwrap();
    let agent =
        blocks("protocol.md", "python")[0].replace("7878", waiting.rsplit(':').next().unwrap());
    succeeds(Command::new(python()).arg("-c").arg(agent).env("PYTHONIOENCODING", "utf-8"));
    let shown = String::from_utf8(check.finish().stdout).unwrap();
    assert!(shown.ends_with("all 12 cases passed\n"), "{shown}");
}

#[test]
fn the_time_to_get_ready_can_be_set() {
    let output = run(turnstone("check --init-ms 7 --game ttt").arg(flawed("drowsy")));
    let shown = String::from_utf8(output.stdout).unwrap();
    assert!(shown.starts_with("FAIL") && shown.contains("`start`"), "{shown}");
}

#[test]
fn what_cannot_be_checked_is_wrong_usage() {
    fails(turnstone("check --init-ms 0").arg(flawed("none")), 2, "`init_ms` must be 1 to");
    fails(&mut turnstone("check ./gone"), 2, "cannot run ./gone: there is no such file");
    fails(turnstone("check --game chess").arg(flawed("none")), 2, "there is no game \"chess\"");
}
