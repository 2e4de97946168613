"""Each starter's rules, and the moves that its agent makes of them."""

import json
import random

import pytest
from starter_kit import ROOT, start, turn


def rotated(paths, rotation):
    for _ in range(rotation):
        turned = {(port + 2) % 8: (other + 2) % 8 for port, other in enumerate(paths)}
        paths = [turned[port] for port in range(8)]
    return paths


@pytest.fixture(scope="module")
def placements():
    """Every recorded placement, as its game, the view before it, and the record of it."""
    lines = (ROOT / "games/tests/vectors/tsuro-games.jsonl").read_text().splitlines()
    assert len(lines) == 150
    found = []
    for game in map(json.loads, lines):
        board = [[None] * game["size"] for _ in range(game["size"])]
        stones = game["stones"]
        for played in game["turns"]:
            if not played.get("forfeit"):
                found.append((game, {"board": board, "stones": stones}, played))
                paths = rotated(game["deck"][played["tile"]], played["rotation"])
                board = [row.copy() for row in board]
                board[played["row"]][played["col"]] = {"paths": paths}
            stones = played["stones"]
    return found


def answers(program, messages):
    out, _ = program.finish(0, *messages)
    return [json.loads(line) for line in out.splitlines()]


def test_tsuro_replays_the_recorded_games(probe, placements):
    queries = [
        {"view": view, "paths": game["deck"][played["tile"]]}
        | {key: played[key] for key in ("seat", "rotation", "row", "col")}
        for game, view, played in placements
    ]
    given = answers(probe("rules"), queries)
    for query, (_, view, played), (before, after) in zip(queries, placements, given):
        assert before == {"cell": None, "stones": view["stones"]}
        paths = rotated(query["paths"], query["rotation"])
        assert after == {"cell": paths, "stones": played["stones"]}
    assert len(given) == len(queries) > 0


def has_line_through(board, k, row, col):
    marked = {(r, c) for r, line in enumerate(board) for c, mark in enumerate(line) if mark == "*"}
    return any(
        all((row + (first + i) * down, col + (first + i) * right) in marked for i in range(k))
        for down, right in ((0, 1), (1, 0), (1, 1), (1, -1))
        for first in range(1 - k, 1)
    )


def test_tic_tac_toe_agrees_with_trying_every_line(probe):
    dice = random.Random(1)
    queries, expected = [], []
    for _ in range(600):
        size = dice.randint(1, 7)
        k = dice.randint(1, size)
        mark = dice.choice("xo")
        row, col = dice.randrange(size), dice.randrange(size)
        cells = [dice.choices("xo." + mark, k=size) for _ in range(size)]
        cells[row][col] = "."
        before = ["".join(line) for line in cells]
        cells[row][col] = mark
        after = ["".join(line) for line in cells]
        wins = has_line_through([line.replace(mark, "*") for line in after], k, row, col)
        queries.append({"view": {"board": before}, "k": k, "row": row, "col": col, "mark": mark})
        expected.append([{"board": before, "wins": wins}, {"board": after, "wins": wins}])
    assert {before["wins"] for before, _ in expected} == {True, False}
    assert answers(probe("rules"), queries) == expected


def test_the_agent_avoids_fatal_tsuro_moves(starter, probe, placements):
    """Offers the agent each move that was fatal in a recorded game, among others."""
    fatal = [(game, view, it) for game, view, it in placements if it["seat"] in it["out"]][:120]
    messages, queries = [], []
    for game, view, played in fatal:
        deck = [{"id": id, "paths": paths} for id, paths in enumerate(game["deck"])]
        legal = [{"tile": played["tile"], "rotation": rotation} for rotation in range(4)]
        setup = {"size": game["size"], "deck": deck, "starts": game["stones"]}
        messages += [start(1, game="tsuro", setup=setup, seat=played["seat"])]
        messages += [turn(2, view=view, legal=legal)]
        paths = game["deck"][played["tile"]]
        queries += [{**played, **move, "view": view, "paths": paths} for move in legal]
    outcomes = iter(answers(probe("rules"), queries))
    chosen = [reply["move"]["rotation"] for reply in answers(starter(), messages)[1::2]]
    escapes = 0
    for index, (_, _, played) in enumerate(fatal):
        safe = [way for way in range(4) if next(outcomes)[1]["stones"][played["seat"]]]
        assert chosen[index] in safe or not safe
        escapes += bool(safe)
    assert escapes >= 10


def test_the_agent_takes_a_win_and_else_blocks(starter):
    empty = "." * 100
    cases = [
        ("ttt", 3, ["oo.", "xx.", "x.."], (0, 2)),
        ("ttt", 3, ["xx.", ".o.", "..."], (0, 2)),
        ("ttt-simultaneous", 3, ["x..", "x..", ".oo"], (2, 0)),
        ("ttt", 5, [empty] * 99 + ["." * 95 + "xx.xx"], (99, 97)),
    ]
    agent = starter()
    for game, k, board, (row, col) in cases:
        agent.send(start(1, game=game, setup={"size": len(board), "k": k}), turn(2, board))
        assert agent.receive()["type"] == "ready"
        assert agent.receive()["move"] == {"row": row, "col": col}
