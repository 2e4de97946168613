"""The games as PettingZoo environments."""

from __future__ import annotations

import operator
import random
from typing import Any

try:
    import numpy as np
    import pettingzoo  # type: ignore[import-untyped]
    from gymnasium import spaces
    from numpy.typing import NDArray
except ImportError as error:
    raise ImportError("the environments need PettingZoo: pip install pettingzoo") from error

from ._native import new
from .moves import Move

Observation = dict[str, NDArray[np.int8]]
RENDER_MODES = ["ansi", "human"]
# Only counts of Tsuro's tiles are over 1. The largest deck has eight of a kind.
HIGHEST_COUNT = 8


class Table:
    """What both kinds of environment share: a game, its spaces, and its rewards."""

    def __init__(self, game: str, render_mode: str | None, params: dict[str, int]) -> None:
        if render_mode not in (None, *RENDER_MODES):
            raise ValueError(f"`render_mode` is None, 'ansi' or 'human', not {render_mode!r}")
        self.render_mode = render_mode
        self.metadata: dict[str, Any] = {"name": game, "render_modes": RENDER_MODES}
        self.params = params
        self.rng = random.Random()
        # The whole state, with every hand. A fair agent uses only its observation.
        self.position = new(game, **params)
        self.possible_agents = [f"player_{seat}" for seat in range(self.position.seats)]
        self.seat_of = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self.action_count = self.position._action_count()
        self.action_spaces: dict[str, spaces.Space[Any]] = {
            agent: spaces.Discrete(self.action_count) for agent in self.possible_agents
        }
        self.observation_spaces: dict[str, spaces.Space[Any]] = {
            agent: self.new_observation_space() for agent in self.possible_agents
        }

    def new_observation_space(self) -> spaces.Dict:
        shape, _, _ = self.position._encode(0)
        highest = HIGHEST_COUNT if self.position.game == "tsuro" else 1
        view = spaces.Box(0, highest, tuple(shape), np.int8)
        mask = spaces.Box(0, 1, (self.action_count,), np.int8)
        return spaces.Dict({"observation": view, "action_mask": mask})

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def observe(self, agent: str) -> Observation:
        shape, numbers, actions = self.position._encode(self.seat_of[agent])
        mask = bytearray(self.action_count)
        for action in actions:
            mask[action] = 1
        return {
            "observation": np.ndarray(shape, np.int8, numbers),
            "action_mask": np.frombuffer(mask, np.int8),
        }

    def legal_actions(self, agent: str) -> dict[int, Move]:
        """The move that each of an agent's legal actions stands for."""
        return self.position._encode(self.seat_of[agent])[2]

    def render(self) -> str | None:
        if self.render_mode == "human":
            print(self.position)
        return str(self.position) if self.render_mode == "ansi" else None

    def close(self) -> None:
        """There is nothing to release."""

    def deal(self, seed: int | None) -> None:
        if seed is not None:
            self.rng.seed(operator.index(seed))
        self.position = new(self.position.game, seed=self.rng.getrandbits(64), **self.params)
        self.agents = self.possible_agents.copy()

    def act(self, actions: dict[str, Any], infos: dict[str, dict[str, Any]]) -> None:
        """Makes the moves. As on a server, an illegal one forfeits."""
        moves = {
            agent: self.legal_actions(agent).get(operator.index(action))
            for agent, action in actions.items()
        }
        faulted = [agent for agent, move in moves.items() if move is None]
        for agent, move in moves.items():
            if move is None:
                infos[agent] = {"fault": "illegal_move"}
            else:
                self.position.apply(move, self.seat_of[agent])
        if faulted:
            self.position.forfeit([self.seat_of[agent] for agent in faulted])

    def final_rewards(self) -> dict[str, float]:
        """1 for a win alone. They add up to 0, so with two seats a draw is 0 and a loss -1."""
        seats = self.position.seats
        scores = zip(self.possible_agents, self.position.scores())
        return {agent: (seats * score - 1) / (seats - 1) for agent, score in scores}


class Env(Table, pettingzoo.AECEnv):  # type: ignore[misc]
    """One seat acts at a time. A seat that is out waits, and every reward comes at the end."""

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self.deal(seed)
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, self.position.is_over())
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}
        self.agent_selection = self.agents[self.position.to_move() or 0]

    def step(self, action: Any) -> None:
        if self.terminations[self.agent_selection]:
            self._was_dead_step(action)
            return
        self.act({self.agent_selection: action}, self.infos)
        seat = self.position.to_move()
        if seat is None:
            self.rewards = self.final_rewards()
            self._cumulative_rewards = self.rewards.copy()
            self.terminations = dict.fromkeys(self.agents, True)
        self.agent_selection = self.agents[seat or 0]
        if self.render_mode == "human":
            self.render()


class ParallelEnv(Table, pettingzoo.ParallelEnv):  # type: ignore[misc]
    """Every seat acts in each step."""

    def __init__(self, game: str, render_mode: str | None, params: dict[str, int]) -> None:
        super().__init__(game, render_mode, params)
        if not all(map(self.legal_actions, self.possible_agents)):
            raise ValueError(f"the seats of this {game} do not all move at once; use `env`")

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Observation], dict[str, dict[str, Any]]]:
        self.deal(seed)
        observations = {agent: self.observe(agent) for agent in self.agents}
        return observations, {agent: {} for agent in self.agents}

    def step(self, actions: dict[str, Any]) -> tuple[dict[str, Any], ...]:
        agents = self.agents
        if actions.keys() != set(agents):
            raise ValueError(f"a step takes an action for each of {agents}, not {list(actions)}")
        infos: dict[str, dict[str, Any]] = {agent: {} for agent in agents}
        self.act(actions, infos)
        is_over = self.position.is_over()
        rewards = self.final_rewards() if is_over and agents else dict.fromkeys(agents, 0.0)
        if is_over:
            self.agents = []
        if self.render_mode == "human":
            self.render()
        observations = {agent: self.observe(agent) for agent in agents}
        terminations = dict.fromkeys(agents, is_over)
        return observations, rewards, terminations, dict.fromkeys(agents, False), infos
