"""Plays the first move that it survives."""

import rules
import turnstone
from turnstone import Json, Turn


class Agent(turnstone.Agent):
    def choose(self, turn: Turn) -> Json:
        safe = [move for move in turn.legal if self.after(turn, move).stones[self.start.seat]]
        return (safe or turn.legal)[0]

    def after(self, turn: Turn, move: Json) -> rules.Tsuro:
        paths = self.start.setup["deck"][move["tile"]]["paths"]
        tile = rules.rotate(paths, move["rotation"])
        return rules.Tsuro.from_view(turn.view).play(self.start.seat, tile)


turnstone.run("bo", Agent)
