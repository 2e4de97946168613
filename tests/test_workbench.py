"""A student's tools: any position on demand, an agent's reasoning, and tuning."""

import json
import subprocess
import sys
import urllib.request

import pytest

PATIENT = "--init-ms 60000 --turn-ms 60000"

# Logs what it is sent, and says of each move where it runs.
AGENT = """
import json, os, sys
turns = 0
for line in sys.stdin:
    message = json.loads(line)
    with open("heard", "a") as heard:
        heard.write(line)
    if message["type"] == "start":
        turns = 0
        print("getting ready", file=sys.stderr, flush=True)
        print(json.dumps({"type": "ready", "id": message["id"]}), flush=True)
    elif message["type"] == "turn":
        turns += 1
        print("thought", turns, file=sys.stderr, flush=True)
        if str(turns) == os.environ.get("CRASH"):
            sys.exit("a bug")
        text = os.environ.get("NOTE", "") + open("data").read()
        info = {"value": 0.25, "depth": turns, "nodes": "many", "text": text}
        info["fallback"] = os.environ.get("FALLBACK")
        while os.environ.get("LOOP"):
            sys.stdin.read()
            os.read(os.pipe()[0], 1)
        move = message["legal"][0]
        reply = {"type": "move", "id": message["id"], "move": move, "info": info}
        print(json.dumps(reply), flush=True)
"""
COMMAND = f"{sys.executable} agent.py"


@pytest.fixture
def call(assignment):
    """Runs `turnstone`. The first argument is split at its spaces, and each ME is the agent."""
    assignment.write_files(".", {"agent.py": AGENT, "data": "<new>"})
    assignment.write_files("old", {"agent.py": AGENT, "data": "old"})

    def run(line, *more, status=0, **variables):
        assignment.env.update(variables)
        words = [COMMAND if word == "ME" else word for word in line.split()]
        done = assignment.call(*words, *more, status=status)
        return done.stdout if status == 0 or done.stdout else done.stderr

    return run


def lines_of(text):
    return [json.loads(line) for line in text.splitlines()]


def moves_of(record):
    return [step for step in record["steps"] if step["kind"] == "move"]


def saved(folder):
    return sorted((folder / "games").iterdir())


@pytest.mark.parametrize("table", ["random random --game tsuro", "random --game ttt-simultaneous"])
def test_a_turn_is_given_again_just_as_it_was_sent(call, tmp_path, table):
    call(f"match ME {table} --games 1 --seed 3 --record games {PATIENT}")
    [file] = saved(tmp_path)
    heard = lines_of((tmp_path / "heard").read_text())
    moves = enumerate(moves_of(json.loads(file.read_text())), 1)
    numbers = [number for number, move in moves if move["seat"] == heard[0]["seat"]]
    turns = [message for message in heard if message["type"] == "turn"]
    assert len(turns) == len(numbers) > 0
    for number, turn in zip(numbers, turns):
        assert lines_of(call(f"replay {file} --turn {number} --json")) == [heard[0], turn]

    (tmp_path / "heard").unlink()
    answer = json.loads(call(f"ask ME {file} --turn {numbers[-1]} --json"))
    assert answer["move"] == answer["played"] and answer["info"]["depth"] == 1
    asked = lines_of((tmp_path / "heard").read_text())
    sent = heard[: heard.index(turns[-1]) + 1]
    assert asked == [message for message in sent if message not in turns[:-1]]
    assert "there is no turn 99; the match has" in call(f"replay {file} --turn 99", status=1)


def test_the_turn_of_a_crash_can_be_had_and_has_its_standard_error(call, tmp_path):
    call(f"match ME random --game ttt --size 5 --games 2 --record games {PATIENT}", CRASH="3")
    for file in saved(tmp_path):
        record = json.loads(file.read_text())
        seat = record["players"].index(COMMAND)
        assert [(part["step"], part["text"]) for part in record["stderr"]] == [
            (None, "getting ready\n"),
            (seat, "thought 1\n"),
            (seat + 2, "thought 2\n"),
            (seat + 4, "thought 3\na bug\n"),
        ]
        shown = call(f"replay {file}")
        assert f"(turn {seat + 1})\n  value 0.25, depth 1, <new>\n  {seat}| thought 1\n" in shown
        assert "in the match it forfeited" in call(f"replay {file} --turn {seat + 5}")
        assert "exited with status 1" in call(
            f"ask ME {file} --turn {seat + 5}", status=1, CRASH="1"
        )
        assert " plays row " in call(f"ask threat {file} --turn {seat + 5} --nodes 100")
    call(f"replay {file} --html game.html")
    page = (tmp_path / "game.html").read_text()
    assert "depth 2, &lt;new&gt;" in page and "a bug" in page


