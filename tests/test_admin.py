"""A tournament on a disk that fills, and the admin API under TLS and under guessing."""

import csv
import json
import os
import resource
import subprocess
import time
import urllib.error
import urllib.request

import pytest

TOURNAMENT_FILE = """name = "hw"
roster = "class.txt"
[[phase]]
game = "tsuro"
games = 40
init_ms = 60000
turn_ms = 60000
"""


@pytest.fixture
def admin(turnstone, tmp_path):
    (tmp_path / "hw.toml").write_text(TOURNAMENT_FILE)
    (tmp_path / "class.txt").write_text("one\ntwo\n")

    def run(*args, **env):
        command = [turnstone, "tournament", *args]
        env = {**os.environ, **env}
        return subprocess.check_output(command, cwd=tmp_path, text=True, timeout=300, env=env)

    return run


def test_a_full_disk_pauses_the_tournament_and_loses_nothing(serve, admin, turnstone, tmp_path):
    # A limit on the size of a file stands in for the disk. The server must not die of its signal.
    host = serve()
    tokens = csv.DictReader(admin("create", "hw.toml").splitlines())
    connect = [turnstone, "connect", "safe", "--server", host.address, "--lobby", "hw", "--token"]
    with open(tmp_path / "told", "a") as told:
        agents = [subprocess.Popen([*connect, row["token"]], stdout=told) for row in tokens]
    try:
        room = (tmp_path / "turnstone-data/turnstone.db-wal").stat().st_size + 200_000
        resource.prlimit(host.process.pid, resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
        admin("start", "hw")
        while (status := json.loads(admin("status", "hw", "--json")))["state"] == "running":
            time.sleep(0.05)
        assert status["state"] == "paused" and "the disk is full" in status["reason"]
        assert 0 < status["played"] < 40

        # There may be room for the entry that says "started", but there is none for the result.
        with pytest.raises(subprocess.CalledProcessError):
            admin("start", "hw")
        status = json.loads(admin("status", "hw", "--json"))
        assert status["state"] == "paused" and "the disk is full" in status["reason"]

        resource.prlimit(host.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        admin("start", "hw")
        assert [agent.wait(timeout=300) for agent in agents] == [0, 0]
    finally:
        for agent in agents:
            agent.kill()
    assert (tmp_path / "told").read_text().count("match ") == 80
    assert admin("verify", "hw").startswith("ok: 40 matches")


def test_the_api_takes_a_dry_run_and_refuses_one_that_is_misspelt(serve, admin, tmp_path):
    host = serve()
    admin("create", "hw.toml")
    token = (tmp_path / "turnstone-data/admin.token").read_text().strip()
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

    def post(path, body):
        url = f"{host.url}/admin/tournaments{path}"
        request = urllib.request.Request(url, json.dumps(body).encode(), headers)
        with urllib.request.urlopen(request) as answer:
            return json.load(answer)

    rules = {"name": "other", "roster": "", "phase": [{"game": "ttt"}]}
    assert post("", {"rules": rules, "people": [{"name": "x"}], "dry_run": True})["passes"] == []
    assert post("/hw", {"action": "delete", "dry_run": True})["notes"][0] == "deleted"
    with pytest.raises(urllib.error.HTTPError) as refusal:
        post("/hw", {"action": "delete", "dryrun": True})
    assert refusal.value.status == 422
    assert admin("list") == "hw\n"


def test_under_tls_the_commands_work_from_here_and_from_afar(serve, admin, certificates, tmp_path):
    host = serve("--tls-cert", certificates.cert, "--tls-key", certificates.key)
    admin("create", "hw.toml")
    token = (tmp_path / "turnstone-data/admin.token").read_text()
    afar = ["list", "--data", "elsewhere", "--http", host.url, "--ca", certificates.ca]
    assert admin(*afar, TURNSTONE_ADMIN_TOKEN=token) == "hw\n"


@pytest.mark.parametrize(
    "route", ["GET ", "POST ", "GET /hw", "POST /hw", "GET /hw/export", "GET /hw/records"]
)
def test_no_admin_route_is_open(serve, admin, route):
    host = serve()
    admin("create", "hw.toml")
    method, path = route.split(" ")
    request = urllib.request.Request(f"{host.url}/admin/tournaments{path}", method=method)
    with pytest.raises(urllib.error.HTTPError) as refusal:
        urllib.request.urlopen(request)
    assert refusal.value.status == 401
