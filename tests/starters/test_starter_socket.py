"""Each starter against the real server, and against a scripted one."""

import contextlib
import json
import re
import socket
import ssl

import pytest
from starter_kit import (
    BEGIN,
    CHOOSE,
    Mock,
    bye,
    encode,
    end,
    error,
    event,
    heard,
    move,
    ready,
    start,
    turn,
    welcome,
)

LONG_CLOCKS = ["--init-ms", 60000, "--turn-ms", 60000]
with_tls = pytest.mark.parametrize("language", ["java", "javascript", "python"])


@pytest.mark.parametrize(
    "table", ["", "--game ttt --size 7 --k 4", "--game ttt-simultaneous --size 7 --k 4"]
)
def test_beats_random_at_a_practice_table(starter, serve, table):
    flags = [*table.split(), "--bots", "random", "--matches", 30, *LONG_CLOCKS]
    out, err = starter("--server", serve().address, *flags).finish(0)
    outcomes = re.findall(r"^match \S+: (\w+)$", out, re.MULTILINE)
    assert len(outcomes) == 30
    assert outcomes.count("win") > 15
    assert "warning" not in err


@pytest.mark.parametrize(
    ("args", "code"),
    [("--lobby nowhere", "unknown_lobby"), ("--size 99", "bad_table"), ("--token x", "bad_token")],
)
def test_a_refusal_stops_it(starter, serve, args, code):
    starter("--server", serve().address, *args.split()).fails(1, f"the server says {code}: ")


def test_flags_become_hello_and_join(starter, mock):
    flags = "--name=n --token -t --lobby ours --matches 4 --game ttt --size 5 --k 4 --seats 3"
    flags += " --bots a,b --seat 0 --init-ms 11 --turn-ms 12 --seed 9007199254740991"
    starter("--server", f"localhost:{mock.port}", *flags.split(), env={"TURNSTONE_TOKEN": "other"})
    hello, join = mock.accept().admit()
    assert hello == {"type": "hello", "protocol": 1, "name": "n", "token": "-t"}
    table = {"game": "ttt", "size": 5, "k": 4, "seats": 3, "bots": ["a", "b"]}
    table |= {"init_ms": 11, "turn_ms": 12, "seed": 2**53 - 1}
    assert join == {"type": "join", "lobby": "ours", "matches": 4, "seat": 0, "table": table}


@pytest.mark.parametrize(
    ("flags", "game"),
    [
        ("--seat 0", "tsuro"),
        ("--k 3", "ttt"),
        ("--k 3 --game ttt-simultaneous", "ttt-simultaneous"),
    ],
)
def test_a_practice_table_has_the_game_that_its_flags_imply(starter, mock, flags, game):
    starter("--server", mock.address, *flags.split())
    assert mock.accept().admit()[1]["table"]["game"] == game


def test_prints_errors_and_results(probe, mock):
    agent = probe("--server", mock.address, env={"TURNSTONE_TOKEN": "from-the-environment"})
    peer = mock.accept()
    hello, join = peer.admit()
    assert hello["token"] == "from-the-environment"
    assert join == {"type": "join", "lobby": "tsuro"}
    # The second line is cut inside a character, and its rest follows the answer to the first.
    second = encode(start(2))
    cut = second.index("石".encode()) + 1
    peer.connection.sendall(encode(start(1)) + second[:cut])
    assert peer.receive() == ready(1)
    peer.connection.sendall(second[cut:])
    assert peer.receive() == ready(2)
    peer.send({"type": "novelty"}, error("illegal_move", fatal=False), end(replay="/matches/m1"))
    peer.send(end("m2", void=True), bye("done"))
    out, err = agent.finish(0)
    assert heard(out) == [BEGIN, BEGIN, "finish win"]
    assert "the server says illegal_move: mend it thus" in err
    assert "match m2: void\n" in out
    assert (
        "match m1: win\n"
        "  seat 0, bot:random: rank 2, turn_timeout: late\n"
        "> seat 1, é石🪨: rank 1\n"
        "replay: /matches/m1\n"
    ) in out


def test_resumes_a_match_and_hides_what_is_repeated(probe, mock):
    agent = probe("--server", mock.address, "--matches", 2, "--token", "t")
    peer = mock.accept()
    peer.admit()
    peer.send(start(1), event("moved", 0), event("moved", 1), turn(2))
    assert [peer.receive(), peer.receive()] == [ready(1), move(2)]
    peer.connection.sendall(b'{"type":"eve')
    peer.close()

    # This connection is lost in the middle of the repeats.
    peer = mock.accept()
    hello = peer.receive()
    assert (hello["resume"], hello["token"]) == ("secret", "t")
    peer.send(welcome(resumed=True), start(3, resumed=True), event("moved", 0))
    assert peer.receive() == ready(3)
    peer.close()

    peer = mock.accept()
    peer.receive()
    peer.send(welcome(resumed=True), start(4, resumed=True))
    peer.send(event("moved", 0), event("moved", 1), turn(2), event("out", 0), end())
    assert [peer.receive(), peer.receive()] == [ready(4), move(2)]
    peer.close()

    peer = mock.accept()
    peer.receive()
    peer.send(welcome(resumed=True), end(), bye("shutdown"))
    assert peer.receive() is None

    # The restarted server drops one connection, and has forgotten the session.
    mock.accept().close()
    peer = mock.accept()
    assert peer.admit()[1]["matches"] == 1
    peer.send(start(1, "m2"), turn(2), end("m2"))
    assert [peer.receive(), peer.receive()] == [ready(1), move(2)]
    # With no match left, a lost `bye` is no reason to come back.
    peer.close()

    out, _ = agent.finish(0)
    first = [BEGIN, "hear moved 0", "hear moved 1", CHOOSE, "hear out 0", "finish win"]
    assert heard(out) == [*first, BEGIN, CHOOSE, "finish win"]
    assert out.count("match m1: win") == 1


