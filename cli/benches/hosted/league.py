"""Runs one hosted league of Tsuro, and reads what its records say."""

from __future__ import annotations

import json
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from programs import Files

Record = dict[str, Any]


@dataclass
class League:
    # In the order in which they began.
    records: list[Record]
    voids: int

    def seconds_a_match(self) -> float:
        """From the start of the first match to the start of the last, for each match between."""
        span: int = self.records[-1]["started_ms"] - self.records[0]["started_ms"]
        return span / 1000 / (len(self.records) - 1)

    def results(self) -> list[Record]:
        return [result for record in self.records for result in record["results"]]


def cpu_ms_in_turns(records: list[Record], name: str | None = None) -> list[float]:
    """The CPU time of each turn, of one entrant or of all. A seat's first figure is its start."""
    return [
        used
        for record in records
        for player, usage in zip(record["players"], record["hosted"]["seats"])
        if name in (None, player)
        for used in usage["cpu_ms"][1:]
    ]


def write_files(folder: Path, files: Files) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def play(
    turnstone: Path,
    programs: Sequence[Files],
    phase: str,
    flags: Sequence[str] = ("--workers", "1"),
    meanwhile: Callable[[subprocess.Popen[bytes]], object] = subprocess.Popen.wait,
) -> League:
    """The programs are named p0, p1 and so on, and all sit at each table."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for number, files in enumerate(programs):
            write_files(folder / f"submissions/p{number}", files)
        (folder / "bench.toml").write_text(
            'name = "bench"\nanonymous = false\n'
            '[hosted]\nsubmissions = "submissions"\nmemory_mb = 256\nallow_busy = true\n'
            f'[[phase]]\ngame = "tsuro"\nseats = {len(programs)}\n{phase}'
        )
        command = [str(turnstone), "tournament", "run", "bench.toml", "--out", ".", *flags]
        with open(folder / "log", "w") as log:
            run = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        meanwhile(run)
        if run.wait() != 0:
            raise SystemExit((folder / "log").read_text())

        def ask(*words: str) -> Any:
            command = [str(turnstone), "tournament", "--data", "data", *words, "bench", "--json"]
            return json.loads(subprocess.check_output(command, cwd=folder))

        records = sorted(ask("export")["records"], key=lambda record: record["started_ms"])
        return League(records, ask("status")["hosted"]["voids"])
