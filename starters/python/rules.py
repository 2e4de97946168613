"""The rules that a search needs. `play` returns a new position, so there is nothing to undo.

Positions can be keys of a dictionary, as in a transposition table.
"""

from __future__ import annotations

from dataclasses import dataclass
from math import comb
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

    def __hash__(self) -> int:
        tiles = (paths and tuple(paths) for row in self.board for paths in row)
        return hash((*tiles, *self.stones))


@dataclass(frozen=True)
class TsuroGame:
    """A position, with what else all seats know: who moves next, and how many tiles each holds."""

    position: Tsuro
    # None once the game is over.
    to_move: int | None
    hand_sizes: tuple[int, ...]
    pile: int
    # The seats that are owed a tile, first served first.
    waiting: tuple[int, ...]
    # Empty until the game is over.
    winners: tuple[int, ...] = ()

    @staticmethod
    def from_view(view: dict[str, Any], seat: int) -> TsuroGame:
        """The game on the turn of `seat`, whose view this is."""
        hand_sizes, waiting = tuple(view["hand_sizes"]), tuple(view["waiting"])
        return TsuroGame(Tsuro.from_view(view), seat, hand_sizes, view["pile"], waiting)

    def play(self, paths: Paths) -> TsuroGame:
        """The game after the seat to move lays a tile, already rotated, and tiles are drawn."""
        mover = self.to_move
        if mover is None:
            raise ValueError("the game is over")
        after = self.position.play(mover, paths)
        seats = range(len(after.stones))
        still_in = [seat for seat in seats if after.stones[seat]]

        hands, pile = list(self.hand_sizes), self.pile
        hands[mover] -= 1
        for seat in seats:
            if seat not in still_in:
                pile += hands[seat]
                hands[seat] = 0
        waiting = [seat for seat in (*self.waiting, mover) if seat in still_in]
        while waiting and pile and len(still_in) > 1:
            hands[waiting.pop(0)] += 1
            pile -= 1

        # A seat with no tile passes.
        can_move = [seat for seat in (*seats[mover + 1 :], *seats[: mover + 1]) if hands[seat]]
        if len(still_in) > 1 and can_move:
            return TsuroGame(after, can_move[0], tuple(hands), pile, tuple(waiting))
        # If the last stones go out on one tile, they tie.
        winners = still_in or [seat for seat in seats if self.position.stones[seat]]
        return TsuroGame(after, None, tuple(hands), pile, tuple(waiting), tuple(winners))

    def is_over(self) -> bool:
        return self.to_move is None

    def score(self, seat: int) -> float:
        """A seat's share of the win, once the game is over."""
        return 1 / len(self.winners) if seat in self.winners else 0


def hold_chance(view: dict[str, Any], opponent: int, tile: int) -> float:
    """The chance that another seat holds a tile."""
    held: int = view["hand_sizes"][opponent]
    return held / len(view["unseen"]) if tile in view["unseen"] else 0


def draw_chance(view: dict[str, Any], tile: int) -> float:
    """The chance that a tile is the next to be drawn."""
    return 1 / len(view["unseen"]) if view["pile"] and tile in view["unseen"] else 0


def best_of_hand(unseen: int, held: int) -> list[float]:
    """For `unseen` tiles sorted best first, the chance that each is the best in a hand of `held`.

    A tile is the best if the hand holds it, and the rest of the hand is from the worse tiles.
    """
    return [comb(worse, held - 1) / comb(unseen, held) for worse in reversed(range(unseen))]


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

    def __hash__(self) -> int:
        return hash((*self.board, self.k))

    def cells(self, mark: str) -> list[tuple[int, int]]:
        """The row and column of each cell that holds `mark`. Those of "." are the legal moves."""
        rows = enumerate(self.board)
        return [(row, col) for row, line in rows for col, held in enumerate(line) if held == mark]

    def to_move(self) -> str:
        """The mark that moves next, if the seats take turns."""
        marks = "".join(self.board)
        return "x" if marks.count("x") == marks.count("o") else "o"

    def winner(self) -> str | None:
        """The mark that has a line. This reads the whole board; `wins` is quicker after a move."""
        for mark in "xo":
            if any(self.wins(row, col, mark) for row, col in self.cells(mark)):
                return mark
        return None

    def is_over(self) -> bool:
        """Whether there is a line, or else a full board, which is a draw."""
        return not any("." in line for line in self.board) or self.winner() is not None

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
