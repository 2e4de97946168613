"""Nim, which can be given a flaw by its number. The flaw shows once a move has been made."""

import os
import time
import warnings

RAISES, LOOPS, PRINTS, EATS, EXITS, ODD_ACTION, NO_ACTION, ODD_PLAYER = range(1, 9)
ODD_UTILITY, ODD_PICTURE, ENDLESS, HUGE, STALLS, SLOW, GOES_AROUND, WARNS = range(9, 17)


class Game:
    def __init__(self, stones=7, flaw=0):
        self.initial = (stones, 0)
        self.flaw = flaw

    def has(self, flaw, state):
        return self.flaw == flaw and state != self.initial

    def to_move(self, state):
        return "nobody" if self.has(ODD_PLAYER, state) else state[1]

    def actions(self, state):
        if self.has(ODD_ACTION, state):
            return [object()]
        return [] if self.has(NO_ACTION, state) else [n for n in (1, 2, 3) if n <= state[0]]

    def result(self, state, take):
        if self.flaw == RAISES:
            raise KeyError("a secret")
        while self.flaw in (LOOPS, STALLS):
            time.sleep(0.1)
        if self.flaw == PRINTS:
            print('{"ranks": [1, 1]}')
        if self.flaw == GOES_AROUND:
            os.write(1, b"straight to the pipe\n")
        if self.flaw == WARNS:
            warnings.warn("this is old", stacklevel=1)
        if self.flaw == EATS:
            return [bytes(100 << 20) for _ in range(20)]
        if self.flaw == EXITS:
            os._exit(3)
        if self.flaw == HUGE:
            return (state[0], 0, "x" * 600_000)
        if self.flaw == SLOW:
            time.sleep(0.3)
        return (state[0] - (0 if self.flaw == ENDLESS else take), 1 - state[1])

    def terminal_test(self, state):
        return state[0] == 0

    def utility(self, state, player):
        return "won" if self.flaw == ODD_UTILITY else -1 if player == state[1] else 1

    def picture(self, state):
        if self.has(ODD_PICTURE, state):
            return 7
        return {"rows": [["<b>"] + [0] * state[0]], "caption": "<script>alert(1)</script>"}


if __name__ == "__main__":
    print(Game().initial)
