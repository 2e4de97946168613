"""Each starter's rules, and the moves that its agent makes of them."""

import itertools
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
def recorded_games():
    lines = (ROOT / "games/tests/vectors/tsuro-games.jsonl").read_text().splitlines()
    assert len(lines) == 150
    return [json.loads(line) for line in lines]


@pytest.fixture(scope="module")
def placements(recorded_games):
    """Every recorded placement, as its game, the view before it, and the record of it."""
    found = []
    for game in recorded_games:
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
        {"ask": "tsuro", "view": view, "paths": game["deck"][played["tile"]]}
        | {key: played[key] for key in ("seat", "rotation", "row", "col")}
        for game, view, played in placements
    ]
    given = answers(probe("rules"), queries)
    for query, (_, view, played), (before, after) in zip(queries, placements, given):
        assert before == {"cell": None, "stones": view["stones"]}
        paths = rotated(query["paths"], query["rotation"])
        assert after == {"cell": paths, "stones": played["stones"]}
    assert len(given) == len(queries) > 0


def whole_game(game):
    """A query for a recorded game up to any forfeit, and the answer that the record gives."""
    size, seats = game["size"], len(game["stones"])
    hands = [sum(to == seat for to, _ in game["deal"]) for seat in range(seats)]
    view = {
        "board": [[None] * size] * size,
        "stones": game["stones"],
        "hand_sizes": hands.copy(),
        "pile": len(game["deck"]) - sum(hands),
        "waiting": [*range(seats), *range(seats), *range(seats)][sum(hands) :],
    }
    turns = list(itertools.takewhile(lambda played: not played.get("forfeit"), game["turns"]))
    movers = [played["seat"] for played in game["turns"]] + [-1]
    steps = []
    for laid, played in enumerate(turns, 1):
        hands[played["seat"]] -= 1
        for seat, _ in played["draws"]:
            hands[seat] += 1
        for seat in played["out"]:
            hands[seat] = 0
        steps.append([movers[laid], len(game["deck"]) - laid - sum(hands), *hands])
    winners = game["winners"] if turns == game["turns"] else []
    scores = [1 / len(winners) if seat in winners else 0 for seat in range(seats)]
    tiles = [rotated(game["deck"][played["tile"]], played["rotation"]) for played in turns]
    query = {"ask": "game", "view": view, "seat": movers[0], "tiles": tiles}
    return query, {"steps": steps, "scores": scores, "keys": len(steps) + 1}


def test_the_order_of_play_and_the_scores_are_those_of_the_recorded_games(probe, recorded_games):
    queries, expected = zip(*map(whole_game, recorded_games))
    assert sum(0.5 in game["scores"] for game in expected) >= 5
    assert answers(probe("rules"), queries) == list(expected)


def test_the_tile_odds_agree_with_counting_every_hand(probe):
    queries, expected = [], []
    for count, held, tile in itertools.product(range(3, 9), (1, 2, 3), (0, 1)):
        unseen = list(range(1, count + 1))
        hands = list(itertools.combinations(unseen, held))
        view = {"unseen": unseen, "hand_sizes": [0, held], "pile": count - held}
        queries.append({"ask": "odds", "view": view | {"hand": [{"id": 0}] * held}, "tile": tile})
        piles = [[one for one in unseen if one not in hand] for hand in hands]
        holds = sum(tile in hand for hand in hands)
        draws = sum(1 / len(pile) for pile in piles if tile in pile)
        is_best = [sum(min(hand) == one for hand in hands) for one in unseen]
        expected.append(pytest.approx([ways / len(hands) for ways in (holds, draws, *is_best)]))
    assert answers(probe("rules"), queries) == expected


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
        move = {"row": row, "col": col, "mark": mark}
        queries.append({"ask": "ttt", "view": {"board": before}, "k": k, **move})
        expected.append([{"board": before, "wins": wins}, {"board": after, "wins": wins}])
    assert {before["wins"] for before, _ in expected} == {True, False}
    assert answers(probe("rules"), queries) == expected


def test_tic_tac_toe_knows_the_mover_and_the_end(probe):
    dice = random.Random(2)
    queries, expected = [], []
    for size, k in [(3, 3), (4, 3), (4, 4)] * 20:
        cells = [["."] * size for _ in range(size)]
        empty = [[row, col] for row in range(size) for col in range(size)]
        for mark, following in itertools.cycle(["xo", "ox"]):
            row, col = empty.pop(dice.randrange(len(empty)))
            cells[row][col] = mark
            board = ["".join(line) for line in cells]
            wins = has_line_through([line.replace(mark, "*") for line in board], k, row, col)
            queries.append({"ask": "outcome", "view": {"board": board}, "k": k})
            expected.append([following, mark if wins else ".", wins or not empty, empty.copy()])
            if wins or not empty:
                break
    assert {winner for _, winner, is_over, _ in expected if is_over} == {"x", "o", "."}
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
        queries += [
            {**played, **move, "ask": "tsuro", "view": view, "paths": paths} for move in legal
        ]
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
