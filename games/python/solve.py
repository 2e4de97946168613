"""The exact solver for a small game in one Python file: for `turnstone solve` and test positions.

A value is a player's expected share of the win, when every player plays for its own share. With
three players or more, one may have equally good moves that differ for the others. So each value is
a range, from the least to the most that such choices can make of it. With two, the ends are equal.

A node is one call of `result`.
"""

from __future__ import annotations

import math
import time
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

# Values that are closer than this are equal.
TIE = 1e-9
# Python's own limit on recursion is 1000.
MAX_DEPTH = 400
# This many solved states usually fit in the memory that a game may use.
MOST_STATES = 400_000


class Solved(NamedTuple):
    """A state's value for each seat."""

    least: tuple[float, ...]
    most: tuple[float, ...]
    # It is the same for states from which the game can go in just the same ways, such as a board
    # and its reflection.
    shape: int


class UnprovedError(Exception):
    """Ends a search. Its argument is the cause: "too_large", "repeats" or "out_of_time"."""


def answer(game: Any, request: Mapping[str, Any]) -> dict[str, Any]:
    """Answers a request about the state that its `path` leads to."""
    state = game.initial
    for index in request["path"]:
        state = game.result(state, options(game, state)[index][0])
    if request["ask"] == "equivalents":
        after = [frozen(game.result(state, action)) for action in game.actions(state)]
        return {"groups": [after.index(one) for one in after]}
    return Solver.of(game, request).answer(state, request["nodes"], request["most_seconds"])


def options(game: Any, state: Any) -> list[tuple[Any, float]]:
    """The actions, or the outcomes that chance can give, each with its weight."""
    if game.to_move(state) == "chance":
        return [(outcome, float(weight)) for outcome, weight in game.chances(state) if weight]
    return [(action, 1.0) for action in game.actions(state)]


def frozen(value: Any, within: tuple[int, ...] = ()) -> Any:
    """A key that is equal for equal states, even if they hold lists or dictionaries.

    `within` has the ids of the values that contain this one.
    """
    own_hash: Any = type(value).__hash__
    if own_hash is not None and own_hash is not object.__hash__:
        try:
            hash(value)
            return value
        except TypeError:
            pass  # It is a tuple that holds a list, for example.
    if id(value) in within:
        return within.index(id(value))
    within += (id(value),)
    if isinstance(value, Mapping):
        return frozenset((key, frozen(part, within)) for key, part in value.items())
    if isinstance(value, set):
        return frozenset(value)
    if hasattr(value, "tolist"):
        return frozen(value.tolist())
    parts = tuple(frozen(part, within) for part in value) if hasattr(value, "__iter__") else ()
    names = [*getattr(value, "__dict__", ()), *getattr(value, "__slots__", ())]
    fields = tuple((name, frozen(getattr(value, name, None), within)) for name in names)
    if parts or fields or own_hash is None:
        return type(value), parts, fields
    return value


