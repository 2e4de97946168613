"""Stands in for the Python starter's agent file. See conftest.py."""

import json
import sys
import time

import rules
import turnstone


class Probe(turnstone.Agent):
    def choose(self, turn):
        print("choose", turn.time_ms, turn.overtime_ms)
        if not turn.legal:
            raise OSError("the probe broke")
        if self.start.flags["note"]:
            turn.report(value=float("inf"), depth=2, nodes=30, text=self.start.flags["note"])
        return getattr(self, self.start.flags["act"])(turn)

    def move(self, turn):
        return turn.legal[0]

    def nothing(self, turn):
        return None

    def spin(self, turn):
        while True:
            # A busy loop would have its turn declared void on a busy machine.
            time.sleep(0.01)

    def read(self, turn):
        return input()

    def clock(self, turn):
        told = [self.start.clock_ms, self.start.increment_ms, turn.limit_ms]
        left = [turn.time_left_ms(), min(turn.clock_left_ms(), 1e9)]
        print("clock", json.dumps([*told, *left, turn.should_stop(), turn.should_stop(0)]))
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


def game(query):
    now = rules.TsuroGame.from_view(query["view"], query["seat"])
    steps, seen = [], {now}
    for paths in query["tiles"]:
        seen |= {now.play(paths), now.play(paths)}
        now = now.play(paths)
        steps.append([-1 if now.is_over() else now.to_move, now.pile, *now.hand_sizes])
    scores = [now.score(seat) for seat in range(len(now.hand_sizes))]
    return {"steps": steps, "scores": scores, "keys": len(seen)}


def odds(query):
    view, tile = query["view"], query["tile"]
    chances = [rules.hold_chance(view, 1, tile), rules.draw_chance(view, tile)]
    return chances + rules.best_of_hand(len(view["unseen"]), len(view["hand"]))


def outcome(query):
    now = rules.TicTacToe.from_view(query["view"], query["k"])
    return [now.to_move(), now.winner() or ".", now.is_over(), now.cells(".")]


if sys.argv[1:] == ["rules"]:
    for query in map(json.loads, sys.stdin):
        print(json.dumps(globals()[query["ask"]](query)))
else:
    turnstone.run("probe", new_probe, {"note": "", "act": "move"})
