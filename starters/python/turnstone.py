"""Carries an agent to a Turnstone server, or over standard input and output. Start at `run`."""

from __future__ import annotations

import argparse
import contextlib
import io
import json
import os
import random
import re
import socket
import ssl
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]

DEFAULT_PORT = 7878
LONGEST_LINE = 1 << 20
# After this many quiet seconds we send a ping, and after as many again the connection is dead.
PATIENCE = 5.0
FIRST_PAUSE, LONGEST_PAUSE = 0.05, 2.0
EVENT_KINDS = ("moved", "out", "dealt", "void")
TABLE_KEYS = ("game", "size", "k", "seats", "bots", "init_ms", "turn_ms", "seed")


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
            play_on_stdio(flags, Player(new_agent))
        else:
            Session(flags, Player(new_agent)).play()
    except (UsageError, FatalError) as error:
        note(f"error: {error}")
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except KeyboardInterrupt:
        sys.exit(130)


class UsageError(Exception):
    """The command line is wrong."""


class FatalError(Exception):
    """Trying again would not help."""


class LostError(Exception):
    """The connection failed, and another may work."""


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def encode(message: Json) -> bytes:
    return json.dumps(message).encode() + b"\n"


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


def play_on_stdio(flags: argparse.Namespace, player: Player) -> None:
    if flags.lobby or flags.matches or practice_table(flags) or sys.stdin.isatty():
        raise UsageError(
            "to play, add `--server HOST:PORT`, such as `--server 127.0.0.1:7878 --bots random`. "
            "With no --server this speaks JSON on standard input and output. See --help."
        )
    # Replies keep the real standard output to themselves, so that `print` cannot garble them.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    sys.stdout.flush()
    sys.stdout = sys.stderr
    for line in filter(bytes.strip, sys.stdin.buffer):
        message = decode(line)
        if message["type"] == "error":
            report_error(message)
        elif reply := player.answer(message):
            replies.write(encode(reply))
            replies.flush()


class Connection:
    """One socket, as messages."""

    def __init__(self, host: str, port: int, tls: ssl.SSLContext | None) -> None:
        self.unread = b""
        try:
            self.socket = socket.create_connection((host, port), PATIENCE)
            # Else a small message may be held back, on our clock, to be sent with the next.
            self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if tls:
                self.socket = tls.wrap_socket(self.socket, server_hostname=host)
        except ssl.SSLCertVerificationError as error:
            raise FatalError(
                f"the certificate of {host} is refused: {error.verify_message.rstrip('.')}; "
                "check the address, or give your class's authority with --ca FILE"
            ) from error
        except (ssl.SSLEOFError, ssl.SSLZeroReturnError, ssl.SSLSyscallError) as error:
            raise LostError("it closed the connection") from error
        except ssl.SSLError as error:
            raise FatalError(
                f"port {port} of {host} does not seem to speak TLS ({error.reason}); "
                "try it without tls://"
            ) from error
        except (OSError, UnicodeError) as error:
            raise LostError(str(error)) from error

    def send(self, message: Json) -> None:
        # `receive` will report the failure, after any last words that explain it.
        with contextlib.suppress(OSError):
            self.socket.sendall(encode(message))

    def receive(self) -> Json:
        while b"\n" not in self.unread:
            if len(self.unread) > LONGEST_LINE:
                raise FatalError("this is not a Turnstone message: a line of over 1 MiB")
            self.unread += self.read_more()
        line, _, self.unread = self.unread.partition(b"\n")
        return decode(line)

    def read_more(self) -> bytes:
        try:
            try:
                chunk = self.socket.recv(65536)
            except socket.timeout:
                self.send({"type": "ping"})
                chunk = self.socket.recv(65536)
        except OSError as error:
            raise LostError(str(error)) from error
        if not chunk:
            raise LostError("it closed the connection")
        return chunk


