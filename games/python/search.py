"""The built-in opponents for a game in one Python file, and the values of moves for reviews.

Every value is a share of the win: 1 for a win, 0 for a loss, and a fraction for a tie or an
estimate. Nothing assumes that players alternate, so extra turns need no special case.

A search is given what its player knows. In a game with `view` that is only the view, and each state
that it looks at comes from `sample`. A node is one call of `result`. With a budget of nodes, the
same seed gives the same move.
"""

from __future__ import annotations

import contextlib
import dataclasses
import math
import random
import statistics
import time
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

OPPONENTS = ("random", "greedy", "alphabeta", "mcts")
DEFAULT_NODES = 20_000

MAX_DEPTH = 100
# A playout that has not ended after this many steps counts as a tie.
MAX_PLAYOUT = 2000
# Alpha-beta averages over this many of the states that fit a view, and of a draw's outcomes.
SAMPLES = 36
# The playouts after each move by which `greedy` judges a game that has no `evaluate`.
GREEDY_PLAYOUTS = 20
EXPLORATION = 0.7
# With hidden information, this part of the tree's moves are random. Otherwise two players' choices
# fall into step, and one seems to read the other's mind.
MIXING = 0.2
# The most states that alpha-beta remembers, so that large ones still fit in memory.
TABLE_SIZE = 30_000
# Late move reduction: after this many of a state's actions, alpha-beta gives the rest less depth.
# The reduction is even, because estimates swing with who moves last.
FULLY_SEARCHED, REDUCTION = 2, 2
# Values that are closer than this are equal.
TIE = 1e-9

Shares = list[float]


def can_search(game: Any) -> bool:
    """Whether any opponent but `random` can play the game."""
    return hasattr(game, "sample") or not hasattr(game, "view")


def choose(
    game: Any,
    opponent: str,
    known: Any,
    player: Any,
    actions: Sequence[Any],
    seed: int,
    nodes: int | None = None,
    seconds: float | None = None,
) -> int:
    """The index in `actions` of the opponent's move. `known` is the state, or else the view."""
    if opponent not in OPPONENTS:
        raise ValueError(f"there is no opponent {opponent!r}; there are {', '.join(OPPONENTS)}")
    if opponent == "random" or len(actions) == 1:
        return random.Random(seed).randrange(len(actions))
    search = Search(game, known, player, seed, nodes, seconds)
    # Shuffled, so that equally good moves are equally likely.
    moves = search.rng.sample(range(len(actions)), len(actions))
    if opponent != "mcts":
        # With no `evaluate`, alpha-beta tells only wins and losses. Playouts rank the other moves.
        search.allow(1 if search.can_evaluate else 0.5)
        moves = AlphaBeta(search, actions).best(moves, 1 if opponent == "greedy" else MAX_DEPTH)
        if search.can_evaluate or len(moves) == 1:
            return search.rng.choice(moves)
        search.allow(1)
    candidates = [actions[move] for move in moves]
    if opponent == "greedy":
        means = search.mean_playouts(candidates, GREEDY_PLAYOUTS)
        return moves[means.index(max(means))]
    return moves[MonteCarlo(search, candidates).best()]


def values(
    game: Any,
    known: Any,
    player: Any,
    actions: Sequence[Any],
    seed: int,
    nodes: int | None = None,
    seconds: float | None = None,
) -> list[tuple[float, bool]]:
    """For each action, the player's share of the win after it, and whether that is proven."""
    search = Search(game, known, player, seed, nodes, seconds)
    # Alpha-beta sets all others against the player, which is too gloomy an estimate for three.
    needs_playouts = not search.can_evaluate or len(search.players) > 2
    search.allow(0.5 if needs_playouts else 1)
    found = AlphaBeta(search, actions).values()
    if needs_playouts:
        search.allow(1)
        unproven = [move for move, (_, is_proven) in enumerate(found) if not is_proven]
        means = search.mean_playouts([actions[move] for move in unproven], 1000)
        for move, mean in zip(unproven, means):
            found[move] = (mean, False)
    return found


