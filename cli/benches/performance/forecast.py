"""The dry run's forecast beside a real hosted run: `python3 forecast.py TURNSTONE [CASE]...`.

Each program is the Python starter, which waits until its time is nearly up before every move.
A run is timed from its first scheduled match to its finish, on one worker.
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

SAFE = 'format = "gauntlet"\ngame = "tsuro"\nopponents = ["safe"]\n'
RUBRIC = '[[grade]]\nname = "A"\npoints = 1\nmean = 0.9\n'
# For each case, the number of students and the keys of its phase.
CASES = {
    "gauntlet": (2, SAFE + "games = 10\nturn_ms = 300\n"),
    "league": (4, 'game = "tsuro"\nseats = 4\ngames = 8\nturn_ms = 300\n'),
    "clock": (1, SAFE + "games = 12\nclock_ms = 3000\n"),
    "ttt": (
        1,
        'format = "gauntlet"\ngame = "ttt"\nsize = 4\nk = 4\nopponents = ["alphabeta"]\n'
        "games = 12\nturn_ms = 300\n",
    ),
    "adaptive": (1, SAFE + "turn_ms = 200\n" + RUBRIC),
}
WAITING_AGENT = """\
import time
import agent, turnstone

class Slow(turnstone.Agent):
    def choose(self, turn):
        move = agent.new_agent(self.start).choose(turn)
        while not turn.should_stop():
            time.sleep(0.002)
        return move

turnstone.run("slow", Slow)
"""


def write_class(turnstone: str, folder: Path, students: int, phase: str) -> None:
    for number in range(students):
        own = folder / "submissions" / f"student {number}"
        subprocess.run([turnstone, "new", "python", own], check=True, stdout=subprocess.DEVNULL)
        (own / "slow.py").write_text(WAITING_AGENT)
        (own / "agent.toml").write_text('run = "python3 slow.py"\n')
    hosted = '[hosted]\nsubmissions = "submissions"\nallow_busy = true\n'
    (folder / "hw.toml").write_text(f'name = "hw"\n{hosted}[[phase]]\ninit_ms = 20000\n{phase}')


def measure(turnstone: str, case: str) -> str:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_class(turnstone, folder, *CASES[case])

        def tournament(*words: str) -> subprocess.CompletedProcess[str]:
            command = [turnstone, "tournament", "--workers", "1", *words]
            return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True)

        said = tournament("run", "hw.toml", "--dry-run").stderr
        forecast = re.findall(r"(?:the total time is about|the time can range from) [^,]*", said)
        tournament("run", "hw.toml", "--out", "results")
        status = json.loads(tournament("--data", "results/data", "status", "hw", "--json").stdout)
        export = json.loads(tournament("--data", "results/data", "export", "hw", "--json").stdout)
    steps = [step for record in export["records"] for step in record["steps"]]
    thinking = sum(step.get("think_ms") or 0 for step in steps) / 1000
    times = [
        line["at_ms"] for line in status["log"] if re.match("scheduled|finished", line["what"])
    ]
    seconds = (times[-1] - times[0]) / 1000
    real = f"{status['played']} matches took {seconds:.1f} s, with {thinking:.1f} s of thinking"
    return f"{case}: {'; '.join(forecast)}; {real}"


if __name__ == "__main__":
    for chosen in sys.argv[2:] or CASES:
        print(measure(str(Path(sys.argv[1]).resolve()), chosen), flush=True)
