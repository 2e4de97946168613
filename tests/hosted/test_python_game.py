"""A class of a game whose rules are a Python file."""

import json
import subprocess

from harness import nim_class
from harness.assignment import by_name, until


def test_the_starter_plays_whole_or_as_its_one_file_and_a_loss_is_reviewed(assignment):
    nim_class.write(assignment)
    assignment.run()
    nim_class.check(assignment)
    assert "game_agent.py" in assignment.admin("logs", "hw5", "Bo")


def test_rules_that_import_from_the_tools_work_on_a_ladder_and_in_gradescope(ladder, assignment):
    tools = assignment.folder / "tools"
    python = f'#!/bin/sh\nPYTHONPATH={tools} exec /usr/bin/python3 "$@"\n'
    assignment.write_files("tools", {"bin/python3": python, "course_library.py": ""})
    subprocess.run(["chmod", "-R", "a+rx", tools], check=True)
    assignment.write_files(".", {"nim.py": f"import course_library{nim_class.NIM}"})
    assignment.call("new", "python", "ada", "--game", "nim.py")
    first = '[[phase]]\nformat = "ladder"\ngame = "nim.py"\ngames = 2\nnodes = 50\ninit_ms = 30000'
    hw = ladder(phases=first + nim_class.PHASE + "phase = 2", hosted='tools = ["tools"]')
    hw.upload("Ada", (assignment.folder / "ada/agent.py").read_text())
    until(lambda: by_name(hw.admin("ladder", "hw5")).get("Ada Abara", {}).get("rating"))

    flags = ["--rubric", "hw5.toml", "--for", "gradescope", "--no-sandbox"]
    assert json.loads(assignment.call("grade", "ada", *flags).stdout)["score"] == 100
