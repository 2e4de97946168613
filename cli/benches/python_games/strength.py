"""The general opponents against OpenSpiel's `MCTSBot`, in Connect Four and Othello.

It needs `pip install open_spiel`. `mcts` gets the bot's number of simulations, and `alphabeta` the
mean CPU time that the bot has taken for a move so far.
"""

from __future__ import annotations

import argparse
import importlib
import math
import sys
import time
from pathlib import Path
from statistics import fmean
from types import SimpleNamespace
from typing import Any, NamedTuple

GAMES = Path(__file__).parents[3] / "games/python"
sys.path.append(str(GAMES))
host: Any = importlib.import_module("host")
search: Any = importlib.import_module("search")
pyspiel: Any = importlib.import_module("pyspiel")
# The search reads this clock, so that other work on the machine takes nothing from it.
search.time = SimpleNamespace(monotonic=time.process_time)

THEIR_NAMES = {"connect": "connect_four", "othello": "othello"}
UCT_C = 2


class Contest(NamedTuple):
    opponent: str
    game: str
    # `MCTSBot` has a version in "C++" and one in "Python", which differ in speed.
    language: str
    simulations: int
    games: int


CONTESTS = [
    Contest("mcts", "connect", "C++", 200, 400),
    Contest("mcts", "othello", "C++", 30, 40),
    Contest("alphabeta", "connect", "C++", 2000, 200),
    Contest("alphabeta", "connect", "Python", 200, 60),
    Contest("alphabeta", "othello", "C++", 50, 40),
]


def their_bot(contest: Contest, game: Any, seed: int) -> Any:
    """One rollout for each simulation, and the solver on, as in OpenSpiel's own example."""
    if contest.language == "C++":
        rollouts = pyspiel.RandomRolloutEvaluator(1, seed)
        return pyspiel.MCTSBot(game, rollouts, UCT_C, contest.simulations, 1000, True, seed, False)
    mcts = importlib.import_module("open_spiel.python.algorithms.mcts")
    rng = importlib.import_module("numpy").random.RandomState(seed)
    rollouts = mcts.RandomRolloutEvaluator(1, rng)
    return mcts.MCTSBot(game, UCT_C, contest.simulations, rollouts, solve=True, random_state=rng)


def their_number(action: Any) -> int:
    """OpenSpiel's number for a column, a cell of Othello, or a pass."""
    if isinstance(action, tuple):
        return int(8 * action[0] + action[1])
    return 64 if action == "pass" else int(action)


class Series:
    """The games of one contest. The bot moves first in the first, and then the seats alternate."""

    def __init__(self, contest: Contest) -> None:
        self.contest = contest
        self.game = host.load(str(GAMES / f"stock/{contest.game}.py"), {})
        self.their_game = pyspiel.load_game(THEIR_NAMES[contest.game])
        # The CPU seconds of each move.
        self.our_times: list[float] = []
        self.their_times: list[float] = []

    def our_move(self, state: Any, actions: list[Any], seed: int) -> int:
        player = self.game.to_move(state)
        if self.contest.opponent == "alphabeta":
            budget = {"seconds": fmean(self.their_times)}
            return int(
                search.choose(self.game, "alphabeta", state, player, actions, seed, **budget)
            )
        thinking = search.Search(self.game, state, player, seed, math.inf, None)
        moves: list[int] = thinking.rng.sample(range(len(actions)), len(actions))
        tree = search.MonteCarlo(thinking, [actions[move] for move in moves])
        for _ in range(self.contest.simulations):
            if not tree.root.solution():
                tree.simulate()
        return moves[int(tree.favourite())]

    def play(self, seed: int) -> float:
        """Our score in one game: 1, 0.5 or 0."""
        our_seat, bot = 1 - seed % 2, their_bot(self.contest, self.their_game, seed)
        state, their_state = self.game.initial, self.their_game.new_initial_state()
        while not their_state.is_terminal():
            actions = self.game.actions(state)
            numbers = [their_number(action) for action in actions]
            began = time.process_time()
            if their_state.current_player() == our_seat:
                index = self.our_move(state, actions, 1000 * seed + their_state.move_number())
                self.our_times.append(time.process_time() - began)
            else:
                index = numbers.index(bot.step(their_state))
                self.their_times.append(time.process_time() - began)
            state = self.game.result(state, actions[index])
            their_state.apply_action(numbers[index])
        return float(their_state.returns()[our_seat] + 1) / 2


def wilson_interval(score: float, games: int) -> tuple[float, float]:
    pull = 1.96**2 / games
    spread = math.sqrt(pull * score * (1 - score) + pull**2 / 4)
    return (score + pull / 2 - spread) / (1 + pull), (score + pull / 2 + spread) / (1 + pull)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only the contests with all these, such as mcts")
    parser.add_argument("--first-seed", type=int, default=0, help="an even number")
    flags = parser.parse_args()
    for contest in CONTESTS:
        if not set(flags.words) <= set(contest):
            continue
        series = Series(contest)
        score = fmean(series.play(flags.first_seed + game) for game in range(contest.games))
        low, high = wilson_interval(score, contest.games)
        print(
            f"{contest.opponent} in {contest.game}, against {contest.simulations} simulations in "
            f"{contest.language}: {score:.1%} of {contest.games} games ({low:.0%} to {high:.0%}); "
            f"{1000 * fmean(series.our_times):.1f} ms a move, "
            f"against {1000 * fmean(series.their_times):.1f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
