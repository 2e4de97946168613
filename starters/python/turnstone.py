"""What an agent is, and `run`, which makes a program of one. The wire is in client/."""

from __future__ import annotations

import io
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

from client.flags import UsageError, read_flags
from client.messages import FatalError, Json, note
from client.session import Session
from client.stdio import play_on_stdio

__all__ = ["Agent", "Json", "Start", "Turn", "run"]

EVENT_KINDS = ("moved", "out", "dealt", "void")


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


@dataclass(frozen=True)
class Turn:
    """All that your seat may know, the legal moves, and the time that you have to pick one."""

    view: Json
    legal: list[Json]
    time_ms: int
    overtime_ms: int


class Agent(ABC):
    """Plays one match. It has `start.init_ms` in which to be built."""

    def __init__(self, start: Start) -> None:
        self.start = start

    @abstractmethod
    def choose(self, turn: Turn) -> Json:
        """Returns one of `turn.legal`."""

    def hear(self, event: Json) -> None:  # noqa: B027
        """Told each event once, in order. Its `kind` is moved, out, dealt or void."""

    def finish(self, end: Json) -> None:  # noqa: B027
        """Told how the match ended."""


def run(name: str, new_agent: Callable[[Start], Agent]) -> None:
    """A whole program: reads the flags, and plays each match with an agent from `new_agent`."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        flags = read_flags(name)
        if flags.server is None:
            play_on_stdio(flags, Player(new_agent).answer)
        else:
            Session(flags, Player(new_agent).answer).play()
    except (UsageError, FatalError) as error:
        note(f"error: {error}")
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except KeyboardInterrupt:
        sys.exit(130)


class Player:
    """Hands each match to an agent, and hides from it what a reconnect repeats."""

    def __init__(self, new_agent: Callable[[Start], Agent]) -> None:
        self.new_agent = new_agent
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
                overtime_ms = message.get("overtime_ms", 0)
                turn = Turn(message["view"], message["legal"], message["time_ms"], overtime_ms)
                move = self.agent.choose(turn)
                self.last_move = {"type": "move", "id": message["id"], "move": move}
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
        self.start = Start(**{field: message[field] for field in Start.__dataclass_fields__})
        self.agent = self.new_agent(self.start)
