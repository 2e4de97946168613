"""Runs a game's rules for Turnstone, which asks and is answered in lines of JSON.

An agent can import this file too. `load` makes the game, and a `Match` follows the server's lines.
It needs only the standard library of Python 3.9. The lines are described in
docs/instructors/reference/python-games.md.
"""

from __future__ import annotations

import base64
import copy
import enum
import functools
import inspect
import io
import json
import math
import numbers
import os
import pickle
import select
import signal
import sys
import time
import traceback
import types
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

MODULE = "turnstone_rules"
METHODS = ("to_move", "actions", "result", "terminal_test", "utility")
MEMORY_MB = 512
# A server refuses lines that nest much deeper than this.
DEEPEST = 24
# How much of what a game prints is shown.
PRINTED_BYTES = 300
# A lobby and a table have these keys already, so no game's parameter can be set by them.
RESERVED = (
    "game", "name", "bots", "seed", "opening", "entrants", "connections", "members", "needs_token",
    "init_ms", "turn_ms", "overtime_ms", "grace_ms", "reconnect_ms", "fill_ms",
    "clock_ms", "increment_ms",
)  # fmt: skip
# What a view may be made of, besides Python's literals and the game's own classes.
PLAIN_TYPES = {
    "builtins": "range bytearray complex bool int float str tuple list set dict",
    "collections": "Counter OrderedDict defaultdict deque",
    "decimal": "Decimal",
    "fractions": "Fraction",
    "numpy": "array",
    "types": "SimpleNamespace",
}

encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class RulesError(Exception):
    """The game does something that a game must not."""


def import_file(path: str, name: str) -> types.ModuleType:
    module = types.ModuleType(name)
    module.__file__ = os.path.abspath(path)
    sys.modules[name] = module
    with open(path, encoding="utf-8-sig") as file:
        exec(compile(file.read(), path, "exec", dont_inherit=True), module.__dict__)
    return module


def load_class(path: str) -> type:
    """Imports a rules file, and finds the class of its game."""
    sys.path.insert(0, os.path.dirname(os.path.abspath(path)))
    return class_in(import_file(path, MODULE))


def class_in(rules: types.ModuleType) -> type:
    """The class of the game in a module of rules, whose classes any views will then have."""
    sys.modules[MODULE] = rules
    classes = [value for value in vars(rules).values() if isinstance(value, type)]
    own = {one for one in classes if one.__module__ == rules.__name__}
    games = [one for one in own if one.__name__ == "Game" or hasattr(one, "actions")]
    # A class that another one extends is only a base.
    games = [game for game in games if not own.intersection(game.__subclasses__())]
    named = [game for game in games if game.__name__ == "Game"]
    games = named or [game for game in games if hasattr(game, "players")] or games
    if len(games) != 1:
        raise RulesError("the file must define one game; call its class `Game`")
    missing = [name for name in METHODS if not callable(getattr(games[0], name, None))]
    if missing:
        raise RulesError(f"the class {games[0].__name__} lacks `{'`, `'.join(missing)}`")
    return games[0]


def defaults(game_class: type) -> dict[str, int]:
    """The game's parameters: the keywords whose defaults are whole numbers from 0, or booleans."""
    keywords = inspect.signature(game_class).parameters.values()
    return {
        keyword.name: keyword.default
        for keyword in keywords
        if isinstance(keyword.default, int)
        and keyword.default >= 0
        and keyword.name not in RESERVED
    }


def make(game_class: type, params: Mapping[str, int]) -> Any:
    """The game with these parameters. Keys that it does not have are ignored."""
    keywords = {
        key: bool(params[key]) if isinstance(default, bool) else params[key]
        for key, default in defaults(game_class).items()
        if key in params
    }
    return game_class(**keywords)


def load(path: str, params: Mapping[str, int]) -> Any:
    """The game of a rules file."""
    return make(load_class(path), params)


def players_of(game: Any) -> list[Any]:
    return list(getattr(game, "players", [0, 1]))


