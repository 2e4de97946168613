"""A server with one ladder, and its students' requests."""

from __future__ import annotations

import csv
import http.client
import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timezone
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

API = "/api/tournaments/hw"


class LadderServer:
    def __init__(self, turnstone: Path, folder: Path, entrants: int) -> None:
        self.turnstone, self.folder = turnstone, folder
        (folder / "class.csv").write_text("name\n" + "".join(f"s{n}\n" for n in range(entrants)))
        self.write_file(until=4_000_000_000)
        self.start()
        rows = csv.DictReader(self.admin("create", "hw.toml").splitlines())
        self.tokens = [row["token"] for row in rows]
        self.admin("start", "hw")

    def write_file(self, until: float) -> None:
        deadline = datetime.fromtimestamp(until, timezone.utc).isoformat()
        (self.folder / "hw.toml").write_text(
            f'name = "hw"\nroster = "class.csv"\n[hosted]\nuploads_until = {deadline}\n'
            '[[phase]]\nformat = "ladder"\ngame = "tsuro"\nseats = 4\n'
        )

    def start(self) -> None:
        flags = "serve --workers 1 --listen 127.0.0.1:0 --http 127.0.0.1:0".split()
        self.process = subprocess.Popen(
            [str(self.turnstone), *flags],
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        assert self.process.stdout and self.process.stdout.readline()
        self.address = self.process.stdout.readline().split("//")[-1].strip().rstrip("/")

    def kill(self) -> None:
        self.process.kill()
        self.process.communicate()

    def admin(self, *words: str) -> str:
        command = [str(self.turnstone), "tournament", *words]
        done = subprocess.run(command, cwd=self.folder, check=True, capture_output=True, text=True)
        return done.stdout

    def request(self, path: str, student: int = 0, body: bytes | None = None) -> bytes:
        connection = http.client.HTTPConnection(self.address, timeout=120)
        headers = {"Authorization": f"Bearer {self.tokens[student]}"}
        connection.request("GET" if body is None else "POST", path, body, headers)
        response = connection.getresponse()
        answer = response.read()
        connection.close()
        assert response.status == 200, answer
        return answer

    def ask(self, path: str, student: int = 0, body: bytes | None = None) -> Any:
        return json.loads(self.request(API + path, student, body))

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rsplit(")", 1)[1].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def peak_mb(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) / 1024


@contextmanager
def ladder_server(turnstone: Path, entrants: int) -> Iterator[LadderServer]:
    with TemporaryDirectory() as folder:
        server = LadderServer(turnstone, Path(folder), entrants)
        try:
            yield server
        finally:
            server.kill()
