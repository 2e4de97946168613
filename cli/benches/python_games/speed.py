"""Moves of Connect Four for each CPU second, between two random Python programs.

It needs Linux. With `pip install kaggle-environments`, it measures Kaggle's `connectx` in turn.
"""

from __future__ import annotations

import argparse
import importlib
import importlib.util
import json
import os
import random
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

PARTS = ("rules", "agents", "turnstone")
KAGGLE_GAMES = 50
SAMPLING_SECONDS = 0.02

PLAIN_AGENT = """
import json, random, sys
for line in sys.stdin:
    message = json.loads(line)
    if message["type"] == "start":
        print(json.dumps({"type": "ready", "id": message["id"]}), flush=True)
    elif message["type"] == "turn":
        move = random.choice(message["legal"])
        print(json.dumps({"type": "move", "id": message["id"], "move": move}), flush=True)
"""
STARTER_AGENT = """
import random, turnstone
from game_agent import GameAgent
class Random(GameAgent):
    def move(self, state, actions, turn):
        return random.choice(actions)
turnstone.run("random", Random)
"""
AGENTS = {"two plain programs": PLAIN_AGENT, "two programs on the starter": STARTER_AGENT}


def sample(pid: int, part: str, used: dict[int, tuple[str, float]]) -> None:
    """Notes which part a process and each of its descendants is, and its CPU time so far."""
    try:
        command = Path(f"/proc/{pid}/cmdline").read_text()
        fields = Path(f"/proc/{pid}/stat").read_text().rsplit(") ", 1)[1].split()
        children = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")]
    except OSError:
        return  # It has just ended.
    if command:
        seconds = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
        used[pid] = "rules" if "host.py" in command else part, seconds
    for child in " ".join(children).split():
        sample(int(child), "agents", used)


def turnstone_costs(program: Path, folder: Path, games: int) -> dict[str, float]:
    """Each part's CPU seconds for a move, in one run of `turnstone match` from its start."""
    agents = [shlex.join([sys.executable, "agent.py"])] * 2
    flags = f"--game connect --games {games} --jobs 1 --json --output report.json".split()
    used: dict[int, tuple[str, float]] = {}
    # A sandbox's processes are missing from `getrusage`, so all are read from /proc as they run.
    with subprocess.Popen([program, "match", *agents, *flags], cwd=folder) as process:
        while process.poll() is None:
            sample(process.pid, "turnstone", used)
            time.sleep(SAMPLING_SECONDS)
    seats = json.loads((folder / "report.json").read_text())["agents"]
    if process.returncode or any(seat["faults"] for seat in seats):
        sys.exit(f"the matches failed: {seats}")
    moves = sum(seat["moves"] for seat in seats)
    costs = dict.fromkeys(PARTS, 0.0)
    for part, seconds in used.values():
        costs[part] += seconds / moves
    return costs


def kaggle_rate() -> float:
    """Moves for each CPU second. Importing the library and making the game are not counted."""

    def agent(observation: Any, configuration: Any) -> int:
        columns = range(configuration.columns)
        return random.choice([column for column in columns if observation.board[column] == 0])

    environment = importlib.import_module("kaggle_environments").make("connectx")
    began = time.process_time()
    moves = sum(len(environment.run([agent, agent])) - 1 for _ in range(KAGGLE_GAMES))
    return moves / (time.process_time() - began)


def report(title: str, rounds: list[dict[str, float]], kaggle_rates: list[float]) -> None:
    rates = [1 / sum(costs.values()) for costs in rounds]
    parts = [f"{part} {1e6 * median(costs[part] for costs in rounds):.0f}" for part in PARTS]
    print(f"{title}: {median(rates):,.0f} moves a CPU second; in µs a move, {', '.join(parts)}")
    if kaggle_rates:
        ratios = sorted(ours / theirs for ours, theirs in zip(rates, kaggle_rates))
        print(f"  {median(ratios):.1f} times Kaggle's ({ratios[0]:.1f} to {ratios[-1]:.1f})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("turnstone", type=Path, help="such as target/release/turnstone")
    parser.add_argument("--games", type=int, default=1000, help="in each run of `match`")
    parser.add_argument("--rounds", type=int, default=5)
    flags = parser.parse_args()
    program = flags.turnstone.resolve()
    rounds: dict[str, list[dict[str, float]]] = {name: [] for name in AGENTS}
    kaggle_rates = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        new = [str(program), "new", "python", name, "--game", "connect"]
        subprocess.run(new, check=True, capture_output=True)
        for _ in range(flags.rounds):
            if importlib.util.find_spec("kaggle_environments"):
                kaggle_rates.append(kaggle_rate())
            for title, text in AGENTS.items():
                (folder / "agent.py").write_text(text)
                rounds[title].append(turnstone_costs(program, folder, flags.games))
    if kaggle_rates:
        print(f"Kaggle, with two functions: {median(kaggle_rates):,.0f} moves a CPU second")
    for title, costs in rounds.items():
        report(title, costs, kaggle_rates)


if __name__ == "__main__":
    main()
