"""Plays random games of a rules file, for `turnstone check-game`, and looks for mistakes in it.

It writes lines of JSON. Each game gives its `moves` and `pictures`, which Turnstone checks.
The last line has a `summary`, or else a `problem` and the `moves` that lead to it.
"""

from __future__ import annotations

import hashlib
import json
import os
import pickle
import random
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from typing import Any

import host
from host import RulesError, to_json

# The slower checks are made in only this many steps of each game.
WATCHED_STEPS = 500
# A small set of strings may have the same order under two seeds of `hash`, so several are tried.
OTHER_HASH_SEEDS = ("1", "2", "3", "4")


class Watched:
    """A game that raises if one of its methods changes the state that it was given."""

    def __init__(self, game: Any) -> None:
        self._game = game

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._game, name)
        if name in ("initial", "players") or not callable(found):
            return found

        def method(state: Any, *others: Any) -> Any:
            before = to_json(state)
            answer = found(state, *others)
            if name in ("actions", "chances"):
                answer = list(answer)
            if to_json(state) != before:
                raise RulesError(
                    f"`{name}` changed the state that it was given; copy it, and change the copy\n"
                    f"before: {shown(before)}\nafter:  {shown(state)}"
                )
            return answer

        return method


def shown(value: Any) -> str:
    text = json.dumps(to_json(value), ensure_ascii=False)
    return text if len(text) <= 300 else text[:300] + "..."


def digest(snapshot: dict[str, Any]) -> str:
    """What must be the same in each process. `forms` has pickled sets, whose order may differ."""
    told = {key: value for key, value in snapshot.items() if key != "forms"}
    return hashlib.sha256(json.dumps(told, sort_keys=True).encode()).hexdigest()[:16]


def check_position(game: Any, match: host.Match, rng: random.Random) -> None:
    """What a search relies on, beyond what the referee checks at every step."""
    state, action = match.state, rng.choice(match.options)
    first, second = game.result(state, action), game.result(state, action)
    if first is None:
        raise RulesError(f"`result` gave None for {shown(action)}; it must return the new state")
    if to_json(first) != to_json(second):
        raise RulesError(
            f"`result` gave two different states for {shown(action)}; keep all that changes in the "
            f"state, and use `chances` for luck\nfirst:  {shown(first)}\nsecond: {shown(second)}"
        )
    player = game.to_move(state)
    if player == "chance":
        return
    if hasattr(game, "evaluate"):
        for judged in match.players:
            host.number(game.evaluate(state, judged), "evaluate")
    if match.is_hidden:
        check_view(game.view(state, player))
        if hasattr(game, "sample"):
            check_sample(game, state, player, rng.getrandbits(32))


def check_view(view: Any) -> None:
    """A Python agent must get the view with its types, or the game's `sample` would fail on it."""
    advice = "make it of plain data, and of classes that are defined at the top of the game's files"
    packed = host.pack(view)
    if packed is None:
        raise RulesError(f"`view` gave a value that cannot be pickled; {advice}")
    try:
        host.unpack(packed)
    except pickle.UnpicklingError as error:
        raise RulesError(f"an agent cannot read the view, because {error}; {advice}") from None


def check_sample(game: Any, state: Any, player: Any, seed: int) -> None:
    view = game.view(state, player)
    sample, again = (game.sample(view, player, random.Random(seed)) for _ in range(2))
    if to_json(sample) != to_json(again):
        raise RulesError("`sample` gave two states for the same `rng`; draw only from that `rng`")

    def known_of(state: Any) -> Iterator[tuple[str, Any]]:
        yield "view", to_json(game.view(state, player))
        yield "terminal_test", bool(game.terminal_test(state))
        yield "to_move", game.to_move(state)
        yield "actions", sorted(to_json(list(game.actions(state))), key=json.dumps)

    for (name, real), (_, sampled) in zip(known_of(state), known_of(sample)):
        if real != sampled:
            raise RulesError(
                f"`sample` gave a state that does not fit the view of player {player!r}\n"
                f"`{name}` of the real state: {shown(real)}\n"
                f"`{name}` of the sample:     {shown(sampled)}"
            )


