"""`tournament run`, from a download to results, and what an instructor does afterwards."""

import os
import signal
import sqlite3

from harness import made_up_class
from harness.assignment import LEAGUE, ROOT, by_name, command_line, descendants, until
from harness.made_up_class import agent

SOUND = {name: agent("pass", f"# {name}") for name in ["Ada", "Bob", "Cy"]}


def test_a_class_of_45_is_played_out_though_a_worker_and_the_server_are_killed(assignment):
    expected = made_up_class.write(assignment.turnstone, assignment.folder)
    server = assignment.start_run("--workers", 2)
    until(lambda: assignment.played() >= 3, 800)
    worker = next(pid for pid in descendants(server.pid) if "worker --stdio" in command_line(pid))
    until(lambda: any("bwrap" in command_line(pid) for pid in descendants(worker)))
    sandboxes = descendants(worker)
    os.kill(worker, signal.SIGKILL)
    until(lambda: not any(map(command_line, sandboxes)), 30)

    until(lambda: assignment.played() >= 12)
    everything = descendants(server.pid)
    server.kill()
    until(lambda: not any(map(command_line, everything)), 30)

    done = assignment.run("--workers", 2)
    assert "replayed correctly" in done.stdout and "continues from there" in done.stderr
    standings = made_up_class.check(expected, assignment.results)
    assert sum(row["phase_2_mean"] != "" for row in standings.values()) == 8
    assert "a worker was lost" in assignment.admin("log", "hw5")
    said = assignment.log()
    assert "Jones, Nil" in said and "late" in said and "identical" in said


def test_the_sample_class_is_read_as_the_manual_says(assignment):
    sample = ROOT / "tournaments/sample-class/hw5.toml"
    said = assignment.call("tournament", "run", sample, "--dry-run", "--workers", 3).stderr
    assert "3 workers" in said and "core-hours" in said
    assert not assignment.results.exists()


def test_a_second_run_refuses_what_has_changed_by_name(assignment):
    assignment.write(SOUND)
    assignment.run()
    first = assignment.sheet("standings.csv")
    assignment.run()
    assert assignment.sheet("standings.csv") == first

    assignment.write({"Bob": agent("pass", "# new")}, LEAGUE.replace("games = 2", "games = 8"))
    said = assignment.run(status=1).stderr
    assert "phase 1; the submission of Bob" in said and "Ada" not in said.split("error:")[1]
    assert assignment.sheet("standings.csv") == first


def test_an_appeal_moves_no_classmates_score_and_a_backup_holds_the_submissions(assignment):
    crashes = agent("if self.start.seat == 1: raise KeyError('second seat')")
    assignment.write({**SOUND, "Dee": crashes, "Eve": "def broken(:"})
    assignment.run()
    before = assignment.sheet("standings.csv")
    assert int(before["Dee"]["faults"]) > 0 and before["Eve"]["played"] == "0"
    logs = assignment.admin("logs", "hw5", "Dee")
    assert "KeyError: 'second seat'" in logs and "leave" not in logs
    assert logs.count("\nmatch ") > 1 and logs.split("\nmatch ", 1)[1].count("in choose") == 1
    assert assignment.admin("logs", "hw5", "Eve").count("def broken(:") == 1
    assert "KeyError" not in str(assignment.records())

    assignment.write_files("mended", agent("pass"))
    for name in ["Dee", "Eve"]:
        assignment.admin("import", "hw5", "mended", "--entrant", name)
        assignment.admin("rematch", "hw5", name, "--all")
    assert "replayed correctly" in assignment.run().stdout
    after = assignment.sheet("standings.csv")
    for name in SOUND:
        assert all(before[name][key] == after[name][key] for key in ["played", "score", "wins"])
    for name in ["Dee", "Eve"]:
        assert (after[name]["faults"], after[name]["played"]) == ("0", before["Ada"]["played"])

    assignment.call("backup", "copy.db", "--data", "results/data")
    with sqlite3.connect(assignment.folder / "copy.db") as copy:
        stored = {hash for (hash,) in copy.execute("SELECT hash FROM files")}
    assert {row["hash"] for row in assignment.sheet("submissions.csv").values()} <= stored


def test_an_upload_that_fails_leaves_the_last_good_version_in_play(assignment):
    assignment.write(SOUND)
    assignment.run()
    before = assignment.sheet("submissions.csv")["Ada"]
    assignment.write_files("worse", "def broken(:")
    assignment.admin("import", "hw5", "worse", "--entrant", "Ada")
    after = by_name(assignment.admin("submissions", "hw5"))["Ada"]
    assert (after["state"], after["hash"]) == ("ready", before["hash"])
    assert after["detail"].startswith("a later submission failed")


def test_a_build_that_never_ends_does_not_jam_the_queue(assignment):
    stuck = {"agent.toml": 'build = "sleep 600"\nrun = "true"', "agent.py": ""}
    assignment.write({**SOUND, "Dee": stuck}, hosted="build_s = 5")
    assignment.run()
    assert assignment.sheet("submissions.csv")["Dee"]["detail"].startswith(
        "its build exceeded the time limit of 5 s"
    )


def test_a_missing_compiler_is_the_hosts_fault_and_is_named(assignment):
    assignment.write({**SOUND, "Dee": {"main.rs": "fn main() {}"}})
    tools = assignment.folder / "tools"
    tools.mkdir()
    (tools / "bwrap").symlink_to("/usr/bin/bwrap")
    assignment.env["PATH"] = str(tools)
    assert "this machine lacks `rustc`" in assignment.run(status=1).stderr
    assert assignment.sheet("submissions.csv")["Dee"]["state"] == "building"
