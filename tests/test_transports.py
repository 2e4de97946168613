"""TLS and WebSocket, against Python's own clients, and what a client is told of each mistake."""

import json
import socket
import ssl
import subprocess
import urllib.error
import urllib.request

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

PLAY = "--bots safe --matches 1 --init-ms 60000 --turn-ms 60000".split()


@pytest.fixture
def secure(serve, certificates):
    def start(cert="cert", *args):
        files = ["--tls-cert", getattr(certificates, cert), "--tls-key", certificates.key]
        return serve(*files, *args)

    return start


@pytest.fixture
def play(turnstone):
    """Gives the one line of error, or "" after a match."""

    def run(server, *flags, env=None):
        command = [turnstone, "connect", "safe", "--server", server, *PLAY, *flags]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120, env=env)
        if done.returncode == 0:
            assert "rank 1" in done.stdout
            return ""
        (error,) = done.stderr.splitlines()
        return error

    return run


def web(host):
    return host.url.split("://")[1]


def test_the_systems_roots_are_used(secure, play, certificates):
    server = f"tls://{secure().address}"
    assert play(server, env={"SSL_CERT_FILE": str(certificates.ca)}) == ""
    assert "--ca FILE" in play(server, env={"SSL_CERT_FILE": str(certificates.other_ca)})


@pytest.mark.parametrize(
    ("cert", "ca", "words"),
    [
        ("self_signed", "self_signed", ""),
        ("cert", "other_ca", "is not signed by an authority that this machine trusts"),
        ("self_signed", "ca", "is not signed by an authority that this machine trusts"),
        ("expired_cert", "ca", "has expired"),
        ("expired_self_signed", "expired_self_signed", "has expired"),
        ("misnamed_cert", "ca", "is not for 127.0.0.1"),
        ("misnamed_self_signed", "misnamed_self_signed", "is not for 127.0.0.1"),
        ("cert", "key", "holds no certificate"),
    ],
)
def test_certificates_are_checked(secure, play, certificates, cert, ca, words):
    host = secure(cert)
    error = play(f"tls://{host.address}", "--ca", getattr(certificates, ca))
    assert words in error and bool(words) == bool(error)
    assert ("has expired" in host.log()) == cert.startswith("expired")


def test_each_wrong_port_or_scheme_is_named(serve, secure, play, certificates):
    plain = serve("--data", "other")
    tls = secure()
    ca = ["--ca", certificates.ca]
    assert "this port speaks TLS" in play(tls.address)
    assert "this port speaks TLS" in play(f"ws://{web(tls)}")
    assert "does not use TLS" in play(f"tls://{plain.address}", *ca)
    assert "does not use TLS" in play(f"wss://{web(plain)}", *ca)
    assert "begin the address with https://" in play(web(tls))
    assert "it is a web server" in play(f"tls://{web(tls)}", *ca)
    assert f"with the port {plain.url.split(':')[2]}" in play(f"http://{plain.address}")
    assert "is that the web port?" in play(f"wss://{tls.address}", *ca)
    assert "404" in play(f"ws://{web(plain)}/elsewhere")
    # None of it has hurt either server.
    assert play(web(plain)) == play(plain.url) == play(f"https://{web(tls)}", *ca) == ""
    assert play(plain.address) == play(f"tls://{tls.address}", *ca) == ""


def test_a_server_names_what_is_wrong_with_its_certificate(turnstone, certificates, tmp_path):
    cert, key = certificates.cert, certificates.key
    for flags, words in [
        ([cert], "needs both"),
        ([cert, "--tls-key", certificates.other_key], "is not the key of"),
        ([key, "--tls-key", key], "holds no certificate"),
        ([cert, "--tls-key", cert], "holds no unencrypted private key"),
        (["gone.pem", "--tls-key", key], "cannot read gone.pem"),
    ]:
        command = [turnstone, "serve", "--listen", "127.0.0.1:0", "--tls-cert", *flags]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60, cwd=tmp_path)
        assert done.returncode != 0 and words in done.stderr and done.stdout == ""


def served_certificates(host, ca):
    """The certificates that a new connection to either port is shown, as a set of PEM texts."""
    addresses = [address.split(":") for address in (host.address, web(host))]
    return {ssl.get_server_certificate(tuple(one), ca_certs=ca, timeout=60) for one in addresses}


def test_a_renewed_certificate_is_used_once_it_is_whole(serve, certificates, tmp_path):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    old, new = certificates.cert.read_text(), certificates.other_cert.read_text()
    cert.write_text(old)
    key.write_text(certificates.key.read_text())
    host = serve("--tls-cert", cert, "--tls-key", key)
    context = ssl.create_default_context(cafile=certificates.ca)
    with connect(f"wss://{web(host)}/agent", ssl=context, proxy=None) as wire:
        wire.send(json.dumps({"type": "hello", "protocol": 1, "name": "ada"}))
        for content, words in [
            (None, "cannot read"),
            (new[:200], "damaged or cut short"),
            (certificates.expired_cert.read_text(), "has expired; the old"),
            (new, "is not the key of"),
        ]:
            cert.write_text(content) if content else cert.unlink()
            host.wait_for_log(words)
            assert served_certificates(host, certificates.ca) == {old}
        key.write_text(certificates.other_key.read_text())
        host.wait_for_log("cert.pem is in use")
        assert served_certificates(host, certificates.ca) == {new}
        wire.send(json.dumps({"type": "ping"}))
        assert any(json.loads(frame)["type"] == "pong" for frame in wire)
    assert host.log().count("is not the key of") == 1 and "expires" not in host.log()


