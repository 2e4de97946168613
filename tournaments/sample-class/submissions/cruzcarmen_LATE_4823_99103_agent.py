"""Plays any legal move."""

import random

import turnstone
from turnstone import Json, Turn


class Agent(turnstone.Agent):
    def choose(self, turn: Turn) -> Json:
        return random.choice(turn.legal)


turnstone.run("carmen", Agent)
