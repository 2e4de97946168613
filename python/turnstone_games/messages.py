"""From the protocol's messages to a state."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from ._native import State, sample_view


def from_turn(start: object, turn: object, *, seed: int | None = None) -> State:
    """A state that fits a `start` and a `turn`, with the hidden tiles drawn at random.

    Each may be a dictionary, a line of JSON, or the Python starter's own `Start` or `Turn`.
    """
    game, setup, seat = fields_of(start, "start", ["game", "setup", "seat"])
    [view] = fields_of(turn, "turn", ["view"])
    return sample_view(game, setup, view, seat, seed)


def fields_of(message: object, kind: str, keys: list[str]) -> list[Any]:
    if isinstance(message, (str, bytes)):
        message = json.loads(message)
    fields = message if isinstance(message, Mapping) else getattr(message, "__dict__", {})
    for key in keys:
        if key not in fields:
            raise ValueError(f"this is not a `{kind}`: it has no `{key}`")
    return [fields[key] for key in keys]
