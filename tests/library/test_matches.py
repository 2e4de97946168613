"""The Python library's agents, matches and records, and its worked example."""

import json
import pickle
import shlex
import subprocess
import sys
import time
from pathlib import Path

import pytest
import turnstone_games as tg

EXAMPLE = Path(__file__).parents[2] / "python/examples/self_play.py"


def first(state):
    return state.legal()[0]


def test_a_built_in_agent_takes_a_win_and_says_what_it_is_worth():
    state = tg.new("ttt")
    for move in [(0, 0), (1, 0), (0, 1), (1, 1)]:
        state.apply(move)
    move, info = tg.Agent("alphabeta", nodes=1000).analyse(state)
    assert (move, info["value"]) == ((0, 2), 1)


@pytest.mark.parametrize("name", tg.AGENTS)
def test_each_built_in_agent_is_a_function_that_repeats_by_its_seed(name):
    game = {"alphabeta": "ttt", "threat": "ttt", "nash": "ttt-simultaneous"}.get(name, "tsuro")
    state = tg.new(game, seed=1)
    one, other = (tg.Agent(name, nodes=200, seed=1) for _ in range(2))
    moves = [one(state) for _ in range(5)]
    assert moves == [other(state) for _ in range(5)] and set(moves) <= set(state.legal())


def test_a_function_is_shown_its_own_view_and_no_other_hand():
    shown = []

    def spy(state):
        shown.append(state.clone())
        return first(state)

    right = 0
    for seed in range(20):
        record = tg.play("tsuro", [spy, spy], seed=seed)
        assert shown[0].view(0) == record.messages(1)[1]["view"]
        if len(shown) > 1:
            right += shown[0].view(1)["hand"] == shown[1].view(1)["hand"]
        shown.clear()
    assert right == 0


def test_in_the_simultaneous_game_each_function_is_the_one_to_move():
    seats = []

    def note_seat(state):
        seats.append(state.to_move())
        return state.legal()[-state.to_move()]

    tg.play("ttt-simultaneous", [note_seat, note_seat])
    assert seats == [0, 1] * 3


def test_a_functions_exception_ends_the_match():
    with pytest.raises(ZeroDivisionError):
        tg.play("ttt", ["random", lambda _: 1 / 0])


def test_a_match_gives_each_agent_each_seat():
    # Whoever moves first wins with `first`.
    assert [one.score for one in tg.match("ttt", [first, first], games=10)] == [0.5, 0.5]
    strong, weak = tg.match("tsuro", [tg.Agent("mcts", nodes=100), first], games=40, seed=1)
    assert (strong.name, weak.name) == ("mcts", "first") and strong.low > 0.5 > weak.high


def test_a_record_goes_to_the_program_and_back(turnstone, tmp_path):
    record = tg.play("tsuro", [first, "safe", "safe"], seed=2)
    assert record.final.scores() == record.scores == pickle.loads(pickle.dumps(record)).scores
    record.save(tmp_path / "game.json")
    command = [turnstone, "replay", tmp_path / "game.json", "--turn", "1", "--json"]
    start, turn = subprocess.check_output(command).splitlines()
    assert tg.from_turn(start, turn).view(0) == json.loads(turn)["view"]

    # As PowerShell's `>` saves it.
    (tmp_path / "wide.json").write_text(json.dumps(record.data), encoding="utf-16")
    assert tg.load(tmp_path / "wide.json").data == record.data
    (tmp_path / "cut.json").write_text(json.dumps({**record.data, "steps": []}))
    with pytest.raises(ValueError, match="cut.json: the steps stop"):
        tg.load(tmp_path / "cut.json")


def test_the_example_learns_to_beat_safe_through_the_server(turnstone, serve, tmp_path):
    example = [sys.executable, str(EXAMPLE)]
    subprocess.run([*example, "train", "--games", "300"], cwd=tmp_path, check=True)
    flags = f"--server {serve().address} --bots safe --matches 60 --seed 1 --init-ms 60000"
    command = [turnstone, "connect", shlex.join([*example, "play"]), *flags.split()]
    said = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert said.count(": win\n") >= 42


@pytest.mark.parametrize("game", ["ttt", "ttt-simultaneous"])
def test_a_function_is_told_its_clock_and_forfeits_if_it_runs_out(game):
    told = []

    def slow(state, clock_ms, time_ms):
        told.append((time_ms, clock_ms))
        time.sleep(clock_ms / 1000 + 0.01)
        return first(state)

    record = tg.play(game, [first, slow], clock_ms=600)
    assert [result["fault"] for result in record.data["results"]] == [None, "turn_timeout"]
    [(time_ms, clock_ms)] = told
    assert 0 < time_ms < clock_ms == 600