def to_json(value: Any, is_exact: bool = False, within: tuple[int, ...] = ()) -> Any:
    """A value as JSON's data. What JSON cannot hold is described, or with `is_exact` is refused.

    `within` has the ids of the values that contain this one.
    """
    kind = type(value)
    if kind is str or kind is bool or value is None:
        return value
    if kind is int:
        return value if -(2**63) <= value < 2**64 else str(value)
    if (kind is tuple or kind is list) and is_plain(value):
        return list(value)
    if len(within) < DEEPEST and id(value) not in within:
        within += (id(value),)
        if kind is tuple or kind is list:
            return [to_json(part, is_exact, within) for part in value]
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            parts = value if is_plain(value) else [to_json(one, is_exact, within) for one in value]
            return dict(zip(value._fields, parts))
        if kind is dict or isinstance(value, Mapping):
            data = {}
            for key, part in value.items():
                # Most keys and many parts are strings, which need no call.
                name = key if type(key) is str else key_text(key)
                data[name] = part if type(part) is str else to_json(part, is_exact, within)
            return data
        if isinstance(value, (set, frozenset)):
            return sorted((to_json(part, is_exact, within) for part in value), key=set_order)
        if kind is float and math.isfinite(value):
            return value
        simpler = simpler_form(value, is_exact)
        if simpler is not None:
            return to_json(simpler, is_exact, within)
    if is_exact:
        raise RulesError(
            f"{value!r:.100} cannot be sent; an action or an outcome is made of finite numbers, "
            "strings, None, tuples, lists and dictionaries"
        )
    return str(value) if kind is float else f"<{kind.__name__}>"


def is_plain(parts: Iterable[Any]) -> bool:
    """Whether JSON has each part as it is. This spares a call for each cell of a board."""
    for part in parts:
        kind = type(part)
        if not (kind is str or part is None or (kind is int and -(2**63) <= part < 2**64)):
            return False
    return True


def simpler_form(value: Any, is_exact: bool) -> Any:
    """The same data in Python's basic types, or None if there is no such form."""
    if isinstance(value, enum.Enum):
        return value.name
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, str):
        return str(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value) if math.isfinite(value) else None
    if hasattr(value, "__len__") and hasattr(value, "__iter__"):
        return list(value)
    if is_exact and not hasattr(value, "__dataclass_fields__"):
        return None
    names = getattr(value, "__dict__", None) or getattr(value, "__slots__", ())
    fields = {name: getattr(value, name) for name in names if hasattr(value, name)}
    return fields if fields and not callable(value) else None


def key_text(key: Any) -> str:
    """A dictionary's key as a string. The tuple (1, 2) becomes "1,2"."""
    if isinstance(key, tuple):
        return ",".join(map(key_text, key))
    data = to_json(key)
    return data if isinstance(data, str) else json.dumps(data)


def set_order(data: Any) -> tuple[float, str]:
    return (data, "") if isinstance(data, (int, float)) else (math.inf, json.dumps(data))


def tuples(data: Any) -> Any:
    return tuple(map(tuples, data)) if isinstance(data, list) else data


class Packer(pickle.Pickler):
    """Writes enums and NumPy's values in a form that `Unpacker` takes."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, enum.Enum):
            return type(value), (value.value,)
        if type(value).__module__ == "numpy" and hasattr(value, "tolist"):
            data = value.tolist()
            if value.ndim:
                return sys.modules["numpy"].array, (data, str(value.dtype))
            return type(data), (data,)
        return NotImplemented


def pack(value: Any) -> str | None:
    """A value with its Python types, which JSON would lose."""
    packed = io.BytesIO()
    pickler = Packer(packed, protocol=4)
    # Which parts are the same object is no part of a value, and could give a secret away.
    pickler.fast = True
    try:
        pickler.dump(value)
    except (pickle.PicklingError, AttributeError, TypeError, ValueError, RecursionError):
        return None
    return base64.b64encode(packed.getvalue()).decode()


@functools.cache
def own_modules(rules: types.ModuleType) -> set[str]:
    """The names of the module of rules, and of all that it imports from its own folder."""
    folder = os.path.dirname(str(rules.__file__))
    found, unread = {rules.__name__}, [rules]
    while unread:
        for value in vars(unread.pop()).values():
            is_module = isinstance(value, types.ModuleType)
            name = value.__name__ if is_module else str(getattr(value, "__module__", ""))
            file = getattr(sys.modules.get(name), "__file__", None) or ""
            if name not in found and file.startswith(os.path.join(folder, *name.split("."))):
                found.add(name)
                unread.append(sys.modules[name])
    return found


class Unpacker(pickle.Unpickler):
    """Makes only plain data and the game's own classes, so that a server cannot run other code."""

    def find_class(self, module: str, name: str) -> Any:
        if name in PLAIN_TYPES.get(module, "").split():
            return super().find_class(module, name)
        found: Any = sys.modules.get(module)
        for part in name.split("."):
            found = getattr(found, part, None)
        rules = sys.modules.get(MODULE)
        if isinstance(found, type) and rules and found.__module__ in own_modules(rules):
            return found
        raise pickle.UnpicklingError(f"{module}.{name} is not a class of the game")


