"""Two strategies: a search to the end of the game, and the cell that is on the best lines."""

import random
import sys
import time
from functools import cache
from pathlib import Path

Cell = tuple[int, int]
Marks = frozenset[Cell]

SIZE, K, MINE, STRATEGY = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3], sys.argv[4]
CELLS = frozenset((row, col) for row in range(SIZE) for col in range(SIZE))
RUNS = [
    frozenset((row + step * down, col + step * across) for step in range(K))
    for row, col in CELLS
    for down, across in [(0, 1), (1, 0), (1, 1), (1, -1)]
]
LINES = [run for run in RUNS if run <= CELLS]
LINES_THROUGH = {cell: [line for line in LINES if cell in line] for cell in CELLS}


def read(mark: str) -> Marks:
    file = Path(f"{mark}moves.txt")
    lines = file.read_text().split("\n")[:-1] if file.exists() else []
    return frozenset((int(line[1:-1]) - 1, ord(line[-1]) - ord("a")) for line in lines)


def has_won(marks: Marks) -> bool:
    return any(line <= marks for line in LINES)


def worth(cell: Cell, own: Marks, other: Marks) -> float:
    """How much a mark here would build our own lines, and block the other side's."""
    total = 0.0
    for line in LINES_THROUGH[cell]:
        ours, theirs = len(line & own), len(line & other)
        total += (2 * 20**ours if theirs == 0 else 0) + (20**theirs if ours == 0 else 0)
    return total


def ranked(own: Marks, other: Marks) -> list[Cell]:
    empty = sorted(CELLS - own - other)
    random.shuffle(empty)
    return sorted(empty, key=lambda cell: -worth(cell, own, other))


@cache
def value(own: Marks, other: Marks, alpha: int, beta: int) -> int:
    """1 if the side to move wins, 0 for a draw and -1 for a loss, by alpha-beta."""
    if has_won(other):
        return -1
    moves = ranked(own, other)
    for cell in moves:
        alpha = max(alpha, -value(other, own | {cell}, -beta, -alpha))
        if alpha >= beta:
            break
    return alpha if moves else 0


def choose(own: Marks, other: Marks) -> Cell:
    moves = ranked(own, other)
    if STRATEGY == "fast":
        return moves[0]
    return min(moves, key=lambda cell: value(other, own | {cell}, -1, 1))


def play() -> str:
    while True:
        own, other = read(MINE), read("o" if MINE == "x" else "x")
        if has_won(own) or has_won(other):
            return "win" if has_won(own) else "lose"
        if own | other == CELLS:
            return "draw"
        if "xo"[len(own | other) % 2] == MINE:
            row, col = choose(own, other)
            with open(f"{MINE}moves.txt", "a") as file:
                file.write(f"{MINE}{row + 1}{chr(ord('a') + col)}\n")
        else:
            time.sleep(0.01)


print(play())
