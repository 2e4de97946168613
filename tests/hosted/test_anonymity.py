"""Under default settings, no public route and no line of the server's log has a student's name."""

import json
import re
import socket
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

from harness.assignment import LEAGUE, by_name, until
from harness.ladder import FAR, LADDER, routes
from harness.made_up_class import agent

NAMES = ["Ada Abara", "Bo Berg", "Cy Cruz"]
PERSONAL = re.compile(r"Abara|Berg|Cruz|example\.edu|[Dd]isqualified\b|retired\"|\"active\":false")
RUBRIC = '[[grade]]\nname = "Wins"\npoints = 10\nmean = [0, 1]\n'


def fetch(host, path, token=None, body=None):
    """The headers and the body of the answer, or of a stream its first event."""
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    try:
        answer = urlopen(Request(host.url + path, body, headers), timeout=60)
    except HTTPError as error:
        answer = error
    with answer:
        content = answer.readline() + answer.readline() if "/stream" in path else answer.read()
        return str(answer.headers) + content.decode(errors="replace")


def api(host, path):
    with urlopen(host.url + path, timeout=60) as answer:
        return json.load(answer)


def crawl(host):
    """Asks every route about every match, checks for anything personal, and gives the answers."""
    listed = api(host, "/api/live")["matches"] + api(host, "/api/matches?limit=200")["matches"]
    values = {"{name}": ["hw5"], "{id}": [one["match"] for one in listed], "{number}": ["1"]}
    seen = ""
    for route in routes():
        # These two are the same for every server, and the manual has made-up students.
        if route.startswith(("/manual", "/protocol")):
            continue
        paths = {route.replace("{file}", "page.js")}
        for key, choices in values.items():
            paths = {path.replace(key, choice) for path in paths for choice in choices}
        for path in paths:
            for body in (None, b""):
                text = fetch(host, f"{path}?tournament=hw5&name=x&seat=0", body=body)
                assert not PERSONAL.findall(text), path
                seen += text
    for path in ("/player?name=", "/api/player?name=", "/api/matches?player=", "/tournaments/"):
        real, other = (fetch(host, path + quote(name)) for name in ("Ada Abara", "Ada Ebara"))
        assert real.split("\n\n", 1)[1].replace("Abara", "Ebara") == other.split("\n\n", 1)[1]
    return seen


class Agent:
    """Signs each of its moves with its name."""

    def __init__(self, host, name, token):
        address, port = host.address.rsplit(":", 1)
        self.name, self.heard = name, ""
        self.socket = socket.create_connection((address, int(port)), timeout=60)
        self.lines = self.socket.makefile(encoding="utf-8")
        self.send(type="hello", protocol=1, token=token)
        self.send(type="join", lobby="hw5")

    def send(self, **message):
        self.socket.sendall(json.dumps(message).encode() + b"\n")

    def play(self):
        for line in self.lines:
            self.heard += line
            message = json.loads(line)
            if message["type"] == "start":
                self.send(type="ready", id=message["id"])
            elif message["type"] == "turn":
                move = message["legal"][0]
                self.send(type="move", id=message["id"], move=move, info={"text": self.name})
        self.lines.close()
        self.socket.close()


