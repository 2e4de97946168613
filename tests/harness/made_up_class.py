"""Writes a made-up class of 45, as Canvas gives it: `python3 made_up_class.py TURNSTONE DIR`."""

import csv
import io
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

FAMILIES = "Abara Berg Cruz Dang Eze Fox Gill Haas Ito".split()
GIVEN = "Ada Bo Cam Dee Zoë".split()
NAMES = [f"{family}, {given}" for family in FAMILIES for given in GIVEN]

FILE = """\
name = "hw5"
roster = "canvas.csv"
baselines = ["safe"]

[hosted]
submissions = "submissions.zip"
memory_mb = 256
allow_busy = true

[[phase]]
format = "league"
game = "tsuro"
seats = 4
games = 4
turn_ms = 1000
init_ms = 10000

[[phase]]
format = "knockout"
game = "tsuro"
top = 8
games = 2
turn_ms = 1000
init_ms = 10000
"""


def agent(body, top=""):
    """A lone Python file whose `choose` begins with `body`."""
    lines = "".join(f"        {line}\n" for line in body.splitlines())
    return (
        f"import os, sys, threading, time\nimport turnstone\n{top}\n"
        "class Agent(turnstone.Agent):\n    turns = 0\n    def choose(self, turn):\n"
        f"        self.turns += 1\n{lines}        return turn.legal[0]\n"
        "turnstone.run('made-up', Agent)\n"
    )


# The body and the top of a deterministic agent that takes the first move that it survives.
CAREFUL = (
    "turn.legal.sort(key=lambda move: dies(self, turn, move))",
    "import rules\ndef dies(agent, turn, move):\n"
    "    tile = agent.start.setup['deck'][move['tile']]\n"
    "    paths = rules.rotate(tile['paths'], move['rotation'])\n"
    "    after = rules.Tsuro.from_view(turn.view).play(agent.start.seat, paths)\n"
    "    return after.stones[agent.start.seat] is None",
)
SPIN = "def spin():\n    while True: pass\n"
# Each program's state, and words of its verdict. Those that take a resource stop by themselves.
FLAWED = {
    "does not compile": ("failed", "does not compile", "Agent.java", None),
    "loops": ("failed", "ran out of time", "agent.py", agent("spin()", SPIN)),
    "thinks on others' turns": (
        "ready",
        "",
        "agent.py",
        agent("pass", SPIN + "if os.fork() == 0: spin()"),
    ),
    "forks": (
        "failed",
        "exceeded the limit of 64 processes",
        "agent.py",
        agent("for _ in range(8): os.fork()\ntime.sleep(60)"),
    ),
    "eats memory": (
        "failed",
        "exceeded the memory limit of 256 MB",
        "agent.py",
        agent("held = [b'x' * 2**20 for _ in range(1000)]\ntime.sleep(60)"),
    ),
    "fills its disk": (
        "failed",
        "exceeded the disk limit of 32 MB",
        "agent.py",
        agent("with open('/tmp/f', 'wb') as f:\n    for _ in range(200): f.write(bytes(2**20))"),
    ),
    "prints without end": (
        "failed",
        "exceeded the limit of 1024 KB",
        "agent.py",
        agent("while True: print('still thinking about it ' * 40)"),
    ),
    "crashes later": (
        "ready",
        "ZeroDivisionError",
        "agent.py",
        agent("if self.turns == 2: 1 / 0\n" + CAREFUL[0], CAREFUL[1]),
    ),
}


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def starter(turnstone, language):
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            [turnstone, "new", language, folder, "--sdk", "0.1"],
            check=True,
            stdout=subprocess.DEVNULL,
        )
        paths = [path for path in Path(folder).rglob("*") if path.is_file()]
        return {str(path.relative_to(folder)): path.read_text() for path in paths}


def submissions_of(turnstone, languages):
    """Each submission's kind, state, words of its verdict, language, file name and content."""
    python = starter(turnstone, "python")
    deep = {f"hw5/final/{name}": text for name, text in python.items()}
    deep["__MACOSX/hw5/final/._agent.py"] = b"\0\5\26\7"
    yield "a lone file", "ready", "", "python", "agent-1.py", python["agent.py"]
    yield "two folders deep", "ready", "", "python", "hw5.zip", zipped(deep)
    for kind, (state, words, name, text) in FLAWED.items():
        language = "java" if name.endswith(".java") else "python"
        if name == "Agent.java":
            text = starter(turnstone, "java")[name].replace("seat = start.seat();", "seat = ;")
        if language in languages:
            yield kind, state, words, language, name, text
    if "java" in languages:
        java = starter(turnstone, "java")
        moved = {f"src/{name}": text for name, text in java.items() if name.startswith("client/")}
        for name in ["Agent.java", "Rules.java", "Turnstone.java"]:
            moved[f"src/edu/cs452/{name}"] = "package edu.cs452;\n" + java[name]
        yield "packages", "ready", "", "java", "hw5.zip", zipped(moved)
    for language in languages:
        files = zipped(starter(turnstone, language))
        for _ in range(2):
            yield "a starter", "ready", "", language, "agent.zip", files
    for number in range(len(NAMES)):
        yield "sound", "ready", "", "python", "agent.py", f"{python['agent.py']}# {number}\n"


def write(turnstone, folder, languages=("python", "javascript", "java", "cpp", "rust"), size=45):
    """Returns each student's kind of submission, and its expected state, verdict and language."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "hw5.toml").write_text(FILE)
    names = NAMES[:size]
    with open(folder / "canvas.csv", "w", newline="", encoding="utf-8") as file:
        sheet = csv.writer(file)
        sheet.writerow(
            ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Homework 5 (7)"]
        )
        sheet.writerow(["    Points Possible", "", "", "", "", "100.00"])
        for number, name in enumerate([*names, "Jones, Nil"]):
            sheet.writerow(
                [name, 4000 + number, f"0{number:07}", f"s{number}@example.edu", "A", ""]
            )
    expected = {"Jones, Nil": ("nothing", "missing", "no submission has been matched", "")}
    download = {}
    for number, (name, upload) in enumerate(zip(names, submissions_of(turnstone, languages))):
        *expected[name], file_name, content = upload
        squashed = name.lower().replace(", ", "").replace("ë", "")
        late = "_LATE" if number == size - 1 else ""
        download[f"{squashed}{late}_{4000 + number}_{99000 + number}_{file_name}"] = content
    (folder / "submissions.zip").write_bytes(zipped(download))
    return expected


def check(expected, results):
    """Fails unless each submission has its verdict, and no sound one has a fault or a walkover."""

    def rows(name):
        with open(results / name, newline="", encoding="utf-8") as file:
            return {row["name"]: row for row in csv.DictReader(file)}

    submissions, standings = rows("submissions.csv"), rows("standings.csv")
    assert submissions.keys() == expected.keys()
    last = max(int(row["rank"]) for row in standings.values())
    for name, (kind, state, words, language) in expected.items():
        got, row = submissions[name], standings[name]
        assert (got["state"], got["language"]) == (state, language), (kind, got)
        assert words in got["detail"] if words else not got["detail"], (kind, got)
        assert (row["walkovers"], row["absent"], row["owed_matches"]) == ("0", "0", "0"), row
        if state == "ready":
            assert int(row["played"]) >= 4 and (row["faults"] == "0") == (not words), (kind, row)
        else:
            assert (row["played"], int(row["rank"])) == ("0", last) and row["not_playing"], row
    return standings


if __name__ == "__main__":
    write(sys.argv[1], Path(sys.argv[2]))
