"""Says hello, joins a lobby, prints the results, and comes back after a lost connection."""

from __future__ import annotations

import argparse
import os
import random
import sys
import time

from .connection import Connection, split_address, tls_context
from .flags import practice_table
from .messages import Answer, FatalError, Json, LostError, note, report_error, without_none
from .timeouts import Watchdog

FIRST_PAUSE, LONGEST_PAUSE = 0.05, 2.0


class Session:
    """A stay on a server, carried over one connection after another."""

    def __init__(self, flags: argparse.Namespace, player: Answer) -> None:
        self.flags = flags
        self.player = Watchdog(player).answer
        self.host, self.port = split_address(flags.server)
        self.tls = tls_context(flags)
        self.table = practice_table(flags)
        usual_lobby = f"practice-{os.urandom(4).hex()}" if self.table else flags.usual_game
        self.lobby = flags.lobby or usual_lobby
        self.secret: str | None = None
        self.welcomed = False
        self.joined = False
        self.start: Json = {}
        self.ended: set[str] = set()

    def play(self) -> None:
        server = self.flags.server
        give_up_at, pause = 0.0, FIRST_PAUSE
        while True:
            self.welcomed = False
            try:
                connection = Connection(self.host, self.port, self.tls)
                with connection.socket:
                    connection.upgrade(self.flags.server)
                    self.converse(connection)
                return
            except LostError as why:
                if len(self.ended) == self.flags.matches:
                    return
                if self.welcomed:
                    note(f"warning: lost the connection to {server}: {why}; reconnecting")
                    give_up_at, pause = time.monotonic() + self.flags.retry, FIRST_PAUSE
                elif self.secret is None:
                    raise FatalError(
                        f"cannot reach {server}: {why}; is `turnstone serve` running there?"
                    ) from why
                elif time.monotonic() >= give_up_at:
                    raise FatalError(
                        f"could not reconnect to {server} in {self.flags.retry} s: {why}"
                    ) from why
            # At random, so that a whole class does not come back in the same instant.
            time.sleep(pause * random.uniform(0.5, 1))
            pause = min(2 * pause, LONGEST_PAUSE)

    def converse(self, connection: Connection) -> None:
        hello = {"name": self.flags.name, "token": self.flags.token or None, "resume": self.secret}
        hello = {"type": "hello", "protocol": 1, **without_none(hello)}
        # A `ping` before `hello` asks the server whether it accepts a token without TLS.
        is_asking = "token" in hello and connection.is_exposed
        connection.send({"type": "ping"} if is_asking else hello)
        while True:
            message = connection.receive()
            if is_asking and message["type"] == "pong":
                is_asking = False
                connection.send(hello)
            if message["type"] == "bye":
                if message["reason"] == "shutdown":
                    raise LostError("the server is stopping")
                if message["reason"] == "replaced":
                    raise FatalError("replaced: another connection used your token or session")
                return
            if reply := self.answer(message):
                connection.send(reply)

    def answer(self, message: Json) -> Json | None:
        kind = message["type"]
        if kind == "welcome":
            note(f"connected as {message['name']}")
            self.welcomed, self.secret = True, message["session"]
            self.joined = self.joined and message["resumed"]
            return None if self.joined else self.join()
        if kind == "joined":
            note(f"joined {message['lobby']}; waiting for a match to start")
            self.joined = True
        elif kind == "start":
            self.start = message
        elif kind == "error":
            report_error(message, refused=not (self.welcomed and self.joined))
        elif kind == "end" and message["match"] not in self.ended:
            self.ended.add(message["match"])
            self.show_result(message)
        return self.player(message)

    def join(self) -> Json:
        left = self.flags.matches - len(self.ended) if self.flags.matches else None
        wishes = {"matches": left, "table": self.table, "seat": self.flags.seat}
        return {"type": "join", "lobby": self.lobby, **without_none(wishes)}

    def show_result(self, end: Json) -> None:
        print(f"match {end['match']}: {'void' if end.get('void') else end['outcome']}")
        for result in end["results"]:
            ours = self.start.get("match") == end["match"] and self.start["seat"] == result["seat"]
            line = f"seat {result['seat']}, {result['name']}: rank {result['rank']}"
            if result.get("fault"):
                line += f", {result['fault']}"
            if result.get("detail"):
                line += f": {result['detail']}"
            print(">" if ours else " ", line)
        if end.get("replay"):
            print(f"replay: {end['replay']}")
        sys.stdout.flush()
