"""Moves. Each is a tuple of two integers, so it can be compared, unpacked and used as a key."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple, SupportsIndex, Union


class Placement(NamedTuple):
    """A move in Tsuro: a tile of the hand, by its id, and 0 to 3 clockwise quarter turns."""

    tile: int
    rotation: int

    def to_json(self) -> dict[str, int]:
        """The move as the protocol has it."""
        return self._asdict()


class Cell(NamedTuple):
    """A move in tic-tac-toe. Row 0 is on top."""

    row: int
    col: int

    def to_json(self) -> dict[str, int]:
        """The move as the protocol has it."""
        return self._asdict()


Move = Union[Placement, Cell]
# What is taken for a move: any two integers, or the protocol's form.
MoveLike = Union[Sequence[SupportsIndex], Mapping[str, SupportsIndex]]
