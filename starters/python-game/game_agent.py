"""An agent that works with the game's own states and actions, where the server speaks JSON."""

from __future__ import annotations

import copy
import hashlib
import importlib
from abc import abstractmethod
from functools import cache
from pathlib import Path
from typing import Any

import host
import turnstone
from client.messages import FatalError, Json, note

RULES = Path(__file__).with_name("rules.py")


@cache
def game_class(server_hash: str) -> type:
    if hashlib.sha256(RULES.read_bytes().replace(b"\r\n", b"\n")).hexdigest() != server_hash:
        note("warning: your rules.py differs from the rules of this match")
    # With an ordinary import, your own `import rules` has the same classes as the states do.
    return host.class_in(importlib.import_module("rules"))


class GameAgent(turnstone.Agent):
    """Plays one match. It keeps the state up to date by making each move that it hears of."""

    def __init__(self, start: turnstone.Start) -> None:
        super().__init__(start)
        if "rules" not in start.setup:
            raise FatalError(f"this agent plays the game in rules.py, and not {start.game}")
        self.game = host.make(game_class(start.setup["rules"]), start.setup["params"])
        self.match = host.Match(self.game)
        # What `to_move` returns for each seat, and for ours.
        self.players = self.match.players
        self.player = self.players[start.seat]

    @abstractmethod
    def move(self, state: Any, actions: list[Any], turn: turnstone.Turn) -> Any:
        """Returns one of `actions`."""

    def hear(self, event: Json) -> None:
        self.match.follow(event)

    def choose(self, turn: turnstone.Turn) -> Any:
        told = {"view": turn.view, "legal": turn.legal, "forms": turn.forms}
        state, actions = self.match.situation(told)
        # The agent gets a copy, so that nothing it does to a state can spoil the match's own.
        return host.to_json(self.move(copy.deepcopy(state), actions, turn))