class OutOfBudgetError(Exception):
    """Ends a search, which then answers with what it has found."""


class Search:
    """One player's thinking about one move: the game, the budget and the random numbers."""

    def __init__(
        self,
        game: Any,
        known: Any,
        player: Any,
        seed: int,
        nodes: int | None,
        seconds: float | None,
    ) -> None:
        if not can_search(game):
            raise ValueError("the game has `view` but no `sample`, so only `random` can play it")
        self.game = game
        self.known = known
        self.player = player
        self.players = list(getattr(game, "players", [0, 1]))
        self.seat = self.players.index(player)
        self.even_share = 1 / len(self.players)
        self.is_hidden = hasattr(game, "view")
        self.can_evaluate = hasattr(game, "evaluate")
        self.rng = random.Random(seed)
        if nodes is None and seconds is None:
            nodes = DEFAULT_NODES
        self.nodes = math.inf if nodes is None else nodes
        self.seconds = math.inf if seconds is None else seconds
        self.began = time.monotonic()
        self.nodes_used = 0
        self.allow(0.1)
        self.scale = self.typical_evaluation() if self.can_evaluate else 1.0
        self.allow(1)

    def allow(self, part: float) -> None:
        """Lets the search run until this part of the whole budget is used."""
        self.last_node = part * self.nodes
        self.deadline = self.began + part * self.seconds

    def result(self, state: Any, action: Any) -> Any:
        if self.nodes_used >= self.last_node or time.monotonic() >= self.deadline:
            raise OutOfBudgetError
        self.nodes_used += 1
        return self.game.result(state, action)

    def possible_state(self) -> Any:
        """A state that fits what the player knows."""
        if self.is_hidden:
            return self.game.sample(self.known, self.player, self.rng)
        return self.known

    def shares(self, state: Any) -> Shares:
        """Each seat's share of the win in a finished game."""
        utilities = [self.game.utility(state, player) for player in self.players]
        best = max(utilities)
        return [(utility == best) / utilities.count(best) for utility in utilities]

    def random_step(self, state: Any, rng: random.Random) -> Any:
        if self.game.to_move(state) == "chance":
            outcomes, weights = zip(*self.game.chances(state))
            return self.result(state, rng.choices(outcomes, weights)[0])
        return self.result(state, rng.choice(list(self.game.actions(state))))

    def playout(self, state: Any) -> Shares:
        for _ in range(MAX_PLAYOUT):
            if self.game.terminal_test(state):
                return self.shares(state)
            state = self.random_step(state, self.rng)
        return [self.even_share] * len(self.players)

    def mean_playouts(self, actions: Sequence[Any], rounds: int) -> list[float]:
        """The player's mean share after each action, from at most `rounds` playouts of each."""
        results: list[list[float]] = [[] for _ in actions]
        with contextlib.suppress(OutOfBudgetError):
            for _ in range(rounds if actions else 0):
                state = self.possible_state()
                for action, shares in zip(actions, results):
                    shares.append(self.playout(self.result(state, action))[self.seat])
        # One even result is counted too, so that a few lucky playouts do not look certain.
        return [statistics.fmean([self.even_share, *shares]) for shares in results]

    def typical_evaluation(self) -> float:
        """How large `evaluate` tends to be, since each game has its own unit.

        It is measured on the same random game each time, so that two moves' values compare.
        """
        state, rng = self.game.initial, random.Random(0)
        sizes: list[float] = []
        with contextlib.suppress(OutOfBudgetError):
            while len(sizes) < 100 and not self.game.terminal_test(state):
                if self.game.to_move(state) != "chance":
                    sizes.append(abs(self.game.evaluate(state, self.player)))
                state = self.random_step(state, rng)
        return float(statistics.median([size for size in sizes if 0 < size < math.inf] or [1]))

    def estimate(self, state: Any) -> float:
        """`evaluate` as a share of the win. It is never as good as a win, or as bad as a loss."""
        if not self.can_evaluate:
            return self.even_share
        lead = self.game.evaluate(state, self.player) / self.scale
        ahead = 0.5 + 0.3 * math.atan(lead / 2)
        return ahead / (ahead + (len(self.players) - 1) * (1 - ahead))


