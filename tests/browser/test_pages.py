"""The pages, as a person uses them."""

import json
import re
import subprocess
import urllib.request

import pytest
from playwright.sync_api import expect

AWKWARD_NAMES = ["<img src=x onerror=alert(1)>", "a/b", "李雷", ".."]
LONG_CLOCKS = {"init_ms": 120000, "turn_ms": 120000}
SHOWN = ".layers > :not(.later)"


def duel(host, scripted_agent, names=AWKWARD_NAMES):
    table = {"game": "ttt", **LONG_CLOCKS}
    x, o = (scripted_agent(host, names[seat], lobby="t", table=table, seat=seat) for seat in (0, 1))
    match = x.ready()
    o.ready()
    return x, o, match


def test_the_demo_shows_matches_being_played(serve, page):
    page.goto(serve("--demo").url)
    expect(page.locator("#live").get_by_role("link", name="Watch").first).to_be_visible()
    expect(page.locator("#featured .board")).to_be_visible()
    thumbnail = page.request.get(
        page.url + page.locator("#recent img").first.get_attribute("src")[1:]
    )
    assert 'class="still"' in thumbnail.text()
    page.locator("#recent .what a").first.click()
    expect(page.locator(".viewer .badge.won").first).to_be_visible()


def test_a_live_match_is_followed_into_its_replay_and_reviewed(serve, scripted_agent, page):
    host = serve()
    x, o, match = duel(host, scripted_agent)
    x.move(row=1, col=1)
    page.goto(f"{host.url}/matches/{match}")
    expect(page.locator(".caption")).to_have_text(f"{AWKWARD_NAMES[0]} marks row 1 col 1")
    expect(page.locator(".clock")).to_have_text(["", re.compile(r"\d+ s")])
    o.move(row=0, col=1)
    expect(page.locator(f"{SHOWN} .mark")).to_have_count(2)
    for player, row, col in [(x, 0, 0), (o, 2, 2), (x, 1, 0), (o, 1, 2), (x, 2, 0)]:
        player.move(row=row, col=col)
    assert x.until("end")["replay"] == page.url
    expect(page.locator(".result")).to_have_text(["★ won", "rank 2"])
    assert page.locator(f"{SHOWN} .winning").get_attribute("d") == "M5 5L5 25"

    page.get_by_role("button", name="Review the moves of a/b").click()
    mistake = page.locator(".mistake")
    expect(mistake).to_contain_text("Played: 0% to win. Best move: marks row")
    expect(mistake).to_contain_text(", 50% to win")
    assert page.url.endswith("#2")
    expect(page.locator(".chance b")).to_have_text(["100%", "0%"])
    expect(page.locator(".chances .at-mistake")).to_have_count(1)
    # Only a corner holds the draw, and the move that was played is at 15, 5.
    better = page.locator(f"{SHOWN} circle.mark")
    assert {better.get_attribute("cx"), better.get_attribute("cy")} <= {"5", "25"}
    page.locator(".better").click()
    expect(better).to_have_attribute("cx", "15")
    page.keyboard.press("ArrowLeft")
    expect(page.locator(".chance b")).to_have_text(["50%", "50%"])
    page.locator(".seats").get_by_role("link", name=AWKWARD_NAMES[0]).click()
    expect(page.locator("h1")).to_have_text(AWKWARD_NAMES[0])


def test_a_replay_is_stepped_through_online_and_as_a_file(
    serve, scripted_agent, page, turnstone, tmp_path
):
    host = serve()
    table = {"game": "tsuro", "bots": ["safe"], "seed": 3, **LONG_CLOCKS}
    ada = scripted_agent(host, AWKWARD_NAMES[0], lobby="t", table=table, seat=1)
    ada.ready()
    view = ada.move(tile=200, rotation=0)["view"]
    page.goto(ada.until("end")["replay"] + "#1")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the record").click()
    file = tmp_path / "replay.html"
    subprocess.run([turnstone, "replay", download.value.path(), "--html", file], check=True)

    for url in (page.url, f"{file.as_uri()}#1"):
        page.goto(url)
        expect(page.locator(".detail")).to_contain_text("tile 200 is not in the hand")
        expect(page.locator(".moves [aria-current] small")).to_contain_text(" ms")
        hand = page.locator(".seats li").nth(1).locator(".hand title")
        expect(hand).to_have_text([f"tile {tile['id']}" for tile in view["hand"]])
        stone = page.locator(".stone.s0")
        moved = stone.get_attribute("transform")
        x, y = (round(float(part)) for part in re.findall(r"[\d.e-]{1,30}(?=[ )])", moved))
        across, down = [(20, 0), (40, 0), (60, 20), (60, 40), (40, 60), (20, 60), (0, 40), (0, 20)][
            view["stones"][0]["port"]
        ]
        assert (x, y) == (
            60 * view["stones"][0]["col"] + across,
            60 * view["stones"][0]["row"] + down,
        )
        laid = re.compile(r"bot:safe lays tile \d+ rotation [0-3]")
        expect(page.locator(".moves [aria-current]")).to_contain_text(laid)
        expect(page.locator(".caption .move")).to_be_visible()
        page.keyboard.press("ArrowLeft")
        expect(page.locator(f"{SHOWN} use")).to_have_count(0)
        assert stone.get_attribute("transform") != moved
        page.get_by_role("button", name="Play").click()
        expect(page.locator(".caption")).to_have_text(f"{AWKWARD_NAMES[0]} forfeits (illegal move)")
        assert page.url.endswith("#2")
        assert (
            page.locator(".tile").first.evaluate("tile => getComputedStyle(tile).fill")
            != "rgb(0, 0, 0)"
        )


