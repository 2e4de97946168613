"""A starter as a process, a server that a test scripts, and the messages for it to send."""

import contextlib
import fcntl
import json
import os
import shutil
import socket
import ssl
import subprocess
import threading
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# Only a failing test waits this long.
TIMEOUT_S = 60


def build_once(folder, build):
    """Calls `build` to fill `folder`, unless another of pytest's workers has done so."""
    folder.parent.mkdir(exist_ok=True)
    with open(folder.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        done = folder.with_suffix(".done")
        if not done.exists():
            shutil.rmtree(folder, ignore_errors=True)
            build()
            done.touch()


def encode(*messages):
    return "".join(json.dumps(message, ensure_ascii=False) + "\n" for message in messages).encode()


class Program:
    """A running agent, which is killed if its test takes too long."""

    def __init__(self, command, folder, env=None, stdin=subprocess.PIPE):
        # An ASCII locale, with Python's own escapes from it turned off.
        ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
        env = {**os.environ, **ascii_only, "TURNSTONE_TOKEN": "", **(env or {})}
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            command, cwd=folder, env=env, stdin=stdin, stdout=pipe, stderr=pipe
        )
        self.watchdog = threading.Timer(TIMEOUT_S, self.process.kill)
        self.watchdog.start()

    def send(self, *messages):
        self.process.stdin.write(encode(*messages))
        self.process.stdin.flush()

    def receive(self):
        line = self.process.stdout.readline()
        assert line, self.process.stderr.read().decode()
        return json.loads(line)

    def finish(self, status, *messages):
        """Ends the input after `messages`, checks the exit status, and returns both outputs."""
        out, err = (text.decode() for text in self.process.communicate(encode(*messages)))
        assert self.process.returncode == status, err
        return out, err

    def fails(self, status, *words):
        """Checks that the program stops with a single error, which holds all of `words`."""
        _, err = self.finish(status)
        assert err.count("error: ") == 1, err
        assert all(word in err.splitlines()[-1] for word in words), err
        return err

    def stop(self):
        self.watchdog.cancel()
        with self.process:
            self.process.kill()


class Peer:
    """The server's end of one connection."""

    def __init__(self, connection):
        self.connection = connection
        self.lines = connection.makefile("rb")

    def send(self, *messages):
        self.connection.sendall(encode(*messages))

    def receive(self):
        """The next message but for pings, which a slow test may cause; None at the end."""
        messages = map(json.loads, self.lines)
        return next((message for message in messages if message["type"] != "ping"), None)

    def admit(self):
        """Opens a new session, and returns the agent's `hello` and `join`."""
        hello = self.receive()
        self.send(welcome())
        join = self.receive()
        self.send({"type": "joined", "lobby": join["lobby"]})
        return hello, join

    def close(self):
        self.lines.close()
        self.connection.close()


class Mock(contextlib.ExitStack):
    """A listener on loopback, whose connections the test answers in the server's place."""

    def __init__(self, host="127.0.0.1"):
        super().__init__()
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self.listener = self.enter_context(socket.create_server((host, 0), family=family))
        self.listener.settimeout(TIMEOUT_S)
        self.port = self.listener.getsockname()[1]
        self.address = f"[{host}]:{self.port}" if ":" in host else f"{host}:{self.port}"

    def accept(self, cert=None, key=None):
        connection, _ = self.listener.accept()
        connection.settimeout(TIMEOUT_S)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if cert:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(cert, key)
            connection = context.wrap_socket(connection, server_side=True)
        peer = Peer(connection)
        self.callback(peer.close)
        return peer


def welcome(resumed=False):
    return {"type": "welcome", "protocol": 1, "name": "a", "session": "secret", "resumed": resumed}


def start(id, match="m1", game="ttt", setup=None, **more):
    return {
        "type": "start",
        "id": id,
        "match": match,
        "game": game,
        "seat": 1,
        "players": ["bot:random", "é石🪨"],
        "init_ms": 5000,
        "turn_ms": 3000,
        "grace_ms": 250,
        "setup": setup or {"size": 3, "k": 3},
        **more,
    }


def turn(id, board=("xo.", "xox", "oxo"), view=None, legal=None):
    if legal is None:
        cells = range(len(board))
        legal = [{"row": r, "col": c} for r in cells for c in cells if board[r][c] == "."]
    view = view or {"board": board, "mark": "o"}
    return {"type": "turn", "id": id, "time_ms": 99, "overtime_ms": 7, "view": view, "legal": legal}


def event(kind, seat):
    return {"type": "event", "kind": kind, "seat": seat}


def end(match="m1", **more):
    results = [
        {"seat": 0, "name": "bot:random", "rank": 2, "fault": "turn_timeout", "detail": "late"},
        {"seat": 1, "name": "é石🪨", "rank": 1, "fault": None},
    ]
    told = {"match": match, "outcome": "win", "winners": [1], "results": results}
    return {"type": "end", **told, **more}


def error(code, fatal):
    return {"type": "error", "code": code, "message": "mend it thus", "fatal": fatal}


def bye(reason):
    return {"type": "bye", "reason": reason}


def ready(id):
    return {"type": "ready", "id": id}


def move(id):
    """The only legal answer to the default `turn`."""
    return {"type": "move", "id": id, "move": {"row": 0, "col": 2}}


def heard(output):
    """The lines that a probe printed."""
    ours = ("begin ", "choose ", "hear ", "finish ")
    return [line for line in output.splitlines() if line.startswith(ours)]


BEGIN = "begin é石🪨 3 5000 3000 250"
CHOOSE = "choose 99 7"
