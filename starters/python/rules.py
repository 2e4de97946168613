"""The rules that a search needs. `play` returns a new position, so there is nothing to undo."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

# A tile: paths[p] is the port joined to port p. Ports run clockwise from the top left:
#
#       0 1
#     7     2
#     6     3
#       5 4
Paths = list[int]

# A stone that leaves by port p enters the next cell by FACING[p], a step of STEPS[p // 2] away.
FACING = (5, 4, 7, 6, 1, 0, 3, 2)
STEPS = ((-1, 0), (0, 1), (1, 0), (0, -1))


class Stone(NamedTuple):
    """The cell that a stone faces, and the port by which it will enter."""

    row: int
    col: int
    port: int


def rotate(paths: Paths, rotation: int) -> Paths:
    """The tile after `rotation` clockwise quarter turns."""
    shift = 2 * rotation
    return [(paths[(port - shift) % 8] + shift) % 8 for port in range(8)]


def follow(board: list[list[Paths | None]], stone: Stone) -> Stone | None:
    """Where a stone's path ends: at an empty cell, or None if at the border."""
    row, col, port = stone
    while 0 <= row < len(board) and 0 <= col < len(board):
        paths = board[row][col]
        if paths is None:
            return Stone(row, col, port)
        way_out = paths[port]
        down, right = STEPS[way_out // 2]
        row, col, port = row + down, col + right, FACING[way_out]
    return None


@dataclass(frozen=True)
class Tsuro:
    """The tiles, by row and then column, and each seat's stone, which is None once it is out."""

    board: list[list[Paths | None]]
    stones: list[Stone | None]

    @staticmethod
    def from_view(view: dict[str, Any]) -> Tsuro:
        return Tsuro(
            [[cell["paths"] if cell else None for cell in row] for row in view["board"]],
            [Stone(at["row"], at["col"], at["port"]) if at else None for at in view["stones"]],
        )

    def play(self, seat: int, paths: Paths) -> Tsuro:
        """The position after `seat` lays a tile, already rotated, in front of its stone."""
        mover = self.stones[seat]
        if mover is None:
            raise ValueError(f"seat {seat} is out, and cannot move")
        board = [row.copy() for row in self.board]
        board[mover.row][mover.col] = paths
        return Tsuro(board, [follow(board, stone) if stone else None for stone in self.stones])


def other(mark: str) -> str:
    """The opponent's mark."""
    return "o" if mark == "x" else "x"


@dataclass(frozen=True)
class TicTacToe:
    """Rows of "x", "o" and ".", and how many in a line win."""

    board: list[str]
    k: int

    @staticmethod
    def from_view(view: dict[str, Any], k: int) -> TicTacToe:
        return TicTacToe(view["board"], k)

    def play(self, row: int, col: int, mark: str) -> TicTacToe:
        """The position with `mark` in that cell."""
        board = self.board.copy()
        board[row] = board[row][:col] + mark + board[row][col + 1 :]
        return TicTacToe(board, self.k)

    def wins(self, row: int, col: int, mark: str) -> bool:
        """Whether `mark` in that cell makes a winning line. Ask before or after `play`."""
        return self.line_length(row, col, mark) >= self.k

    def line_length(self, row: int, col: int, mark: str) -> int:
        """The longest unbroken line of `mark` through that cell, which counts as one of them."""
        return max(
            1 + self._run(row, col, down, right, mark) + self._run(row, col, -down, -right, mark)
            for down, right in ((0, 1), (1, 0), (1, 1), (1, -1))
        )

    def _run(self, row: int, col: int, down: int, right: int, mark: str) -> int:
        size, length = len(self.board), 0
        row, col = row + down, col + right
        while 0 <= row < size and 0 <= col < size and self.board[row][col] == mark:
            row, col, length = row + down, col + right, length + 1
        return length
