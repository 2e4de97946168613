"""Plays over standard input and output, as a program that `turnstone` has started."""

from __future__ import annotations

import argparse
import functools
import io
import os
import sys
from typing import BinaryIO, NoReturn

from .flags import UsageError, practice_table
from .messages import Answer, decode, encode, report_error
from .timeouts import show_place_when_stopped

MESSAGES = sys.stdin


class NoKeyboard(io.TextIOBase):
    """Takes the place of `sys.stdin`, where `input()` would wait until the time ran out."""

    def read(self, _size: int | None = -1, /) -> NoReturn:
        raise RuntimeError(
            "the program asked for keyboard input, but its standard input carries the match. "
            "input() and breakpoint() work with --position FILE or --server HOST"
        )

    readline = read


@functools.cache
def reply_stream() -> BinaryIO:
    """Keeps the real standard output for replies, so that `print` cannot garble them.

    From here on the program also has no keyboard, and says where it was if it is stopped.
    """
    sys.stdin = NoKeyboard()
    show_place_when_stopped()
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    sys.stdout.flush()
    sys.stdout = sys.stderr
    return replies


def play_on_stdio(flags: argparse.Namespace, answer: Answer) -> None:
    if flags.lobby or flags.matches or practice_table(flags) or sys.stdin.isatty():
        raise UsageError(
            "to play, add `--server HOST:PORT`, such as `--server 127.0.0.1:7878 --bots random`. "
            "Without --server, it exchanges JSON on standard input and output. See --help."
        )
    replies = reply_stream()
    for line in filter(bytes.strip, MESSAGES.buffer):
        message = decode(line)
        if message["type"] == "error":
            report_error(message)
        elif reply := answer(message):
            replies.write(encode(reply))
            replies.flush()
