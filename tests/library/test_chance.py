"""Chance outcomes in the Python library, and exact expectiminimax on them."""

import functools
import random
from fractions import Fraction
from pathlib import Path

import pytest
import turnstone_games as tg

ROOT = Path(__file__).parents[2]


@functools.cache
def expectiminimax(state):
    """Seat 0's share of the win, on the library."""
    if state.is_over():
        return state.scores()[0]
    if state.is_chance():
        return sum(p * expectiminimax(state.chance_child(tile)) for tile, p in state.chances())
    values = [expectiminimax(state.child(move, deal=False)) for move in state.distinct()]
    return max(values) if state.to_move() == 0 else min(values)


def value_by_the_starter(rules, state):
    """The same value in fractions, by the Python starter's rules, with the hands kept here."""
    deck = [tile["paths"] for tile in state.setup()["deck"]]
    hands = tuple(frozenset(tile["id"] for tile in state.view(seat)["hand"]) for seat in (0, 1))
    view = state.view(state.to_move())

    @functools.cache
    def value(game, hands, pile):
        if game.is_over():
            return Fraction(game.score(0))
        mover, values = game.to_move, []
        for tile in hands[mover]:
            for after in {game.play(rules.rotate(deck[tile], turns)) for turns in range(4)}:
                draws = [{drawn} for drawn in pile] or [set()]
                total = 0
                for drawn in draws:
                    new = list(hands)
                    new[mover] = hands[mover] - {tile} | drawn
                    total += value(after, tuple(new), pile - drawn)
                values.append(total / len(draws))
                # Nothing is better than a sure win.
                if values[-1] == 1 - mover:
                    return values[-1]
        return max(values) if mover == 0 else min(values)

    pile = frozenset(view["unseen"]) - hands[0] - hands[1]
    return value(rules.TsuroGame.from_view(view, state.to_move()), hands, pile)


def ending(seed):
    """A game on 4 by 4, played at random until two tiles are left to draw."""
    dice, state = random.Random(seed), tg.new("tsuro", size=4, seed=seed)
    while state.view(0)["pile"] > 2:
        state.apply(dice.choice([m for m in state.legal() if not state.child(m).is_over()]))
    return state


def test_exact_expectiminimax_agrees_with_another_implementation(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "starters/python")
    import rules

    values = []
    # These endings have small trees.
    for state in map(ending, [6, 16, 23, 26, 31]):
        values.append(value_by_the_starter(rules, state))
        assert expectiminimax(state) == pytest.approx(float(values[-1]))
    # Without chance, each value would be a win, a tie or a loss.
    assert any(value.denominator > 2 for value in values)


def test_a_chosen_outcome_is_the_tile_that_is_drawn():
    state = tg.new("tsuro", seed=1)
    move = next(move for move in state.legal() if not state.child(move).is_over())
    waiting = state.child(move, deal=False)
    assert waiting.is_chance() and not waiting.is_over()
    assert (waiting.to_move(), waiting.legal()) == (None, [])
    assert [chance for _, chance in waiting.chances()] == [1 / 29] * 29
    children = {tile: waiting.chance_child(tile) for tile, _ in waiting.chances()}
    assert state.child(move) in children.values()
    for tile, child in children.items():
        assert child.view(0)["hand"][-1]["id"] == tile
        assert (child.is_chance(), child.chances(), child.to_move()) == (False, [], 1)

    for attempt, words in [
        (lambda: waiting.apply(move), "a chance event comes next"),
        (lambda: waiting.apply_chance(move.tile), "not in the pile"),
        (lambda: waiting.apply_chance(-1), "not one of `chances"),
        (lambda: state.apply_chance(0), "deal=False"),
        (
            lambda: tg.new("ttt").child((0, 0), deal=False).apply_chance(0),
            "no chance event comes next",
        ),
    ]:
        with pytest.raises(ValueError, match=words):
            attempt()
    assert waiting == state.child(move, deal=False)
