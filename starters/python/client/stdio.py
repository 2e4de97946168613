"""Plays over standard input and output, as a program that `turnstone` has started."""

from __future__ import annotations

import argparse
import functools
import os
import sys
from typing import BinaryIO

from .flags import UsageError, practice_table
from .messages import Answer, decode, encode, report_error


@functools.cache
def reply_stream() -> BinaryIO:
    """Keeps the real standard output for replies, so that `print` cannot garble them."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    sys.stdout.flush()
    sys.stdout = sys.stderr
    return replies


def play_on_stdio(flags: argparse.Namespace, answer: Answer) -> None:
    if flags.lobby or flags.matches or practice_table(flags) or sys.stdin.isatty():
        raise UsageError(
            "to play, add `--server HOST:PORT`, such as `--server 127.0.0.1:7878 --bots random`. "
            "With no --server this speaks JSON on standard input and output. See --help."
        )
    replies = reply_stream()
    for line in filter(bytes.strip, sys.stdin.buffer):
        message = decode(line)
        if message["type"] == "error":
            report_error(message)
        elif reply := answer(message):
            replies.write(encode(reply))
            replies.flush()
