"""Stands in for the Python starter's agent file. See conftest.py."""

import json
import sys

import rules
import turnstone


class Probe(turnstone.Agent):
    def choose(self, turn):
        print("choose", turn.time_ms, turn.overtime_ms)
        if not turn.legal:
            raise OSError("the probe broke")
        if self.start.flags["note"]:
            turn.report(value=float("inf"), depth=2, nodes=30, text=self.start.flags["note"])
        return turn.legal[0]

    def hear(self, event):
        print("hear", event["kind"], event["seat"])

    def finish(self, end):
        print("finish", end["outcome"])


def new_probe(start):
    limits = start.init_ms, start.turn_ms, start.grace_ms
    print("begin", start.players[start.seat], start.setup["size"], *limits)
    return Probe(start)


def tsuro(query):
    before = rules.Tsuro.from_view(query["view"])
    after = before.play(query["seat"], rules.rotate(query["paths"], query["rotation"]))
    return [
        {
            "cell": position.board[query["row"]][query["col"]],
            "stones": [stone and stone._asdict() for stone in position.stones],
        }
        for position in (before, after)
    ]


def ttt(query):
    move = query["row"], query["col"], query["mark"]
    before = rules.TicTacToe.from_view(query["view"], query["k"])
    after = before.play(*move)
    return [{"board": position.board, "wins": position.wins(*move)} for position in (before, after)]


if sys.argv[1:] == ["rules"]:
    for query in map(json.loads, sys.stdin):
        print(json.dumps(ttt(query) if "k" in query else tsuro(query)))
else:
    turnstone.run("probe", new_probe, {"note": ""})
