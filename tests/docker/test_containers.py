"""The real Dockerfile and Compose file, and the sandbox. `scripts/test-docker` runs these."""

import csv
import html
import json
import os
import re
import shlex
import shutil
import ssl
import subprocess
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path

import pytest
from harness import made_up_class, nim_class

# These share one Compose project, so they run one at a time. The first also builds the images.
pytestmark = [pytest.mark.xdist_group("docker"), pytest.mark.timeout(7200)]

ROOT = Path(__file__).parents[2]
PROJECT = f"turnstone-test-{os.getpid()}"
# Free ports, on loopback alone.
ENV = {**os.environ, "AGENT_PORT": "0", "WEB_PORT": "0", "HOST_ADDRESS": "127.0.0.1"}
ENV["COMPOSE_PROJECT_NAME"] = PROJECT
HAS_PLUGIN = subprocess.run(["docker", "compose", "version"], capture_output=True).returncode == 0
COMPOSE = ["docker", "compose"] if HAS_PLUGIN else ["docker-compose"]


def run(*command, cwd=ROOT):
    done = subprocess.run(command, cwd=cwd, env=ENV, capture_output=True, text=True, timeout=3000)
    assert done.returncode == 0, f"{command}: {done.stdout[-3000:]}{done.stderr[-3000:]}"
    return done.stdout


def compose(*args):
    return run(*COMPOSE, "--profile", "demo", "--profile", "hosted", *args)


def container(service):
    labels = [f"com.docker.compose.project={PROJECT}", f"com.docker.compose.service={service}"]
    return run("docker", "ps", "-aq", *(f"--filter=label={label}" for label in labels)).strip()


def inspect(service):
    return json.loads(run("docker", "inspect", container(service)))[0]


def admin(*args):
    return run("docker", "exec", container("server"), "turnstone", "tournament", *args)


def until(condition):
    for _ in range(2400):
        try:
            if found := condition():
                return found
        except AssertionError:
            pass
        time.sleep(0.25)
    pytest.fail(compose("logs", "--tail", "30"))


def played(name="demo"):
    return json.loads(admin("status", name, "--json"))["played"]


def standings():
    return {row["name"]: row for row in csv.DictReader(admin("export", "demo").splitlines())}


def published(port):
    return run("docker", "port", container("server"), str(port)).split()[0]


def start_server(*services):
    run(*COMPOSE, "up", "--detach", "--build", *services)
    until(lambda: inspect("server")["State"]["Health"]["Status"] == "healthy")


@pytest.fixture
def project():
    yield
    compose("down", "--volumes", "--timeout", "1")


@pytest.fixture
def server(project):
    start_server()


@pytest.fixture
def course(tmp_path):
    """An instructor's folder, which no other user can read."""
    folder = tmp_path / "course"
    folder.mkdir()
    for name in ("toml", "csv"):
        shutil.copy(ROOT / f"tournaments/demo.{name}", folder)
    run("chmod", "-R", "go=", folder)
    if os.geteuid() == 0:
        run("chown", "-R", "1234:1234", folder)
    return folder


def follow_manual(course, *commands):
    """Runs commands in the instructor's folder, after the Docker guide's shell function."""
    (function,) = from_manual(r"^turnstone\(\) .*$")
    script = "\n".join([function, *commands]).replace("docker compose", shlex.join(COMPOSE))
    return run("sh", "-ec", script.replace("~/turnstone", str(ROOT)), cwd=course)


def from_manual(pattern):
    return re.findall(
        pattern, (ROOT / "docs/instructors/guides/docker.md").read_text(), re.MULTILINE
    )


def status_of(url, headers=(), context=None):
    try:
        request = urllib.request.Request(url, headers=dict(headers))
        with urllib.request.urlopen(request, context=context) as response:
            return response.status
    except urllib.error.HTTPError as error:
        return error.code


