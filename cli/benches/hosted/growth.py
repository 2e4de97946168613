"""How the time of each command and page grows, from a class of 50 to one of 500."""

from __future__ import annotations

import csv
import json
import shlex
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import programs
from running_server import Server

SIZES = (50, 500)
TOURNAMENT = """name = "hw"
roster = "canvas.csv"
grade_column = "Homework"
[hosted]
submissions = "all.zip"
allow_busy = true
[[phase]]
format = "gauntlet"
game = "tsuro"
opponents = ["random"]
games = 2
[[phase]]
format = "league"
game = "tsuro"
seats = 4
games = 4
[[phase]]
format = "knockout"
game = "tsuro"
top = 16
games = 2
[[grade]]
name = "Beats random"
phase = 1
points = 70
mean = [0.2, 0.6]
[[grade]]
name = "Top ten"
phase = 2
points = 10
rank = 10
[[grade]]
name = "Report"
points = 20
manual = true
"""
# Each student's copy differs from the others.
AGENT = """import json, sys
for line in sys.stdin:
    message = json.loads(line)
    if message["type"] == "start":
        print(json.dumps({"type": "ready", "id": message["id"]}), flush=True)
    elif message["type"] == "turn":
        move = message["legal"][NUMBER % len(message["legal"])]
        print(json.dumps({"type": "move", "id": message["id"], "move": move}), flush=True)
"""
# In this order, after the tournament has finished. 1000 and 1001 are students' ids.
COMMANDS = """status hw
log hw
submissions hw
logs hw 1000
manual-scores hw
manual-scores hw scores.csv
override hw 1000 --total 85 --reason appeal
undo hw
confirm hw --all --dry-run
disqualify hw 1001 --reason copied
rematch hw 1000 --all --dry-run
team hw 1000 --new pair --dry-run
import hw all.zip --dry-run
edit stricter.toml --dry-run
export hw
export hw --json
verify hw
grades hw
grades hw --for canvas
download hw --all code
feedback hw --out feedback""".splitlines()
ERASING = ["purge hw 1001 --yes", "purge hw --yes", "delete hw --yes"]
PAGES = """/
/manual/docs/README.md
/api/matches
/tournaments/hw
/api/tournaments/hw
/projector
/admin/pages/console
/admin/pages/console?tournament=hw
/admin/pages/console?tournament=hw&entrant=1000
/admin/pages/show/hw
/admin/tournaments/hw/grades
/admin/files/manual-scores/hw""".splitlines()
STUDENTS_PAGES = ["/tournaments/hw/me", "/api/tournaments/hw/me"]


def write_class(folder: Path, size: int) -> None:
    ids = range(1000, 1000 + size)
    download = {
        f"student{id}_{id}_9{id}_hw.zip": programs.zipped(
            {"agent.py": AGENT.replace("NUMBER", str(id)).encode()}
        )
        for id in ids
    }
    (folder / "all.zip").write_bytes(programs.zipped(download))
    rows = "".join(f"Student {id},{id},A,\n" for id in ids)
    (folder / "canvas.csv").write_text("Student,ID,Section,Homework (1)\n" + rows)
    (folder / "hw.toml").write_text(TOURNAMENT)
    (folder / "stricter.toml").write_text(TOURNAMENT.replace("[0.2, 0.6]", "[0.3, 0.7]"))


def write_scores(server: Server) -> None:
    rows = list(csv.DictReader(server.admin("manual-scores", "hw").splitlines()))
    with open(server.folder / "scores.csv", "w", newline="") as sheet:
        writer = csv.DictWriter(sheet, list(rows[0]))
        writer.writeheader()
        writer.writerows({**row, "Report (out of 20)": 17} for row in rows)


class Timings:
    """The seconds that each command and page took on one server."""

    def __init__(self, server: Server) -> None:
        self.server = server
        self.seconds: dict[str, float] = {}

    def command(self, line: str) -> str:
        began = time.perf_counter()
        output = self.server.admin(*shlex.split(line))
        self.seconds[line] = time.perf_counter() - began
        return output

    def page(self, path: str, token: str) -> None:
        took = []
        for _ in range(5):
            began = time.perf_counter()
            self.server.fetch(path, token)
            took.append(time.perf_counter() - began)
        self.seconds[path] = median(took)

    def whole_assignment(self) -> None:
        self.command("create hw.toml --dry-run")
        student = next(csv.DictReader(self.command("create hw.toml").splitlines()))
        self.command("start hw")
        self.command("status hw --watch")
        assert json.loads(self.server.admin("status", "hw", "--json"))["state"] == "finished"
        write_scores(self.server)
        for line in COMMANDS:
            self.command(line)
        admin_token = (self.server.folder / "turnstone-data/admin.token").read_text().strip()
        for path in PAGES:
            self.page(path, admin_token)
        for path in STUDENTS_PAGES:
            self.page(path, student["token"])
        for line in ERASING:
            self.command(line)


def seconds_for(turnstone: Path, size: int) -> dict[str, float]:
    with TemporaryDirectory() as folder:
        write_class(Path(folder), size)
        timings = Timings(Server(turnstone, Path(folder)))
        try:
            timings.whole_assignment()
        finally:
            timings.server.kill()
        return timings.seconds


def growth(turnstone: Path) -> None:
    small, large = (seconds_for(turnstone, size) for size in SIZES)
    print(f"{SIZES[0]:>8} {SIZES[1]:>9} students, in ms; the greatest growth first")
    for name in sorted(small, key=lambda name: small[name] / large[name]):
        ratio = large[name] / small[name]
        print(f"{1000 * small[name]:8.1f} {1000 * large[name]:9.1f} {ratio:5.1f} times  {name}")
