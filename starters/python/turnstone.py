"""What an agent is, and `run`, which makes a program of one. The wire is in client/."""

from __future__ import annotations

import io
import math
import os
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from client.flags import UsageError, read_flags
from client.messages import FatalError, Json, decode, note, without_none
from client.moves import as_move
from client.session import Session
from client.stdio import play_on_stdio, reply_stream

__all__ = ["Agent", "Json", "Start", "Turn", "ask", "run"]

EVENT_KINDS = ("moved", "out", "dealt", "void", "move", "chance")

# `turnstone` sets this for a program that it starts. Your modules may then print as they load.
if os.environ.pop("TURNSTONE_STDIO", None):
    reply_stream()


@dataclass(frozen=True)
class Start:
    """What is fixed for a match. `setup` has `size`, and `deck` and `starts` or else `k`."""

    match: str
    game: str
    seat: int
    players: list[str]
    init_ms: int
    turn_ms: int
    grace_ms: int
    setup: Json
    # The values of your own flags. See `run`.
    flags: Json = field(default_factory=dict)
    # Your time for the whole game, or 0 if there is no such clock, and what each move adds to it.
    clock_ms: int = 0
    increment_ms: int = 0


@dataclass(frozen=True)
class Turn:
    """All that your seat may know, the legal moves, and the time that you have to pick one."""

    view: Json
    legal: list[Json]
    # The time to spend on this move. With a clock for the whole game, it is a safe share of that.
    time_ms: int
    overtime_ms: int
    began: float = field(default_factory=time.monotonic, compare=False)
    info: Json = field(default_factory=dict, compare=False)
    # In a Python game with hidden information, the view in other forms than JSON.
    forms: Json = field(default_factory=dict, compare=False)
    # The most that this move may take. It is `time_ms`, unless there is a clock for the whole game.
    limit_ms: int = 0
    # What that clock had left as this turn began.
    clock_ms: float = math.inf

    def time_left_ms(self) -> float:
        """What is left of `time_ms`."""
        return self.time_ms - 1000 * (time.monotonic() - self.began)

    def clock_left_ms(self) -> float:
        """What is left of your clock for the whole game, or infinity if there is none."""
        return self.clock_ms - 1000 * (time.monotonic() - self.began)

    def should_stop(self, share: float = 0.8) -> bool:
        """Whether this share of `time_ms` has gone. Ask often as you search, and then move."""
        return self.time_left_ms() <= (1 - share) * self.time_ms

    def report(
        self,
        value: float | None = None,
        depth: int | None = None,
        nodes: int | None = None,
        text: str | None = None,
    ) -> None:
        """Keeps your reasoning with the move. Anyone can read it in the replay."""
        given = {"value": value, "depth": depth, "nodes": nodes, "text": text}
        self.info.update(without_none(given))
        # JSON has no infinity, and no half of a character.
        for key in ("value", "depth", "nodes"):
            if key in self.info and not math.isfinite(self.info[key]):
                del self.info[key]
        if text is not None:
            self.info["text"] = str(text)[:200].encode(errors="replace").decode()


class Agent(ABC):
    """Plays one match. It has `start.init_ms` in which to be built."""

    def __init__(self, start: Start) -> None:
        self.start = start

    @abstractmethod
    def choose(self, turn: Turn) -> Json:
        """Returns one of `turn.legal`."""

    def hear(self, event: Json) -> None:  # noqa: B027
        """Told each event once, in order. Its `kind` is one of EVENT_KINDS."""

    def finish(self, end: Json) -> None:  # noqa: B027
        """Told how the match ended."""


def run(
    name: str,
    new_agent: Callable[[Start], Agent],
    own_flags: Json | None = None,
    game: str = "tsuro",
) -> None:
    """A whole program: reads the flags, and plays each match with an agent from `new_agent`.

    With `own_flags={"depth": 3}` it also takes `--depth N`, and `start.flags["depth"]` has that.
    `game` names the lobby, and the game of a practice table, where no flag does.
    """
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        flags = read_flags(name, own_flags, game)
        if flags.position is not None:
            print(ask(new_agent, flags.position, flags.own))
        elif flags.server is None:
            play_on_stdio(flags, Player(new_agent, flags.own).answer)
        else:
            Session(flags, Player(new_agent, flags.own).answer).play()
    except (UsageError, FatalError) as error:
        note(f"error: {error}")
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except KeyboardInterrupt:
        sys.exit(130)


def ask(
    new_agent: Callable[[Start], Agent], position: str | Path, flags: Json | None = None
) -> Any:
    """Your agent's move in a position that `turnstone replay --turn N --json` has saved."""
    try:
        lines = Path(position).read_bytes().splitlines()
    except OSError as error:
        raise UsageError(f"cannot read {position}: {error.strerror}") from error
    player = Player(new_agent, flags)
    for line in filter(bytes.strip, lines):
        player.answer(decode(line))
    if not player.last_move:
        raise UsageError(f"{position} does not contain a `start` and a `turn`")
    return player.last_move["move"]


def read_turn(message: Json) -> Turn:
    return Turn(
        message["view"],
        message["legal"],
        message["time_ms"],
        message.get("overtime_ms", 0),
        forms=message.get("forms", {}),
        limit_ms=message["limit_ms" if "limit_ms" in message else "time_ms"],
        clock_ms=message.get("clock_ms", math.inf),
    )


class Player:
    """Hands each match to an agent, and hides from it what a reconnect repeats."""

    def __init__(self, new_agent: Callable[[Start], Agent], flags: Json | None = None) -> None:
        self.new_agent = new_agent
        self.flags = flags or {}
        self.agent: Agent | None = None
        self.start: Start | None = None
        self.events_heard = 0
        self.events_to_skip = 0
        self.last_move: Json = {}

    def answer(self, message: Json) -> Json | None:
        kind = message["type"]
        if kind == "start":
            self.begin(message)
            return {"type": "ready", "id": message["id"]}
        if self.agent is None or self.start is None:
            return None
        if kind == "turn":
            # The same id again means that our move was lost on the way.
            if self.last_move.get("id") != message["id"]:
                turn = read_turn(message)
                move = as_move(self.agent.choose(turn), self.start.game)
                self.last_move = {"type": "move", "id": message["id"], "move": move}
                if turn.info:
                    self.last_move["info"] = turn.info
            return self.last_move
        if kind == "event" and message.get("kind") in EVENT_KINDS:
            if self.events_to_skip > 0:
                self.events_to_skip -= 1
            else:
                self.events_heard += 1
                self.agent.hear(message)
        elif kind == "end" and message["match"] == self.start.match:
            self.agent.finish(message)
            self.agent = None
        return None

    def begin(self, message: Json) -> None:
        if message.get("resumed") and self.start and self.start.match == message["match"]:
            self.events_to_skip = self.events_heard
            return
        self.events_heard, self.events_to_skip, self.last_move = 0, 0, {}
        told = {one.name: message[one.name] for one in fields(Start) if one.name in message}
        told["flags"] = self.flags
        self.start = Start(**told)
        self.agent = self.new_agent(self.start)
