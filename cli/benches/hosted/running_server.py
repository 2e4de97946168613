"""A server with one worker, and the commands and requests that reach it."""

from __future__ import annotations

import http.client
import os
import subprocess
from pathlib import Path


class Server:
    def __init__(self, turnstone: Path, folder: Path) -> None:
        self.turnstone, self.folder = turnstone, folder
        self.start()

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
        done = subprocess.run(command, cwd=self.folder, check=False, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def fetch(self, path: str, token: str, body: bytes | None = None) -> bytes:
        connection = http.client.HTTPConnection(self.address, timeout=120)
        headers = {"Authorization": f"Bearer {token}"}
        connection.request("GET" if body is None else "POST", path, body, headers)
        response = connection.getresponse()
        answer = response.read()
        connection.close()
        assert response.status == 200, answer
        return answer

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rsplit(")", 1)[1].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def peak_mb(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) / 1024
