"""Your agent. `choose` returns the move with the highest `score`, so start by improving `score`."""

import random

import rules
import turnstone
from turnstone import Json, Start, Turn


class TsuroAgent(turnstone.Agent):
    """Looks one move ahead."""

    def choose(self, turn: Turn) -> Json:
        position = rules.Tsuro.from_view(turn.view)
        # Shuffled, so that equal moves are equally likely.
        random.shuffle(turn.legal)
        return max(turn.legal, key=lambda move: self.score(position, move))

    def score(self, position: rules.Tsuro, move: Json) -> float:
        """Prefers a move that keeps our stone on the board, and then one that puts others out."""
        seat = self.start.seat
        paths = self.start.setup["deck"][move["tile"]]["paths"]
        after = position.play(seat, rules.rotate(paths, move["rotation"]))
        stones_left = sum(stone is not None for stone in after.stones)
        if after.stones[seat] is None:
            return -100 - stones_left
        return -stones_left


class TicTacToeAgent(turnstone.Agent):
    """Wins if it can, blocks if it must, and otherwise extends its longest line near the centre."""

    def choose(self, turn: Turn) -> Json:
        position = rules.TicTacToe.from_view(turn.view, self.start.setup["k"])
        random.shuffle(turn.legal)
        return max(turn.legal, key=lambda move: self.score(position, move, turn.view["mark"]))

    def score(self, position: rules.TicTacToe, move: Json, mark: str) -> float:
        row, col = move["row"], move["col"]
        if position.wins(row, col, mark):
            return 2000
        if position.wins(row, col, rules.other(mark)):
            return 1000
        size = len(position.board)
        centre = (size - 1) / 2
        off_centre: float = max(abs(row - centre), abs(col - centre)) / size
        return position.line_length(row, col, mark) - off_centre


def new_agent(start: Start) -> turnstone.Agent:
    """Called at the start of each match."""
    return TsuroAgent(start) if start.game == "tsuro" else TicTacToeAgent(start)


if __name__ == "__main__":
    turnstone.run("python-starter", new_agent)
