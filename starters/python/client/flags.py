"""The command line."""

from __future__ import annotations

import argparse
import os
import sys

from .messages import Json, without_none

CLOCK_KEYS = ("init_ms", "turn_ms", "clock_ms", "increment_ms")
TABLE_KEYS = ("game", "size", "k", "seats", "bots", "seed", *CLOCK_KEYS)


class UsageError(Exception):
    """The command line is wrong."""


def practice_table(flags: argparse.Namespace) -> Json | None:
    table = without_none({key: getattr(flags, key) for key in TABLE_KEYS}) | dict(flags.param)
    game = "ttt" if "k" in table and flags.usual_game == "tsuro" else flags.usual_game
    return {"game": game, **table} if table or flags.seat is not None else None


def whole_number(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"needs a whole number, not {text}")
    return int(text)


def parameter(text: str) -> tuple[str, int]:
    key, _, value = text.partition("=")
    if not key or not value.isdecimal():
        raise argparse.ArgumentTypeError(
            f"needs a name and a whole number, as in size=5, not {text}"
        )
    return key, int(value)


def add_own_flags(parser: argparse.ArgumentParser, own: Json) -> None:
    """Each takes the type of its default. One that is True or False has a --no- form too."""
    add = parser.add_argument_group("this agent's own").add_argument
    for key, default in own.items():
        flag = "--" + key.replace("_", "-")
        shared: Json = {"dest": f"own {key}", "default": default, "help": "default: %(default)s"}
        if isinstance(default, bool):
            add(flag, action=argparse.BooleanOptionalAction, **shared)
        else:
            add(flag, type=str if default is None else type(default), metavar="VALUE", **shared)


def read_flags(name: str, own: Json | None = None, game: str = "tsuro") -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description="A Turnstone agent. With no --server, it plays over standard input and output.",
        allow_abbrev=False,
    )
    number: Json = {"type": whole_number, "metavar": "N"}
    add = parser.add_argument
    add("--server", metavar="ADDR", help="the web address, HOST[:PORT] or tls://HOST[:PORT]")
    add("--ca", metavar="FILE", help="trust these PEM certificates instead of the system's")
    add("--lobby", help=f"the lobby to join (default: {game})")
    add("--name", default=name, help="the name that other players see")
    add("--token", help="your token (default: TURNSTONE_TOKEN)")
    add("--matches", **number, help="stop after this many matches (default: keep playing)")
    add("--retry", **number, help="seconds to keep trying to reconnect (default: 120)")
    add("--position", metavar="FILE", help="make one move in this saved position, and exit")
    about = "With any of these flags, you play private matches with your own settings."
    add = parser.add_argument_group("practice matches", about).add_argument
    built_in = "tsuro, ttt or ttt-simultaneous (default: tsuro; with --k, ttt)"
    add("--game", help=built_in if game == "tsuro" else f"the game's name (default: {game})")
    add("--size", **number, help="the width and height of the board")
    add("--k", **number, help="in tic-tac-toe, how many marks in a row win")
    repeated: Json = {"type": parameter, "action": "append", "default": [], "metavar": "KEY=N"}
    add("--param", **repeated, help="another of the game's parameters; may be repeated")
    add("--seats", **number, help="the number of players (default: 2, or the bots plus one)")
    add("--bots", type=lambda names: names.split(","), help="opponents, such as safe,minimax")
    add("--seat", **number, help="the seat that you want, counting from 0")
    add("--init-ms", **number, help="the time to get ready, in milliseconds")
    add("--turn-ms", **number, help="the time for each move, in milliseconds")
    add("--clock-ms", **number, help="each player's time for the whole game")
    add("--increment-ms", **number, help="the time added to --clock-ms after each move")
    add("--seed", **number, help="the same seed gives the same deals and seats")
    add_own_flags(parser, own or {})
    parser.set_defaults(token=os.environ.get("TURNSTONE_TOKEN"), retry=120, usual_game=game)

    words = sys.argv[1:]
    if "--token" in words[:-1]:
        # A token may start with a hyphen, which argparse would take for a flag.
        at = words.index("--token")
        words[at : at + 2] = [f"--token={words[at + 1]}"]
    flags = parser.parse_args(words)
    flags.own = {key: getattr(flags, f"own {key}") for key in own or {}}
    if flags.matches == 0:
        raise UsageError("--matches must be at least 1")
    return flags
