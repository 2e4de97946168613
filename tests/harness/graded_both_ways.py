"""Grades a made-up class of 30 with fixed games and adaptively, and says what differs.

    python3 graded_both_ways.py TURNSTONE NEW_FOLDER [STUDENTS]

Each student looks one move ahead, with some chance of a careless move, and meets `random` at Tsuro.
The programs are deterministic, and their deals differ between the two runs.
"""

import csv
import json
import subprocess
import sys
import time
from pathlib import Path

FILE = """\
name = "hw5"

[hosted]
submissions = "submissions"
allow_busy = true

[[phase]]
format = "gauntlet"
game = "tsuro"
opponents = ["random"]
turn_ms = 2000
init_ms = 20000
{games}
[[grade]]
name = "Beats random"
points = 100
mean = 0.7
"""
WAYS = {"fixed": "games = 200\nmax_games = 1000\n", "adaptive": ""}

AGENT = """\
import random
import rules, turnstone

class Agent(turnstone.Agent):
    def choose(self, turn):
        dice = random.Random(repr(turn.view))
        dice.shuffle(turn.legal)
        if dice.random() < {carelessness}:
            return turn.legal[0]
        position, seat = rules.Tsuro.from_view(turn.view), self.start.seat
        def score(move):
            paths = self.start.setup["deck"][move["tile"]]["paths"]
            stones = position.play(seat, rules.rotate(paths, move["rotation"])).stones
            return stones[seat] is not None, stones.count(None)
        return max(turn.legal, key=score)

turnstone.run("made-up", Agent)
"""


def write_class(folder, size):
    """Most of the class is careful, and a few play at random."""
    for number in range(size):
        carelessness = round((number / (size - 1)) ** 2, 3)
        own = folder / "submissions" / f"student {number:02}"
        own.mkdir(parents=True, exist_ok=True)
        (own / "agent.py").write_text(AGENT.format(carelessness=carelessness))


def grade(turnstone, folder, way):
    """Returns each student's total, and how many matches each played."""
    (folder / f"{way}.toml").write_text(FILE.format(games=WAYS[way]))
    began = time.monotonic()
    tournament = [turnstone, "tournament"]
    subprocess.run([*tournament, "run", f"{way}.toml", "--out", way], cwd=folder, check=True)
    seconds = time.monotonic() - began
    status = [*tournament, "--data", f"{way}/data", "status", "hw5", "--json"]
    progress = json.loads(subprocess.check_output(status, cwd=folder))
    print(f"{way}: {progress['played']} matches in {seconds:.0f} s", flush=True)
    played = {entrant["name"]: entrant["played"] for entrant in progress["entrants"]}
    with open(folder / way / "grades.csv", newline="", encoding="utf-8") as file:
        return {row["name"]: (row["total"], played[row["name"]]) for row in csv.DictReader(file)}


def main(turnstone, folder, size=30):
    turnstone, folder = Path(turnstone).resolve(), Path(folder)
    folder.mkdir()
    write_class(folder, int(size))
    fixed, adaptive = (grade(turnstone, folder, way) for way in WAYS)
    with open(folder / "fixed/standings.csv", newline="", encoding="utf-8") as file:
        means = {row["name"]: float(row["mean"]) for row in csv.DictReader(file)}
    print("student, mean of the first 200 games: fixed total (games), adaptive total (games)")
    for name, (total, games) in fixed.items():
        other, other_games = adaptive[name]
        remark = "" if total == other else "  DIFFERS"
        print(f"{name}, {means[name]:.3f}: {total} ({games}), {other} ({other_games}){remark}")
    differences = sum(fixed[name][0] != adaptive[name][0] for name in fixed)
    print(f"{differences} of {len(fixed)} grades differ")


if __name__ == "__main__":
    main(*sys.argv[1:])
