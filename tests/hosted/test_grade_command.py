"""`turnstone grade`, with a sandbox and with none."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness.assignment import command_line
from harness.made_up_class import CAREFUL, agent

RUBRIC = """
name = "hw5"
roster = "the student does not have it.csv"

[hosted]
allow_busy = true

[[phase]]
game = "tsuro"

[[phase]]
format = "gauntlet"
game = "tsuro"
opponents = ["random"]
games = 4
turn_ms = 1000
init_ms = 20000

[[grade]]
name = "Top five"
phase = 1
points = 20
rank = 5

[[grade]]
name = "Plays"
phase = 2
points = 80
mean = 0
"""


def grade(assignment, program, *flags, status=0, rubric=RUBRIC):
    assignment.write_files(".", {"hw5.toml": rubric, "mine/agent.py": program})
    return assignment.call("grade", "mine", "--rubric", "hw5.toml", *flags, status=status)


@pytest.fixture
def no_sandbox(assignment):
    assignment.env["PATH"] = str(assignment.folder / "tools")
    (assignment.folder / "tools").mkdir()


def test_a_student_gets_the_gauntlets_lines_and_a_page(assignment):
    done = grade(assignment, agent(*CAREFUL), "--html", "feedback.html")
    assert re.match(r"Plays: 80 of 80\n .* in 4 matches.*\ntotal: 80 of 80\n", done.stdout)
    assert "depends on the whole class's results" in done.stderr and "no sandbox" not in done.stderr
    assert "Your grade: 80 of 80" in (assignment.folder / "feedback.html").read_text()


def test_a_program_that_cannot_play_fails_a_self_test_and_scores_nothing_in_gradescope(assignment):
    assert "SyntaxError" in grade(assignment, "def broken(:", status=1).stdout
    results = json.loads(grade(assignment, "def broken(:", "--for", "gradescope").stdout)
    assert results["score"] == 0 and "SyntaxError" in results["output"]
    assert [(test["score"], test["max_score"]) for test in results["tests"]] == [(0, 80)]


def test_with_no_sandbox_it_says_so_and_judges_cpu_time(assignment, no_sandbox):
    assignment.umask = 0o077
    # A turn may wait a second for its core, so with short ones a tenth of a core is enough.
    short = RUBRIC.replace("turn_ms = 1000", "turn_ms = 100")
    sleeper = agent("if self.turns == 1: time.sleep(0.3)")
    done = grade(assignment, sleeper, "--no-sandbox", rubric=short)
    assert "no sandbox" in done.stderr and "total: 80" in done.stdout
    assert "out of time" not in done.stdout
    work = "end = time.process_time() + 0.5\nwhile time.process_time() < end: pass"
    done = grade(assignment, agent(work), "--no-sandbox", status=1, rubric=short)
    assert "ran out of time" in done.stdout


def test_with_no_sandbox_a_clock_for_the_whole_game_counts_cpu_time(assignment, no_sandbox):
    rubric = RUBRIC.replace("turn_ms = 1000", "clock_ms = 150").replace("games = 4", "games = 2")
    body, top = CAREFUL
    # Its two sleeps are longer than its clock together, though neither is alone.
    sleeper = agent(f"if self.turns < 3: time.sleep(0.1)\n{body}", top)
    said = grade(assignment, sleeper, "--no-sandbox", rubric=rubric).stdout
    assert "It had 150 ms for the whole game" in said and "out of time" not in said
    work = "end = time.process_time() + 0.1\nwhile time.process_time() < end: pass"
    said = grade(assignment, agent(f"{work}\n{body}", top), "--no-sandbox", rubric=rubric).stdout
    assert "ran out of time: it sent no `move` within the" in said


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can be another user")
@pytest.mark.parametrize("has_sandbox", [True, False])
def test_tools_that_a_program_cannot_read_give_an_error_and_no_score(
    assignment, request, has_sandbox
):
    private = assignment.folder / "private"
    (private / "class").mkdir(parents=True)
    private.chmod(0o700)
    # A sandbox does not need the folders that lead to the tools.
    assignment.env["TURNSTONE_TOOLS"] = str(private if has_sandbox else private / "class")
    if not has_sandbox:
        request.getfixturevalue("no_sandbox")
    done = grade(assignment, agent(*CAREFUL), "--for", "gradescope", status=1)
    assert f"{private} is private" in done.stderr and done.stdout == ""


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can be another user")
def test_with_no_sandbox_a_program_is_another_user_and_leaves_nothing_running(
    assignment, no_sandbox
):
    results = assignment.folder / "results.json"
    results.write_text("{}")
    mark = f"300.{os.getpid()}"
    top = f"if os.fork() == 0: os.setsid(); os.execlp('sleep', 'sleep', '{mark}')"
    said = grade(assignment, agent(f"open({str(results)!r}, 'w')", top), status=1)
    assert "another user" in said.stderr and "PermissionError" in said.stdout
    assert results.read_text() == "{}"
    assert not [one for one in Path("/proc").glob("[0-9]*") if mark in command_line(one.name)]


def test_with_no_sandbox_a_program_has_its_folder_and_its_process_groups_too(assignment):
    top = "import subprocess\nos.setsid()\nopen('log', 'w')\n"
    top += "assert subprocess.run(['timeout', '0.1', 'sleep', '60']).returncode == 124"
    assert "total: 80" in grade(assignment, agent("pass", top), "--no-sandbox").stdout


def test_with_no_sandbox_an_ordinary_user_must_ask_for_that(assignment, no_sandbox):
    assignment.write_files(".", {"hw5.toml": RUBRIC, "mine/agent.py": agent("pass")})
    as_user = [shutil.which("unshare"), "--map-user=1000"] if os.geteuid() == 0 else []
    command = [*as_user, assignment.turnstone, "grade", "mine", "--rubric", "hw5.toml"]
    done = subprocess.run(command, cwd=assignment.folder, env=assignment.env, capture_output=True)
    assert (done.returncode, done.stdout) == (1, b"") and b"add --no-sandbox" in done.stderr


@pytest.mark.parametrize(
    ("key", "own_due", "score"),
    [("late_percent", 4, 80), ("late_percent", 1, 72), ("late_percent_per_day", 2, 64)],
)
def test_the_autograder_takes_the_late_penalty(assignment, key, own_due, score):
    metadata = {
        "created_at": "2027-03-04T14:22:32.365935-07:00",
        "assignment": {"due_date": "2027-03-01T23:00:00.000000-07:00"},
        "users": [{"assignment": {"due_date": f"2027-03-0{own_due}T23:00:00.000000-07:00"}}, {}],
    }
    files = {"hw5.toml": f"{key} = 10\n{RUBRIC}", "about.json": json.dumps(metadata)}
    assignment.write_files(".", {**files, "mine/agent.py": agent(*CAREFUL)})
    command = ["grade", "mine", "--rubric", "hw5.toml", "--for", "gradescope"]
    assert "needs --metadata" in assignment.call(*command, status=1).stderr
    assert (
        json.loads(assignment.call(*command, "--metadata", "about.json").stdout)["score"] == score
    )


def test_each_phase_runs_the_strategy_that_its_variables_name(assignment):
    gauntlet = '[[phase]]\nformat = "gauntlet"\ngame = "ttt"\nopponents = ["random"]\ngames = 2\n'
    rubric = 'name = "hw"\nroster = "r.csv"\n[hosted]\nallow_busy = true\n'
    for phase, name in [(1, "sound"), (2, "broken")]:
        rubric += f'{gauntlet}init_ms = 20000\nenv = {{ STRATEGY = "{name}" }}\n'
        rubric += f'[[grade]]\nname = "{name}"\nphase = {phase}\npoints = 5\nmean = 0\n'
    files = {"sound.py": agent("pass"), "broken.py": agent("1 / 0")}
    assignment.write_files("mine", {**files, "agent.toml": 'run = "python3 $STRATEGY.py"'})
    assignment.write_files(".", {"hw.toml": rubric})
    said = assignment.call("grade", "mine", "--rubric", "hw.toml").stdout
    assert "sound: 5 of 5" in said and "ZeroDivisionError" in said
    trial = "trial: ttt with STRATEGY=broken, in seat 0 of 2"
    assert f"{trial}: the game stopped after it had made 0 moves" in said