class Entry(NamedTuple):
    """What a search of one state has found: bounds on its value, and the best action."""

    # Infinite if the bounds rest on no estimate.
    depth: float
    low: float
    high: float
    action: Any


def is_key(state: Any) -> bool:
    """Whether a table can know the state by its value. A class's own `==` may leave parts out."""
    try:
        hash(state)
    except TypeError:
        return False
    return isinstance(state, (tuple, str, int, frozenset)) or dataclasses.is_dataclass(state)


class AlphaBeta:
    """Alpha-beta with iterative deepening, in which all the other players oppose ours.

    It averages over chance, and over the states that fit a view. A move is an index of `actions`.
    """

    def __init__(self, search: Search, actions: Sequence[Any]) -> None:
        self.search = search
        self.actions = actions
        self.states = [search.possible_state() for _ in range(SAMPLES if search.is_hidden else 1)]
        # Whether a value rests on an estimate, so that a deeper search may change it.
        self.has_estimated = False
        # The transposition table.
        self.table: dict[Any, Entry] = {}
        # How often each action has cut a search short, for us and for the others.
        self.cutoffs: list[dict[str, int]] = [defaultdict(int), defaultdict(int)]
        # For each depth, the last action that did so.
        self.killers: dict[int, Any] = {}

    def best(self, moves: list[int], max_depth: int) -> list[int]:
        """The moves that tie for the highest value in the deepest search."""
        best = moves
        for depth in range(1, max_depth + 1):
            self.has_estimated = False
            found: dict[int, float] = {}
            top = 0.0
            with contextlib.suppress(OutOfBudgetError):
                for move in moves:
                    found[move] = self.value_of_move(move, depth, top - 2 * TIE)
                    top = max(top, found[move])
            is_whole = len(found) == len(moves)
            if top == 0:
                # Every move that was searched loses. The last depth's choice loses most slowly.
                return [move for move in best if move not in found] or best
            # An unfinished depth counts too, because it began with the best move of the last one.
            if is_whole or top == 1 or self.search.can_evaluate:
                best = [move for move in found if found[move] > top - TIE]
            else:
                best = [move for move in best if found.get(move) != 0] or best
            if top == 1:
                return best[:1]
            if not is_whole or not self.has_estimated:
                break
            moves = sorted(moves, key=found.__getitem__, reverse=True)
        return best

    def values(self) -> list[tuple[float, bool]]:
        """Each move's value in the deepest search, and whether it is proven."""
        search = self.search
        found = [(search.even_share, False)] * len(self.actions)
        is_open = [True] * len(found)
        with contextlib.suppress(OutOfBudgetError):
            for depth in range(1, MAX_DEPTH + 1):
                # Estimates swing from one depth to the next, so only a whole depth's are kept.
                estimates = {}
                for move in filter(is_open.__getitem__, range(len(found))):
                    self.has_estimated = False
                    value = self.value_of_move(move, depth, 0)
                    is_open[move] = self.has_estimated and 0 < value < 1
                    is_sure = len(search.players) == 2 or value == 1
                    if is_open[move]:
                        estimates[move] = (value, False)
                    else:
                        found[move] = (value, is_sure and not search.is_hidden)
                found = [estimates.get(move, old) for move, old in enumerate(found)]
        return found

    def value_of_move(self, move: int, depth: int, alpha: float) -> float:
        if len(self.states) > 1:
            alpha = 0
        after = (self.search.result(state, self.actions[move]) for state in self.states)
        return statistics.fmean(self.value(state, depth - 1, alpha, 1) for state in after)

    def value(self, state: Any, depth: int, alpha: float, beta: float) -> float:
        """The value of a state, if it is between `alpha` and `beta`, and else a bound on it."""
        search, game = self.search, self.search.game
        if game.terminal_test(state):
            return search.shares(state)[search.seat]
        player = game.to_move(state)
        if player == "chance":
            return self.value_of_chance(state, depth)
        if depth <= 0:
            self.has_estimated = True
            return search.estimate(state)
        can_remember = is_key(state)
        known = self.table.get(state) if can_remember else None
        if known and known.depth >= depth:
            is_too_high = known.low >= beta
            if is_too_high or known.high <= alpha or known.low == known.high:
                self.has_estimated |= known.depth < math.inf
                return known.low if is_too_high else known.high
        had_estimated, self.has_estimated = self.has_estimated, False
        is_ours = player == search.player
        actions = self.ordered_actions(state, is_ours, depth, known)
        value, action = self.best_action(state, actions, is_ours, depth, alpha, beta)
        if can_remember:
            if len(self.table) >= TABLE_SIZE:
                self.table.clear()
            low, high = value if value > alpha else 0, value if value < beta else 1
            self.table[state] = Entry(depth if self.has_estimated else math.inf, low, high, action)
        self.has_estimated |= had_estimated
        return value

    def ordered_actions(
        self, state: Any, is_ours: bool, depth: int, known: Entry | None
    ) -> list[Any]:
        """The actions, with those first that are likeliest to cut the search short."""
        cutoffs = self.cutoffs[is_ours]
        actions = sorted(self.search.game.actions(state), key=lambda one: -cutoffs[repr(one)])
        for first in (self.killers.get(depth), known and known.action):
            if first in actions:
                actions.insert(0, actions.pop(actions.index(first)))
        return actions

    def best_action(
        self, state: Any, actions: list[Any], is_ours: bool, depth: int, alpha: float, beta: float
    ) -> tuple[float, Any]:
        """The value of the mover's best action, or a bound on it, and that action."""
        best, chosen = 0.0 if is_ours else 1.0, None
        for place, action in enumerate(actions):
            after = self.search.result(state, action)
            needs_full_search = True
            if place >= FULLY_SEARCHED and depth > REDUCTION and self.search.can_evaluate:
                # A late action is seldom the best, so a short search first asks only whether it is.
                window = (alpha, alpha + TIE) if is_ours else (beta - TIE, beta)
                value = self.value(after, depth - 1 - REDUCTION, *window)
                needs_full_search = value > alpha if is_ours else value < beta
            if needs_full_search:
                value = self.value(after, depth - 1, alpha, beta)
            if is_ours and value > best:
                best, chosen, alpha = value, action, max(alpha, value)
            elif not is_ours and value < best:
                best, chosen, beta = value, action, min(beta, value)
            if alpha >= beta:
                self.cutoffs[is_ours][repr(action)] += depth * depth
                self.killers[depth] = action
                break
        return best, chosen

    def value_of_chance(self, state: Any, depth: int) -> float:
        search, game = self.search, self.search.game
        outcomes, weights = zip(*game.chances(state))
        # Past the depth, one outcome is followed, so that `evaluate` is asked at a player's turn.
        most = SAMPLES if depth >= 0 else 1
        is_sampled = len(outcomes) > most
        if is_sampled:
            self.has_estimated = True
            outcomes = tuple(search.rng.choices(outcomes, weights, k=most))
            weights = (1,) * most
        total = 0.0
        for outcome, weight in zip(outcomes, weights):
            after = search.result(state, outcome)
            # One draw costs no depth. Further draws in a row do, or a deal would take all the time.
            draws_again = not game.terminal_test(after) and game.to_move(after) == "chance"
            total += weight * self.value(after, depth - draws_again, 0, 1)
        # Rounded, so that a sure win is exactly 1.
        mean = round(total / float(sum(weights)), 12)
        # Some of the outcomes prove no win and no loss.
        return min(max(mean, 0.01), 0.99) if is_sampled else mean


