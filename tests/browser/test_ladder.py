"""A student's way through a ladder, in a browser."""

import base64
import io
import zipfile

from harness.assignment import LEAGUE
from harness.ladder import LADDER
from harness.made_up_class import agent
from playwright.sync_api import expect

DROP = """(encoded) => {
  const bytes = Uint8Array.from(atob(encoded), (letter) => letter.charCodeAt(0));
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([bytes], "agent.zip"));
  const event = new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true });
  document.getElementById("drop").dispatchEvent(event);
}"""
MARKUP = "<img src=x onerror=alert(1)>"
TALKS = f"print('{MARKUP} turn', self.turns, 'plays', turn.legal[0]['tile'], file=sys.stderr)"


def drop_zip(page, source):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("mine/agent.py", source)
    page.evaluate(DROP, base64.b64encode(buffer.getvalue()).decode())


def test_a_student_submits_sees_its_rating_and_reads_a_loss(ladder, page):
    # Many of these agents' games end before the third turn, in which one must crash.
    hw = ladder(phases=LADDER.replace("games = 6", "games = 40") + LEAGUE)
    hw.upload("Bo", agent(""))
    page.context.new_cdp_session(page).send(
        "Emulation.setTimezoneOverride", {"timezoneId": "Asia/Tokyo"}
    )
    page.goto(f"{hw.host.url}/tournaments/hw5")
    page.get_by_role("link", name="Your submissions").click()
    page.get_by_label("Your token").fill("twrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not a token for hw5")
    page.get_by_label("Your token").fill(hw.tokens["Ada"])
    page.keyboard.press("Enter")
    expect(page.locator("#terms time")).to_have_text("Mon, Mar 2, 2099, 2:59 PM GMT+9")
    assert page.evaluate("document.cookie") == ""

    drop_zip(page, agent(""))
    expect(page.locator("#version h2")).to_have_text("Version 1 in play")
    expect(page.locator("#figures dd").first).to_contain_text("±")
    broken = {"name": "agent.py", "mimeType": "text/plain", "buffer": f"{MARKUP}(:".encode()}
    page.locator("#drop input").set_input_files(broken)
    expect(page.locator("#version pre").first).to_contain_text("SyntaxError")
    expect(page.locator("#version")).to_contain_text("version 1 is in play")
    crash = "if self.turns == 3 and self.start.match != 'trial': raise KeyError('lost')"
    drop_zip(page, agent(f"{TALKS}\n{crash}"))
    expect(page.locator("#version h2")).to_have_text("Version 3 in play")
    hw.until_idle()
    expect(page.locator(".graph circle")).to_have_count(2)
    expect(page.locator("#versions")).to_contain_text("against version 1")
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.locator("html").evaluate("root => root.scrollWidth") == 375

    page.locator(".losses li", has=page.locator(".fault")).get_by_role("link").first.click()
    moves = page.locator(".moves li", has=page.locator(".own-log"))
    expect(moves).to_have_count(3)
    alias = hw.ask("/me", "Ada")["alias"]
    for turn in (1, 2):
        words = moves.nth(turn - 1).get_by_role("link").text_content()
        logged = moves.nth(turn - 1).locator(".own-log").text_content().strip()
        assert logged.startswith(f"{MARKUP} turn {turn} plays")
        assert alias in words and f"tile {logged.split()[-1]} rotation" in words
    expect(moves.last).to_contain_text("KeyError: 'lost'")
    expect(page.locator(".seats li", has_text="you").locator(".version")).to_have_text("v3")
    loss = page.url

    page.get_by_role("link", name="Your submissions").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download version 1").click()
    assert zipfile.ZipFile(download.value.path()).read("agent.py").decode() == agent("")
    page.get_by_role("button", name="Restore version 1").click()
    expect(page.locator("#version h2")).to_have_text("Version 1 in play")
    page.get_by_role("link", name="Ladder").click()
    expect(page.locator("#you")).to_contain_text(alias)
    expect(page.locator("#ladder tbody tr")).to_have_count(3)
    page.get_by_role("link", name="hw5").click()
    students = page.locator("#recent .who li").filter(has_not_text="bot:")
    expect(students.first).to_be_visible()
    expect(students.filter(has_not=page.locator(".version"))).to_have_count(0)

    page.get_by_role("link", name="Your submissions").click()
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Your token")).to_be_visible()
    page.goto(loss)
    expect(page.locator(".moves li").first).to_be_visible()
    expect(page.locator(".own-log")).to_have_count(0)
