"""Stays in if it can, and then puts out as many others as it can."""

import rules
import turnstone
from turnstone import Json, Turn


class Agent(turnstone.Agent):
    def choose(self, turn: Turn) -> Json:
        return max(turn.legal, key=lambda move: self.score(self.after(turn, move)))

    def score(self, position: rules.Tsuro) -> tuple[bool, int]:
        return position.stones[self.start.seat] is not None, position.stones.count(None)

    def after(self, turn: Turn, move: Json) -> rules.Tsuro:
        paths = self.start.setup["deck"][move["tile"]]["paths"]
        tile = rules.rotate(paths, move["rotation"])
        return rules.Tsuro.from_view(turn.view).play(self.start.seat, tile)


turnstone.run("ada", Agent)
