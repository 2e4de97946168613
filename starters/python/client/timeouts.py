"""Says where the program was when its time ran out."""

from __future__ import annotations

import os
import re
import signal
import sys
import threading
import traceback
from pathlib import Path
from types import FrameType

from .messages import Answer, Json

CLIENT = Path(__file__).resolve().parent
LIBRARY_FILES = ("turnstone.py", "rules.py", "game_agent.py", "host.py")
MOST_CALLS_SHOWN = 4


def own_calls(frame: FrameType | None) -> list[traceback.FrameSummary]:
    """The calls in your own files, innermost first, with one for each function."""
    calls: dict[tuple[str, str], traceback.FrameSummary] = {}
    for call in reversed(traceback.extract_stack(frame)):
        path = Path(call.filename).resolve()
        if path in (CLIENT / "session.py", CLIENT / "stdio.py"):
            break
        is_pythons = call.filename.startswith(("<", os.path.dirname(os.__file__)))
        is_starters = path.parent == CLIENT or path.name in LIBRARY_FILES
        if not (is_pythons or is_starters or "-packages" in call.filename):
            calls.setdefault((call.filename, call.name), call)
    return list(calls.values())


def show_place(frame: FrameType | None, when: str) -> None:
    calls = own_calls(frame)
    if not calls:
        return
    is_reading = re.search(r"\binput\(|\bstdin\b", calls[0].line or "")
    doing = "waiting for keyboard input" if is_reading else "still running this code"
    lines = [f"The program was {doing} {when}:\n"]
    for call in calls[:MOST_CALLS_SHOWN]:
        lines.append(f"  in {call.name} ({Path(call.filename).name}:{call.lineno}): {call.line}\n")
    if not is_reading and any(call.name == "choose" for call in calls):
        lines.append("To move in time, return from `choose` when `turn.should_stop()` is true.\n")
    # The program may be in the middle of a `print`, so this does not use sys.stderr.
    os.write(2, "".join(lines).encode(errors="replace"))


def show_place_when_stopped() -> None:
    """`turnstone` ends a late program with SIGTERM, so nothing has to watch the clock."""
    if os.name == "posix" and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, stop)
        # A `multiprocessing` pool ends its own processes with the same signal.
        os.register_at_fork(after_in_child=lambda: signal.signal(signal.SIGTERM, signal.SIG_DFL))


def stop(signal_number: int, frame: FrameType | None) -> None:
    show_place(frame, "when it was stopped")
    os._exit(128 + signal_number)


class Watchdog:
    """Shows where an agent on a server is, once its reply is too late to count."""

    def __init__(self, player: Answer) -> None:
        self.player = player
        self.thread = threading.get_ident()
        self.grace_ms = 0

    def answer(self, message: Json) -> Json | None:
        if message["type"] == "start":
            limit_ms, self.grace_ms = message["init_ms"], message["grace_ms"]
        elif message["type"] == "turn":
            limit_ms = message.get("limit_ms", message["time_ms"]) + message.get("overtime_ms", 0)
        else:
            return self.player(message)
        timer = threading.Timer((limit_ms + self.grace_ms) / 1000, self.report, [message["type"]])
        timer.start()
        try:
            return self.player(message)
        finally:
            timer.cancel()

    def report(self, request: str) -> None:
        show_place(sys._current_frames()[self.thread], "when its time ran out")
        state = "`choose` has still not returned" if request == "turn" else "it is still not ready"
        words = f"Your agent forfeits this match, and {state}. If it is stuck, press Ctrl-C.\n"
        os.write(2, words.encode())