class Node:
    """What Monte Carlo tree search has learned about each action at one decision."""

    def __init__(self, seat: int, actions: Sequence[Any]) -> None:
        self.seat = seat
        self.actions = actions
        self.visits = [0] * len(actions)
        self.totals = [0.0] * len(actions)
        # The result of best play after each action, where that is known.
        self.proven: dict[int, Shares] = {}

    def mean(self, move: int) -> float:
        if move in self.proven:
            return self.proven[move][self.seat]
        return self.totals[move] / max(1, self.visits[move])

    def select(self) -> int:
        """Each action once, and then the one with the highest upper confidence bound."""
        if 0 in self.visits:
            return self.visits.index(0)
        spread = EXPLORATION * math.sqrt(math.log(sum(self.visits)))
        bounds = [
            total / visits + spread / math.sqrt(visits)
            for total, visits in zip(self.totals, self.visits)
        ]
        for move in self.proven:
            bounds[move] = self.mean(move)
        return bounds.index(max(bounds))

    def solution(self) -> Shares | None:
        """The result of best play from here, if an action is a proven win or all are proven."""
        best = max(self.proven.values(), key=lambda shares: shares[self.seat], default=None)
        if best and (best[self.seat] == 1 or len(self.proven) == len(self.actions)):
            return best
        return None


