"""Plays the last legal move."""

import turnstone
from turnstone import Json, Turn


class Agent(turnstone.Agent):
    def choose(self, turn: Turn) -> Json:
        return turn.legal[-1]


turnstone.run("gita", Agent)