def test_by_default_only_this_machine_is_served(server):
    # HOST_ADDRESS is loopback in these tests, so the ports are read from the settings without it.
    settings = run("env", "-u", "HOST_ADDRESS", *COMPOSE, "config")
    assert settings.count("127.0.0.1") == 2 and "ALLOW_PLAIN_TEXT" not in settings
    ports = inspect("server")["HostConfig"]["PortBindings"]
    assert {port: bound[0]["HostIp"] for port, bound in ports.items()} == {
        "7878/tcp": "127.0.0.1",
        "8080/tcp": "127.0.0.1",
    }
    console = f"http://{published(8080)}/console"
    assert status_of(console) == 200
    assert status_of(console, {"X-Forwarded-For": "192.0.2.1"}) == 403


@pytest.mark.parametrize(("network", "status"), [("public", 403), ("trusted", 200)])
def test_only_a_trusted_network_takes_plain_tokens(project, course, monkeypatch, network, status):
    monkeypatch.setitem(ENV, "TURNSTONE_NETWORK", network)
    start_server()
    assert status_of(f"http://{published(8080)}/") == 200
    assert status_of(f"http://{published(8080)}/console") == status
    assert "name,token" in follow_manual(course, "turnstone tournament create demo.toml")


def test_one_setting_serves_a_class_by_tls_from_a_private_key(
    project, course, certificates, tmp_path, monkeypatch
):
    settings = tmp_path / "settings"
    settings.mkdir()
    for file in (ROOT / "tournaments/server.toml", certificates.cert, certificates.key):
        shutil.copy(file, settings)
    run("chmod", "-R", "go=", settings)
    mount = {"services": {"server": {"volumes": [f"{settings}:/tournaments:ro"]}}}
    (tmp_path / "mount.yml").write_text(json.dumps(mount))
    monkeypatch.setitem(ENV, "COMPOSE_FILE", f"{ROOT}/docker-compose.yml:{tmp_path}/mount.yml")
    monkeypatch.setitem(ENV, "TURNSTONE_NETWORK", "tls")
    start_server("worker")
    trust = ssl.create_default_context(cafile=certificates.ca)
    assert status_of(f"https://{published(8080)}/console", context=trust) == 200
    assert "name,token" in follow_manual(course, "turnstone tournament create demo.toml")
    until(lambda: "a worker has connected" in compose("logs", "server"))
    (settings / "cert.pem").write_bytes(certificates.lasting(60))
    until(lambda: "the new certificate in cert.pem is in use" in compose("logs", "server"))


def test_one_line_takes_a_container_with_only_python_to_a_check(server):
    web = published(8080)
    page = urllib.request.urlopen(f"http://{web}").read().decode()
    assert "/manual/protocol.md" in page
    line = html.unescape(re.search(r'<pre id="install"[^>]*>(.*?)</pre>', page)[1])
    line = line.replace(web, "server:8080")
    line = f"! command -v cargo && {line} && ~/.local/bin/turnstone --version"
    (network,) = inspect("server")["NetworkSettings"]["Networks"]
    student = ["docker", "run", "--rm", "--network", network, "--workdir", "/root"]
    assert "all 12 cases passed" in run(*student, os.environ["PYTHON_IMAGE"], "sh", "-c", line)


def cut_off_in_mid_match(service):
    """Tries until the cut falls on a turn, which then shows as a slow move or a reconnect."""
    (network,) = inspect(service)["NetworkSettings"]["Networks"]
    for _ in range(8):
        run("docker", "network", "disconnect", network, container(service))
        time.sleep(3)
        run("docker", "network", "connect", network, container(service))
        before = played()
        until(lambda before=before: played() > before)
        row = standings()["python"]
        if float(row["max_think_ms"]) > 1000 or int(row["reconnects"]) > 0:
            return
    pytest.fail("no cut fell in a match")


