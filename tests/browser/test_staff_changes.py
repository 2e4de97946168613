"""Late days, a change of team, reopened uploads and manual scores, on a server that restarts."""

from datetime import datetime, timedelta, timezone

from harness.assignment import LEAGUE, by_name
from harness.console import AWKWARD, confirm, download, sign_in, text_file
from harness.ladder import FAR, LADDER
from harness.made_up_class import agent
from playwright.sync_api import expect

RUBRIC = """
[[grade]]
name = "Plays"
phase = 2
points = 80
mean = 0
[[grade]]
name = "Report"
points = 20
manual = true
"""


def late_by(hours):
    due = datetime.now(timezone.utc) - timedelta(hours=hours)
    return f"late_percent_per_day = 10\ndue = {due.isoformat()}"


def test_a_student_accepts_the_cost_of_a_late_upload_first(ladder, browser):
    hw = ladder(top=late_by(-1))
    hw.upload("Ada", agent(""))
    hw.parts = (late_by(0), *hw.parts[1:])
    hw.write(FAR)
    hw.admin("edit", "hw5.toml")
    hw.assignment.write_files(".", {"mine/agent.py": agent("pass")})
    assert "1 day late, so 10% is taken off" in hw.submit("Ada", "mine", status=1).stderr

    # The usual `page` fails at any question.
    page = browser.new_page()
    scripts = []
    page.goto(f"{hw.host.url}/tournaments/hw5/me")
    page.route("**/submissions.js*", lambda route: scripts.append(route), times=1)
    page.get_by_label("Your token").fill(hw.tokens["Ada"])
    page.keyboard.press("Enter")
    expect(page.locator("#terms .notice")).to_contain_text("10% is taken off")
    # The file is chosen before the page's script arrives.
    page.locator("#drop input").set_input_files(text_file("agent.py", agent("pass")))
    while not scripts:
        page.wait_for_timeout(20)
    scripts[0].continue_()
    expect(page.locator("#outcome")).to_have_text("Nothing was submitted.")
    page.once("dialog", lambda question: question.accept())
    page.locator("#drop input").set_input_files(text_file("agent.py", agent("pass")))
    expect(page.locator("#version h2")).to_have_text("Version 2 in play late: 10% off")
    page.get_by_role("button", name="Restore version 1").click()
    expect(page.locator("#version h2")).to_have_text("Version 1 in play")
    page.close()


def test_the_staff_change_a_team_reopen_uploads_and_score_reports(ladder, page):
    hw = ladder(phases=LADDER + LEAGUE + RUBRIC)
    hw.upload("Ada", agent(""))
    hw.upload("Bo", agent("pass"))
    sign_in(page, hw.host, "/console?tournament=hw5&entrant=Cy%20Cruz", "results/data")
    page.get_by_text("Move Cy Cruz into a team").click()
    page.get_by_label("Another team, or a student").fill("Bo Berg")
    confirm(page, "Join the team", "now uses the token of Bo Berg")
    expect(page.locator("#team")).to_contain_text("Members")
    hw.ask("/me", "Cy", status=401)

    hw.close_now()
    hw.until_finished()
    page.goto(f"{hw.host.url}/console?tournament=hw5")
    expect(page.locator("#students")).to_contain_text("Bo Berg; Cy Cruz")
    page.locator("summary", has_text="Reopen uploads").click()
    page.get_by_label("Uploads close").fill("2099-01-01T12:00")
    confirm(page, "Reopen uploads", "voided the")
    page.get_by_text("Change the phases and limits").click()
    page.get_by_label("Memory, in MB").fill("400")
    confirm(page, "Change the settings", "built and tested again")
    expect(page.locator("#log")).to_contain_text("`memory_mb`")
    hw.upload("Ada", agent("pass\npass"))
    hw.close_now()
    hw.until_finished()

    page.get_by_role("button", name="Get the sheet").click()
    sheet = download(page, "Download hw5-manual-scores.csv").decode()
    filled = sheet.replace("Cy Cruz,,,", "Cy Cruz,,15,Thin")
    page.get_by_label("The sheet, filled in").set_input_files(text_file("scores.csv", filled))
    confirm(page, "Upload the scores", "scores are entered: 1 student")
    page.get_by_role("link", name="Score Ada Abara").click()
    page.get_by_label("Points, of 20").fill("17")
    page.get_by_label("Comment, for the feedback").first.fill(AWKWARD)
    confirm(page, "Save the score", "Ada Abara gets 97")
    expect(page.locator("#grade")).to_contain_text("Grade: 97 of 100")

    hw.restart()
    hw.admin("verify", "hw5")
    hw.admin("feedback", "hw5", "--out", "pages")
    assert "&lt;img src=x" in next((hw.assignment.folder / "pages").glob("*Abara*")).read_text()
    hw.admin("purge", "hw5", "--yes")
    grades = by_name(hw.admin("grades", "hw5"))
    assert sorted(row["total"] for row in grades.values()) == ["95", "95", "97"]
    stored = (hw.assignment.folder / "results/data/turnstone.db").read_bytes()
    assert b"Cruz" not in stored and b"onerror" not in stored
