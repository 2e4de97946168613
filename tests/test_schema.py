"""Real transcripts fit the committed schema, by a validator that shares no code with it."""

import json
import re
import socket
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

ROOT = Path(__file__).parent.parent
SCHEMA = json.loads((ROOT / "protocol.schema.json").read_text())
EITHER_SIDE = Draft202012Validator(SCHEMA)
SIDES = {
    mark: Draft202012Validator({"$defs": SCHEMA["$defs"], "$ref": f"#/$defs/{name}"})
    for mark, name in [(">", "AgentMessage"), ("<", "ServerMessage")]
}
KEYWORDS = {
    "any": "$schema $defs $ref title description default type const enum anyOf oneOf",
    "object": "properties required",
    "array": "items minItems maxItems",
    "integer": "minimum maximum",
    "number": "minimum maximum",
}


def transcript(address, table):
    lines = []
    with socket.create_connection(tuple(address.split(":")), timeout=60) as wire:

        def send(**message):
            lines.append((">", message))
            wire.sendall(json.dumps(message).encode() + b"\n")

        send(type="hello", protocol=1, name="ada")
        send(type="lobbies")
        send(type="ping")
        send(type="ready", id=99)
        send(type="join", lobby="t", matches=2, seat=0, table={**table, "turn_ms": 60000})
        ends = 0
        for message in map(json.loads, wire.makefile(encoding="utf-8")):
            lines.append(("<", message))
            ends += message["type"] == "end"
            if message["type"] == "start":
                send(type="ready", id=message["id"])
            elif message["type"] == "turn":
                move = message["legal"][0]
                send(type="move", id=message["id"], move=dict.fromkeys(move, 99) if ends else move)
    return lines


def test_it_is_a_schema():
    Draft202012Validator.check_schema(SCHEMA)


def subschemas(schema):
    if isinstance(schema, dict):
        yield schema
        inner = [*schema.get("$defs", {}).values(), *schema.get("properties", {}).values()]
        for child in [
            *inner,
            *schema.get("anyOf", []),
            *schema.get("oneOf", []),
            schema.get("items"),
        ]:
            yield from subschemas(child)


def test_it_keeps_to_what_ajv_takes_by_default():
    """Strict mode refuses unknown keywords and formats, unions, and a keyword with no type."""
    for schema in subschemas(SCHEMA):
        types = schema.get("type", [])
        types = {types} if isinstance(types, str) else set(types) - {"null"}
        assert len(types) <= 1, schema
        allowed = KEYWORDS["any"] + "".join(f" {KEYWORDS.get(name, '')}" for name in types)
        assert set(schema) <= set(allowed.split()), schema


@pytest.mark.parametrize(
    "number, fits", [(-1, False), (0, True), (2**64 - 1, True), (2**64, False)]
)
def test_an_integer_keeps_its_range(number, fits):
    assert SIDES[">"].is_valid({"type": "ready", "id": number}) == fits


@pytest.mark.parametrize("game", ["tsuro", "ttt", "ttt-simultaneous"])
def test_a_real_transcript_fits(serve, game):
    lines = transcript(serve().address, {"game": game, "bots": ["random"], "seed": 1})
    for side, message in lines:
        SIDES[side].validate(message)
    kinds = {message["type"] for side, message in lines if side == "<"}
    assert kinds >= set("welcome lobbies pong joined start turn event error end bye".split())


def test_the_manuals_examples_fit():
    blocks = re.findall(r"```json\n(.*?)```", (ROOT / "protocol.md").read_text(), re.DOTALL)
    lines = "".join(blocks).replace("\n ", " ").splitlines()
    assert len(lines) > 25
    for line in lines:
        for validator in (SIDES[line[0]], EITHER_SIDE):
            validator.validate(json.loads(line[2:]))


@pytest.mark.parametrize(
    "message",
    [
        {"type": "hello", "name": "no protocol"},
        {"type": "move", "id": 1, "move": {"row": 1}},
        {"type": "move", "id": "1", "move": {"row": 1, "col": 1}},
        {"type": "event", "kind": "moved", "seat": 0},
        {"type": "turn", "id": 1, "time_ms": 1, "view": {"board": []}, "legal": []},
        {"kind": "out", "seat": 0, "reason": "left"},
    ],
)
def test_a_wrong_message_does_not(message):
    assert not EITHER_SIDE.is_valid(message)
