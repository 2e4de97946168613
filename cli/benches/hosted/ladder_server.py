"""A server with one ladder, and its students' requests."""

from __future__ import annotations

import csv
import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timezone
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from running_server import Server

API = "/api/tournaments/hw"


class LadderServer(Server):
    def __init__(self, turnstone: Path, folder: Path, entrants: int) -> None:
        super().__init__(turnstone, folder)
        (folder / "class.csv").write_text("name\n" + "".join(f"s{n}\n" for n in range(entrants)))
        self.write_file(until=4_000_000_000)
        rows = csv.DictReader(self.admin("create", "hw.toml").splitlines())
        self.tokens = [row["token"] for row in rows]
        self.admin("start", "hw")

    def write_file(self, until: float) -> None:
        deadline = datetime.fromtimestamp(until, timezone.utc).isoformat()
        (self.folder / "hw.toml").write_text(
            f'name = "hw"\nroster = "class.csv"\n[hosted]\nuploads_until = {deadline}\n'
            '[[phase]]\nformat = "ladder"\ngame = "tsuro"\nseats = 4\n'
        )

    def request(self, path: str, student: int = 0, body: bytes | None = None) -> bytes:
        return self.fetch(path, self.tokens[student], body)

    def ask(self, path: str, student: int = 0, body: bytes | None = None) -> Any:
        return json.loads(self.request(API + path, student, body))


@contextmanager
def ladder_server(turnstone: Path, entrants: int) -> Iterator[LadderServer]:
    with TemporaryDirectory() as folder:
        server = LadderServer(turnstone, Path(folder), entrants)
        try:
            yield server
        finally:
            server.kill()
