"""The commands of the README and of the guides work, in the order in which they are given.

A page that needs nothing but its own commands is followed by `test_a_guide_that_stands_alone`.
Any other has a test here, which does what the page leaves to the students or the instructor.
"""

import json
import re
from datetime import datetime, timezone

import pytest
from harness.assignment import ROOT, by_name, until
from harness.reader import NOT_RUN, Reader, steps_of

STUDENTS, INSTRUCTORS = "docs/students/guides/", "docs/instructors/guides/"
PAGES = ["README.md", *(str(page.relative_to(ROOT)) for page in ROOT.glob("docs/*/guides/*.md"))]
FOLLOWED_ELSEWHERE = {
    INSTRUCTORS + "docker.md": "tests/docker/test_containers.py",
    "docs/contributors/guides/add-a-rust-game.md": "tests/browser/test_added_game.py",
    "docs/contributors/guides/contributing.md": ".ci/run, since its commands run the tests",
}
FOLLOWED_BELOW = [
    STUDENTS + "write-an-agent.md",
    INSTRUCTORS + "copied-code.md",
    INSTRUCTORS + "ladder.md",
    INSTRUCTORS + "live-tournament.md",
    INSTRUCTORS + "positions.md",
    INSTRUCTORS + "run-a-tournament.md",
    INSTRUCTORS + "sample-assignments.md",
]
OTHER_PAGES = sorted({*PAGES} - {*FOLLOWED_ELSEWHERE, *FOLLOWED_BELOW})


@pytest.fixture
def reader(turnstone, tmp_path):
    made = Reader(turnstone, tmp_path)
    yield made
    made.stop()


def now():
    return datetime.now(timezone.utc).isoformat()


def test_every_exception_is_still_needed():
    assert {*FOLLOWED_ELSEWHERE, *FOLLOWED_BELOW} <= {*PAGES}
    commands = [step.text for page in PAGES for step in steps_of(ROOT / page)]
    assert [words for words in NOT_RUN if not any(c.startswith(words) for c in commands)] == []


@pytest.mark.parametrize("page", [page for page in OTHER_PAGES if steps_of(ROOT / page)])
def test_a_guide_that_stands_alone(reader, page):
    reader.open(page)
    reader.follow()


def test_a_student_writes_an_agent_and_submits_it(reader, ladder):
    homework = ladder(top='baselines = ["safe"]')
    reader.placeholders = {"HOST": homework.host.url, "TOKEN": homework.tokens["Ada"]}
    reader.open(STUDENTS + "write-an-agent.md")
    reader.follow(until="--data-binary")
    assert json.loads(reader.take_step())["number"] >= 1
    reader.follow()


def test_an_instructor_grades_a_download_and_looks_for_copied_code(reader):
    reader.open(INSTRUCTORS + "run-a-tournament.md")
    reader.follow(until="cat results/import.csv")
    assert "Abara, Ada" in reader.take_step()
    reader.open(INSTRUCTORS + "copied-code.md")
    reader.follow()
    assert (reader.folder / "code/base/python/agent.py").exists()


def test_each_strategy_of_the_sample_homework_is_graded_by_itself(reader):
    reader.open(INSTRUCTORS + "sample-assignments.md")
    reader.follow()
    grades, standings = (
        by_name((reader.folder / "results" / name).read_text())
        for name in ["grades.csv", "standings.csv"]
    )
    ada, bo = grades["Abara, Ada"], grades["Berg, Bo"]
    assert (ada["Plays optimally"], ada["Report"], ada["status"]) == ("45", "28", "graded")
    assert (bo["Plays well on a large board"], bo["status"]) == ("0", "graded")
    assert float(bo["Plays optimally"]) < 45
    # Her optimal strategy would never finish a move on the large board.
    assert standings["Abara, Ada"]["faults"] == "0"


def test_the_starter_misses_some_test_positions(reader):
    reader.open(INSTRUCTORS + "positions.md")
    reader.follow(until="turnstone check")
    assert "MISS" in reader.take_step(status=1)
    reader.follow()


def test_a_ladder_runs_until_its_deadline_and_gives_grades(reader):
    host = reader.serve("--workers", "1")
    reader.open(INSTRUCTORS + "ladder.md")
    reader.follow(until="tournament status")
    token = by_name((reader.folder / "tokens.csv").read_text())["Abara, Ada"]["token"]
    reader.run("turnstone new python ada")
    reader.run(f"turnstone submit ada --server {host.url} --tournament hw6 --token {token}")
    reader.follow(until="tournament grades")

    settings = reader.folder / "hw6.toml"
    settings.write_text(re.sub(r"(?<=uploads_until = )\S+", now(), settings.read_text()))
    reader.run("turnstone tournament edit hw6.toml")
    reader.run(f"turnstone tournament extend hw6 'Berg, Bo' --until {now()}")
    status = "turnstone tournament status hw6 --json"
    until(lambda: json.loads(reader.run(status))["state"] == "finished")
    reader.follow()
    assert "Abara, Ada" in (reader.folder / "import.csv").read_text()


def test_a_live_tournament_is_played_by_agents_that_connect(reader, assignment):
    host = reader.serve()
    reader.open(INSTRUCTORS + "live-tournament.md")
    reader.follow(until="--dry-run")
    reader.take_step()
    assert (reader.folder / "schedule.csv").read_text().startswith("phase,round,game,size,seat 0,")
    assert reader.run("turnstone tournament list") == ""

    reader.follow(until="tournament status")
    students = by_name((reader.folder / "tokens.csv").read_text())
    for student in students.values():
        assignment.connect("random", host, "cup", student["token"])
    # The two baselines always count as connected.
    everyone = f"{len(students) + 2} of {len(students) + 2} connected"
    until(lambda: everyone in reader.run("turnstone tournament status cup"))
    reader.follow()
    standings = by_name((reader.folder / "standings.csv").read_text("utf-8-sig"))
    assert students.keys() <= standings.keys()
