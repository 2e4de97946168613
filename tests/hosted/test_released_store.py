"""A release's store, with a half-played hosted tournament, opens whole and is played to its end."""

import json
import shutil

from hosted_kit import ROOT, by_name

FIXTURE = ROOT / "cli/tests/fixtures/store-3"


def test_its_hand_ins_logs_and_grades_are_kept_and_it_finishes(assignment, serve):
    (assignment.results / "data").mkdir(parents=True)
    shutil.copy(FIXTURE / "turnstone.db", assignment.results / "data")
    serve("--data", "results/data", "--workers", 1)
    states = [row["state"] for row in by_name(assignment.admin("submissions", "hw")).values()]
    assert states == ["ready", "ready", "failed", "missing"]
    assert "SyntaxError" in assignment.admin("logs", "hw", "Cy")

    assignment.admin("start", "hw")
    assignment.admin("status", "hw", "--watch")
    assert assignment.admin("verify", "hw").startswith("ok: 14 matches")
    then = json.loads((FIXTURE / "export.json").read_text())["records"]
    now = json.loads(assignment.admin("export", "hw", "--json"))["records"]
    assert {one["match"] for one in then} < {one["match"] for one in now}
    totals = [row["total"] for row in by_name(assignment.admin("grades", "hw")).values()]
    assert totals == ["10", "10", "10", "0", "7"]
