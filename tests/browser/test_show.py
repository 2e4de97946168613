"""The finals, on the projector and on a student's phone."""

import csv
import json
import re
import urllib.request
from urllib.error import HTTPError
from urllib.parse import quote

import pytest
from harness.bracket import joined_names
from playwright.sync_api import expect

NAMES = [f"Student {number:02}" for number in range(14)]
CLOCKS = "init_ms = 60000\nturn_ms = 60000\n"


class Finals:
    """A tournament called "cup", with its agents."""

    def __init__(self, host, assignment, names, phases):
        self.host = host
        self.assignment = assignment
        (host.folder / "cup.toml").write_text(f'name = "cup"\nroster = "cup.txt"\n{phases}')
        (host.folder / "cup.txt").write_text("\n".join(names))
        rows = list(csv.DictReader(self.admin("create", "cup.toml").splitlines()))
        self.tokens = {row["name"]: row["token"] for row in rows}
        self.aliases = {row["name"]: row["alias"] for row in rows}

    def admin(self, *args):
        return self.assignment.call("tournament", *args).stdout

    def connect(self, names, agent="safe"):
        for name in names:
            self.assignment.connect(agent, self.host, "cup", self.tokens[name])

    def present(self, page, query=""):
        page.goto(f"{self.host.url}/show?tournament=cup{query}")
        if page.evaluate("sessionStorage.length") == 0:
            page.get_by_label("The admin token").fill(
                (self.host.folder / "turnstone-data/admin.token").read_text()
            )
            page.keyboard.press("Enter")

    def api(self, path, method="GET"):
        """The JSON of a public route, or the status with which it is refused."""
        try:
            with urllib.request.urlopen(
                urllib.request.Request(f"{self.host.url}/api{path}", method=method)
            ) as answer:
                return json.load(answer)
        except HTTPError as error:
            return error.code

    def public_counts(self):
        """How many matches a phone can know of, by each route that tells."""
        listed = len(self.api("/matches?limit=200")["matches"])
        standings = sum(row["played"] for row in self.api("/tournaments/cup")["standings"])
        aliases = self.aliases.values()
        players = sum(self.api(f"/player?name={quote(alias)}")["played"] for alias in aliases)
        return {listed, standings / 2, players / 2}


@pytest.fixture
def finals(serve, assignment):
    def make(names, games):
        knockout = f'[[phase]]\nformat = "knockout"\ngame = "tsuro"\ngames = {games}\nshow = true\n'
        return Finals(serve(), assignment, names, knockout + CLOCKS)

    return make


def press(page, key, kind):
    step = page.locator(".scene").get_attribute("data-step")
    page.keyboard.press(key)
    expect(page.locator(".scene")).not_to_have_attribute("data-step", step)
    expect(page.locator(".scene")).to_have_attribute("data-kind", kind)


def skip_next_tie(page, kind):
    while page.locator(".scene").get_attribute("data-kind") != "match":
        press(page, "PageDown", re.compile("."))
    press(page, "s", kind)


def test_nothing_is_known_before_the_room_has_seen_it(finals, page):
    cup = finals(NAMES[:4], games=2)
    cup.connect(NAMES[:4])
    cup.admin("start", "cup")
    cup.admin("status", "cup", "--watch")
    page.clock.install()
    cup.present(page, "&rehearse")
    skip_next_tie(page, "winner")
    assert cup.public_counts() == {0}

    cup.present(page)
    expect(page.locator(".scene")).to_have_attribute("data-kind", "welcome")
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 60)
    press(page, "PageDown", "standings")
    assert cup.api("/tournaments/cup")["knockouts"] == []
    press(page, "PageDown", "bracket")
    expect(page.locator(".scene h1")).to_have_text("Semi-finals")
    press(page, "PageDown", "match")
    match = page.locator(".viewer").get_attribute("data-match")
    expect(page.locator(".score strong")).to_have_text(["0", "0"])
    expect(page.locator(".chance b")).to_have_text(["50%", "50%"])
    expect(page.locator(".result").first).to_be_hidden()
    assert cup.public_counts() == {0}
    assert cup.api(f"/matches/{match}") == cup.api(f"/matches/{match}/chances", "POST") == 403
    assert (
        b'class="still"'
        not in urllib.request.urlopen(f"{cup.host.url}/matches/{match}/board.svg").read()
    )

    page.keyboard.press("b")
    page.clock.run_for(60_000)
    expect(page.locator(".viewer")).to_have_attribute("data-at", "0")
    page.keyboard.press("PageDown")
    page.clock.run_for(60_000)
    expect(page.locator(".scene")).to_have_attribute("data-kind", "result")
    scores = [result["score"] for result in cup.api(f"/matches/{match}")["results"]]
    expect(page.locator(".chance b")).to_have_text([f"{score:.0%}" for score in scores])
    assert cup.public_counts() == {1}
    press(page, "PageUp", "match")
    assert cup.public_counts() == {0}

    press(page, "s", "winner")
    through = page.locator(".arriving").inner_text()
    assert joined_names(page) == [[through, through]]
    expect(page.locator(".scene h1")).to_have_text(f"{through} advances")
    page.reload()
    expect(page.locator(".scene h1")).to_have_text(f"{through} advances")
    assert cup.public_counts() == {2}
    assert len(cup.api("/tournaments/cup")["knockouts"][0]["rounds"]) == 1
    skip_next_tie(page, "winner")
    skip_next_tie(page, "champion")
    sheet = list(csv.DictReader(cup.admin("export", "cup").splitlines()))
    expect(page.locator(".scene h1")).to_have_text(sheet[0]["name"])
    assert cup.public_counts() == {6}
    cup.admin("show", "cup", "--step", "0")
    assert cup.public_counts() == {0}
    cup.admin("show", "cup", "--all")
    press(page, "PageUp", "result")
    assert cup.public_counts() == {6}


def test_a_room_sees_who_is_missing_and_the_show_waits_for_play(finals, page):
    cup = finals(NAMES, games=2)
    cup.present(page)
    aliases = sorted(cup.aliases.values())
    expect(page.locator(".missing li")).to_have_text(aliases)
    expect(
        page.get_by_role("img", name=f"A QR code for {cup.host.url}/tournaments/cup")
    ).to_be_visible()
    cup.connect(NAMES[:1])
    expect(page.locator(".missing li")).to_have_text(sorted(map(cup.aliases.get, NAMES[1:])))

    press(page, "PageDown", "standings")
    expect(page.locator(".standings tbody a:visible")).to_have_text(aliases[:12])
    page.keyboard.press("PageDown")
    expect(page.locator(".standings tbody a:visible")).to_have_text(aliases[12:])
    page.keyboard.press("PageDown")
    expect(page.locator("#message")).to_contain_text("still being played")
    cup.admin("start", "cup")
    press(page, "PageDown", "bracket")


def test_a_running_match_of_the_finals_cannot_be_watched(finals, scripted_agent):
    cup = finals(NAMES[:2], games=2)
    one, other = (
        scripted_agent(cup.host, name, token=token, lobby="cup")
        for name, token in cup.tokens.items()
    )
    cup.admin("start", "cup")
    match = one.ready()
    other.ready()
    assert cup.api("/live")["matches"] == []
    assert cup.api(f"/live/{match}") == cup.api(f"/live/{match}/stream") == 403
    cup.admin("show", "cup", "--all")
    assert [live["match"] for live in cup.api("/live")["matches"]] == [match]