def test_the_log_warns_as_the_days_of_a_certificate_run_out(serve, certificates, tmp_path):
    cert = tmp_path / "cert.pem"
    cert.write_bytes(certificates.lasting(days=2.5))
    host = serve("--tls-cert", cert, "--tls-key", certificates.key)
    assert "expires within 3 days" in host.log()
    # With no further change to the file, this one passes into its last 14 days.
    cert.write_bytes(certificates.lasting(days=14 + 3 / 86400))
    host.wait_for_log("expires within 14 days")
    assert host.log().count("expires within") == 2


def test_the_manuals_self_signed_certificate_works(serve, play, from_the_manual, tmp_path):
    settings = from_the_manual("[req]").replace("DNS:HOST", "IP:127.0.0.1")
    (tmp_path / "cert.cnf").write_text(settings)
    subprocess.run(from_the_manual("openssl req").split(), cwd=tmp_path, check=True)
    host = serve("--tls-cert", "cert.pem", "--tls-key", "key.pem")
    assert play(f"tls://{host.address}", "--ca", tmp_path / "cert.pem") == ""
    context = ssl.create_default_context(cafile=tmp_path / "cert.pem")
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    assert urllib.request.urlopen(host.url, context=context).status == 200


def test_ipv6(secure, play, certificates):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    host = secure("cert", "--listen", "[::1]:0", "--http", "[::1]:0")
    for server in (f"tls://{host.address}", f"wss://{web(host)}"):
        assert play(server, "--ca", certificates.ca) == ""


def test_the_web_port_speaks_https(secure, certificates):
    host = secure()
    context = ssl.create_default_context(cafile=certificates.ca)
    assert urllib.request.urlopen(host.url, context=context).status == 200
    with pytest.raises(urllib.error.HTTPError) as refusal:
        urllib.request.urlopen(f"http://{web(host)}")
    assert b"use https://" in refusal.value.read()


def test_a_websocket_has_one_message_a_frame_and_resumes_a_tcp_session(serve):
    host = serve()
    name, port = host.address.split(":")
    with socket.create_connection((name, port)) as tcp:
        tcp.sendall(b'{"type":"hello","protocol":1,"name":"ada"}\n')
        session = json.loads(tcp.makefile().readline())["session"]
    with connect(f"ws://{web(host)}/agent", proxy=None) as wire:
        wire.send(json.dumps({"type": "hello", "protocol": 1, "resume": session}, indent=2))
        assert json.loads(wire.recv(60))["resumed"]
        table = {"game": "ttt", "size": 100, "k": 2, "bots": ["random"], "turn_ms": 60000}
        wire.send(json.dumps({"type": "join", "lobby": "t", "matches": 1, "table": table}) + "\n")
        heard = []
        for frame in wire:
            assert isinstance(frame, str) and "\n" not in frame
            heard.append(message := json.loads(frame))
            if message["type"] == "start":
                wire.send(json.dumps({"type": "ready", "id": message["id"]}))
            elif message["type"] == "turn":
                move = message["legal"][0]
                wire.send(json.dumps({"type": "move", "id": message["id"], "move": move}))
    assert [message["type"] for message in heard[-2:]] == ["end", "bye"]
    assert [result["fault"] for result in heard[-2]["results"]] == [None, None]


def test_a_websocket_has_the_same_limits(serve):
    with connect(f"ws://{web(serve())}/agent", proxy=None) as wire:
        wire.send("hello")
        assert json.loads(wire.recv(60))["code"] == "bad_json"
        wire.send("x" * 100_000)
        assert json.loads(wire.recv(60))["code"] == "line_too_long"
        with pytest.raises(ConnectionClosed):
            wire.recv(60)


def test_under_tls_the_commands_work_from_here_and_from_afar(serve, assignment, certificates):
    flags = ["--tls-cert", certificates.cert, "--tls-key", certificates.key]
    host = serve("--data", "results/data", *flags)
    rules = 'name = "hw"\nroster = "class.txt"\n[[phase]]\ngame = "tsuro"\n'
    assignment.write_files(".", {"hw.toml": rules, "class.txt": "one\ntwo\n"})
    assignment.admin("create", "hw.toml")
    assignment.env["TURNSTONE_ADMIN_TOKEN"] = (assignment.results / "data/admin.token").read_text()
    afar = ["list", "--data", "elsewhere", "--http", host.url, "--ca", certificates.ca]
    assert assignment.call("tournament", *afar).stdout == "hw\n"