class Session:
    """A stay on a server, carried over one connection after another."""

    def __init__(self, flags: argparse.Namespace, player: Player) -> None:
        self.flags = flags
        self.player = player
        self.host, self.port = split_address(flags.server)
        self.tls = tls_context(flags)
        self.table = practice_table(flags)
        self.lobby = flags.lobby or (f"practice-{os.urandom(4).hex()}" if self.table else "tsuro")
        self.secret: str | None = None
        self.welcomed = False
        self.joined = False
        self.ended: set[str] = set()

    def play(self) -> None:
        server = self.flags.server
        give_up_at, pause = 0.0, FIRST_PAUSE
        while True:
            self.welcomed = False
            try:
                connection = Connection(self.host, self.port, self.tls)
                with connection.socket:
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
                        f"could not get back to {server} in {self.flags.retry} s: {why}"
                    ) from why
            # At random, so that a whole class does not come back in the same instant.
            time.sleep(pause * random.uniform(0.5, 1))
            pause = min(2 * pause, LONGEST_PAUSE)

    def converse(self, connection: Connection) -> None:
        hello = {"name": self.flags.name, "token": self.flags.token or None, "resume": self.secret}
        connection.send({"type": "hello", "protocol": 1, **without_none(hello)})
        while True:
            message = connection.receive()
            if message["type"] == "bye":
                if message["reason"] == "shutdown":
                    raise LostError("the server is stopping")
                if message["reason"] == "replaced":
                    raise FatalError("replaced: another connection took this one's place")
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
            note(f"joined {message['lobby']}; waiting for a table")
            self.joined = True
        elif kind == "error":
            report_error(message, refused=not (self.welcomed and self.joined))
        elif kind == "end" and message["match"] not in self.ended:
            self.ended.add(message["match"])
            self.show_result(message)
        return self.player.answer(message)

    def join(self) -> Json:
        left = self.flags.matches - len(self.ended) if self.flags.matches else None
        wishes = {"matches": left, "table": self.table, "seat": self.flags.seat}
        return {"type": "join", "lobby": self.lobby, **without_none(wishes)}

    def show_result(self, end: Json) -> None:
        print(f"match {end['match']}: {'void' if end.get('void') else end['outcome']}")
        start = self.player.start
        for result in end["results"]:
            ours = start and start.match == end["match"] and start.seat == result["seat"]
            line = f"seat {result['seat']}, {result['name']}: rank {result['rank']}"
            if result.get("fault"):
                line += f", {result['fault']}"
            if result.get("detail"):
                line += f": {result['detail']}"
            print(">" if ours else " ", line)
        if end.get("replay"):
            print(f"replay: {end['replay']}")
        sys.stdout.flush()


def without_none(fields: Json) -> Json:
    return {key: value for key, value in fields.items() if value is not None}


def split_address(server: str) -> tuple[str, int]:
    if server.startswith(("ws://", "wss://")):
        raise UsageError(
            "this starter has no WebSocket, but `turnstone connect` can carry it: "
            f'turnstone connect "python3 agent.py" --server {server}'
        )
    parts = re.fullmatch(r"(?:tcp://|tls://)?(?:\[(.+)\]|([^:/]+))(?::([0-9]{1,5}))?", server)
    if not parts or int(parts[3] or 0) > 65535:
        raise UsageError(f"--server is HOST, HOST:PORT or [IPV6]:PORT, not {server}")
    return parts[1] or parts[2], int(parts[3] or DEFAULT_PORT)


def tls_context(flags: argparse.Namespace) -> ssl.SSLContext | None:
    if not flags.server.startswith("tls://"):
        if flags.ca:
            raise UsageError("--ca needs a server that starts with tls://")
        return None
    try:
        context = ssl.create_default_context(cafile=flags.ca)
    except OSError as error:
        raise UsageError(f"--ca {flags.ca} is not a readable PEM certificate: {error}") from error
    if flags.ca:
        # From Python 3.13 on, this would refuse most home-made authorities over their extensions.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def practice_table(flags: argparse.Namespace) -> Json | None:
    table = without_none({key: getattr(flags, key) for key in TABLE_KEYS})
    return {"game": "tsuro", **table} if table or flags.seat is not None else None


def whole_number(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"needs a whole number, not {text}")
    return int(text)


def read_flags(name: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description="A Turnstone agent. With no --server, it plays over standard input and output.",
        allow_abbrev=False,
    )
    number: Json = {"type": whole_number, "metavar": "N"}
    add = parser.add_argument
    add("--server", metavar="ADDR", help="HOST[:PORT] or tls://HOST[:PORT] (default port: 7878)")
    add("--ca", metavar="FILE", help="trust these PEM certificates, and not the system's")
    add("--lobby", help="the lobby to join (default: tsuro)")
    add("--name", default=name, help="the name to play under")
    add("--token", help="an entrant's token (default: TURNSTONE_TOKEN)")
    add("--matches", **number, help="stop after this many matches (default: play on)")
    add("--retry", **number, help="seconds to go on trying after a lost connection (default: 120)")
    add = parser.add_argument_group("practice table (any of these opens one)").add_argument
    add("--game", help="tsuro, ttt or ttt-simultaneous (default: tsuro)")
    add("--size", **number, help="the board's side")
    add("--k", **number, help="tic-tac-toe: how many in a row win")
    add("--seats", **number, help="how many play (default: 2, or one more than the bots)")
    add("--bots", type=lambda names: names.split(","), help="house bots, such as safe,minimax")
    add("--seat", **number, help="the seat to ask for, from 0")
    add("--init-ms", **number, help="the time to get ready")
    add("--turn-ms", **number, help="the time for each move")
    add("--seed", **number, help="makes the deals and the seating repeat")
    parser.set_defaults(token=os.environ.get("TURNSTONE_TOKEN"), retry=120)

    words = sys.argv[1:]
    if "--token" in words[:-1]:
        # A token may start with a hyphen, which argparse would take for a flag.
        at = words.index("--token")
        words[at : at + 2] = [f"--token={words[at + 1]}"]
    flags = parser.parse_args(words)
    if flags.matches == 0:
        raise UsageError("--matches must be at least 1")
    return flags
