"""A release's store, with a half-played hosted tournament, opens whole and is played to its end."""

import json
import shutil
from urllib.request import Request, urlopen

from harness.assignment import ROOT, by_name, until

FIXTURES = ROOT / "cli/tests/fixtures"


def serve_a_copy(fixture, assignment, serve):
    (assignment.results / "data").mkdir(parents=True)
    shutil.copy(FIXTURES / fixture / "turnstone.db", assignment.results / "data")
    return serve("--data", "results/data", "--workers", 1)


def test_its_submissions_logs_and_grades_are_kept_and_it_finishes(assignment, serve):
    serve_a_copy("store-3", assignment, serve)
    states = [row["state"] for row in by_name(assignment.admin("submissions", "hw")).values()]
    assert states == ["ready", "ready", "failed", "missing"]
    assert "SyntaxError" in assignment.admin("logs", "hw", "Cy")

    assignment.admin("start", "hw")
    assignment.admin("status", "hw", "--watch")
    assert assignment.admin("verify", "hw").startswith("ok: 14 matches")
    then = json.loads((FIXTURES / "store-3/export.json").read_text())["records"]
    now = json.loads(assignment.admin("export", "hw", "--json"))["records"]
    assert {one["match"] for one in then} < {one["match"] for one in now}
    totals = [row["total"] for row in by_name(assignment.admin("grades", "hw")).values()]
    assert totals == ["10", "10", "10", "", "7"]


def test_its_versions_and_ladder_are_kept_and_its_deadline_takes_effect(assignment, serve):
    host = serve_a_copy("store-4", assignment, serve)
    token = by_name((FIXTURES / "store-4/tokens.csv").read_text())["Ada"]["token"]
    headers = {"Authorization": f"Bearer {token}"}
    with urlopen(Request(f"{host.url}/api/tournaments/hw/me", headers=headers)) as answer:
        own = json.load(answer)
    assert own["in_play"] == 1 and [one["state"] for one in own["versions"]] == ["ready"] * 2
    assignment.admin("download", "hw", "Ada", "ada")
    assert "thinking" in (assignment.folder / "ada/agent.py").read_text()

    assignment.admin("start", "hw")
    until(lambda: json.loads(assignment.admin("status", "hw", "--json"))["state"] == "finished")
    assert assignment.admin("verify", "hw").startswith("ok: 2 matches")
    assert assignment.admin("ladder", "hw") == (FIXTURES / "store-4/ladder.csv").read_text()
