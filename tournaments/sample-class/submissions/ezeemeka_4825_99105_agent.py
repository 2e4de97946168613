"""Loops forever and never moves, so it fails its trial."""

import turnstone
from turnstone import Json, Turn


class Agent(turnstone.Agent):
    def choose(self, turn: Turn) -> Json:
        while True:
            pass


turnstone.run("emeka", Agent)
