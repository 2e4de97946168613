"""Connect Four, on a board of any size."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, NamedTuple

DIRECTIONS = [(0, 1), (1, 0), (1, 1), (1, -1)]
# For each player, what turns a board into binary digits with a 1 for each of their discs.
DIGITS = [bytes.maketrans(b"01.", b"100"), bytes.maketrans(b"01.", b"010")]
# What `evaluate` gives for a line with only one player's discs in it, and more for two of them.
OPEN_LINE, PAIR = 2, 3
# What it gives for having the next move.
TO_MOVE = 7
# What it gives for a threat in a row that suits its player, for one on top of another, and a win.
GOOD_THREAT, STACKED_THREAT, WIN = 30, 35, 1000


class State(NamedTuple):
    board: str  # row by row from the top: "0", "1" or "."
    player: int
    winner: int | None


class Game:
    """Drop a disc into a column. The first to have k discs in a line wins."""

    def __init__(self, rows: int = 6, cols: int = 7, k: int = 4) -> None:
        if not (2 <= rows <= 64 and 2 <= cols <= 64 and 2 <= k <= max(rows, cols)):
            raise ValueError("rows and cols are from 2 to 64, and k from 2 to the larger of them")
        self.rows, self.cols = rows, cols
        self.initial = State("." * (rows * cols), 0, None)
        self.grid = grid_of(rows, cols, k)

    def to_move(self, state: State) -> int:
        return state.player

    def actions(self, state: State) -> list[int]:
        return [col for col, top in enumerate(state.board[: self.cols]) if top == "."]

    def result(self, state: State, col: int) -> State:
        board, player, _ = state
        cell = board[col :: self.cols].rindex(".") * self.cols + col
        board = board[:cell] + "01"[player] + board[cell + 1 :]
        ours = discs(board, player)
        for line in self.grid.lines_through[cell]:
            if ours & line == line:
                return State(board, 1 - player, player)
        return State(board, 1 - player, None)

    def terminal_test(self, state: State) -> bool:
        return state.winner is not None or "." not in state.board

    def utility(self, state: State, player: int) -> int:
        if state.winner is None:
            return 0
        return 1 if state.winner == player else -1

    def evaluate(self, state: State, player: int) -> int:
        """Counts open lines, and threats: the empty cells that would complete a line."""
        mover = state.player
        lead = self.lead(mover, discs(state.board, mover), discs(state.board, 1 - mover))
        return lead if player == mover else -lead

    def lead(self, mover: int, our_discs: int, their_discs: int) -> int:
        """How far the mover is ahead, once every threat that must be blocked has been."""
        ours, theirs = prospects(self.grid, our_discs), prospects(self.grid, their_discs)
        empty = self.grid.cells ^ our_discs ^ their_discs
        later = empty & (empty >> self.cols)
        playable = empty ^ later
        if ours.threats & playable:
            return WIN
        if to_block := theirs.threats & playable:
            # If there are two, the one that is left wins.
            return -self.lead(1 - mover, their_discs, our_discs | to_block & -to_block)
        ahead = self.worth(mover, ours, theirs, later) - self.worth(1 - mover, theirs, ours, later)
        return ahead + TO_MOVE

    def worth(self, player: int, own: Prospects, other: Prospects, later: int) -> int:
        """What a player's discs are worth. `later` is the empty cells that cannot be filled yet."""
        unblocked = ~other.lines
        worth = OPEN_LINE * count(own.lines & unblocked) + PAIR * count(own.pairs & unblocked)
        # Play seldom reaches a threat that is on top of one of the other player's.
        threats = own.threats & later & ~((other.threats & later) >> self.cols)
        if threats:
            worth += GOOD_THREAT * count(threats & self.grid.good_rows[player])
            worth += STACKED_THREAT * count(threats & threats >> self.cols)
        return worth

    def picture(self, state: State) -> dict[str, Any]:
        """A click anywhere in a column stands for that column."""
        starts = range(0, len(state.board), self.cols)
        return {"rows": [state.board[at : at + self.cols] for at in starts], "click": "col"}


class Grid:
    """The lines of a board. For speed, a set of cells is a number in which bit n is cell n."""

    def __init__(self, rows: int, cols: int, k: int) -> None:
        self.size = rows * cols
        self.cells = (1 << self.size) - 1
        self.lines_through: list[list[int]] = [[] for _ in range(rows * cols)]
        # For each direction, the cells at which a line starts, and how far on its cells are.
        self.directions: list[tuple[int, list[int]]] = []
        for down, right in DIRECTIONS:
            starts, offsets = 0, [step * (down * cols + right) for step in range(k)]
            for start in range(rows * cols):
                row, col = divmod(start, cols)
                if row + (k - 1) * down < rows and 0 <= col + (k - 1) * right < cols:
                    starts |= 1 << start
                    line = sum(1 << start + offset for offset in offsets)
                    for offset in offsets:
                        self.lines_through[start + offset].append(line)
            self.directions.append((starts, offsets))
        # As the board fills, the first player tends to get the odd rows from the bottom.
        odd_rows = sum(((1 << cols) - 1) << row * cols for row in range(rows - 1, -1, -2))
        self.good_rows = [odd_rows, self.cells ^ odd_rows]


grid_of = lru_cache(maxsize=4)(Grid)


class Prospects(NamedTuple):
    """What one player's discs could become, wherever the other player's are."""

    threats: int
    # The lines that have at least one of the discs, and at least two. Each line has a bit.
    lines: int
    pairs: int


# A search meets one player's discs again and again, with the other's in different places.
@lru_cache(maxsize=1 << 14)
def prospects(grid: Grid, discs: int) -> Prospects:
    threats = lines = pairs = 0
    for starts, offsets in grid.directions:
        # All the lines are walked at once, and each set has the starts of those that fit so far.
        no_gap = at_most_one_gap = starts
        one_disc = two_discs = 0
        for offset in offsets:
            has_disc = discs >> offset & starts
            at_most_one_gap = at_most_one_gap & has_disc | no_gap
            no_gap &= has_disc
            two_discs |= one_disc & has_disc
            one_disc |= has_disc
        if at_most_one_gap:
            for offset in offsets:
                threats |= at_most_one_gap << offset
        lines, pairs = lines << grid.size | one_disc, pairs << grid.size | two_discs
    return Prospects(threats & ~discs, lines, pairs)


def count(bits: int) -> int:
    return bin(bits).count("1")


def discs(board: str, player: int) -> int:
    """The set of a player's discs."""
    return int(board.encode().translate(DIGITS[player])[::-1], 2)
