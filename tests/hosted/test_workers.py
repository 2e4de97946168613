"""Workers that connect by themselves, and workers that cannot be trusted."""

import json
import shlex
import sys
import urllib.error
import urllib.request
from pathlib import Path

from harness.assignment import LEAGUE, until
from harness.made_up_class import agent

CLASS = {name: agent("pass", f"# {name}") for name in ["Ada", "Bob", "Cy"]}


def tampering(assignment, how):
    script = Path(__file__).with_name("tampering_worker.py")
    command = shlex.join(map(str, [sys.executable, script, assignment.turnstone, how]))
    return ["--workers", 1, "--worker-command", command]


def status_of(url, token=""):
    request = urllib.request.Request(url, headers={"Authorization": f"Bearer {token}"})
    try:
        with urllib.request.urlopen(request) as answer:
            return answer.status
    except urllib.error.HTTPError as error:
        return error.code


def test_a_record_that_does_not_replay_is_void_and_its_match_is_played_again(assignment):
    assignment.write(CLASS)
    assert "ok: 6 matches" in assignment.run(*tampering(assignment, "lies once")).stdout
    assert "a worker sent back an invalid result" in assignment.admin("log", "hw5")


def test_a_record_whose_draws_are_not_the_seeds_is_void(assignment):
    assignment.write(CLASS)
    assert "ok: 6 matches" in assignment.run(*tampering(assignment, "deals by itself once")).stdout
    assert "step 1 does not match the deal" in assignment.admin("log", "hw5")


def test_results_from_unlike_processors_are_flagged(assignment):
    assignment.write(CLASS)
    said = assignment.run(*tampering(assignment, "changes its processor")).stderr
    assert "different processors" in said and "3 matches on model 1" in said


def test_a_worker_of_another_release_is_refused(assignment):
    assignment.write(CLASS)
    for how in ["is of another release", "has other agents"]:
        said = assignment.run(*tampering(assignment, how), status=1).stderr
        assert "run the same release on both" in said


def test_a_workers_token_is_good_for_work_alone_and_records_are_sealed_meanwhile(assignment, serve):
    slow = {name: agent("time.sleep(0.05)", f"# {name}") for name in CLASS}
    assignment.write(slow, LEAGUE.replace("games = 2", "games = 8"))
    host = serve("--workers", 0, "--data", "results/data")
    data = assignment.results / "data"
    work = ["worker", "--server", host.url, "--token-file"]
    assert "refuses this worker" in assignment.call(*work, data / "admin.token", status=1).stderr
    assert (
        status_of(f"{host.url}/admin/tournaments", (data / "worker.token").read_text().strip())
        == 401
    )

    assignment.admin("create", "hw5.toml")
    assignment.admin("start", "hw5")
    assert "waiting for a worker" in assignment.admin("status", "hw5")
    assignment.start(*work, data / "worker.token")
    until(assignment.played)
    assignment.admin("pause", "hw5")
    match = assignment.records()[0]["match"]
    pages = [f"{host.url}/matches/{match}", f"{host.url}/api/matches/{match}"]
    assert list(map(status_of, pages)) == [403, 403]

    assignment.admin("start", "hw5")
    last = assignment.admin("status", "hw5", "--watch", "--json").splitlines()[-1]
    assert json.loads(last)["played"] == 12
    assert list(map(status_of, pages)) == [200, 200]