def test_the_standings_are_those_of_the_grade_sheet(serve, finished_tournament, page):
    host = serve()
    sheet = finished_tournament(host, AWKWARD_NAMES)
    page.goto(host.url)
    page.locator("#tournaments").get_by_role("link", name="cup/1").click()
    expect(page.locator("#standings tbody a")).to_have_text([row["name"] for row in sheet])
    ratings = page.locator("#standings td.rating")
    expect(ratings).to_contain_text([row["rating"] for row in sheet])
    expect(page.locator(".cross tbody tr")).to_have_count(5)
    expect(page.locator(".round").last).to_contain_text(sheet[0]["name"])
    page.get_by_label("Find yourself").fill("李")
    rank = next(row["rank"] for row in sheet if row["name"] == "李雷")
    page.reload()
    expect(page.locator("#found")).to_have_text(f"李雷 has rank {rank} of 5.")
    expect(page.locator(".cross .found a")).to_have_text("李雷")
    for row in sheet:
        page.locator("#standings").get_by_role("link", name=row["name"], exact=True).click()
        expect(page.locator("h1")).to_have_text(row["name"])
        expect(page.locator("#career dd").first).to_have_text(row["played"])
        page.go_back()

    page.clock.install()
    page.get_by_role("link", name="Projector view").click()
    first = page.locator("#screen .viewer").get_attribute("data-match")
    expect(page.locator("#aside .standings tbody tr")).to_have_count(5)
    page.clock.run_for(60_000)
    expect(page.locator("#screen .viewer")).not_to_have_attribute("data-match", first)


