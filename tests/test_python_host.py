"""How games/python/host.py turns a game's values into JSON, and a view back into Python."""

import base64
import collections
import dataclasses
import enum
import fractions
import os
import pickle
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[1] / "games/python"
HOST = runpy.run_path(str(FOLDER / "host.py"))
Suit = enum.Enum("Suit", "HEARTS")
Point = collections.namedtuple("Point", "row col")
Card = dataclasses.make_dataclass("Card", ["suit", "rank"])


class Node:
    def __init__(self):
        self.parent, self.depth = self, 1


@pytest.mark.parametrize(
    ("value", "data"),
    [
        ((1, ("a", None), [True, 0.5]), [1, ["a", None], [True, 0.5]]),
        ({10, 9}, [9, 10]),
        ({(1, 2): "X", 3: {"a": 1}}, {"1,2": "X", "3": {"a": 1}}),
        (Point(0, 0), {"row": 0, "col": 0}),
        (Card(Suit.HEARTS, fractions.Fraction(1, 2)), {"suit": "HEARTS", "rank": 0.5}),
        ([2**64 - 1, 2**64], [2**64 - 1, "18446744073709551616"]),
    ],
)
def test_an_action_has_the_documented_json(value, data):
    assert HOST["to_json"](value, True) == data


@pytest.mark.parametrize(
    ("value", "data"),
    [(Node(), {"parent": "<Node>", "depth": 1}), (float("nan"), "nan"), (object(), "<object>")],
)
def test_what_json_cannot_hold_is_described_in_a_view_and_refused_in_an_action(value, data):
    assert HOST["to_json"](value) == data
    with pytest.raises(HOST["RulesError"], match="cannot be sent"):
        HOST["to_json"](value, True)


def situation(packed):
    game = type("Game", (), {"initial": None, "view": None})
    turn = {"view": "as JSON", "legal": [[1, 2]], "forms": {"python": packed}}
    return HOST["Match"](game).situation(turn)


def test_a_view_keeps_its_types_and_cannot_run_code(tmp_path):
    view = ({1: frozenset("ab")}, collections.Counter("aab"))
    assert situation(HOST["pack"]((view, [[1, 2]]))) == (view, [[1, 2]])

    class Hostile:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    assert situation(base64.b64encode(pickle.dumps(Hostile()))) == ("as JSON", [(1, 2)])
    assert not (tmp_path / "ran").exists()


RULES = """
import collections, dataclasses, numpy
from cards import Suit
class Game:
    to_move = actions = result = terminal_test = utility = lambda *_: 0
    @dataclasses.dataclass
    class Hand:
        parts: list
VIEW = Game.Hand([Suit.HEARTS, collections.defaultdict(list, a=[1]), numpy.int8(3)])
"""
REFEREE = """
import host, numpy, sys
host.load_class("rules.py")
print(host.pack((sys.modules[host.MODULE].VIEW, numpy.eye(2, dtype="int8"))))
"""
AGENT = """
import host, rules
host.class_in(rules)
view, array = host.unpack(input())
assert view == rules.VIEW and view.parts[1]["b"] == []
assert (array.tolist(), array.dtype) == ([[1, 0], [0, 1]], "int8")
"""


def test_an_agent_gets_a_view_made_of_the_classes_that_it_imports(tmp_path):
    (tmp_path / "rules.py").write_text(RULES)
    (tmp_path / "cards.py").write_text("import enum\nclass Suit(enum.Enum): HEARTS = 1")
    (tmp_path / "host.py").write_text((FOLDER / "host.py").read_text())
    (tmp_path / "agent.py").write_text(AGENT)
    packed = subprocess.check_output([sys.executable, "-c", REFEREE], cwd=tmp_path)
    subprocess.run([sys.executable, "agent.py"], cwd=tmp_path, input=packed, check=True)
