"""The library's speed, beside what a student would use in its place.

It needs the library, and `pip install open_spiel pettingzoo pygame-ce`.
"""

from __future__ import annotations

import importlib
import random
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import turnstone_games as tg

ROUNDS = 7
SECONDS = 0.5

# Does some work, and says how many moves or steps that was.
Work = Callable[[], int]


def rate(work: Work) -> float:
    done, began = 0, time.perf_counter()
    while (took := time.perf_counter() - began) < SECONDS:
        done += work()
    return done / took


def compare(title: str, ours: Work, theirs: Work) -> None:
    rounds = [(rate(ours), rate(theirs)) for _ in range(ROUNDS)]
    ratios = sorted(one / other for one, other in rounds)
    own, other = (median(rates) for rates in zip(*rounds))
    spread = f"{median(ratios):.2f} times ({ratios[0]:.2f} to {ratios[-1]:.2f})"
    print(f"{title}: {own:,.0f} a second, against {other:,.0f}: {spread}", flush=True)


def playouts(size: int, k: int, their_game: str) -> None:
    game = importlib.import_module("pyspiel").load_game(their_game)

    def ours() -> int:
        state, moves = tg.new("ttt", size=size, k=k), 0
        while not state.is_over():
            state.apply(random.choice(state.legal()))
            moves += 1
        return moves

    def theirs() -> int:
        state, moves = game.new_initial_state(), 0
        while not state.is_terminal():
            state.apply_action(random.choice(state.legal_actions()))
            moves += 1
        return moves

    compare(f"random playouts on {size} by {size}, beside OpenSpiel's {their_game}", ours, theirs)


def children() -> None:
    """Every legal move, in each position of ten games."""
    sys.path.insert(0, str(Path(__file__).parents[2] / "starters/python"))
    rules = importlib.import_module("rules")
    own_moves, their_moves = [], []
    for seed in range(10):
        record = tg.play("tsuro", ["safe", "safe"], seed=seed)
        for turn, step in enumerate(record.moves, 1):
            state = record.state(turn)
            position = rules.Tsuro.from_view(state.view(step["seat"]))
            for tile, rotation in state.legal():
                own_moves.append((state, tg.Placement(tile, rotation)))
                paths = rules.rotate(record.data["setup"]["deck"][tile]["paths"], rotation)
                their_moves.append((position, step["seat"], paths))

    def ours() -> int:
        for state, move in own_moves:
            state.child(move)
        return len(own_moves)

    def theirs() -> int:
        for position, seat, paths in their_moves:
            position.play(seat, paths)
        return len(their_moves)

    compare("`child` in Tsuro, beside the starter's `play`", ours, theirs)


def episodes(env: Any) -> Work:
    def episode() -> int:
        env.reset()
        steps = 0
        for _ in env.agent_iter():
            observation, _, is_over, _, _ = env.last()
            env.step(None if is_over else random.choice(observation["action_mask"].nonzero()[0]))
            steps += 1
        return steps

    return episode


def main() -> None:
    playouts(3, 3, "tic_tac_toe")
    playouts(15, 5, "mnk(m=15,n=15,k=5)")
    children()
    theirs = importlib.import_module("pettingzoo.classic.tictactoe_v3").env()
    compare("steps of `env`, beside tictactoe_v3", episodes(tg.env("ttt")), episodes(theirs))


if __name__ == "__main__":
    main()
