"""Follows a page of the manual as a reader would: saves its files, and runs its commands."""

import os
import re
import shlex
import shutil
import subprocess
from collections import deque
from pathlib import Path
from typing import NamedTuple

from harness.assignment import ENV, ROOT
from harness.server import Host

# The commands that are not run, by their first words, and what tests them instead.
NOT_RUN = {
    "cargo run": "nothing; the other tests start the program that `cargo build` makes",
    "cargo install": "nothing; it builds the same crate as `cargo build`",
    "scripts/test": ".ci/run",
    "python3 -m venv": "scripts/set-up",
    "pip install": "scripts/test, which installs the wheel for tests/library",
    "turnstone serve --listen 0.0.0.0": "tests/test_transports.py, with TLS on loopback",
    "java -jar jplag.jar": "nothing; it is another project's program",
    "dolos": "nothing; it is another project's program",
    "moss": "nothing; it is another project's service",
}

# Each pattern, and what takes its place in every command and sample file.
SUBSTITUTIONS = [
    # Few games.
    (r"^games = \d+", "games = 4"),
    (r"^max_games = \d+", "max_games = 10"),
    (r'^format = "gauntlet".*\n(?!(.+\n)*(max_)?games)', r"\g<0>max_games = 10\n"),
    (r"--(games|matches) (?!1\b)\d+", r"--\1 2"),
    (r"^turnstone match (?!.*--(games|matches))", r"\g<0>--games 2 "),
    # A busy machine must neither make a program late nor spoil a match.
    (r"^(turnstone match .*)--turn-ms \d+", r"\1--turn-ms 60000 --init-ms 60000 --nodes 200"),
    (r"^\[hosted].*\n", r"\g<0>allow_busy = true\n"),
    (r"while True:\n +pass", "__import__('time').sleep(3600)"),
    # The deadlines must never pass by themselves.
    (r"\b20\d\d(-\d\d-\d\dT)", r"2999\1"),
    (r"^curl ", "curl --fail "),
]


class Step(NamedTuple):
    """A command, or the text of the file `name`."""

    text: str
    name: str = ""


def substitute(text: str) -> str:
    for pattern, replacement in SUBSTITUTIONS:
        text = re.sub(pattern, replacement, text, flags=re.MULTILINE)
    return text


def steps_of(page: Path) -> list[Step]:
    """Each line of an `sh` block is a command. A block that begins `# NAME.toml` is a file."""
    steps = []
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)
    for language, block in blocks:
        if language == "sh":
            steps += [Step(line) for line in block.replace("\\\n", "").splitlines() if line]
        elif named := re.match(r"# (\S+\.toml)\n", block):
            steps.append(Step(block, named[1]))
    return steps


class Reader:
    """A shell, in a folder that has only a copy of `tournaments`."""

    def __init__(self, turnstone: Path, folder: Path) -> None:
        self.turnstone = turnstone
        self.steps: deque[Step] = deque()
        self.placeholders: dict[str, str] = {}
        self.hosts: list[Host] = []
        self.saved_env = folder / "env"
        self.env = {name: text for name, text in ENV.items() if not name.startswith("TURNSTONE_")}
        self.env["PATH"] = f"{turnstone.parent}{os.pathsep}{ENV['PATH']}"
        self.env["PWD"] = str(folder / "reader")
        shutil.copytree(
            ROOT / "tournaments",
            self.folder / "tournaments",
            ignore=shutil.ignore_patterns("results"),
        )
        for file in [*self.folder.rglob("*.toml"), *self.folder.rglob("eze*.py")]:
            file.write_text(substitute(file.read_text()))
        for file in self.folder.glob("tournaments/*/positions.jsonl"):
            file.write_text("\n".join(file.read_text().splitlines()[5:11]))

    @property
    def folder(self) -> Path:
        """The working folder, which `cd` changes."""
        return Path(self.env["PWD"])

    def open(self, page: str) -> None:
        self.steps.extend(steps_of(ROOT / page))

    def follow(self, until: str | None = None) -> None:
        """Takes the steps before the command that has the words `until`, or else all of them."""
        while self.steps and not (until and until in self.steps[0].text):
            self.take_step()
        assert self.steps or not until, f"the page has no later command with {until!r}"

    def take_step(self, status: int = 0) -> str:
        text, name = self.steps.popleft()
        if name:
            (self.folder / name).write_text(substitute(text))
        elif text.startswith(tuple(NOT_RUN)):
            pass
        elif text.startswith("turnstone serve"):
            self.serve(*shlex.split(text, comments=True)[2:])
        else:
            for placeholder, value in self.placeholders.items():
                text = re.sub(rf"\b{placeholder}\b", value, text)
            return self.run(substitute(text), status)
        return ""

    def serve(self, *flags: str) -> Host:
        """Starts a server on free ports, as if in another terminal."""
        self.hosts.append(Host(self.turnstone, self.folder, flags))
        assert self.hosts[-1].url
        return self.hosts[-1]

    def run(self, command: str, status: int = 0) -> str:
        """Gives the command's standard output. Its `cd` and `export` hold for later commands."""
        script = f"{command}\nenv -0 > {shlex.quote(str(self.saved_env))}"
        done = subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", script],
            cwd=self.folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == status, f"{command}\n{done.stdout}{done.stderr}"
        if status == 0:
            pairs = self.saved_env.read_text().rstrip("\0").split("\0")
            self.env = dict(pair.split("=", 1) for pair in pairs)
        return done.stdout

    def stop(self) -> None:
        for host in self.hosts:
            host.kill()
