"""Match records, as `turnstone replay` and `review` read them."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

from ._native import State, last_state, sent_lines
from .messages import from_turn


class Record:
    """A finished match, which has been checked against the rules.

    `data` is its JSON, and `final` its last position. `players` and `scores` are by seat.
    """

    def __init__(self, data: dict[str, Any]) -> None:
        self.data = data
        self.final: State = last_state(json.dumps(data))
        self.players: list[str] = data["players"]
        self.scores: list[float] = [result["score"] for result in data["results"]]

    @property
    def moves(self) -> list[dict[str, Any]]:
        """Each move's `seat`, `move`, `think_ms` and any `info`. Turn N's is at N - 1."""
        return [step for step in self.data["steps"] if step["kind"] == "move"]

    def messages(self, turn: int, seat: int | None = None) -> tuple[dict[str, Any], dict[str, Any]]:
        """The `start` and the `turn` that were sent for the match's move of this number, from 1."""
        start, request = sent_lines(json.dumps(self.data), turn, seat)
        return json.loads(start), json.loads(request)

    def state(self, turn: int, seat: int | None = None, *, seed: int | None = None) -> State:
        """The position before that move, with what its mover could not see drawn at random."""
        return from_turn(*self.messages(turn, seat), seed=seed)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the record to a file."""
        Path(path).write_text(json.dumps(self.data) + "\n", encoding="utf-8")

    def _repr_svg_(self) -> str:
        return self.final.svg()

    def __reduce__(self) -> tuple[type[Record], tuple[dict[str, Any]]]:
        return Record, (self.data,)

    def __repr__(self) -> str:
        scores = ", ".join(f"{name} {score:g}" for name, score in zip(self.players, self.scores))
        return f"<Record of {self.final.game}: {scores}>"


def load(path: str | os.PathLike[str]) -> Record:
    """Reads a record from `turnstone match --record`, a replay's page or `Record.save`."""
    try:
        return Record(json.loads(Path(path).read_bytes()))
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