class MonteCarlo:
    """Monte Carlo tree search (UCT), in which each player seeks its own share of the win.

    With hidden information a node stands for its player's view, so that nobody in the search acts
    on what they could not know. Without it, results that are certain are proven, as in minimax.
    """

    def __init__(self, search: Search, actions: Sequence[Any]) -> None:
        self.search = search
        self.root = Node(search.seat, actions)
        self.nodes: dict[object, Node] = {}

    def best(self) -> int:
        """Searches to the end of the budget, and returns the index of the best action."""
        with contextlib.suppress(OutOfBudgetError):
            while not self.root.solution():
                self.simulate()
        return self.favourite()

    def favourite(self) -> int:
        root = self.root
        moves = range(len(root.actions))
        unproven = [move for move in moves if move not in root.proven]
        finalists = list(root.proven)
        if unproven and not root.solution():
            finalists.insert(0, max(unproven, key=lambda m: (root.visits[m], root.totals[m])))
        return max(finalists, key=root.mean)

    def simulate(self) -> None:
        """Walks down the tree, tries one new action, plays on at random, and records the result."""
        search, game = self.search, self.search.game
        state, node = search.possible_state(), self.root
        # Each step's node and move, and whether that move could have led only to the next step.
        path: list[tuple[Node, int, bool]] = []
        while True:
            move = node.select()
            if search.is_hidden and search.rng.random() < MIXING:
                move = search.rng.randrange(len(node.actions))
            state = search.result(state, node.actions[move])
            state, draws = self.draw_chances(state)
            path.append((node, move, not draws and not search.is_hidden))
            if move in node.proven or game.terminal_test(state):
                self.record(path, node.proven.get(move) or search.shares(state), is_proven=True)
                return
            if node.visits[move] == 0:
                self.record(path, search.playout(state), is_proven=False)
                return
            player = game.to_move(state)
            actions = list(game.actions(state))
            key: object = (node, move, draws)
            if search.is_hidden:
                key = repr((len(path), player, game.view(state, player), actions))
            if key not in self.nodes:
                search.rng.shuffle(actions)
                self.nodes[key] = Node(search.players.index(player), actions)
            node = self.nodes[key]

    def draw_chances(self, state: Any) -> tuple[Any, tuple[int, ...]]:
        """The state after chance has acted, and the number of each outcome that was drawn."""
        search, game = self.search, self.search.game
        draws: tuple[int, ...] = ()
        while not game.terminal_test(state) and game.to_move(state) == "chance":
            outcomes, weights = zip(*game.chances(state))
            draws += tuple(search.rng.choices(range(len(outcomes)), weights))
            state = search.result(state, outcomes[draws[-1]])
        return state, draws

    @staticmethod
    def record(path: list[tuple[Node, int, bool]], shares: Shares, is_proven: bool) -> None:
        proof = shares if is_proven else None
        for node, move, is_certain in reversed(path):
            node.visits[move] += 1
            node.totals[move] += shares[node.seat]
            if proof and is_certain:
                node.proven[move] = proof
                proof = node.solution()
            else:
                proof = None
