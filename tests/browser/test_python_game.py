"""A person plays a game from a rules file, by clicking on its picture."""

from pathlib import Path

from playwright.sync_api import expect

STOCK = Path(__file__).parents[2] / "games/python/stock"


def sit_down(serve, page, tmp_path, game, keys=""):
    (tmp_path / "rules.py").write_text((STOCK / game).read_text())
    (tmp_path / "class.toml").write_text(f'[[lobby]]\nname = "a"\ngame = "rules.py"\n{keys}')
    page.goto(f"{serve('--config', 'class.toml').url}/play")
    page.locator('select[name="game"]').select_option("rules.py")
    page.locator('select[name="opponent"]').select_option(label="the house bot greedy")
    page.get_by_role("button", name="Play").click()
    expect(page.locator("#status")).to_have_text("Your move.")


def click_until_the_end(page):
    status = page.locator("#status")
    marked = page.locator(".board [data-click]:has(.cursor)")
    replay = status.get_by_role("link", name="Replay and review")
    while True:
        expect(marked.or_(replay).first).to_be_visible()
        if replay.is_visible():
            break
        # The opponent's move may yet draw a new cell over this one.
        marked.first.click(force=True)
    expect(status).not_to_contain_text("void")
    expect(status).not_to_contain_text("forfeited")
    replay.click()


def test_a_match_is_played_by_clicks_and_then_reviewed(serve, page, tmp_path):
    sit_down(serve, page, tmp_path, "connect.py", "rows = 3\ncols = 3\nk = 3\n")
    click_until_the_end(page)
    expect(page.locator(".moves")).to_contain_text("human plays")
    page.get_by_role("button", name="Review the moves of human").click()
    expect(page.locator(".remark").first).to_contain_text("Played: ")
    expect(page.locator("svg.chances")).to_be_visible()


def test_in_a_hidden_game_the_person_clicks_on_a_picture_of_their_own(serve, page, tmp_path):
    sit_down(serve, page, tmp_path, "goofspiel.py", "cards = 3\n")
    expect(page.locator(".board .overlay svg")).to_be_visible()
    expect(page.locator(".moves")).not_to_contain_text("plays")
    click_until_the_end(page)
    expect(page.locator(".moves")).to_contain_text("human plays")
