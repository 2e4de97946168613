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
    """A Python that has `course_library`. With no sandbox, a program reads it as another user."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "course_library.py").touch()
        (folder / "bin").mkdir()
        script = f'#!/bin/sh\nPYTHONPATH={folder} exec /usr/bin/python3 "$@"\n'
        (folder / "bin/python3").write_text(script)
        subprocess.run(["chmod", "-R", "a+rx", folder], check=True)
        yield folder


def test_rules_may_import_from_the_tools_on_a_ladder_and_in_gradescope(ladder, assignment, tools):
    assignment.write_files(".", {"nim.py": f"import course_library{nim_class.NIM}"})
    assignment.call("new", "python", "ada", "--game", "nim.py")
    first = '[[phase]]\nformat = "ladder"\ngame = "nim.py"\ngames = 2\nnodes = 50\ninit_ms = 30000'
    hw = ladder(phases=first + nim_class.PHASE + "phase = 2", hosted=f'tools = ["{tools}"]')
    hw.upload("Ada", (assignment.folder / "ada/agent.py").read_text())
    until(lambda: by_name(hw.admin("ladder", "hw5")).get("Ada Abara", {}).get("rating"))

    flags = ["--rubric", "hw5.toml", "--for", "gradescope", "--no-sandbox"]
    assert json.loads(assignment.call("grade", "ada", *flags).stdout)["score"] == 100
