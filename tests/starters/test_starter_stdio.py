"""Each starter with no server: standard input and output, and the command line."""

import json
import os
import pty
import shutil
from pathlib import Path

import pytest
from starter_kit import BEGIN, CHOOSE, end, error, event, heard, move, ready, start, turn


def test_plays_match_after_match_and_keeps_printing_apart(probe):
    agent = probe()
    for match in ("m1", "m2"):
        agent.send({"type": "novelty"}, start(1, match, novelty=[1]))
        assert agent.receive() == ready(1)
        agent.send(event("moved", 0), {"type": "event", "kind": "novelty"}, turn(2) | {"new": {}})
        assert agent.receive() == move(2)
        agent.send(error("stale", fatal=False), end(match))
    out, err = agent.finish(0)
    assert out == ""
    assert heard(err) == [BEGIN, "hear moved 0", CHOOSE, "finish win"] * 2
    assert err.count("the server says stale: mend it thus") == 2


def test_the_agents_exception_is_shown_with_its_trace(probe):
    _, err = probe().finish(1, start(1), turn(2, legal=[]))
    assert "the probe broke" in err
    assert "choose" in err.replace(CHOOSE, "")


def test_an_agents_own_flag_reaches_it_and_its_report_goes_with_the_move(probe):
    agent = probe("--note", "a hunch")
    agent.send(start(1), turn(2))
    assert agent.receive() == ready(1)
    reply = agent.receive()
    # JSON has no infinity, which the probe gives as its value.
    assert reply["info"].pop("value", None) is None
    assert reply == move(2) | {"info": {"depth": 2, "nodes": 30, "text": "a hunch"}}
    assert "--note" in probe("--help").finish(0)[0]
    probe("--nite", "1").fails(2, "--nite")


def test_the_deadline_helper_goes_by_the_share_of_a_clock_and_shows_what_is_left(probe):
    hour, never = 3_600_000, 1e9
    with_clock = {"time_ms": hour, "limit_ms": 2 * hour, "clock_ms": 9 * hour}
    messages = [start(1), turn(2) | {"time_ms": 0}]
    messages += [start(3, "m2", clock_ms=10 * hour, increment_ms=5), turn(4) | with_clock]
    _, err = probe("--act", "clock").finish(0, *messages)
    without, with_one = (json.loads(line[6:]) for line in err.splitlines() if "clock [" in line)
    assert without[:3] == [0, 0, 0] and without[3] < 0 and without[4:] == [never, True, True]
    assert with_one[:3] == [10 * hour, 5, 2 * hour] and with_one[5:] == [False, True]
    assert 0.9 * hour < with_one[3] < hour and 8.9 * hour < with_one[4] < 9 * hour


def test_help_lists_the_flags(starter):
    out, _ = starter("--help").finish(0)
    flags = "server lobby name token matches retry game size k seats bots seat init-ms turn-ms seed"
    flags += " clock-ms increment-ms"
    assert [flag for flag in flags.split() if f"--{flag} " not in out] == []


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ("--colour red", ["--colour"]),
        ("--lobby", ["--lobby"]),
        ("--size big", ["--size", "big"]),
        ("--matches 0", ["at least 1"]),
        ("--lobby ttt", ["add `--server"]),
        ("--seat 0", ["add `--server"]),
        ("--server 127.0.0.1:99999", ["HOST:PORT"]),
        ("--server 127.0.0.1:0 --ca ca.pem", ["--ca"]),
        ("--server ws://127.0.0.1:0", ["turnstone connect", "--server ws://127.0.0.1:0"]),
        ("--server wss://127.0.0.1:0", ["turnstone connect", "--server wss://127.0.0.1:0"]),
    ],
)
def test_a_wrong_command_line_is_explained(starter, args, words):
    starter(*args.split()).fails(2, *words)


def test_at_a_terminal_it_says_how_to_use_it(starter_command, launch, language):
    keyboard, terminal = pty.openpty()
    # Java sees a terminal only if the output is one too.
    command = ["sh", "-c", 'exec "$@" >&0', "sh", *starter_command(language)]
    try:
        launch(command, stdin=terminal).fails(2, "add `--server")
    finally:
        os.close(keyboard)
        os.close(terminal)


@pytest.mark.parametrize(
    ("language", "source", "product"),
    [("java", "Agent.java", "target/agent.jar"), ("cpp", "agent.cpp", "agent")],
)
def test_only_a_change_is_built(starter_command, launch, tmp_path, language, source, product):
    folder = shutil.copytree(Path(starter_command(language)[-1]).parent, tmp_path / "copy")
    command = ["sh", folder / "run.sh"]
    built = (folder / product).stat().st_mtime_ns
    assert launch(command).finish(0) == ("", "")
    assert (folder / product).stat().st_mtime_ns == built
    (folder / source).write_text("#include <no-such-header>\n")
    out, err = launch(command).finish(1)
    assert out == ""
    assert source in err
