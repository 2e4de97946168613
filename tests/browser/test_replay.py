"""A replay's review, and its list of moves."""

import re

from playwright.sync_api import expect

LONG_CLOCKS = {"init_ms": 120000, "turn_ms": 120000}


def play_first_moves(agent):
    """Plays the first legal move in every turn, and gives the replay's address."""
    agent.ready()
    while (message := agent.until("turn", "end"))["type"] == "turn":
        agent.send(type="move", id=message["id"], move=message["legal"][0])
    return message["replay"]


def test_a_reviewed_move_has_one_estimate_and_the_list_keeps_its_height(
    serve, scripted_agent, page
):
    table = {"game": "tsuro", "seats": 6, "bots": ["safe"] * 5, "seed": 3, **LONG_CLOCKS}
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto(play_first_moves(scripted_agent(serve(), "ada", lobby="t", table=table, seat=0)))
    height = page.locator(".moves").bounding_box()["height"]
    page.get_by_role("button", name="Review the moves of ada").click()
    expect(page.locator(".verdict")).to_contain_text("ada: ")
    assert page.locator(".moves").bounding_box()["height"] == height > 250

    # The last row shows the result, and not an estimate.
    reviewed = page.locator(".moves li:has(.remark):not(:last-child)").all()
    assert reviewed
    for row in reviewed:
        row.get_by_role("link").click()
        played = re.search(r"Played: (?:about )?(\d+%)", row.inner_text())[1]
        expect(page.locator(".chance b").first).to_have_text(played)


def test_the_moves_of_a_random_opening_are_labelled(serve, scripted_agent, page):
    table = {"game": "ttt", "size": 5, "opening": 2, "bots": ["random"], **LONG_CLOCKS}
    page.goto(play_first_moves(scripted_agent(serve(), "ada", lobby="t", table=table)))
    rows = page.locator(".moves li").all_inner_texts()
    assert [number for number, row in enumerate(rows) if "opening" in row] == [1, 2]