@pytest.mark.parametrize("game", ["tsuro", "ttt", "ttt-simultaneous"])
def test_a_person_plays_by_clicking(serve, page, game):
    host = serve()
    page.goto(f"{host.url}/play")
    page.get_by_label("Your name").fill(AWKWARD_NAMES[0])
    page.get_by_label("Game").select_option(game)
    page.get_by_role("button", name="Play").click()
    replay = page.get_by_role("link", name="Replay and review")
    fatal_warnings = []
    while True:
        expect(page.locator(".picker").or_(replay)).to_be_visible()
        if replay.is_visible():
            break
        picker = page.locator(".picker").element_handle()
        if game == "tsuro":
            page.locator(".tile-button").last.click()
            page.get_by_role("button", name="Turn").click()
            fatal_warnings.append(page.locator(".doom").count())
            page.get_by_role("button", name="Place").click()
        else:
            board = page.locator(".board .paper").bounding_box()
            for cell in range(9):
                if picker.is_visible():
                    across, down = (cell % 3 + 0.5) / 3, (cell // 3 + 0.5) / 3
                    page.mouse.click(
                        board["x"] + across * board["width"], board["y"] + down * board["height"]
                    )
        picker.wait_for_element_state("hidden")
    with urllib.request.urlopen(f"{host.url}/api{replay.get_attribute('href')}") as answer:
        record = json.load(answer)
    own = record["results"][record["players"].index(AWKWARD_NAMES[0])]
    assert [result["fault"] for result in record["results"]] == [None, None]
    expect(page.locator("#status")).to_contain_text(
        {0: "lose", 0.5: "draw", 1: "win"}[own["score"]]
    )
    # A move that was shown to be fatal was the last.
    assert sum(fatal_warnings[:-1]) == 0 and not (fatal_warnings[-1:] == [1] and own["score"] == 1)


def open_table(page, host, game):
    page.goto(f"{host.url}/play")
    page.get_by_label("Game").select_option(game)
    page.get_by_label("Against").select_option("")
    page.get_by_label("Table name").fill("ours")
    page.get_by_label("Seconds for a move").fill("120")
    page.keyboard.press("Enter")
    expect(page.locator("#setup")).to_be_hidden()


def test_a_person_plays_a_classmate_by_keyboard(serve, scripted_agent, page):
    host = serve()
    open_table(page, host, "ttt-simultaneous")
    mate = scripted_agent(host, "mate", lobby="ours")
    mate.ready()
    mate.move(row=0, col=0)
    expect(page.locator(".picker")).to_contain_text("Row 1, col 1")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    assert mate.until("turn")["view"]["board"][1] in ("..x", "..o")


def test_a_match_that_ends_on_its_first_move_is_on_the_board(serve, scripted_agent, page):
    host = serve()
    # The form has no field for the deal, or for the seat.
    page.add_init_script(
        """const send = WebSocket.prototype.send;
        WebSocket.prototype.send = function (line) {
            send.call(this, line.replace('"table":{', '"seat":1,"table":{"seed":1,'));
        };"""
    )
    # The stream never opens, as when the match is over before it can.
    page.route("**/stream", lambda route: None)
    open_table(page, host, "tsuro")
    mate = scripted_agent(host, "mate", lobby="ours")
    mate.ready()
    turn = mate.until("turn")
    port = turn["view"]["stones"][0]["port"]
    turns_back = [
        {"tile": tile["id"], "rotation": rotation}
        for tile in turn["view"]["hand"]
        for rotation in range(4)
        if (tile["paths"][(port - 2 * rotation) % 8] + 2 * rotation) % 8 == port ^ 1
    ]
    mate.send(type="move", id=turn["id"], move=turns_back[0])
    expect(page.locator("#status")).to_contain_text("You win!")
    assert page.locator(f"{SHOWN} use").count() == 1
    expect(page.locator(".caption")).to_contain_text("mate runs off the board")


def set_hidden(page, is_hidden):
    """Playwright keeps every tab visible, so this tells the page what a browser would."""
    page.evaluate(
        """(value) => {
            Object.defineProperty(document, "hidden", { value, configurable: true });
            document.dispatchEvent(new Event("visibilitychange"));
        }""",
        is_hidden,
    )


def test_hidden_tabs_leave_the_browser_its_connections_and_catch_up(serve, scripted_agent, page):
    host = serve()
    x, o, match = duel(host, scripted_agent)
    x.move(row=1, col=1)
    # Chromium opens six connections to a site, so with six streams the seventh tab would not load.
    for tab in [page, *(page.context.new_page() for _ in range(6))]:
        tab.goto(f"{host.url}/matches/{match}")
        expect(tab.locator(f"{SHOWN} .mark")).to_have_count(1)
        set_hidden(tab, True)
    o.move(row=0, col=1)
    set_hidden(page, False)
    expect(page.locator(f"{SHOWN} .mark")).to_have_count(2)
    for player, row, col in [(x, 0, 0), (o, 2, 2), (x, 1, 0), (o, 1, 2), (x, 2, 0)]:
        player.move(row=row, col=col)
    x.until("end")
    expect(tab.locator(f"{SHOWN} .mark")).to_have_count(1)
    set_hidden(tab, False)
    expect(tab.locator(".result")).to_have_text(["★ won", "rank 2"])


def test_a_person_sees_how_a_match_ended_while_the_tab_was_hidden(serve, scripted_agent, page):
    host = serve()
    open_table(page, host, "ttt-simultaneous")
    mate = scripted_agent(host, "mate", lobby="ours")
    mate.ready()
    expect(page.locator(".picker")).to_be_visible()
    page.keyboard.press("Enter")
    set_hidden(page, True)
    mate.move(row=9, col=9)
    expect(page.locator("#status")).to_contain_text("You win! mate forfeited: ")
    expect(page.locator(".caption")).to_contain_text("mate forfeits")
    expect(page.locator(".seats")).to_contain_text("(you)")


def test_a_long_word_and_the_offline_notice_fit_a_phone(serve, page):
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.goto(f"{serve().url}/tournaments/{'W' * 70}").status == 404
    page.locator("#offline").evaluate("notice => notice.hidden = false")
    assert page.locator("html").evaluate("root => root.scrollWidth") == 375


def test_pages_recover_from_a_restart(serve, scripted_agent, page):
    host = serve()
    *_, match = duel(host, scripted_agent)
    page.goto(f"{host.url}/matches/{match}")
    home = page.context.new_page()
    home.goto(host.url)
    expect(home.locator("#live")).to_contain_text(AWKWARD_NAMES[0])
    host.kill()
    expect(page.locator("#offline")).to_be_visible()
    host = serve("--http", host.url.removeprefix("http://"))
    expect(page.locator(".caption")).to_contain_text("this match is void")
    duel(host, scripted_agent, ["new", "newer"])
    expect(home.locator("#live")).to_contain_text("newer")
    expect(home.locator("#offline")).to_be_hidden()
