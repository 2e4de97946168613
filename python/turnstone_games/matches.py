"""Matches among Python functions and built-in agents, with no process or socket."""

from __future__ import annotations

import inspect
import json
import random
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import NamedTuple, Union

from . import _native
from ._native import Agent, State
from .moves import MoveLike
from .records import Record

# A function from a state to a move, or a built-in agent's name.
Player = Union[Callable[..., MoveLike], str]


class Standing(NamedTuple):
    """An agent's mean share of the win, and its 95% interval."""

    name: str
    score: float
    low: float
    high: float


def named(player: Player) -> tuple[str, Callable[..., MoveLike]]:
    function = Agent(player) if isinstance(player, str) else player
    if isinstance(function, Agent):
        return function.name, function
    if not callable(function):
        raise TypeError(f"an agent is a function or a built-in agent's name, not {player!r}")
    return getattr(function, "__name__", type(function).__name__), function


def timed(function: Callable[..., MoveLike]) -> Callable[..., MoveLike]:
    """Gives `function` a turn's `time_ms` and `clock_ms`, if it has parameters of those names."""
    if isinstance(function, Agent):
        return function
    wanted = inspect.signature(function).parameters

    def call(state: State, time_ms: int, clock_ms: int) -> MoveLike:
        times = {"time_ms": time_ms, "clock_ms": clock_ms}
        return function(state, **{name: ms for name, ms in times.items() if name in wanted})

    return call


def play(game: str, agents: Sequence[Player], *, seed: int | None = None, **params: int) -> Record:
    """Plays one match, with `agents` in seat order.

    A function gets a state that is sampled from its seat's view. Its exception ends the match, and
    an illegal move raises ValueError. It has no time limit, unless `clock_ms` gives each seat a
    clock for the whole game, with any `increment_ms`. A seat that runs out then forfeits.
    """
    seed = random.getrandbits(32) if seed is None else seed
    seats = [named(agent) for agent in agents]
    if params.get("clock_ms") is not None:
        seats = [(name, timed(function)) for name, function in seats]
    return Record(json.loads(_native.play(game, seats, seed, params)))


def match(
    game: str, agents: Sequence[Player], games: int = 100, *, seed: int | None = None, **params: int
) -> list[Standing]:
    """Compares agents, as `turnstone match` does.

    Each deal is played with each agent in each seat, so `games` is rounded up to whole deals.
    """
    seats = len(agents)
    if games < 1 or seats < 2:
        raise ValueError("a match needs one game or more, and two agents or more")
    rng = random.Random(seed)
    by_deal: list[list[float]] = [[] for _ in agents]
    for _ in range(0, games, seats):
        deal = rng.getrandbits(32)
        # Rotation alone would give each agent the same neighbours in every game.
        seating = rng.sample(range(seats), seats)
        totals = [0.0] * seats
        for _ in range(seats):
            record = play(game, [agents[agent] for agent in seating], seed=deal, **params)
            for agent, score in zip(seating, record.scores):
                totals[agent] += score
            seating.append(seating.pop(0))
        for samples, total in zip(by_deal, totals):
            samples.append(total / seats)
    standings = []
    for player, samples in zip(agents, by_deal):
        score = fmean(samples)
        low, high = _native.interval(samples, seats)
        standings.append(Standing(named(player)[0], score, min(low, score), max(high, score)))
    return standings
