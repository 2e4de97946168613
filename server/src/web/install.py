"""Installs `turnstone` from a class's server, unpacks the Python starter, and checks it.

The server's home page has the line that runs this. Its one argument is the server's address.
"""

from __future__ import annotations

import base64
import getpass
import hashlib
import io
import json
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import urllib.error
import urllib.parse
import urllib.request
import zipfile
from pathlib import Path

PROGRAM = "turnstone.exe" if os.name == "nt" else "turnstone"
STARTER = Path("python-agent")
# How a file's name may speak of each system and processor.
SYSTEMS = {"Linux": "linux", "Darwin": "macos|darwin", "Windows": "windows"}
PROCESSORS = {"amd64": "x86_64", "arm64": "aarch64"}


class Server:
    def __init__(self, url: str) -> None:
        self.url = url.rstrip("/")
        self.password = os.environ.get("TURNSTONE_PASSWORD")
        self.is_locked = False

    def get(self, path: str) -> bytes:
        request = urllib.request.Request(self.url + urllib.parse.quote(path))
        if self.is_locked and self.password is not None:
            secret = base64.b64encode(f"student:{self.password}".encode()).decode()
            request.add_unredirected_header("Authorization", f"Basic {secret}")
        try:
            with urllib.request.urlopen(request, timeout=60) as response:
                return bytes(response.read())
        except urllib.error.HTTPError as error:
            if error.code == 403 and error.headers.get_content_type() == "application/json":
                sys.exit(f"error: {json.load(error)['error']}")
            if error.code != 401:
                raise
        if self.is_locked or (self.password is None and not sys.stdin.isatty()):
            sys.exit(f"error: {self.url} needs the class's password; set TURNSTONE_PASSWORD to it")
        if self.is_exposed():
            # This fails unless the server accepts a password without TLS.
            self.get("/api/plain-text")
        if self.password is None:
            self.password = getpass.getpass("The class's password: ")
        self.is_locked = True
        return self.get(path)

    def is_exposed(self) -> bool:
        """Whether a request crosses a network unencrypted."""
        url = urllib.parse.urlsplit(self.url)
        return url.scheme == "http" and url.hostname not in ("localhost", "127.0.0.1", "::1")


def programs_for_this_machine(names: list[str]) -> list[str]:
    """The files that hold `turnstone` for this machine. A release's archives come first."""
    system = SYSTEMS.get(platform.system(), re.escape(platform.system().lower()))
    processor = platform.machine().lower()
    processor = PROCESSORS.get(processor, processor)
    fitting = [
        name
        for name in names
        if name.startswith("turnstone-")
        and re.search(system, name)
        and processor in name
        and not name.endswith((".sha256", ".txt"))
    ]
    if not fitting:
        sys.exit(
            f"error: the server has no `turnstone` for {platform.system()} on {processor}; "
            "ask your instructor to put one in its downloads folder. The starters run without it."
        )
    return sorted(fitting, key=lambda name: not name.endswith((".tar.gz", ".zip")))


def unpacked(name: str, content: bytes) -> bytes:
    """The program itself, which may be in an archive."""
    if name.endswith(".zip"):
        with zipfile.ZipFile(io.BytesIO(content)) as zipped:
            for path in zipped.namelist():
                if path.split("/")[-1] == PROGRAM:
                    return zipped.read(path)
    elif name.endswith(".tar.gz"):
        with tarfile.open(fileobj=io.BytesIO(content)) as tarred:
            for member in tarred:
                if Path(member.name).name == PROGRAM and (file := tarred.extractfile(member)):
                    return file.read()
    else:
        return content
    raise OSError(f"it holds no {PROGRAM}")


def folder_for_programs() -> Path:
    """The folder that the user chose, or else one in their home folder, on the PATH if possible."""
    if chosen := os.environ.get("TURNSTONE_INSTALL_DIR"):
        return Path(chosen).expanduser().absolute()
    home = Path.home()
    usual = home / ".local" / "bin"
    on_path = [Path(folder) for folder in os.get_exec_path()]
    for folder in (usual, home / "bin", Path(sysconfig.get_path("scripts"))):
        is_own = home in folder.parents and os.access(folder, os.W_OK)
        if folder in on_path and (folder == usual or is_own):
            return folder
    return usual


def command_to_extend_path(folder: Path) -> str:
    """The command that puts `folder` first on the PATH, in PowerShell or a POSIX shell."""
    if os.name == "nt":
        quoted = str(folder).replace("'", "''")
        return f"$env:Path = '{quoted};' + $env:Path"
    return f'export PATH={shlex.quote(str(folder))}:"$PATH"'


def install(server: Server) -> Path:
    lines = server.get("/downloads/SHA256SUMS").decode().splitlines()
    checksums = {name: checksum for checksum, name in (line.split("  ", 1) for line in lines)}
    target = folder_for_programs() / PROGRAM
    target.parent.mkdir(parents=True, exist_ok=True)
    for name in programs_for_this_machine(list(checksums)):
        print(f"fetching {name}", flush=True)
        content = server.get(f"/downloads/{name}")
        if hashlib.sha256(content).hexdigest() != checksums[name]:
            sys.exit(f"error: {name} arrived damaged, so it was not installed; try again")
        # It replaces an earlier `turnstone` only once it is known to start here.
        with tempfile.TemporaryDirectory(dir=target.parent) as aside:
            draft = Path(aside) / PROGRAM
            try:
                draft.write_bytes(unpacked(name, content))
                draft.chmod(0o755)
                subprocess.run([draft, "--version"], check=True)
            except (OSError, subprocess.SubprocessError, tarfile.TarError, zipfile.error) as why:
                print(f"{name} does not run here: {why}", file=sys.stderr)
                continue
            return draft.replace(target)
    sys.exit("error: ask your instructor to put a release's archive in the downloads folder")


def main() -> None:
    server = Server(sys.argv[1])
    program = install(server)
    print(f"installed {program}; to uninstall it, delete that file")
    found = shutil.which(PROGRAM)
    if found is None or not program.samefile(found):
        print(f"to run it as `turnstone`, put {program.parent} first on your PATH:")
        print(f"    {command_to_extend_path(program.parent)}")

    folder = Path() if Path("agent.py").exists() else STARTER
    if not folder.exists():
        zipfile.ZipFile(io.BytesIO(server.get("/starters/python.zip"))).extractall()
        print(f"unpacked the Python starter in {folder}")
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    print(f"checking {folder / 'agent.py'}", flush=True)
    sys.exit(subprocess.call([program, "check", join([sys.executable, "agent.py"])], cwd=folder))


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        sys.exit(f"error: {error}")
