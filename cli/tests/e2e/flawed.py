"""An agent on standard input and output, with the flaw that its first argument names."""

import json
import os
import signal
import subprocess
import sys
import time

flaw = sys.argv[1]


def hang():
    """Starts a child, tells of both in the file `pids`, and ignores all but SIGKILL."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(300)"])
    with open("pids", "a") as pids:
        pids.write(f"{os.getpid()} {child.pid}\n")
    print("hanging", file=sys.stderr, flush=True)
    time.sleep(300)


def stop_host(also_self):
    """Stops turnstone for 2 s, as Ctrl-Z does. With `also_self`, this waits too."""
    open("pids", "w").close()
    host = os.getppid()
    os.kill(host, signal.SIGSTOP)
    waker = subprocess.Popen(["sh", "-c", f"sleep 2; kill -CONT {host}"])
    if also_self:
        waker.wait()
    time.sleep(0.05)


def first_time():
    return not os.path.exists("pids")


def send(**reply):
    text = str(reply) if flaw == "repr" else json.dumps(reply)
    print(text, end="" if flaw == "no-newline" else "\n", flush=flaw != "unflushed")


print("started", file=sys.stderr, flush=True)
if flaw == "crash":
    raise ValueError("a bug")
if flaw == "drowsy":
    time.sleep(0.5)
if flaw == "deaf":
    hang()
while flaw == "endless":
    print("spam")
while flaw == "endless-line":
    print("spam", end="")
for line in sys.stdin.buffer:
    message = json.loads(line)
    kind = message["type"]
    if kind == "start":
        if flaw == "crash-as-x" and message["seat"] == 0:
            raise ValueError("a bug")
        send(type="ready", id=message["id"])
    elif kind == "turn":
        move = message["legal"][0]
        if flaw == "hang-once" and first_time():
            hang()
        elif flaw == "crash-once" and first_time():
            open("pids", "w").close()
            sys.exit("a bug")
        elif flaw.startswith("stops-") and first_time():
            stop_host(also_self=flaw == "stops-all")
        elif flaw == "panics":
            info = {"fallback": "panic", "text": "oops"}
            send(type="move", id=message["id"], move=move, info=info)
            continue
        elif flaw == "debug":
            print("thinking")
        elif flaw == "chatty":
            print("chatter\n" * 20000, file=sys.stderr)
        elif flaw == "slow":
            time.sleep(0.9 if message["time_ms"] < 200 else 0)
        elif flaw == "illegal":
            move = dict.fromkeys(move, 200)
        send(type="move", id=1 if flaw == "wrong-id" else message["id"], move=move)
    elif kind == "end" and flaw == "one-match":
        break
    elif flaw == "strict" and kind not in ("event", "end"):
        raise KeyError(kind)