def test_on_a_server_info_is_in_the_replay_alone_which_a_url_fetches(call, serve, tmp_path):
    host = serve()
    flags = f"--server {host.address} --game ttt --bots alphabeta --seat 0 --matches 1 {PATIENT}"
    url = call(f"connect ME {flags}").split("replay: ")[1].strip()
    assert "depth" not in (tmp_path / "heard").read_text()
    assert "depth 1, &lt;new&gt;" in urllib.request.urlopen(url).read().decode()
    ours, bots = moves_of(json.loads(call(f"replay {url}#2 --json")))[:2]
    assert ours["info"] == {"value": 0.25, "depth": 1, "text": "<new>"}
    assert bots["info"]["value"] == 0.5

    opening, second = json.loads(call(f"review {url} --seat 0 --json"))["seats"][0]["moves"][:2]
    assert (opening["played"], opening["played_move"]) == ("row 0 col 0", {"row": 0, "col": 0})
    assert [len(opening["values"]), len(second["values"])] == [9, 7]
    assert second["values"][0]["chance"] == second["best_chance"]
    assert "no finished match" in call(f"replay {host.url}/matches/none", status=1)
    assert "ends in /matches/" in call(f"review {host.url}/play", status=1)


def test_json_lines_have_each_game_once(call, tmp_path):
    play = "match safe safe --games 6 --nodes 1 --seed 1 --record moves.jsonl"
    call(play)
    lines = lines_of((tmp_path / "moves.jsonl").read_text())
    assert len({json.dumps(line["view"]) for line in lines if line["turn"] == 1}) == 6
    for line in lines:
        assert line["move"]["tile"] in [tile["id"] for tile in line["view"]["hand"]]
        assert line["score"] == {"win": 1, "draw": 0.5, "lose": 0}[line["outcome"]]
    call(play.replace("6", "8"))
    longer = lines_of((tmp_path / "moves.jsonl").read_text())
    assert longer[: len(lines)] == lines and sum(line["turn"] == 1 for line in longer) == 8

    # On a board of one cell, every game is the same.
    call("match alphabeta alphabeta --size 1 --k 1 --games 4 --nodes 9999 --record same.jsonl")
    assert len((tmp_path / "same.jsonl").read_text().splitlines()) == 1
    (tmp_path / "other.jsonl").write_text('{"mine": 1}')
    assert "line 1 is not one" in call(play.replace("moves", "other"), status=1)


def test_versions_play_a_round_robin_each_with_its_own_folder_and_variables(call, tmp_path):
    flags = f"--dir 2:old --env NOTE=all --env 1:NOTE=one --game ttt --games 2 {PATIENT}"
    table = json.loads(call(f"match ME ME alphabeta --round-robin --record games --json {flags}"))
    assert [row["against"] for row in table["agents"]] == [
        [None, 0.5, 0],
        [0.5, None, 0],
        [1, 1, None],
    ]
    notes = set()
    for record in (json.loads(file.read_text()) for file in saved(tmp_path)):
        notes |= {(record["players"][m["seat"]], m["info"].get("text")) for m in moves_of(record)}
    assert len(saved(tmp_path)) == table["games"] == 6
    assert notes == {
        (f"NOTE=one {COMMAND}", "one<new>"),
        (f"NOTE=all {COMMAND} in old", "allold"),
        ("alphabeta", None),
    }
    assert "there is no 3" in call("match ME safe --dir 3:old", status=2)
    assert "no folder older" in call("match ME safe --dir older", status=2)
    assert "a built-in agent has no" in call("match ME safe --env 2:A=1", status=2)


@pytest.mark.parametrize(
    ("fallback", "count", "words"),
    [("late", "late", "was late with"), ("panic", "panics", "panicked")],
)
def test_moves_that_the_sdk_made_for_an_agent_are_counted(call, fallback, count, words):
    play = f"match ME random --game ttt --games 2 {PATIENT}"
    ours, other = json.loads(call(play, "--json", FALLBACK=fallback))["agents"]
    assert ours[count] == ours["moves"] > 0 == other[count]
    assert words in call(play)
    found = json.loads(call("check ME --game ttt --init-ms 60000 --json", status=1))
    assert not found["passed"] and any(words in case["detail"] for case in found["cases"])


def test_the_check_of_a_program_that_loops_ends_with_its_first_case(call):
    found = json.loads(call("check ME --init-ms 60000 --json", status=1, LOOP="1"))
    assert [case["passed"] for case in found["cases"]] == [False] + [None] * 11


def test_solve_and_ttt_speak_the_move_files(call, turnstone, tmp_path):
    assert "best move: row 0 col 2\nin the move files: x1c" in call(
        "solve --moves", "x1a o2a, X1B o2b"
    )
    assert "x1a is on a cell that is taken" in call("solve --moves x1a,x1a", status=2)
    assert "x4a is off a board of 3" in call("solve --moves x4a", status=2)
    assert "`1a` is not a move" in call("solve --moves 1a", status=2)
    nodes = [
        json.loads(call(f"solve --size 6 --k 4 --json --cut-offs symmetry={switch}"))["nodes"]
        for switch in ("on", "off")
    ]
    assert nodes[0] < nodes[1]

    ttt = [turnstone.with_name("ttt"), "3", "3"]
    with subprocess.Popen([*ttt, "o", "--wait", "60"], cwd=tmp_path):
        subprocess.run([*ttt, "x", "--record", "game.json"], cwd=tmp_path, check=True)
    assert "follows the rules" in call("replay game.json --verify")
    assert call("solve --dir .").startswith("draw for o\nthe game is over")
    again = subprocess.run([*ttt, "x", "--record", "game.json"], cwd=tmp_path, capture_output=True)
    assert b"it exists" in again.stderr