def unpack(packed: str) -> Any:
    return Unpacker(io.BytesIO(base64.b64decode(packed))).load()


def number(value: Any, source: str) -> float:
    """`value`, which the method `source` gave, if it is a number."""
    if not hasattr(value, "__float__") or isinstance(value, str) or math.isnan(value):
        raise RulesError(f"`{source}` gave {value!r:.100}, which is not a number")
    return float(value)


def warn(text: str) -> None:
    """Writes to the real standard error, which is not taken for the game's printing."""
    print(text, file=sys.__stderr__, flush=True)


class Match:
    """A game and its current state."""

    def __init__(self, game: Any) -> None:
        self.game = game
        self.players = players_of(game)
        self.is_hidden = hasattr(game, "view")
        self.state = game.initial
        # The actions or the outcomes of the last snapshot.
        self.options: list[Any] = []
        self.can_draw = hasattr(game, "picture")

    def follow(self, event: Mapping[str, Any]) -> None:
        """For an agent: takes in an `event`. In a game with `view`, none tells of a move."""
        if event.get("kind") == "move":
            options, told = self.game.actions(self.state), event["move"]
        elif event.get("kind") == "chance":
            options, told = [pair[0] for pair in self.game.chances(self.state)], event["outcome"]
        else:
            return
        for option in options:
            if to_json(option) == told:
                self.state = self.game.result(self.state, option)
                return
        raise RulesError(f"{told} was played, which these rules do not allow here")

    def situation(self, turn: Mapping[str, Any]) -> tuple[Any, list[Any]]:
        """For an agent: the state or the view at a `turn`, and the action for each of `legal`."""
        if not self.is_hidden:
            actions = list(self.game.actions(self.state))
            forms = to_json(actions)
            if forms != turn["legal"]:
                # A set of actions may have another order in this process.
                actions = [actions[forms.index(legal)] for legal in turn["legal"]]
            return self.state, actions
        try:
            view, actions = unpack(turn["forms"]["python"])
        except (KeyError, TypeError, pickle.UnpicklingError):
            return turn["view"], [tuples(legal) for legal in turn["legal"]]
        return view, actions

    def apply(self, index: int) -> dict[str, Any]:
        self.state = self.game.result(self.state, self.options[index])
        return self.snapshot()

    def peek(self, index: int) -> dict[str, Any]:
        """The snapshot that `apply` would give. The match stays as it is."""
        return copy.copy(self).apply(index)

    def snapshot(self) -> dict[str, Any]:
        """All that the referee needs to know of the state."""
        game, state = self.game, self.state
        if game.terminal_test(state):
            snapshot = self.ranks()
        else:
            player = game.to_move(state)
            snapshot = self.chances() if player == "chance" else self.turn(player)
        snapshot["picture"] = self.picture(game.view(state, None) if self.is_hidden else state)
        return snapshot

    def ranks(self) -> dict[str, Any]:
        worths = [number(self.game.utility(self.state, one), "utility") for one in self.players]
        return {"ranks": [1 + sum(other > worth for other in worths) for worth in worths]}

    def chances(self) -> dict[str, Any]:
        pairs = [(one, number(weight, "chances")) for one, weight in self.game.chances(self.state)]
        weights = [weight for _, weight in pairs]
        if not 0 < sum(weights) < math.inf or min(weights) < 0:
            raise RulesError(
                f"`chances` gave the weights {weights!r:.100}; "
                "they must be finite, none below 0, and not all 0"
            )
        self.options = [outcome for outcome, weight in pairs if weight]
        return {"legal": to_json(self.options, True), "weights": list(filter(None, weights))}

    def turn(self, player: Any) -> dict[str, Any]:
        if player not in self.players:
            raise RulesError(
                f"`to_move` gave {player!r:.100}, which is not among `players`, {self.players}"
            )
        self.options = list(self.game.actions(self.state))
        if not self.options:
            raise RulesError(
                "`actions` gave no action, but `terminal_test` says that the game is not over; "
                'give an action such as "pass"'
            )
        turn = {"to_move": self.players.index(player), "legal": to_json(self.options, True)}
        if not self.is_hidden:
            return {**turn, "view": to_json(self.state)}
        view = self.game.view(self.state, player)
        forms = {"picture": self.picture(view), "python": pack((view, self.options))}
        return {**turn, "view": to_json(view), "forms": forms}

    def picture(self, known: Any) -> Any:
        """The picture of a state or a view. A string stands for a picture of that text."""
        if self.can_draw:
            try:
                return to_json(self.game.picture(known))
            except Exception as error:
                if not self.is_hidden:
                    raise
                # The state itself must not be drawn, so a `picture` that needs it goes unused.
                self.can_draw = False
                warn(f"`picture` cannot draw a view ({error!r}), so views are shown as text")
        return known if isinstance(known, str) else json.dumps(to_json(known), ensure_ascii=False)


