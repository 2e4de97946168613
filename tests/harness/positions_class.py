"""A class whose programs all take the first free cell, and three test positions for it."""

POSITIONS = """
{"moves": "x1a o2b x1b", "best": "o1c"}
{"moves": "x1a o2a x1c o2b", "best": "x1b"}
{"moves": "x3a o2b x3b", "best": "o3c"}
"""

PHASE = """
[[phase]]
format = "positions"
game = "ttt"
positions = "positions.jsonl"
turn_ms = 5000
init_ms = 20000

[[grade]]
name = "Plays optimally"
points = 30
mean = [0, 1]
"""

# It knows the board only from the events.
FROM_EVENTS = """
import json, sys
free = [{"row": row, "col": col} for row in range(3) for col in range(3)]
for line in sys.stdin:
    message = json.loads(line)
    if message["type"] == "start":
        print(json.dumps({"type": "ready", "id": message["id"]}), flush=True)
    elif message.get("kind") == "moved":
        free.remove(message["move"])
    elif message["type"] == "turn":
        if len(free) == CRASHES_WITH:
            raise KeyError(free)
        print(json.dumps({"type": "move", "id": message["id"], "move": free[0]}), flush=True)
"""

THROUGH_FILES = """
import os, sys, time
mark = sys.argv[3]
def moves(side):
    return open(side + "moves.txt").read().split() if os.path.exists(side + "moves.txt") else []
own = moves(mark) if CONTINUES else []
while True:
    other = moves("o" if mark == "x" else "x")
    if len(other) >= len(own) + (mark == "o"):
        taken = [move[1:] for move in own + other]
        own += [mark + row + col for row in "123" for col in "abc" if row + col not in taken][:1]
        with open(mark + "moves.txt", "a") as file:
            print(own[-1], file=file)
    time.sleep(0.01)
"""


def through_files(continues):
    agent = THROUGH_FILES.replace("CONTINUES", str(continues))
    return {"agent.py": agent, "agent.toml": 'protocol = "files"'}


def write_class(assignment):
    """Bo crashes in one position, and Di can only play a game from its start."""
    submissions = {
        "Ada": FROM_EVENTS.replace("CRASHES_WITH", "None"),
        "Bo": FROM_EVENTS.replace("== CRASHES_WITH", "== 5 and free[0]['col'] == 1"),
        "Cy": through_files(True),
        "Di": through_files(False),
    }
    assignment.write(submissions, PHASE)
    (assignment.folder / "positions.jsonl").write_text(POSITIONS)