def test_pings_a_silent_server_and_then_reconnects(starter_commands, launch):
    # All at once, because each waits for ten seconds.
    with contextlib.ExitStack() as stack:
        mocks = {language: stack.enter_context(Mock()) for language in starter_commands}
        peers = {}
        for language, mock in mocks.items():
            launch(starter_commands[language], "--server", mock.address)
            peers[language] = mock.accept()
            peers[language].admit()
        for language, mock in mocks.items():
            assert json.loads(peers[language].lines.readline()) == {"type": "ping"}, language
            assert mock.accept().receive()["resume"] == "secret", language


@pytest.mark.parametrize(
    ("last", "words"),
    [
        (bye("replaced"), "replaced"),
        (error("too_many", fatal=True), "too_many: mend it thus"),
        ("HTTP/1.1 400 Bad Request", "not a Turnstone message"),
    ],
)
def test_does_not_come_back_after(starter, mock, last, words):
    agent = starter("--server", mock.address)
    peer = mock.accept()
    peer.admit()
    peer.send(last)
    assert "reconnecting" not in agent.fails(1, words)


def test_the_agents_exception_is_not_taken_for_a_lost_connection(probe, mock):
    agent = probe("--server", mock.address)
    peer = mock.accept()
    peer.admit()
    peer.send(start(1), turn(2, legal=[]))
    _, err = agent.finish(1)
    assert "the probe broke" in err
    assert "reconnecting" not in err


def test_gives_up_when_the_retry_time_is_over(starter, mock):
    agent = starter("--server", mock.address, "--retry", 0)
    peer = mock.accept()
    peer.admit()
    peer.close()
    mock.accept().close()
    agent.fails(1, f"could not reconnect to {mock.address}")


def test_a_first_connection_that_fails_is_an_error(starter):
    # Bound, so that nobody else has the port, and not listening.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        starter("--server", address).fails(1, f"cannot reach {address}")


def test_ipv6(starter):
    try:
        mock = Mock("::1")
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    with mock:
        starter("--server", mock.address)
        assert mock.accept().receive()["type"] == "hello"


def test_a_tls_port_is_named_to_a_plain_client(starter, mock):
    agent = starter("--server", mock.address)
    peer = mock.accept()
    peer.receive()
    peer.send(error("tls_required", fatal=True))
    peer.close()
    agent.fails(1, "tls_required: mend it thus")


@with_tls
@pytest.mark.parametrize(
    ("host", "cert", "ca"), [("localhost", "cert", "ca"), ("127.0.0.1", *["self_signed"] * 2)]
)
def test_plays_and_resumes_over_tls(starter, mock, certificates, host, cert, ca):
    agent = starter("--server", f"tls://{host}:{mock.port}", "--ca", getattr(certificates, ca))
    identity = getattr(certificates, cert), certificates.key
    peer = mock.accept(*identity)
    peer.admit()
    peer.close()
    peer = mock.accept(*identity)
    assert peer.receive()["resume"] == "secret"
    peer.send(welcome(resumed=True), start(1), turn(2))
    assert [peer.receive(), peer.receive()] == [ready(1), move(2)]
    peer.send(bye("done"))
    agent.finish(0)


@with_tls
@pytest.mark.parametrize(
    ("cert", "ca", "words"),
    [
        ("cert", None, "--ca FILE"),
        ("cert", "other_ca", "--ca FILE"),
        ("misnamed_cert", "ca", "localhost"),
        ("expired_cert", "ca", "expired"),
        ("expired_self_signed", "expired_self_signed", "expired"),
    ],
)
def test_a_bad_certificate_never_gets_the_token(starter, mock, certificates, cert, ca, words):
    trust = ["--ca", getattr(certificates, ca)] if ca else []
    agent = starter("--server", f"tls://localhost:{mock.port}", "--token", "t", *trust)
    # The agent may break off the handshake, or close the connection right after it.
    with contextlib.suppress(ssl.SSLError, ConnectionError):
        assert mock.accept(getattr(certificates, cert), certificates.key).receive() is None
    assert len(agent.fails(1, "certificate", "is refused", words).splitlines()) == 1


@with_tls
def test_a_plain_port_is_named_to_a_tls_client(starter, mock):
    agent = starter("--server", f"tls://{mock.address}")
    peer = mock.accept()
    header = peer.lines.read(5)
    peer.lines.read(int.from_bytes(header[3:], "big"))
    peer.send(error("bad_json", fatal=True))
    peer.close()
    agent.fails(1, "does not seem to speak TLS", "without tls://")


@with_tls
def test_a_ca_file_with_no_certificate_is_explained(starter, mock, certificates):
    agent = starter("--server", f"tls://{mock.address}", "--ca", certificates.key)
    agent.fails(2, "not a readable PEM certificate")


@pytest.mark.parametrize("language", ["cpp"])
def test_cpp_names_what_carries_it_over_tls(starter, mock):
    address = f"tls://{mock.address}"
    starter("--server", address).fails(2, f'turnstone connect "./agent" --server {address}')
