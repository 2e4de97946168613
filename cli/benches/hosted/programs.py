"""The programs that the benchmarks play: starters, with a line added where they choose a move."""

from __future__ import annotations

import io
import subprocess
import tempfile
import zipfile
from pathlib import Path

Files = dict[str, str]

# Each starter's own file, and the words before which a line is added.
PLACES = {
    "python": ("agent.py", "position = rules.Tsuro.from_view"),
    "java": ("Agent.java", "Rules.Tsuro position = Rules.Tsuro.fromView"),
    "cpp": ("agent.cpp", "const auto position = rules::Tsuro::from_view"),
}


def starter(turnstone: Path, language: str, think: str = "", top: str = "") -> Files:
    """The starter, which runs `think` before each move, and has `top` as its first lines."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([turnstone, "new", language, folder], check=True, capture_output=True)
        paths = [path for path in Path(folder).rglob("*") if path.is_file()]
        files = {str(path.relative_to(folder)): path.read_text() for path in paths}
    name, place = PLACES[language]
    assert place in files[name]
    files[name] = f"{top}\n" + files[name].replace(place, think + place)
    return files


def python_thinker(turnstone: Path, ms: int) -> Files:
    top = (
        "import time\ndef think():\n"
        f"    end = time.monotonic() + {ms / 1000}\n    while time.monotonic() < end: pass"
    )
    return starter(turnstone, "python", "think(); ", top)


def java_thinker(turnstone: Path, ms: int) -> Files:
    think = f"for (long end = System.nanoTime() + {ms}000000L; System.nanoTime() < end;) {{}}"
    return starter(turnstone, "java", think)


def cpp_thinker(turnstone: Path, ms: int, clock: str) -> Files:
    """It thinks until `clock`, which is one of C's, has moved on by `ms`."""
    top = (
        "#include <ctime>\nstatic double now() { timespec at; "
        f"clock_gettime({clock}, &at); return at.tv_sec * 1e3 + at.tv_nsec / 1e6; }}"
    )
    return starter(turnstone, "cpp", f"for (double end = now() + {ms}; now() < end;) {{}}", top)


def cpp_fixed_work(turnstone: Path) -> Files:
    work = "volatile unsigned sum = 1; for (int i = 0; i < 5000000; ++i) sum = sum * 3 + i;"
    return starter(turnstone, "cpp", work)


def cpp_for_one_match(turnstone: Path) -> Files:
    """It exits when its match ends, so that `turnstone match` starts it afresh for the next."""
    files = starter(turnstone, "cpp", top="#include <cstdlib>")
    finish = "using Agent::Agent; void finish(const Json&) override { std::_Exit(0); }"
    files["agent.cpp"] = files["agent.cpp"].replace("using Agent::Agent;", finish)
    return files


def python_spinner(turnstone: Path) -> Files:
    """It has a second process, which spins for as long as it is let."""
    return starter(turnstone, "python", top="import os\nif os.fork() == 0:\n    while True: pass")


def zipped(files: dict[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()