def test_the_demo_outlives_a_cut_cable_and_three_kills(server):
    assert "Uid:\t10001" in run("docker", "exec", container("server"), "cat", "/proc/1/status")
    run(*COMPOSE, "--profile", "demo", "up", "--detach", "--build")
    until(lambda: played() > 0)
    cut_off_in_mid_match("python-agent")
    for _ in range(3):
        before = played()
        assert before < 36, "the demo is too short for this test"
        run("docker", "kill", "--signal", "KILL", container("server"))
        until(lambda: not inspect("server")["State"]["Running"])
        run("docker", "start", container("server"))
        until(lambda before=before: played() > before)

    def is_done(service):
        state = inspect(service)["State"]
        return (state["Status"], state["ExitCode"]) == ("exited", 0)

    until(lambda: all(map(is_done, ["instructor", "rust-agent", "python-agent"])))
    rows = standings()
    counts = {name: (row["played"], row["faults"], row["absent"]) for name, row in rows.items()}
    finalist, baseline = ("36", "0", "0"), ("32", "0", "0")
    expected = {"rust": finalist, "python": finalist, "bot:safe": baseline, "bot:mcts": baseline}
    assert counts == expected
    assert sum(float(row["score"]) for row in rows.values()) == pytest.approx(36)
    assert len(json.loads(admin("export", "demo", "--json"))["records"]) == 36
    assert "ok: 36 matches" in run("docker", "logs", container("instructor"))

    compose("stop", "server")
    assert inspect("server")["State"]["ExitCode"] == 0
    compose("rm", "--force", "server")
    run(*COMPOSE, "up", "--detach")
    assert until(standings) == rows


def test_the_manuals_backup_and_restore_work(server, course):
    commands = from_manual(r"^turnstone (?:tournament create|backup) .*$")
    follow_manual(course, *(line.replace("hw5.toml", "demo.toml") for line in commands))
    assert (course / "tokens.csv").read_text().startswith("name,token")
    for written in (course / "tokens.csv", course / "hw5.db"):
        assert (written.stat().st_mode & 0o777, written.stat().st_uid) == (
            0o600,
            course.stat().st_uid,
        )
    grades = standings()

    # A copied file belongs to root, so the server could only read it.
    compose("down", "--volumes", "--timeout", "1")
    run(*COMPOSE, "up", "--no-start")
    (course / "hw5.db").chmod(0o644)
    run("docker", "cp", course / "hw5.db", f"{container('server')}:/data/turnstone.db")
    run("docker", "start", container("server"))
    until(lambda: "it cannot be written to" in compose("logs", "server"))

    compose("down", "--volumes", "--timeout", "1")
    follow_manual(course, *from_manual(r"^docker compose .* < hw5\.db$"))
    run(*COMPOSE, "up", "--detach")
    assert until(standings) == grades
    assert admin("add", "demo", "Zoe").startswith("name,token")


def test_a_class_is_played_out_though_the_worker_and_the_server_are_killed(
    server, turnstone, tmp_path, monkeypatch
):
    expected = made_up_class.write(turnstone, tmp_path)
    monkeypatch.setitem(ENV, "CLASS", str(tmp_path))
    monkeypatch.setitem(ENV, "WORKERS", "2")
    run(*COMPOSE, "--profile", "hosted", "up", "--detach", "--build")
    assert run("docker", "exec", container("worker"), "id", "-u").strip() != "0"
    assert [mount["Destination"] for mount in inspect("worker")["Mounts"]] == ["/worker-token"]

    for service, matches in [("worker", 2), ("server", 10)]:
        until(lambda matches=matches: played("hw5") >= matches)
        run("docker", "kill", "--signal", "KILL", container(service))
        until(lambda service=service: not inspect(service)["State"]["Running"])
        run("docker", "start", container(service))
    assert run("docker", "wait", container("runner")).strip() == "0", compose("logs", "runner")
    assert "replayed correctly" in run("docker", "logs", container("runner"))
    made_up_class.check(expected, tmp_path / "results")


def test_the_manuals_one_line_runs_a_folder_of_the_hosts(turnstone, tmp_path):
    expected = made_up_class.write(turnstone, tmp_path, ["python"], size=14)
    if os.geteuid() == 0:
        run("chown", "-R", "1234:1234", tmp_path)
    (line,) = from_manual(r"^docker compose (run .*)$")
    try:
        run(*COMPOSE, "build", "turnstone")
        run(*COMPOSE, *shlex.split(line.replace("$PWD/hw5", str(tmp_path))))
    finally:
        compose("down", "--volumes", "--timeout", "1")
    made_up_class.check(expected, tmp_path / "results")
    assert (tmp_path / "results/standings.csv").stat().st_uid == tmp_path.stat().st_uid
    assert run("find", tmp_path / "results", "-perm", "/077") == ""