def test_a_live_tournament(assignment, serve, monkeypatch):
    monkeypatch.setenv("RUST_LOG", "debug")
    roster = "".join(f"{name},{name[:2]}@example.edu\n" for name in NAMES)
    (assignment.folder / "class.csv").write_text(f"name,email\n{roster}")
    clocks = "turn_ms = 600000\ninit_ms = 600000\n"
    phase = f'[[phase]]\ngame = "ttt"\nsize = 4\nopening = 1\ngames = 2\n{clocks}'
    (assignment.folder / "hw5.toml").write_text(
        f'name = "hw5"\nroster = "class.csv"\n{phase}{RUBRIC}'
    )
    host = serve("--data", "results/data")
    rows = by_name(assignment.admin("create", "hw5.toml"))
    agents = [Agent(host, name, rows[name]["token"]) for name in NAMES]
    crawl(host)
    assignment.admin("start", "hw5")
    until(lambda: api(host, "/api/live")["matches"])
    assert "data:" in crawl(host)

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(Agent.play, agents))
    for one in agents:
        assert set(PERSONAL.findall(one.heard)) == {one.name.split()[1]}
    assignment.admin("disqualify", "hw5", "Cy Cruz", "--reason", "Cruz copied from Berg")
    assignment.admin("pause", "hw5", "--reason", "Abara is ill")
    seen = crawl(host)
    assert all(row["alias"] in seen for row in rows.values())
    assert "Cruz copied from Berg" in assignment.admin("log", "hw5")
    assert "Ada Abara" in assignment.admin("export", "hw5")
    assert not PERSONAL.findall(host.log())

    token, alias = rows["Ada Abara"]["token"], rows["Ada Abara"]["alias"]
    assert f'id="you" data-name="{alias}"' in fetch(host, "/tournaments/hw5", token)
    own_page = fetch(host, "/tournaments/hw5/me", token)
    assert "Ada Abara" in own_page and alias in own_page
    for one in api(host, f"/api/matches?player={quote(alias)}")["matches"]:
        for path in ("/matches/", "/api/matches/"):
            assert set(PERSONAL.findall(fetch(host, path + one["match"], token))) == {"Abara"}


def test_a_hosted_tournament_that_becomes_anonymous_while_its_ladder_plays(ladder, assignment):
    gauntlet = LEAGUE + 'format = "gauntlet"\nopponents = ["random"]\n'
    hw = ladder(phases=LADDER + gauntlet + RUBRIC + "phase = 2\n", top="anonymous = false")
    # Ada's moves are slow, so a match is under way at the edit.
    for who in ("Bo", "Cy", "Ada"):
        hw.upload(who, agent(f"time.sleep({0.2 if who == 'Ada' else 0})", f"# {who}"))
    until(lambda: "Abara" in hw.request("/api/matches").text)
    hw.parts = ("", *hw.parts[1:])
    hw.write(FAR)
    hw.admin("edit", "hw5.toml")
    log_start = len(hw.host.log())
    hw.until_idle()
    hw.admin("disqualify", "hw5", "Cy Cruz", "--reason", "Cruz copied")
    aliases = {name: hw.ask("/me", name.split()[0])["alias"] for name in NAMES}
    assert set(aliases.values()) < {row["name"] for row in hw.ask("/ladder")["ladder"]}
    crawl(hw.host)

    hw.close_now()
    hw.until_finished()
    seen = crawl(hw.host)
    assert all(alias in seen for alias in aliases.values())
    assert not PERSONAL.findall(hw.host.log()[log_start:])
    assert hw.admin("verify", "hw5").startswith("ok: ")
    with closing(sqlite3.connect(assignment.results / "data/turnstone.db")) as store:
        stored = store.execute("SELECT * FROM matches JOIN seats USING (seq)").fetchall()
    assert not PERSONAL.findall(str(stored))
    own_row = f'id="you" data-name="{aliases["Bo Berg"]}"'
    assert own_row in hw.request("/tournaments/hw5", "Bo").text


def test_the_order_of_a_gauntlets_matches_is_not_the_rosters(assignment, serve):
    (assignment.folder / "class.txt").write_text("".join(f"student {n:02}\n" for n in range(20)))
    phase = '[[phase]]\nformat = "gauntlet"\ngame = "tsuro"\nopponents = ["random"]\ngames = 2\n'
    (assignment.folder / "hw5.toml").write_text(f'name = "hw5"\nroster = "class.txt"\n{phase}')
    serve("--data", "results/data")
    assignment.admin("create", "hw5.toml")
    assignment.admin("start", "hw5")
    journal = json.loads(assignment.admin("export", "hw5", "--json"))["journal"]
    (schedule,) = (row["entry"]["scheduled"] for row in journal if "scheduled" in row["entry"])
    fixtures = schedule["fixtures"]
    order = [one["seats"][one["tested_seat"]] for one in fixtures]
    assert len(order) == 40 and order != sorted(order)
