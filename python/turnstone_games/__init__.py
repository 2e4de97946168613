"""Turnstone's games, agents and referee, for search and learning in Python.

>>> import turnstone_games as tg
>>> state = tg.new("ttt")
>>> state.apply((1, 1))
>>> state.view(1)["board"]
['...', '.x.', '...']
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from ._native import (
    AGENTS,
    Agent,
    State,
    __version__,
    best_of_hand,
    draw_chance,
    games,
    hold_chance,
    new,
)
from .matches import Standing, match, play
from .messages import from_turn
from .moves import Cell, Move, Placement
from .records import Record, load

if TYPE_CHECKING:
    from .environments import Env, ParallelEnv

__all__ = [
    "AGENTS",
    "Agent",
    "Cell",
    "Move",
    "Placement",
    "Record",
    "Standing",
    "State",
    "__version__",
    "best_of_hand",
    "draw_chance",
    "env",
    "from_turn",
    "games",
    "hold_chance",
    "load",
    "match",
    "new",
    "parallel_env",
    "play",
]


def env(game: str, *, render_mode: str | None = None, **params: int) -> Env:
    """A game as a PettingZoo environment in which the seats take turns. It needs `pettingzoo`."""
    from .environments import Env

    return Env(game, render_mode, params)


def parallel_env(
    game: str = "ttt-simultaneous", *, render_mode: str | None = None, **params: int
) -> ParallelEnv:
    """The simultaneous game, as a PettingZoo environment in which both seats act at once."""
    from .environments import ParallelEnv

    return ParallelEnv(game, render_mode, params)
