"""`purge` and `delete` clear the workers' caches, and a killed `backup` leaves no copy."""

import os
import signal
import sqlite3
import stat
from contextlib import closing, suppress

import pytest
from harness.assignment import LEAGUE, descendants, until
from harness.ladder import LADDER
from harness.made_up_class import agent


def files_with(word, *folders):
    found = []
    for folder in folders:
        for parent, _, names in os.walk(folder):
            for name in names:
                with suppress(FileNotFoundError), open(os.path.join(parent, name), "rb") as file:
                    found += [name] * (word in file.read())
    return found


@pytest.fixture
def temporary(assignment, monkeypatch):
    """The temporary folders of the server's machine, and of another machine."""
    here, there = assignment.folder / "here", assignment.folder / "there"
    here.mkdir()
    there.mkdir()
    monkeypatch.setenv("TMPDIR", str(here))
    assignment.env["TMPDIR"] = str(there)
    return here, there


def start_remote_worker(assignment, host):
    token = assignment.results / "data/worker.token"
    return assignment.start("worker", "--server", host.url, "--token-file", token)


def create_and_build(assignment, host):
    """Creates hw5, and has a remote worker build its submissions."""
    assignment.write({name: agent("pass", f"# {name}") for name in ("Abara", "Berg")})
    worker = start_remote_worker(assignment, host)
    assignment.admin("create", "hw5.toml")
    until(lambda: assignment.admin("submissions", "hw5").count("ready") == 2)
    return worker


def test_a_purge_clears_local_and_abandoned_caches_and_keeps_the_ladder(
    temporary, ladder, assignment
):
    here, _ = temporary
    hw = ladder(phases=LADDER + LEAGUE)
    for who in ("Ada", "Bo"):
        hw.upload(who, agent("print('Abara', file=sys.stderr)", f"# {who} Abara"))
    hw.until_idle()
    hw.close_now()
    hw.until_finished()
    assignment.write_files("here/turnstone-worker-killed", {"lock": "", "0f/agent.py": "# Abara"})
    assert files_with(b"Abara", here).count("agent.py") == 3
    before = {row["name"]: row["played"] for row in hw.ask("/ladder")["ladder"]}

    hw.admin("purge", "hw5", "--yes")
    assert not files_with(b"Abara", here, assignment.results)
    assert not files_with(b"class.csv", assignment.results)
    assert {row["name"]: row["played"] for row in hw.ask("/ladder")["ladder"]} == before
    assert hw.admin("verify", "hw5").startswith("ok: ")


def test_one_student_is_purged_and_a_classmate_can_still_appeal(temporary, assignment):
    here, _ = temporary
    names = ("Abara", "Berg", "Cruz")
    assignment.write({name: agent(f"print('{name}', file=sys.stderr)") for name in names})
    assignment.run()
    preview = assignment.admin("purge", "hw5", "Abara", "--dry-run")
    assert "withdrew Abara\n" in preview and "purged the personal data of Abara\n" in preview
    assignment.admin("purge", "hw5", "Abara", "--yes", status=1)
    assignment.admin("withdraw", "hw5", "Abara")
    assignment.admin("purge", "hw5", "Abara", "--yes")
    assert not files_with(b"Abara", here, assignment.results)
    with closing(sqlite3.connect(assignment.results / "data/turnstone.db")) as store:
        # Zips are compressed, so they are counted: a submission and a program for each classmate.
        assert store.execute("SELECT count(*) FROM files").fetchone() == (4,)
    assert assignment.sheet("grades.csv").keys() == {"Berg", "Cruz"}
    assert not list(assignment.results.glob("feedback/Abara*"))
    assert "remove that student's row" in assignment.run(status=1).stderr

    assignment.admin("rematch", "hw5", "Berg", "--all")
    assert assignment.admin("verify", "hw5").startswith("ok: ")
    assignment.admin("delete", "hw5", "--yes")
    assert not files_with(b"Berg", here, assignment.results)


def test_a_ladder_continues_after_one_student_is_purged(temporary, ladder, assignment):
    here, _ = temporary
    hw = ladder(top="anonymous = false")
    for who, family in (("Ada", "Abara"), ("Bo", "Berg")):
        hw.upload(who, agent(f"print('{family}', file=sys.stderr)"))
    hw.until_idle()
    hw.admin("withdraw", "hw5", "Ada Abara")
    hw.admin("pause", "hw5")
    hw.admin("purge", "hw5", "Ada Abara", "--yes")
    assert not files_with(b"Abara", here, assignment.results)
    hw.ask("/me", "Ada", status=401)

    hw.admin("start", "hw5")
    hw.upload("Cy", agent("pass"))
    hw.until_idle()
    hw.close_now()
    hw.until_finished()
    assert "Abara" not in hw.request("/tournaments/hw5/ladder").text
    assert hw.admin("verify", "hw5").startswith("ok: ")


def test_a_delete_clears_a_remote_workers_cache_or_says_that_it_has_not(
    temporary, assignment, serve
):
    _, there = temporary
    host = serve("--data", "results/data", "--workers", 0)
    worker = create_and_build(assignment, host)
    assert files_with(b"Abara", there)
    assignment.admin("delete", "hw5")
    assert not files_with(b"Abara", there, assignment.results) and worker.poll() is None

    # The worker keeps working. If it cannot answer, the command fails.
    assignment.admin("create", "hw5.toml")
    until(lambda: assignment.admin("submissions", "hw5").count("ready") == 2)
    worker.send_signal(signal.SIGSTOP)
    refused = assignment.call("tournament", "--data", "results/data", "delete", "hw5", status=1)
    assert "has not cleared its cache" in refused.stderr
    worker.send_signal(signal.SIGCONT)
    until(lambda: not files_with(b"Abara", there))
    assignment.admin("delete", "hw5")


@pytest.mark.parametrize("victim", ["worker", "server"])
def test_a_remote_cache_goes_when_its_worker_or_its_server_is_killed(
    victim, temporary, assignment, serve
):
    _, there = temporary
    host = serve("--data", "results/data", "--workers", 0)
    worker = create_and_build(assignment, host)
    assert files_with(b"Abara", there)
    (worker if victim == "worker" else host).kill()
    until(lambda: not files_with(b"Abara", there), 60)


@pytest.mark.parametrize("kills_children", [False, True])
def test_a_killed_backup_leaves_no_copy(kills_children, assignment, serve):
    serve("--data", "results/data").kill()
    with closing(sqlite3.connect(assignment.results / "data/turnstone.db")) as store:
        rows = ([str(number)] for number in range(100))
        store.executemany("INSERT INTO files VALUES ('hw5', ?, zeroblob(1000000))", rows)
        store.commit()
    backups = assignment.folder / "backups"
    backups.mkdir()
    command = ("backup", "backups/hw5.db", "--data", "results/data")

    def kill_in_mid_copy():
        backup = assignment.start(*command)
        while backup.poll() is None and not any(backups.glob("*/.tmp*-journal")):
            pass
        for pid in descendants(backup.pid) if kills_children else []:
            os.kill(pid, signal.SIGKILL)
        backup.kill()
        backup.wait()
        # On a busy machine the backup may have got to its end first.
        is_whole = (backups / "hw5.db").exists()
        (backups / "hw5.db").unlink(missing_ok=True)
        return not is_whole

    until(kill_in_mid_copy, 60)
    if not kills_children:
        until(lambda: not os.listdir(backups), 60)
    assignment.call(*command)
    assert os.listdir(backups) == ["hw5.db"]
    assert stat.S_IMODE((backups / "hw5.db").stat().st_mode) == 0o600
