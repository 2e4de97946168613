"""The fixtures through which tests get the program, and the parts of `harness`."""

import os
import re
from pathlib import Path

import pytest
from harness.assignment import ROOT, Assignment
from harness.certificates import write_certificates
from harness.ladder import Ladder
from harness.network import Network
from harness.server import Host


@pytest.fixture(scope="session")
def turnstone():
    path = Path(os.environ.get("TURNSTONE_BIN", ROOT / "target/debug/turnstone"))
    assert path.exists(), f"there is no {path}; run `cargo build` first"
    return path.resolve()


@pytest.fixture(scope="session")
def from_the_manual():
    """Gives the block of code in docs/instructors/reference/server.md that has these words."""
    text = (ROOT / "docs/instructors/reference/server.md").read_text(encoding="utf-8")
    blocks = re.findall(r"^```\w+\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    return lambda words: next(block for block in blocks if words in block)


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


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    return write_certificates(tmp_path_factory.mktemp("certificates"))
