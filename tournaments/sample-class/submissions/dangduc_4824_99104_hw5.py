"""Crashes on its fourth turn, because its plan has only three moves."""

import turnstone
from turnstone import Json, Turn


class Agent(turnstone.Agent):
    def choose(self, turn: Turn) -> Json:
        plan = [0, 1, 2]
        self.turns = getattr(self, "turns", 0) + 1
        return turn.legal[plan[self.turns - 1] % len(turn.legal)]


turnstone.run("duc", Agent)