class Host:
    """Answers Turnstone's requests, for one match after another."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.game_class: type | None = None
        self.search: Any = None
        self.solver: Any = None

    def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        if request["ask"] == "apply":
            return self.match.apply(request["index"])
        if request["ask"] == "peek":
            return self.match.peek(request["index"])
        if request["ask"] in ("choose", "values"):
            return self.think(request)
        if request["ask"] in ("solve", "equivalents"):
            path = os.path.join(os.path.dirname(__file__), "solve.py")
            self.solver = self.solver or import_file(path, "turnstone_solve")
            return dict(self.solver.answer(self.match.game, request))
        self.game_class = self.game_class or load_class(self.path)
        if request["ask"] == "describe":
            return describe(self.game_class)
        self.match: Match = Match(make(self.game_class, request["params"]))
        seats, players = request["params"]["seats"], self.match.players
        if len(players) != seats:
            raise RulesError(
                f"`players` is {players}, and the table has {seats} seats; "
                "only a parameter called `seats` may change their number"
            )
        return self.match.snapshot()

    def think(self, request: dict[str, Any]) -> dict[str, Any]:
        began = time.monotonic()
        path = os.path.join(os.path.dirname(__file__), "search.py")
        self.search = self.search or import_file(path, "turnstone_search")
        for event in request["events"]:
            self.match.follow(event)
        known, actions = self.match.situation(request["turn"])
        game, player = self.match.game, self.match.players[request["seat"]]
        seconds = request["seconds"] and request["seconds"] - (time.monotonic() - began)
        budget = request["seed"], request["nodes"], seconds
        if request["ask"] == "values":
            return {"values": self.search.values(game, known, player, actions, *budget)}
        index = self.search.choose(game, request["opponent"], known, player, actions, *budget)
        return {"index": index}


def describe(game_class: type) -> dict[str, Any]:
    game, params = make(game_class, {}), defaults(game_class)
    players = players_of(game)
    is_distinct = all(players.count(player) == 1 for player in players)
    if not 2 <= len(players) <= 8 or not is_distinct or "chance" in players:
        raise RulesError(f'`players` must be 2 to 8 different values, none "chance", not {players}')
    seats = [len(players)]
    if params.pop("seats", None) is not None:
        seats += [count for count in range(2, 9) if takes_seats(game_class, count)]
    return {
        "params": [[key, int(default)] for key, default in params.items()],
        "seats": [min(seats), max(seats)],
        "usual_seats": len(players),
        "is_hidden": hasattr(game, "view"),
        "can_search": hasattr(game, "sample") or not hasattr(game, "view"),
        "time_limit": number(getattr(game, "time_limit", 10), "time_limit"),
    }


def takes_seats(game_class: type, seats: int) -> bool:
    try:
        return len(players_of(make(game_class, {"seats": seats}))) == seats
    except Exception:
        return False


class OutOfTime(BaseException):
    """It is no `Exception`, so that a game's own handlers let it through."""


