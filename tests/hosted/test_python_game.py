"""A class of a game whose rules are a Python file."""

import json
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import nim_class
from harness.assignment import by_name, until


def test_the_starter_plays_whole_or_as_its_one_file_and_a_loss_is_reviewed(assignment):
    nim_class.write(assignment)
    assignment.run()
    nim_class.check(assignment)
    assert "game_agent.py" in assignment.admin("logs", "hw5", "Bo")


@pytest.fixture
def tools():
    """Makes a Python with `course_library`, which a program may read as another user."""
    with tempfile.TemporaryDirectory() as top:

        def make(library=""):
            folder = Path(tempfile.mkdtemp(dir=top))
            (folder / "course_library.py").write_text(library)
            (folder / "bin").mkdir()
            script = f'#!/bin/sh\nPYTHONPATH={folder} exec /usr/bin/python3 "$@"\n'
            (folder / "bin/python3").write_text(script)
            subprocess.run(["chmod", "-R", "a+rx", top], check=True)
            return folder

        yield make


def test_rules_may_import_from_the_tools_on_a_ladder_and_in_gradescope(ladder, assignment, tools):
    assignment.write_files(".", {"nim.py": f"import course_library{nim_class.NIM}"})
    assignment.call("new", "python", "ada", "--game", "nim.py")
    first = '[[phase]]\nformat = "ladder"\ngame = "nim.py"\ngames = 2\nnodes = 50\ninit_ms = 30000'
    hw = ladder(phases=first + nim_class.PHASE + "phase = 2", hosted=f'tools = ["{tools()}"]')
    hw.upload("Ada", (assignment.folder / "ada/agent.py").read_text())
    until(lambda: by_name(hw.admin("ladder", "hw5")).get("Ada Abara", {}).get("rating"))

    flags = ["--rubric", "hw5.toml", "--for", "gradescope", "--no-sandbox"]
    assert json.loads(assignment.call("grade", "ada", *flags).stdout)["score"] == 100


def test_a_review_uses_the_tools_of_its_own_tournament(ladder, assignment, tools):
    rules = nim_class.NIM.replace("14", "course_library.PILE")
    assignment.write_files(".", {"nim.py": f"import course_library{rules}"})
    assignment.call("new", "python", "ada", "--game", "nim.py")
    own, other = tools("PILE = 14"), tools("PILE = 9")
    first = '[[phase]]\nformat = "ladder"\ngame = "nim.py"\ngames = 2\nnodes = 50\ninit_ms = 30000'
    hw = ladder(phases=first, hosted=f'tools = ["{own}"]')
    hw.upload("Ada", (assignment.folder / "ada/agent.py").read_text())
    match = until(hw.match_ids)[0]

    settings = (assignment.folder / "hw5.toml").read_text()
    settings = settings.replace('"hw5"', '"hw6"').replace(str(own), str(other))
    assignment.write_files(".", {"hw6.toml": settings})
    hw.admin("create", "hw6.toml")

    def finished_review():
        answer = hw.request(f"/api/matches/{match}/review?seat=0", body=b"")
        return answer.status != 202 and answer

    review = until(finished_review)
    assert review.status == 200, review.text
    assert json.loads(review.text)["moves"]
