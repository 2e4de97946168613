"""What the system tests share: the program, a server, and certificates."""

import datetime
import ipaddress
import os
import re
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from hosted_kit import Assignment
from ladder_kit import Ladder
from network_kit import Network

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def turnstone():
    path = Path(os.environ.get("TURNSTONE_BIN", ROOT / "target/debug/turnstone"))
    assert path.exists(), f"there is no {path}; run `cargo build` first"
    return path.resolve()


@pytest.fixture(scope="session")
def from_the_manual():
    """Gives the block of code in docs/server.md that has these words."""
    text = (ROOT / "docs/server.md").read_text(encoding="utf-8")
    blocks = re.findall(r"^```\w+\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    return lambda words: next(block for block in blocks if words in block)


class Host:
    """A running `turnstone serve`."""

    def __init__(self, turnstone, folder, args):
        self.folder = folder
        ports = [flag for flag in ("--listen", "--http") if flag not in args]
        args = [*args, *(word for flag in ports for word in (flag, "127.0.0.1:0"))]
        with open(folder / "server.log", "a") as log:
            self.process = subprocess.Popen(
                [turnstone, "serve", *map(str, args)],
                cwd=folder,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        self.address = self.read_address()
        self._url = None

    def read_address(self):
        """The next address that the server prints: first the agents', and then the web's."""
        line = self.process.stdout.readline()
        assert line, self.log()
        return line.split()[-1]

    @property
    def url(self):
        self._url = self._url or self.read_address().rstrip("/")
        return self._url

    def log(self):
        return (self.folder / "server.log").read_text()

    def wait_for_log(self, words, count=1):
        deadline = time.monotonic() + 60
        while self.log().count(words) < count:
            assert time.monotonic() < deadline, self.log()
            time.sleep(0.05)

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()


@pytest.fixture
def serve(turnstone, tmp_path):
    hosts = []

    def start(*args, program=turnstone):
        hosts.append(Host(program, tmp_path, args))
        return hosts[-1]

    yield start
    for host in hosts:
        host.kill()


@pytest.fixture
def network(turnstone, tmp_path):
    """A network namespace, in which a test can use an address that is not loopback."""
    with Network(turnstone, tmp_path) as made:
        yield made


@pytest.fixture
def assignment(turnstone, tmp_path):
    made = Assignment(turnstone, tmp_path)
    yield made
    made.stop()


@pytest.fixture
def ladder(assignment, serve):
    return lambda **options: Ladder(assignment, serve, **options)


def certify(name, key, issuer=None, *, is_ca=False, days=30):
    """A certificate for loopback that ends `days` from now. With no issuer it signs itself."""
    issuer_name, issuer_key = issuer or (name, key)
    now = datetime.datetime.now(datetime.timezone.utc)
    addresses = [x509.IPAddress(ipaddress.ip_address(text)) for text in ("127.0.0.1", "::1")]
    builder = (
        x509.CertificateBuilder()
        .subject_name(x509.Name.from_rfc4514_string(f"CN={name}"))
        .issuer_name(x509.Name.from_rfc4514_string(f"CN={issuer_name}"))
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - datetime.timedelta(days=10))
        .not_valid_after(now + datetime.timedelta(days=days))
        .add_extension(x509.BasicConstraints(is_ca, None), critical=True)
    )
    if name == "localhost":
        names = x509.SubjectAlternativeName([x509.DNSName("localhost"), *addresses])
        builder = builder.add_extension(names, critical=False)
    return builder.sign(issuer_key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    key, ca_key, other_key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(3))

    def pem(secret):
        form = serialization.PrivateFormat.PKCS8
        return secret.private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption())

    files = {
        "key": pem(key),
        "other_key": pem(other_key),
        "ca": certify("test authority", ca_key, is_ca=True),
        "other_ca": certify("other authority", other_key, is_ca=True),
        "cert": certify("localhost", key, ("test authority", ca_key)),
        "expired_cert": certify("localhost", key, ("test authority", ca_key), days=-1),
        "misnamed_cert": certify("elsewhere", key, ("test authority", ca_key)),
        "other_cert": certify("localhost", other_key, ("test authority", ca_key)),
        # As `openssl req -x509` makes them.
        "self_signed": certify("localhost", key, is_ca=True),
        "expired_self_signed": certify("localhost", key, is_ca=True, days=-1),
        "misnamed_self_signed": certify("elsewhere", key, is_ca=True),
    }
    for name, content in files.items():
        (folder / f"{name}.pem").write_bytes(content)
    paths = {name: folder / f"{name}.pem" for name in files}

    def lasting(days):
        """The text of a new certificate like `cert`."""
        return certify("localhost", key, ("test authority", ca_key), days=days)

    return SimpleNamespace(**paths, lasting=lasting)
