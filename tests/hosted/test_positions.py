"""A class that is graded on test positions."""

import json
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest
from harness.positions_class import write_class


def test_programs_take_the_test_and_only_their_feedback_shows_it(assignment, serve):
    write_class(assignment)
    assignment.run()
    grades = assignment.sheet("grades.csv")
    assert {name: row["total"] for name, row in grades.items()} == {
        "Ada": "20",
        "Bo": "10",
        "Cy": "20",
        "Di": "",
    }
    assert "does not continue from" in grades["Di"]["reason"]
    page = (assignment.results / "feedback/Bo_feedback.html").read_text()
    assert "missed 2 test positions" in page and "KeyError" in page

    assert assignment.admin("verify", "hw5").startswith("ok: 12 matches")

    host = serve("--data", "results/data", "--workers", 0)
    assert json.load(urlopen(host.url + "/api/matches"))["matches"] == []
    with pytest.raises(HTTPError, match="403"):
        urlopen(f"{host.url}/api/matches/{assignment.records()[0]['match']}")
    assignment.admin("purge", "hw5", "--yes")
    assert "KeyError" not in assignment.admin("export", "hw5", "--json")

    assignment.call("new", "gradescope", "autograder", "--rubric", "hw5.toml")
    rubric = "autograder/assignment/rubric.toml"
    shown = assignment.call("grade", "submissions/Bo", "--rubric", rubric, "--for", "gradescope")
    assert json.loads(shown.stdout)["score"] == 10
    assert "1 of 3 positions" in shown.stdout and "forfeited a test position" in shown.stdout
    assert "KeyError" not in shown.stdout and "row " not in shown.stdout