class Checker:
    """Plays numbered games. A number stands for the same game in every process."""

    def __init__(self, path: str, params: dict[str, int], limits: dict[str, int]) -> None:
        self.path = path
        self.params = params
        # The referee's limits: `steps`, `snapshot_bytes` and `match_bytes`.
        self.limits = limits
        self.report = os.fdopen(os.dup(1), "w")
        self.printed = host.Printed()
        # The game so far, in words.
        self.moves: list[str] = []

    def load(self) -> None:
        host.set_alarm(60)
        self.game_class = host.load_class(self.path)
        self.facts = host.describe(self.game_class)
        self.printed.check()

    def write(self, **line: Any) -> None:
        print(json.dumps(line), file=self.report, flush=True)

    def play(self, number: int, is_watched: bool) -> Iterator[dict[str, Any]]:
        """The snapshots of a random game. Unless `seats` is set, each number of seats has turns."""
        fewest, most = self.facts["seats"]
        params = {"seats": fewest + number % (most - fewest + 1), **self.params}
        self.moves = []
        host.set_alarm(self.facts["time_limit"])
        game = host.make(self.game_class, params)
        match, rng = host.Match(game), random.Random(number)
        if fewest < most:
            self.moves.append(f"{params['seats']} players sit down")
        match_bytes = 0
        for step in range(self.limits["steps"]):
            host.set_alarm(self.facts["time_limit"])
            is_watched = is_watched and step < WATCHED_STEPS
            match.game = Watched(game) if is_watched else game
            snapshot = match.snapshot()
            if hasattr(game, "picture") and not match.can_draw:
                self.moves.append("`picture` is given a view, because the game has `view`")
                for player in (None, game.to_move(match.state)):
                    match.game.picture(game.view(match.state, player))
            self.printed.check()
            match_bytes = self.checked_size(snapshot, match_bytes)
            yield snapshot
            if "ranks" in snapshot:
                return
            if is_watched:
                check_position(match.game, match, random.Random(f"{number} {step}"))
                self.printed.check()
            action = rng.choices(match.options, snapshot.get("weights"))[0]
            actor = f"seat {snapshot['to_move']} plays" if "to_move" in snapshot else "chance gives"
            self.moves.append(f"{actor} {shown(action)}")
            match.state = match.game.result(match.state, action)
        raise RulesError(
            f"the game has not ended after {self.limits['steps']} steps; "
            "count the moves in the state, and end the game at a limit"
        )

    def checked_size(self, snapshot: dict[str, Any], earlier_bytes: int) -> int:
        """The size of the match's snapshots with this one, if the referee would take that much."""
        size = len(host.encode(snapshot)) + 1
        if size > self.limits["snapshot_bytes"]:
            problem = f"a position takes over {self.limits['snapshot_bytes'] >> 10} KB as JSON"
        elif earlier_bytes + size > self.limits["match_bytes"]:
            problem = f"the positions take over {self.limits['match_bytes'] >> 20} MB as JSON"
        else:
            return earlier_bytes + size
        largest = max(snapshot, key=lambda key: len(host.encode(snapshot[key])))
        source = {"view": "the state or the view", "forms": "the view", "picture": "the picture"}
        raise RulesError(
            f"{problem}, which is the limit; the last one has {size:,} bytes, and its largest "
            f"part is {source.get(largest, 'the list of actions or outcomes')}"
        )

    def check(self, games: int) -> None:
        digests: list[list[str]] = []
        histories: list[list[str]] = []
        winners: Counter[str] = Counter()
        for number in range(games):
            digests.append([])
            pictures = []
            for snapshot in self.play(number, is_watched=True):
                digests[-1].append(digest(snapshot))
                if len(self.moves) < WATCHED_STEPS:
                    holders = [snapshot, snapshot.get("forms", snapshot)]
                    pictures += [[len(self.moves), holder["picture"]] for holder in holders]
            host.set_alarm(0)
            histories.append(self.moves)
            self.write(moves=self.moves, pictures=pictures)
            ranks = snapshot["ranks"]
            winners[f"seat {ranks.index(1)} won" if ranks.count(1) == 1 else "tied"] += 1
        for hash_seed in OTHER_HASH_SEEDS:
            self.compare(hash_seed, digests, histories)
        lengths = [len(steps) - 1 for steps in digests]
        results = ", ".join(f"{result} {count}" for result, count in sorted(winners.items()))
        self.write(
            summary=f"{games} random games of {min(lengths)} to {max(lengths)} steps: {results}"
        )

    def compare(self, hash_seed: str, digests: list[list[str]], histories: list[list[str]]) -> None:
        """Plays the same games in another process."""
        other = subprocess.run(
            [sys.executable, __file__, *sys.argv[1:], "again"],
            env={**os.environ, "PYTHONHASHSEED": hash_seed},
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            check=False,
        )
        lines = map(json.loads, other.stdout.splitlines())
        theirs = {(line.get("game"), line.get("step")): line.get("digest") for line in lines}
        for number in reversed(range(len(digests))):
            for step, ours in enumerate(digests[number]):
                if theirs.get((number, step)) != ours:
                    steps_after = len(digests[number]) - 1 - step
                    self.moves = histories[number][: len(histories[number]) - steps_after]
                    raise RulesError(
                        "the game differs in a second process; the usual causes are the order of "
                        "a set (use `sorted`), `random` (use `chances`), `hash`, the clock, "
                        "and a global variable"
                    )

    def play_again(self, games: int) -> None:
        # The last game is first, which shows up anything that one game leaves for the next.
        for number in reversed(range(games)):
            for step, snapshot in enumerate(self.play(number, is_watched=False)):
                self.write(game=number, step=step, digest=digest(snapshot))


def without_own_lines(account: str) -> str:
    """An error as the referee would tell it, less the lines of the traceback that are ours."""
    parts = re.split(r"(?m)^(?=  File |\S)", account)
    return "".join(part for part in parts if not part.startswith(f'  File "{__file__}"'))


def main(path: str, games: str, params: str, limits: str, again: str = "") -> None:
    checker = Checker(path, json.loads(params), json.loads(limits))
    host.limit_resources()
    # This is given up after an error, so that a game that took all the memory can be reported.
    spare_memory = bytes(4 << 20)
    try:
        checker.load()
        (checker.play_again if again else checker.check)(int(games))
    except (Exception, SystemExit, host.OutOfTime) as error:
        del spare_memory
        host.set_alarm(0)
        checker.write(problem=without_own_lines(checker.printed.beside(error)), moves=checker.moves)


if __name__ == "__main__":
    main(*sys.argv[1:])
