"""A real worker, with its messages changed: `tampering_worker.py TURNSTONE HOW`."""

import json
import subprocess
import sys

turnstone, how = sys.argv[1:]
worker = subprocess.Popen([turnstone, "worker", "--stdio"], stdout=subprocess.PIPE, text=True)
text, matches = "", 0
for line in worker.stdout:
    text += line[1:-1]
    if line.startswith("+"):
        continue
    message, text = json.loads(text), ""
    if "hello" in message and how == "is of another release":
        message["hello"]["version"] += 1
    if "hello" in message and how == "has other agents":
        message["hello"]["release"] = "turnstone 9.0.0"
    if "done" in message and "played" in message["done"].get("Ok", {}):
        record = message["done"]["Ok"]["played"]["record"]
        matches += 1
        if how == "changes its processor":
            record["hosted"]["processor"] = f"model {matches % 2}"
        if how == "lies once" and matches == 1:
            record["steps"] = record["steps"][:1]
        if how == "deals by itself once" and matches == 1:
            # Both tiles are one seat's, so the game is the same, and only the seed can tell.
            draws = [step for step in record["steps"] if step["kind"] == "chance"]
            draws[0]["outcome"], draws[2]["outcome"] = draws[2]["outcome"], draws[0]["outcome"]
    whole = json.dumps(message)
    for start in range(0, len(whole), 30000):
        mark = "+" if start + 30000 < len(whole) else "="
        print(mark + whole[start : start + 30000], flush=True)
