"""Follows the move files' rules, but takes the first empty cell in both strategies."""

import sys
import time
from pathlib import Path


def moves_of(mark: str) -> list[str]:
    file = Path(f"{mark}moves.txt")
    lines = file.read_text().split("\n")[:-1] if file.exists() else []
    return [line[1:] for line in lines]


size, mine = int(sys.argv[1]), sys.argv[3]
cells = [f"{row + 1}{chr(ord('a') + col)}" for row in range(size) for col in range(size)]
while len(taken := moves_of("x") + moves_of("o")) < len(cells):
    if "xo"[len(taken) % 2] == mine:
        with open(f"{mine}moves.txt", "a") as own:
            own.write(mine + next(cell for cell in cells if cell not in taken) + "\n")
    time.sleep(0.002)