def limit_resources() -> None:
    """Makes a game that takes too much memory or time fail here, where it has a traceback."""
    if sys.platform == "win32":
        return
    import resource

    def stop(*_: object) -> None:
        raise OutOfTime("the game was running this code when its `time_limit` ran out")

    signal.signal(signal.SIGALRM, stop)
    try:
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_MB << 20, MEMORY_MB << 20))
    except (ValueError, OSError):
        pass  # The limit is lower already, or this system has no such limit.


def set_alarm(seconds: float) -> None:
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_REAL, seconds)


def trace(frames: traceback.StackSummary) -> str:
    """The start of a traceback, without the lines of this file."""
    lines = traceback.format_list([frame for frame in frames if frame.filename != __file__][-20:])
    return "Traceback (most recent call last):\n" + "".join(lines)[-6000:]


def account_of(error: BaseException) -> str:
    if isinstance(error, RulesError):
        return str(error)
    lines = traceback.format_exception_only(type(error), error)
    if isinstance(error, MemoryError):
        lines.append(f"A game may use {MEMORY_MB} MB of memory.")
    return trace(traceback.extract_tb(error.__traceback__)) + "".join(lines).rstrip()[:2000]


class Printed(io.BytesIO):
    """Takes the place of the standard streams, and keeps the start of what a game prints.

    A game must not print, because students import it: on standard output it would garble their
    agents' replies, and on either stream a search would soon pass their limit on output.
    Python's warnings are let through, since each is shown only once.
    """

    def __init__(self) -> None:
        self.where = ""
        if sys.platform == "win32":
            os.dup2(2, 1)
        else:
            # This pipe catches what goes around `sys.stdout`, as a C library's output does.
            self.pipe, inlet = os.pipe()
            self.poll = select.poll()
            self.poll.register(self.pipe, select.POLLIN)
            os.set_blocking(inlet, False)
            os.dup2(inlet, 1)
        sys.stdout = sys.stderr = io.TextIOWrapper(self, "utf-8", "replace", write_through=True)
        warnings.showwarning = self.show_warning  # type: ignore[assignment]

    @staticmethod
    def show_warning(message: Any, category: Any, filename: str, lineno: int, *_: Any) -> None:
        warn(warnings.formatwarning(message, category, filename, lineno).rstrip())

    def write(self, data: Any) -> int:
        if data and not self.where:
            self.where = trace(traceback.extract_stack())
        super().write(data[: PRINTED_BYTES - self.tell()])
        return len(data)

    def close(self) -> None:
        """A game may wrap `sys.stdout.buffer` anew, and the old wrapper would then close it."""

    def account(self) -> str:
        """What the game has printed and where, or "" if it has printed nothing."""
        if sys.platform != "win32" and self.poll.poll(0):
            super().write(os.read(self.pipe, PRINTED_BYTES - self.tell()))
        if not self.tell():
            return ""
        return (
            f"the game printed {self.getvalue().decode(errors='replace').rstrip()!r}\n{self.where}"
            "A game must not print, because students' agents import it. Remove the line, or if it "
            'tries out the game, put it under `if __name__ == "__main__":`.'
        )

    def check(self) -> None:
        if account := self.account():
            raise RulesError(account)

    def beside(self, error: BaseException) -> str:
        """The account of an error, after that of any printing."""
        accounts = dict.fromkeys([self.account(), account_of(error)])
        return "\n".join(filter(None, accounts))


def serve(path: str) -> None:
    # The game gets no input.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    printed = Printed()
    limit_resources()
    host = Host(path)
    # This is given up after an error, so that a game that took all the memory can be reported.
    spare_memory = bytes(4 << 20)
    for line in requests:
        request = json.loads(line.decode())
        try:
            set_alarm(request["time_limit"])
            answer = encode(host.answer(request))
            set_alarm(0)
            printed.check()
        except BaseException as error:
            spare_memory = spare_memory[:0]
            set_alarm(0)
            lacks_a_module = isinstance(error, ModuleNotFoundError)
            answer = encode({"error": printed.beside(error), "lacks_a_module": lacks_a_module})
        answers.write(answer.encode() + b"\n")
        answers.flush()


if __name__ == "__main__":
    try:
        serve(sys.argv[1])
    finally:
        sys.stderr = sys.__stderr__
