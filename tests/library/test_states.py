"""The Python library's states, beside the referee and the starter's rules."""

import copy
import pickle
import random
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy
import pytest
import turnstone_games as tg

ROOT = Path(__file__).parents[2]


def random_play(game, seed, **params):
    """Each position of a random game, as a state of its own."""
    rng = random.Random(seed)
    state = tg.new(game, seed=seed, **params)
    while not state.is_over():
        yield state
        safe = [move for move in state.legal() if state.child(move).is_in(state.to_move())]
        state = state.child(rng.choice(safe or state.legal()))
    yield state


def test_the_examples_of_the_manual_run(tmp_path):
    blocks = re.findall(
        r"^```python\n(.*?)^```",
        (ROOT / "docs/students/reference/python.md").read_text(),
        re.M | re.S,
    )
    assert len(blocks) >= 3
    subprocess.run([sys.executable, "-c", "\n".join(blocks)], cwd=tmp_path, check=True)


def test_the_stubs_match_the_module(tmp_path):
    command = [sys.executable, "-m", "mypy.stubtest", "turnstone_games._native"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_the_library_loads_no_other_package():
    code = "import sys, turnstone_games; print({'numpy', 'pettingzoo'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"set()"


@pytest.mark.parametrize("game", tg.games())
def test_a_seed_gives_one_game_whose_scores_add_up(game):
    states = list(random_play(game, 1))
    assert states == list(random_play(game, 1))
    assert sum(states[-1].scores()) == 1 and min(states[-1].ranks()) == 1
    assert (states[-1].to_move(), states[-1].legal()) == (None, [])
    with pytest.raises(ValueError, match="not over"):
        states[0].scores()


def test_a_move_is_a_pair_in_any_form():
    state = tg.new("ttt")
    move = state.legal()[5]
    assert (move, move.to_json(), hash(move)) == ((1, 2), {"row": 1, "col": 2}, hash((1, 2)))
    assert pickle.loads(pickle.dumps(move)) == tg.Cell(row=1, col=2)
    forms = [move, [1, 2], {"row": 1, "col": numpy.int64(2)}, numpy.array([1, 2])]
    assert {state.child(form) for form in forms} == {state.child((1, 2))}
    assert state == tg.new("ttt") != state.child(move)


@pytest.mark.parametrize(
    ("attempt", "words"),
    [
        (lambda: tg.new("tsruo"), 'did you mean "tsuro"'),
        (lambda: tg.new("tsuro", sise=5), 'did you mean "size"'),
        (lambda: tg.new("tsuro", seats=9), "`seats` must be 2 to 8"),
        (lambda: tg.new("ttt", size=2.5), "must be a whole number"),
        (lambda: tg.new("ttt").child((3, 0)), "off the board"),
        (lambda: tg.new("ttt").child((-1, 0)), "out of range"),
        (lambda: tg.new("ttt").child(4), r"two integers, \(row, col\)"),
        (lambda: tg.new("ttt").child((0, 0), seat=1), "not seat 1's turn"),
        (lambda: tg.new("tsuro").child((200, 0)), "not in the hand"),
        (lambda: tg.new("tsuro").view(2), "seats are 0 to 1"),
        (lambda: tg.new("ttt", size=1).child((0, 0)).child((0, 0)), "is over"),
        (lambda: tg.from_turn({"type": "turn"}, {}), "not a `start`"),
        (lambda: tg.Agent("minimax")(tg.new("ttt")), "plays tsuro"),
        (lambda: tg.play("ttt", ["random", lambda _: (9, 9)]), "in seat 1: .* off the board"),
        (lambda: tg.play("ttt", ["random"] * 3), "`seats` must be 2"),
    ],
)
def test_a_mistake_is_named(attempt, words):
    with pytest.raises((ValueError, TypeError), match=words):
        attempt()


def test_the_same_position_has_the_same_hash_however_it_was_reached():
    start = tg.new("ttt")
    one = start.child((0, 0)).child((1, 1)).child((2, 2))
    other = start.child((2, 2)).child((1, 1)).child((0, 0))
    assert one.hash() == other.hash() == copy.deepcopy(one).hash() != start.hash()


def test_a_sample_keeps_a_seats_view_and_the_turn_and_draws_the_rest_afresh():
    for state in random_play("tsuro", 3, seats=4):
        for seat in range(4):
            sample = state.sample(seat)
            assert (sample.view(seat), sample.to_move()) == (state.view(seat), state.to_move())
    state = tg.new("tsuro", seed=1)
    hands = {str(state.sample(0, seed).view(1)["hand"]) for seed in range(20)}
    assert len(hands) == 20

    chosen = tg.new("ttt-simultaneous").child((1, 1))
    boards = {str(chosen.sample(1, seed).child((0, 0)).view(0)["board"]) for seed in range(200)}
    assert len(boards) == 9


def test_the_tile_odds_are_those_of_the_samples():
    state = tg.new("tsuro", size=4, seed=1)
    view = state.view(0)
    tile = view["unseen"][0]
    hands = [state.sample(0, seed).view(1)["hand"] for seed in range(2000)]
    held = sum(tile in [one["id"] for one in hand] for hand in hands)
    assert held / 2000 == pytest.approx(tg.hold_chance(view, 1, tile), abs=0.04)
    assert tg.draw_chance(view, tile) == 1 / 12
    assert tg.best_of_hand(4, 3) == [0.75, 0.25, 0, 0]


def test_a_turn_of_another_match_is_refused():
    start, _ = tg.play("tsuro", ["safe"] * 2, seed=1).messages(1)
    for params in ({"size": 4}, {"size": 7}, {"seats": 3}):
        view = tg.new("tsuro", **params).view(0)
        with pytest.raises(ValueError, match="not one of seat 0"):
            tg.from_turn(start, {"view": view})
    with pytest.raises(ValueError, match="not one of seat 0"):
        start = {"game": "ttt", "seat": 0, "setup": {"size": 3, "k": 3}}
        tg.from_turn(start, {"view": tg.new("ttt", size=4).view(0)})


def test_a_picture_has_every_tile_and_each_stone_that_is_in():
    for seed in range(10):
        for laid, state in enumerate(random_play("tsuro", seed, seats=5)):
            elements = list(ElementTree.fromstring(state._repr_svg_()).iter())
            assert sum(element.tag.endswith("use") for element in elements) == laid
            stones = [int(one.get("data-seat")) for one in elements if one.get("data-seat")]
            assert stones == [seat for seat in range(5) if state.is_in(seat)]
    assert str(tg.new("ttt", size=2).child((0, 1))) == "  0 1\n0 . x\n1 . .\n"


def test_the_starters_rules_agree_with_the_referees(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "starters/python")
    import rules

    ties = passes = 0
    for seed in range(300):
        seats = 2 + seed % 7
        record = tg.play("tsuro", ["safe"] * seats, seed=seed, size=3 + seed % 4)
        deck = record.data["setup"]["deck"]
        game = rules.TsuroGame.from_view(record.messages(1)[1]["view"], 0)
        for number, step in enumerate(record.moves, 1):
            view = record.messages(number)[1]["view"]
            assert {game} == {rules.TsuroGame.from_view(view, step["seat"])}
            passes += any(at and not held for at, held in zip(view["stones"], view["hand_sizes"]))
            tile, rotation = step["move"]["tile"], step["move"]["rotation"]
            for other in view["unseen"][:1]:
                assert rules.hold_chance(view, 1, other) == pytest.approx(
                    tg.hold_chance(view, 1, other)
                )
                assert rules.draw_chance(view, other) == tg.draw_chance(view, other)
            game = game.play(rules.rotate(deck[tile]["paths"], rotation))
        assert game.is_over() and [game.score(seat) for seat in range(seats)] == record.scores
        ties += len(game.winners) > 1
    assert ties > 10 and passes > 10
    assert rules.best_of_hand(9, 3) == pytest.approx(tg.best_of_hand(9, 3))

    for seed in range(50):
        for state in random_play("ttt", seed):
            position = rules.TicTacToe.from_view(state.view(0), 3)
            assert position.is_over() == state.is_over() and position in {position}
            if not state.is_over():
                assert position.to_move() == "xo"[state.to_move()]
                assert position.cells(".") == state.legal()
        assert position.winner() == {1: "x", 0.5: None, 0: "o"}[state.scores()[0]]