def test_a_game_in_python_is_played_by_a_worker_that_cannot_see_its_file(
    project, assignment, monkeypatch
):
    nim_class.write(assignment)
    monkeypatch.setitem(ENV, "CLASS", str(assignment.folder))
    run(*COMPOSE, "--profile", "hosted", "up", "--detach", "--build")
    assert run("docker", "wait", container("runner")).strip() == "0", compose("logs", "runner")
    nim_class.check(assignment)


def test_the_autograder_runs_as_gradescope_runs_it(turnstone, tmp_path):
    """On half a CPU, and with Docker's own seccomp profile, which refuses user namespaces."""
    # It thinks for most of its turn, by CPU time, and tries for the results and the rubric.
    body = (
        "end = time.process_time() + 0.15\n"
        "while self.turns < 3 and time.process_time() < end: pass\n"
        "assert not os.access('/autograder/results', os.W_OK)\n"
        "assert not os.access('/autograder/source/assignment/rubric.toml', os.R_OK)\n"
    )
    (tmp_path / "submission").mkdir()
    careful, top = made_up_class.CAREFUL
    (tmp_path / "submission/agent.py").write_text(made_up_class.agent(body + careful, top))
    run(turnstone, "new", "gradescope", tmp_path / "source")
    rubric = tmp_path / "source/assignment/rubric.toml"
    text = rubric.read_text().replace("max_games = 200", "max_games = 10")
    rubric.write_text(f"{text}\n[hosted]\nallow_busy = true\n")
    script = (
        "cp -r /given /autograder; cd /autograder; mkdir results; bash source/setup.sh >&2; "
        "apt-get install --yes bubblewrap >&2; "
        "install source/run_autograder .; ./run_autograder >&2; "
        "test $(stat -c %a results/results.json) = 644; cat results/results.json"
    )
    limits = ["--rm", "--cpus", "0.5", "--memory", "768m", "--volume", f"{tmp_path}:/given:ro"]
    results = json.loads(
        run("docker", "run", *limits, os.environ["BASE_IMAGE"], "sh", "-ec", script)
    )
    (test,), (entry,) = results["tests"], results["leaderboard"]
    assert (test["name"], test["score"], test["max_score"]) == ("Beats safe", results["score"], 100)
    assert "in 10 matches" in test["output"] and 0 <= entry["value"] <= 1
    assert "no sandbox" in results["output"] and "another user" in results["output"]
    assert not re.search("out of time|crashed", results["output"]), results["output"]


def test_the_sandbox_has_no_network_and_goes_with_its_program(turnstone, tmp_path):
    shutil.copytree(ROOT / "starters/python", tmp_path / "mine")
    (tmp_path / "mine/stubborn.py").write_text(
        "import json, signal, socket, sys\n"
        "signal.signal(signal.SIGTERM, signal.SIG_IGN)\n"
        "names = [name for _, name in socket.if_nameindex()]\n"
        "print(json.dumps({'type': 'ready', 'id': json.loads(input())['id']}), flush=True)\n"
        "print('eth0' in names, file=sys.stderr, flush=True)\n"
        "while True: pass\n"
    )

    def series(script, turn_ms):
        agent = [ROOT / "scripts/sandbox", os.environ["PYTHON_IMAGE"], "mine", "python3", script]
        flags = f"--games 2 --jobs 1 --init-ms 60000 --turn-ms {turn_ms} --json".split()
        command = [turnstone, "match", shlex.join(map(str, agent)), "safe", *flags]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
        sys.stderr.write(done.stderr)
        return json.loads(done.stdout)["agents"][0]["faults"], done.stderr

    assert series("agent.py", 60000)[0] == 0
    faults, said = series("stubborn.py", 1000)
    assert faults > 0 and "] False" in said
    until(lambda: "stubborn.py" not in run("docker", "ps", "--no-trunc"))
