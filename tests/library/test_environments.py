"""The PettingZoo environments, by PettingZoo's own tests and ours."""

import random

import pytest
import turnstone_games as tg
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test, seed_test

# PettingZoo advises against dictionaries for observations, and uses them for its own board games.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

TABLES = [(game, {}) for game in tg.games()]
TABLES += [("tsuro", {"seats": 8}), ("tsuro", {"size": 16}), ("ttt", {"size": 9, "k": 4})]


@pytest.mark.parametrize(("game", "params"), TABLES)
def test_pettingzoos_own_tests_pass(game, params):
    api_test(tg.env(game, **params), num_cycles=200)
    seed_test(lambda: tg.env(game, **params))


def test_the_parallel_environment_passes_them_too():
    parallel_api_test(tg.parallel_env(size=5))
    parallel_seed_test(tg.parallel_env)
    with pytest.raises(ValueError, match="use `env`"):
        tg.parallel_env("tsuro")


@pytest.mark.parametrize("game", ["tsuro", "ttt-simultaneous"])
def test_an_observation_is_the_same_whatever_is_hidden(game):
    env, rng = tg.env(game), random.Random(1)
    for seed in range(20):
        env.reset(seed=seed)
        while not env.position.is_over():
            real = env.position
            for seat, agent in enumerate(env.agents):
                seen = env.observe(agent)
                env.position = real.sample(seat)
                assert all((env.observe(agent)[key] == seen[key]).all() for key in seen)
                env.position = real
            env.step(rng.choice(list(env.legal_actions(env.agent_selection))))


def test_tsuros_observation_is_laid_out_as_the_manual_says():
    env = tg.env("tsuro", seats=3)
    env.reset(seed=1)
    view = env.position.view(1)
    numbers = env.observe("player_1")["observation"]
    cells, rest = numbers[: 36 * 52].reshape(6, 6, 52), numbers[36 * 52 :]
    for place, seat in enumerate([1, 2, 0]):
        stone = view["stones"][seat]
        assert cells[stone["row"], stone["col"], 28 + 8 * place + stone["port"]] == 1
    assert cells.sum() == 3
    pairs = [(one, other) for one in range(8) for other in range(one + 1, 8)]
    joined = [tile["paths"][one] == other for tile in view["hand"] for one, other in pairs]
    assert list(rest[:84]) == joined and list(rest[84:87]) == [3, 3, 3]
    assert (len(rest[87:]), rest[87:].sum(), rest[87:].max()) == (105, 32, 1)
    first_tile = env.position.view(0)["hand"][1]["id"]
    assert env.legal_actions("player_0")[6] == (first_tile, 2)


def test_a_win_is_rewarded_and_an_illegal_action_forfeits():
    env = tg.env("ttt")
    env.reset()
    for action in [0, 3, 1, 4, 2]:
        env.step(action)
    assert env.rewards == {"player_0": 1, "player_1": -1}
    env.reset()
    env.step(4)
    env.step(4)
    assert env.rewards["player_1"] == -1 and env.infos["player_1"] == {"fault": "illegal_move"}
