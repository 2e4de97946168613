"""The Python around a game in one file: the stock games, and the opponents that search any game."""

import functools
import json
import random
import runpy
import sys
from pathlib import Path

import pytest

GAMES = Path(__file__).parent.parent / "games"
sys.path.append(str(GAMES / "python"))
import search  # noqa: E402

SEARCHERS = ["greedy", "alphabeta", "mcts"]
# Random games from OpenSpiel 2.0.2: the moves, how many were legal before each, and who won.
VECTORS = (GAMES / "tests/vectors/stock-games.jsonl").read_text().splitlines()


def stock(name, **params):
    return runpy.run_path(str(GAMES / f"python/stock/{name}.py"))["Game"](**params)


def choose(game, opponent, state, seed=0, nodes=2000):
    player, actions = game.to_move(state), list(game.actions(state))
    known = game.view(state, player) if hasattr(game, "view") else state
    return actions[search.choose(game, opponent, known, player, actions, seed, nodes)]


@pytest.mark.parametrize("vector", [*map(json.loads, VECTORS)], ids=lambda vector: vector["game"])
def test_a_stock_game_agrees_with_open_spiel(vector):
    game = stock(vector["game"], **vector["params"])
    state = game.initial
    for move, count in zip(vector["moves"], vector["legal"]):
        assert not game.terminal_test(state)
        is_chance = game.to_move(state) == "chance"
        legal = list(dict(game.chances(state))) if is_chance else game.actions(state)
        assert len(legal) == count
        state = game.result(state, legal[json.loads(json.dumps(legal)).index(move)])
    assert game.terminal_test(state)
    utilities = [game.utility(state, player) for player in getattr(game, "players", [0, 1])]
    assert [seat for seat, u in enumerate(utilities) if u == max(utilities)] == vector["winners"]


class Tree:
    """A game written out. A state is the winners, or who acts and where each action leads.

    An outcome of chance is its own weight.
    """

    def __init__(self, initial, players="ab"):
        self.initial, self.players = initial, list(players)

    def to_move(self, state):
        return state[0]

    def actions(self, state):
        return state[1].keys()

    def chances(self, state):
        return [(weight, weight) for weight in state[1]]

    def result(self, state, action):
        return state[1][action]

    def terminal_test(self, state):
        return isinstance(state, str)

    def utility(self, state, player):
        return 70 if player in state else 30


class JudgedTree(Tree):
    def evaluate(self, state, player):
        return 0


EXTRA_TURN = ("a", {"good": ("a", {1: "b", 2: "a"}), "bad": ("b", {1: "b", 2: "a"}), "tie": "ab"})
GAMBLE = ("a", {"good": ("chance", {9: "a", 1: "b", 2: "b"}), "bad": ("chance", {1: "a", 3: "b"})})
THIRD_SEAT = ("c", {"good": ("a", {1: "ac", 2: "b"}), "bad": ("b", {1: "b", 2: "c"})})


@pytest.mark.parametrize("kind", [Tree, JudgedTree])
@pytest.mark.parametrize(
    "opponent, tree, players",
    [
        ("alphabeta", EXTRA_TURN, "ab"),
        ("mcts", EXTRA_TURN, "ab"),
        *((opponent, GAMBLE, "ab") for opponent in SEARCHERS),
        ("mcts", THIRD_SEAT, "abc"),
        *((opponent, ("h", {"bad": "gh", "good": "h"}), "abcdefgh") for opponent in SEARCHERS),
    ],
)
def test_an_opponent_finds_the_best_move(kind, opponent, tree, players):
    game = kind(tree, players)
    assert {choose(game, opponent, tree, seed, nodes=400) for seed in range(8)} == {"good"}


@pytest.mark.parametrize("kind", [Tree, JudgedTree])
@pytest.mark.parametrize("opponent", SEARCHERS)
def test_equal_moves_vary_with_the_seed(kind, opponent):
    game = kind(("a", {1: "a", 2: "b", 3: "a", 4: "a"}))
    assert {choose(game, opponent, game.initial, seed) for seed in range(30)} == {1, 3, 4}


def test_values_are_shares_of_the_win():
    for tree, expected in [(EXTRA_TURN, [1, 0, 0.5]), (GAMBLE, [0.75, 0.25])]:
        found = search.values(Tree(tree), tree, "a", list(tree[1]), seed=0)
        assert found == [(value, True) for value in expected]

    game = stock("connect")
    state = game.initial
    for col in [0, 6, 0, 6, 0]:
        state = game.result(state, col)
    (block, is_proven), *others = search.values(game, state, 1, range(7), seed=0, nodes=2000)
    assert 0 < block < 1 and not is_proven
    assert others == [(0, True)] * 6


class Maze:
    """Numbered states with seeded moves to later ones, so that many paths lead to each."""

    initial = 0

    def __init__(self, seed):
        rng = random.Random(seed)
        self.movers = rng.choices([0, 1, "chance"], [5, 5, seed % 2], k=40)
        self.movers[0] = 0
        self.exits = [rng.sample(range(at + 1, at + 9), 4) for at in range(28)]
        self.numbers = rng.choices([-1, 0, 1], k=40)

    def to_move(self, state):
        return self.movers[state]

    def actions(self, state):
        return self.exits[state]

    def chances(self, state):
        return [(later, 1) for later in self.exits[state]]

    def result(self, state, later):
        return later

    def terminal_test(self, state):
        return state >= len(self.exits)

    def utility(self, state, player):
        return self.numbers[state] * (1 - 2 * player)

    evaluate = utility


