"""A student plays a classmate from its page, and a teaching assistant sees that in the console."""

from harness.assignment import LEAGUE
from harness.ladder import LADDER
from harness.made_up_class import agent
from playwright.sync_api import expect


def sign_in(page, url, label, token):
    page.goto(url)
    page.get_by_label(label).fill(token)
    page.keyboard.press("Enter")


def test_a_match_on_demand_and_an_assistants_console(ladder, assignment, page):
    hw = ladder(phases=LADDER.replace("games = 6", "games = 1") + LEAGUE)
    for who in ("Ada", "Bo"):
        hw.upload(who, agent(""))
    alias = hw.ask("/me", "Bo")["alias"]
    own_page = f"{hw.host.url}/tournaments/hw5/me"
    sign_in(page, own_page, "Your token", hw.tokens["Bo"])
    with page.expect_response("**/me/classmates"):
        page.get_by_label("Let classmates play against me").check()
    page.get_by_role("button", name="Sign out").click()
    sign_in(page, own_page, "Your token", hw.tokens["Ada"])
    expect(page.locator("optgroup[label='Built-in agents'] option").first).to_have_text("random")
    page.get_by_label("Opponent").select_option(alias)
    page.get_by_role("button", name="Play", exact=True).click()
    expect(page.locator("#demands a")).to_contain_text(alias)
    expect(page.locator("#demands")).to_contain_text("19 of 20")

    console = f"{hw.host.url}/console"
    admin_token = (assignment.folder / "results/data/admin.token").read_text()
    sign_in(page, console, "The admin token", admin_token)
    page.get_by_label("Name of a new assistant").fill("Tia")
    page.get_by_role("button", name="Make a token").click()
    token = page.locator("dialog pre").inner_text()
    page.get_by_role("button", name="Close").click()
    page.get_by_role("button", name="Sign out").click()
    sign_in(page, f"{console}?tournament=hw5", "The admin token", token)
    expect(page.locator("#have-played")).to_have_text("2 of 3 have played a classmate.")
    expect(page.locator("#screen form[data-action]")).to_have_count(0)
    page.locator("#students").get_by_role("link", name="Cy Cruz").click()
    page.get_by_text("Extend the deadline").click()
    page.get_by_label("Until, in your own time zone").fill("2099-04-01T12:00")
    page.get_by_role("button", name="Extend", exact=True).click()
    with page.expect_response("**/admin/pages/console*"):
        page.get_by_role("button", name="Confirm").click()
    assert "[assistant Tia] extended the deadline of Cy Cruz" in hw.admin("log", "hw5")
