"""Messages as lines of JSON, and the ways in which an exchange of them fails."""

from __future__ import annotations

import contextlib
import json
import sys
from collections.abc import Callable
from typing import Any, Optional

Json = dict[str, Any]
# Takes a message, and gives the reply if one is due.
Answer = Callable[[Json], Optional[Json]]


class FatalError(Exception):
    """Trying again would not help."""


class LostError(Exception):
    """The connection failed, and another may work."""


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def plain(value: Any) -> Any:
    """A number that `json` does not know, such as NumPy's or PyTorch's, as Python's own."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if hasattr(value, "__float__"):
        return float(value)
    raise TypeError(f"a reply cannot hold {value!r}, which is not JSON")


def encode(message: Json) -> bytes:
    return json.dumps(message, default=plain).encode() + b"\n"


def decode(line: bytes) -> Json:
    with contextlib.suppress(ValueError):
        message = json.loads(line)
        if isinstance(message, dict) and "type" in message:
            return message
    raise FatalError(f"this is not a Turnstone message: {line[:80]!r}")


def report_error(error: Json, refused: bool = False) -> None:
    text = f"the server says {error['code']}: {error['message']}"
    if refused or error.get("fatal"):
        raise FatalError(text)
    note(f"warning: {text}")


def without_none(fields: Json) -> Json:
    return {key: value for key, value in fields.items() if value is not None}