class Solver:
    """Works back from the end of the game. What it has solved is kept for the next request."""

    latest: Solver | None = None

    def __init__(self, game: Any, settings: Any, needs_shapes: bool) -> None:
        self.game = game
        self.settings = settings
        # A shape needs every move. Without shapes, a move that surely wins ends the search.
        self.needs_shapes = needs_shapes
        self.players = list(getattr(game, "players", [0, 1]))
        self.solved: dict[Hashable, Solved] = {}
        # The states on the way to the one that is being solved.
        self.open: set[Hashable] = set()
        self.nodes = 0
        self.most_nodes = 0
        self.deadline = math.inf

    @classmethod
    def of(cls, game: Any, request: Mapping[str, Any]) -> Solver:
        settings = request["params"], request["needs_shapes"]
        kept = cls.latest
        if kept is None or kept.settings != settings or len(kept.solved) > MOST_STATES // 2:
            kept = cls.latest = cls(game, settings, request["needs_shapes"])
        return kept

    def answer(self, state: Any, nodes: int, seconds: float | None) -> dict[str, Any]:
        """The range of the mover's share after each action, or else why there is no proof."""
        game = self.game
        self.nodes, self.most_nodes, self.open = 0, nodes, {frozen(state)}
        self.deadline = time.monotonic() + (math.inf if seconds is None else seconds)
        seat = self.players.index(game.to_move(state))
        try:
            states = [self.result(state, action) for action in game.actions(state)]
            after = [self.solve(one) for one in states]
        except UnprovedError as error:
            return {"unproved": error.args[0], "nodes": self.nodes}
        except MemoryError:
            self.solved.clear()
            return {"unproved": "too_large", "nodes": self.nodes}
        return {
            "values": [(one.least[seat], one.most[seat]) for one in after],
            "glances": [self.glance(one, seat) for one in states],
            "shape": self.choice(seat, after).shape % 2**64,
            "nodes": self.nodes,
        }

    def result(self, state: Any, action: Any) -> Any:
        if self.nodes >= self.most_nodes or len(self.solved) >= MOST_STATES:
            raise UnprovedError("too_large")
        if time.monotonic() >= self.deadline:
            raise UnprovedError("out_of_time")
        self.nodes += 1
        return self.game.result(state, action)

    def shares(self, state: Any) -> tuple[float, ...]:
        """Each seat's share of the win in a finished game."""
        utilities = [self.game.utility(state, player) for player in self.players]
        best = max(utilities)
        return tuple(1 / utilities.count(best) if one == best else 0.0 for one in utilities)

    def solve(self, state: Any) -> Solved:
        game = self.game
        if game.terminal_test(state):
            shares = self.shares(state)
            return Solved(shares, shares, hash(shares))
        key = frozen(state)
        if key in self.solved:
            return self.solved[key]
        if key in self.open:
            raise UnprovedError("repeats")
        if len(self.open) >= MAX_DEPTH:
            raise UnprovedError("too_large")
        self.open.add(key)
        player = game.to_move(state)
        seat = None if player == "chance" else self.players.index(player)
        after, weights = [], []
        for step, weight in options(game, state):
            after.append(self.solve(self.result(state, step)))
            weights.append(weight)
            if seat is not None and not self.needs_shapes and after[-1].least[seat] > 1 - TIE:
                break
        self.open.remove(key)
        self.solved[key] = self.draw(after, weights) if seat is None else self.choice(seat, after)
        return self.solved[key]

    def choice(self, seat: int, after: Sequence[Solved]) -> Solved:
        """The value of a state in which `seat` chooses among these."""
        sure = max(one.least[seat] for one in after)
        possible = [one for one in after if one.most[seat] > sure - TIE]
        least = [min(shares) for shares in zip(*(one.least for one in possible))]
        most = [max(shares) for shares in zip(*(one.most for one in possible))]
        least[seat] = sure
        shape = hash((seat, *sorted(one.shape for one in after)))
        return Solved(tuple(least), tuple(most), shape)

    def draw(self, after: Sequence[Solved], weights: Sequence[float]) -> Solved:
        """The value of a state in which chance chooses among these."""
        total = sum(weights)
        chances = [weight / total for weight in weights]
        least = weighted_sums([one.least for one in after], chances)
        most = weighted_sums([one.most for one in after], chances)
        shape = hash(tuple(sorted((one.shape, chance) for one, chance in zip(after, chances))))
        return Solved(least, most, shape)

    def glance(self, state: Any, seat: int) -> float:
        """What `seat` makes of a state by looking only for a reply that ends the game."""
        game = self.game
        if game.terminal_test(state):
            return self.shares(state)[seat]
        even = 1 / len(self.players)
        if game.to_move(state) in ("chance", self.players[seat]):
            return even
        replies = (game.result(state, action) for action in game.actions(state))
        return min([even] + [self.shares(one)[seat] for one in replies if game.terminal_test(one)])


def weighted_sums(rows: Sequence[Sequence[float]], weights: Sequence[float]) -> tuple[float, ...]:
    """The sum of each column, with a weight for each row."""
    columns = zip(*rows)
    return tuple(sum(cell * weight for cell, weight in zip(one, weights)) for one in columns)
