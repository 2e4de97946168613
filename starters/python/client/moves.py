"""Turns what `choose` returned into the move that is sent."""

from __future__ import annotations

import json
import operator
from collections.abc import Sequence
from typing import Any

from .messages import note, plain

MOVE_KEYS = {
    "tsuro": ("tile", "rotation"),
    "ttt": ("row", "col"),
    "ttt-simultaneous": ("row", "col"),
}


def as_move(value: Any, game: str) -> Any:
    """The JSON for `value`. What is no move goes as its `repr`, which the referee then quotes."""
    try:
        if game in MOVE_KEYS and not isinstance(value, dict):
            return from_numbers(value, MOVE_KEYS[game])
        json.dumps(value, default=plain, allow_nan=False)
        return value
    except (TypeError, ValueError):
        note(f"error: `choose` must return {advice(value)}")
        return f"{value!r:.100}"


def from_numbers(value: Any, keys: tuple[str, str]) -> dict[str, int]:
    """Reads an object with these fields, as `turnstone_games.Placement` is, or two integers."""
    if all(hasattr(value, key) for key in keys):
        return {key: operator.index(getattr(value, key)) for key in keys}
    first, second = value if isinstance(value, Sequence) else plain(value)
    return {keys[0]: operator.index(first), keys[1]: operator.index(second)}


def advice(value: Any) -> str:
    if value is None:
        return "one of `turn.legal` on every path, even when every move loses"
    if isinstance(value, (tuple, list)) and len(value) == 2:
        return "only the move, and not a value with it"
    return "one of `turn.legal`"
