"""A student's page of feedback, opened as a file."""

from harness.made_up_class import agent
from playwright.sync_api import expect

GAUNTLET = """
[[phase]]
format = "gauntlet"
game = "tsuro"
opponents = ["safe"]
games = 12
turn_ms = 5000
init_ms = 20000

[[grade]]
name = "<script>alert(1)</script>"
points = 10
mean = [0, 1]
"""


def test_each_replay_has_its_own_controls_and_the_page_fits_a_phone(assignment, page):
    crashes = agent("if self.turns == 2: raise KeyError('<img src=x onerror=alert(2)>' * 9)")
    assignment.write({"Ada": crashes}, GAUNTLET)
    assignment.run()
    # On some deals she crashes in every match, and a held student's page shows no rubric.
    assignment.admin("confirm", "hw5", "--all")
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto((assignment.results / "feedback/Ada_feedback.html").as_uri())
    expect(page.get_by_role("rowheader").first).to_have_text("<script>alert(1)</script>")
    expect(page.locator("pre").first).to_contain_text("KeyError: '<img src=x")
    assert page.locator("html").evaluate("root => root.scrollWidth") == 375

    points = page.locator(".rubric td.number").bounding_box()
    assert points["x"] + points["width"] < 375

    replays = page.locator(".replay")
    expect(replays).to_have_count(3)
    shown = page.locator(".moves [aria-current]")
    before = shown.all_text_contents()
    assert "The start" not in before[1]
    replays.nth(1).get_by_role("link", name="The start").click()
    expect(shown).to_have_text([before[0], "The start", before[2]])