@pytest.mark.parametrize("seed", range(20))
def test_alphabeta_agrees_with_minimax_however_wrong_evaluate_is(seed):
    game = Maze(seed)

    @functools.cache
    def exact(state):
        if game.terminal_test(state):
            return (game.numbers[state] + 1) / 2
        pick = {0: max, 1: min, "chance": lambda values: sum(values) / 4}[game.movers[state]]
        return pick([exact(later) for later in game.exits[state]])

    actions = game.actions(0)
    expected = [pytest.approx(exact(later)) for later in actions]
    assert search.values(game, 0, 0, actions, seed, 10**6) == [(one, True) for one in expected]
    assert exact(choose(game, "alphabeta", 0, seed, nodes=10**6)) == pytest.approx(exact(0))
    hurried = search.values(game, 0, 0, actions, seed, nodes=500)
    assert all(value == one for (value, is_proven), one in zip(hurried, expected) if is_proven)


def test_connect_sees_a_win_that_cannot_be_stopped():
    game = stock("connect")
    for moves, winner in [("0606", None), ("06060", None), ("060605", 0), ("26364", 0)]:
        state = functools.reduce(game.result, map(int, moves), game.initial)
        assert (game.evaluate(state, 0) == 1000) == (winner == 0)
        assert game.evaluate(state, 1) == -game.evaluate(state, 0)


class Guess:
    """Player 0 hides a coin or takes a poor gamble, and then player 1 guesses where the coin is."""

    initial = ()

    def to_move(self, state):
        return "chance" if state == ("gamble",) else len(state)

    def actions(self, state):
        return ["left", "right"] if state else ["left", "right", "gamble"]

    def chances(self, state):
        return [("lucky", 1), ("gamble", 4)]

    def result(self, state, action):
        return (*state, action)

    def terminal_test(self, state):
        return len(state) == 2

    def utility(self, state, player):
        return (state[0] == state[1]) == player

    def view(self, state, player):
        return len(state)

    def sample(self, view, player, rng):
        return (rng.choice(["left", "right"]),) * view


def test_nobody_in_a_search_sees_a_hidden_move():
    game = Guess()
    assert "gamble" not in {choose(game, "mcts", (), seed) for seed in range(5)}
    for opponent in SEARCHERS:
        guesses = {choose(game, opponent, ("left",), seed, nodes=200) for seed in range(12)}
        assert guesses == {"left", "right"}
    assert not any(is_proven for _, is_proven in search.values(game, 1, 1, ["left", "right"], 0))


def test_only_random_plays_a_hidden_game_with_no_sample():
    game = Tree(EXTRA_TURN)
    game.view = lambda state, player: None
    assert choose(game, "random", EXTRA_TURN) in EXTRA_TURN[1]
    with pytest.raises(ValueError, match="no `sample`"):
        choose(game, "mcts", EXTRA_TURN)


@pytest.mark.parametrize("opponent", SEARCHERS)
@pytest.mark.parametrize("name", ["othello", "checkers", "hex", "connect", "pig", "goofspiel"])
def test_a_search_keeps_to_its_nodes_and_repeats(name, opponent):
    game, calls = stock(name), []
    state, result = game.initial, game.result
    if game.to_move(state) == "chance":
        state = result(state, 5)
    game.result = lambda state, action: calls.append(action) or result(state, action)
    for nodes in (1, 150):
        first = choose(game, opponent, state, seed=3, nodes=nodes), calls[:]
        assert len(calls) <= nodes
        calls.clear()
        assert (choose(game, opponent, state, seed=3, nodes=nodes), calls) == first
        calls.clear()


@pytest.mark.parametrize("opponent", ["alphabeta", "mcts"])
def test_a_search_keeps_to_its_time(opponent, monkeypatch):
    game, calls = stock("connect"), []
    result = game.result
    game.result = lambda state, action: calls.append(action) or result(state, action)
    monkeypatch.setattr(search, "time", type("Clock", (), {"monotonic": lambda: len(calls) / 100}))
    search.choose(game, opponent, game.initial, 0, range(7), seed=0, seconds=3)
    assert len(calls) == 300


@pytest.mark.parametrize(
    "name, params",
    [("othello", {}), ("checkers", {}), ("hex", {"size": 5}), ("connect", {}), ("pig", {})],
)
def test_each_evaluate_helps_to_beat_random(name, params):
    game, wins = stock(name, **params), 0
    for seed in range(8):
        state, rng, ours = game.initial, random.Random(seed), seed % 2
        while not game.terminal_test(state):
            if game.to_move(state) == "chance":
                action = rng.choice(game.chances(state))[0]
            else:
                opponent = "alphabeta" if game.to_move(state) == ours else "random"
                action = choose(game, opponent, state, rng.getrandbits(32), nodes=60)
            state = game.result(state, action)
        wins += game.utility(state, ours) > game.utility(state, 1 - ours)
    assert wins >= 6
