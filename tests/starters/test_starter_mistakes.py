"""What a student is told of a value that is no move, of a timeout, and of reading the keyboard."""

import json
import shlex
import subprocess
from pathlib import Path

import pytest
from harness.assignment import graded_gauntlet
from starter_kit import TIMEOUT_S, ready, start, turn

with_stack_traces = pytest.mark.parametrize("language", ["java", "python"])
PATIENT = "--game ttt --init-ms 60000".split()


@pytest.fixture
def run(turnstone, driver_command, language):
    """Runs a command of `turnstone` on a probe that does `act`, and gives all that it prints."""
    command = driver_command(language)

    def with_act(act, subcommand, *flags):
        agent = shlex.join([*command, "--act", act])
        arguments = [turnstone, subcommand, agent, *flags, *PATIENT]
        done = subprocess.run(arguments, capture_output=True, text=True, timeout=5 * TIMEOUT_S)
        return done.stdout + done.stderr

    return with_act


@pytest.mark.parametrize(
    ("language", "act", "quoted"),
    [
        ("python", "nothing", "None"),
        ("java", "nothing", "null"),
        ("cpp", "nothing", "null"),
        ("javascript", "nothing", "undefined"),
        ("javascript", "promise", "a Promise"),
    ],
)
def test_a_value_that_is_no_move_is_quoted_without_waiting_for_the_clock(run, act, quoted):
    printed = run(act, "match", "random", "--games", "2", "--turn-ms", "3600000")
    assert f"illegal_move: `{quoted}` is not a move" in printed


@with_stack_traces
def test_a_timeout_in_a_match_shows_where_the_program_was(run, tmp_path):
    run("spin", "match", "random", "--games", "2", "--turn-ms", "1000", "--record", tmp_path)
    record = json.loads(next(tmp_path.glob("*.json")).read_text())
    lines = record["stderr"][-1]["text"].splitlines()[-4:]
    assert lines[0] == "The program was still running this code when it was stopped:"
    assert [line.split()[:2] for line in lines[1:3]] == [["in", "spin"], ["in", "choose"]]
    assert "turn.shouldstop()" in lines[3].lower().replace("_", "")


@pytest.mark.parametrize("language", ["python"])
def test_check_shows_where_a_stuck_program_is(run):
    printed = run("spin", "check")
    assert "it is stuck or far too slow" in printed and "|   in spin (agent.py:" in printed


@pytest.mark.parametrize(
    ("language", "act", "words"),
    [
        ("python", "spin", "still running this code when it was stopped:\n  in spin (agent.py:"),
        ("java", "wait", "waiting for input, as from System.in, when it was stopped:\n  in choose"),
    ],
)
def test_a_timeout_in_the_frozen_sandbox_shows_it_in_the_verdict(assignment, language, act, words):
    name = {"python": "agent.py", "java": "Agent.java"}[language]
    text = (Path(__file__).parent / "drivers" / name).read_text()
    text = text.replace('"act": "move"', f'"act": "{act}"').replace('"move");', f'"{act}");')
    phase = graded_gauntlet("ttt", 100).replace("turn_ms = 3000", "turn_ms = 1000")
    assignment.write_files("mine", {name: text})
    assignment.write_files(".", {"hw5.toml": f'name = "hw5"\n[hosted]\nallow_busy = true\n{phase}'})
    assert words in assignment.call("grade", "mine", "--rubric", "hw5.toml", status=1).stdout


@with_stack_traces
def test_reading_the_keyboard_fails_at_once_where_the_input_is_the_match(probe):
    _, err = probe("--act", "read").finish(1, start(1), turn(2))
    assert "the program asked for keyboard input" in err


@with_stack_traces
@pytest.mark.parametrize(("act", "doing"), [("spin", "still running"), ("read", "waiting for")])
def test_on_a_server_it_shows_where_it_is_once_it_is_late(probe, mock, act, doing):
    agent = probe("--server", mock.address, "--act", act)
    peer = mock.accept()
    peer.admit()
    peer.send(start(1, init_ms=60000), turn(2) | {"time_ms": 1, "limit_ms": 1000, "clock_ms": 1000})
    assert peer.receive() == ready(1)
    lines = map(bytes.decode, agent.process.stderr)
    assert doing in next(line for line in lines if line.endswith("when its time ran out:\n"))
    assert next(lines).split()[1] in (act, "choose")
    assert "`choose` has still not returned" in next(line for line in lines if "Ctrl-C" in line)
