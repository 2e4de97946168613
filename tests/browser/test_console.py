"""An instructor with no terminal, from a roster to the grades."""

import csv
import io
import json
import shutil
import urllib.request
import zipfile
from pathlib import Path
from urllib.error import HTTPError

import pytest
from harness.console import AWKWARD, confirm, download, sign_in, text_file
from playwright.sync_api import expect

SAMPLE = Path(__file__).parents[2] / "tournaments/sample-class"


def fill_in_the_sample_class(page, folder):
    page.get_by_role("link", name="New assignment").click()
    page.locator("[name=roster]").set_input_files(SAMPLE / "canvas.csv")
    expect(page.locator("#read")).to_contain_text("7 students")
    submissions = shutil.copytree(SAMPLE / "submissions", folder / "submissions")
    (submissions / "ezeemeka_4825_99105_agent.py").write_text("import turnstone\ndef broken(:\n")
    zipped = shutil.make_archive(folder / "submissions", "zip", submissions)
    page.locator("[name=submissions]").set_input_files(zipped)
    expect(page.locator("#read tr", has_text="Fox, Fern")).to_contain_text("no submission")
    expect(page.locator("#read tr", has_text="Cruz, Carmen")).to_contain_text("submitted late")
    page.get_by_label("Name", exact=True).fill("hw 5")
    page.get_by_label("League", exact=True).uncheck()
    for label, value in [
        ("Milliseconds for a move", 5000),
        ("Matches each", 4),
        ("Finalists", 3),
        ("Matches in a tie", 2),
        ("Mean score for no points", 0),
        ("Grade book's column", "Homework 5"),
    ]:
        page.get_by_label(label).first.fill(str(value))


def test_a_class_is_graded_with_no_terminal(serve, page, tmp_path):
    host = serve()
    sign_in(page, host)
    fill_in_the_sample_class(page, tmp_path)
    confirm(page, "Create the assignment", "entered")
    assert download(page, "Download the tokens").decode("utf-8-sig").startswith("name,token")
    emeka = page.locator("#students tr", has_text="Eze, Emeka")
    expect(emeka).to_contain_text("failed")

    page.get_by_role("button", name="Start", exact=True).click()
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#progress")).to_contain_text("waiting")
    confirm(page, "Start", "started")
    expect(page.locator("#progress")).to_contain_text("finished", timeout=600_000)

    emeka.get_by_role("link").click()
    expect(page.locator("#program")).to_contain_text("SyntaxError")
    page.get_by_text("Import a new submission").click()
    mended = (SAMPLE / "submissions/bergbo_4822_99102_agent-1.py").read_text()
    page.get_by_label("A file, or a zip").set_input_files(text_file("agent.py", mended))
    confirm(page, "Import the submission", "Eze, Emeka")
    expect(page.locator("#state")).to_contain_text("ready")
    expect(page.locator("#state")).to_contain_text("4 of 4 matches played")
    page.get_by_text("Override the grade").click()
    page.get_by_label("Total").fill("77.5")
    page.locator("[data-action=override]").get_by_label("Reason").fill(AWKWARD)
    confirm(page, "Set the grade", AWKWARD)
    expect(page.locator("#grade")).to_contain_text("Grade: 77.5 of 90")

    page.get_by_role("link", name="hw 5").click()
    page.get_by_role("link", name="Present the finals").click()
    scene = page.locator(".scene")
    while scene.get_attribute("data-kind") != "champion":
        step = scene.get_attribute("data-step")
        page.keyboard.press("PageDown")
        expect(scene).not_to_have_attribute("data-step", step)
    page.get_by_role("link", name="Console").click()

    page.locator("summary", has_text="Change the rubric").click()
    page.get_by_label("Points").fill("80")
    confirm(page, "Change the rubric", "rubric")
    expect(page.locator("#rubric")).to_contain_text("80 points")
    page.get_by_role("button", name="Get the grades").click()
    rows = csv.DictReader(download(page, "Download the grades").decode().splitlines())
    grades = {row["Student"]: row["Homework 5 (7310)"] for row in rows}
    assert (grades["Eze, Emeka"], grades["Fox, Fern"]) == ("77.5", "0")
    page.get_by_role("button", name="Feedback pages").click()
    assert len(zipfile.ZipFile(io.BytesIO(download(page, "feedback.zip"))).namelist()) == 7


def test_the_review_queue_frees_those_who_are_held(serve, page, tmp_path):
    host = serve()
    sign_in(page, host, "/console?new")
    works = (SAMPLE / "submissions/bergbo_4822_99102_agent-1.py").read_text()
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as download:
        download.writestr("ada_1_1_agent.py", works)
        download.writestr("bo_2_2_agent.py", "import turnstone\ndef broken(:\n")
        download.writestr(f"{AWKWARD}_9_3_agent.py", works + "# Cy\n")
    page.locator("[name=roster]").set_input_files(text_file("r.csv", "Name,ID\nAda,1\nBo,2\nCy,3"))
    page.locator("[name=submissions]").set_input_files(tmp_path / "all.zip")
    page.get_by_label("Name", exact=True).fill("hw")
    for phase in ["League", "Finals"]:
        page.get_by_label(phase, exact=True).uncheck()
    for label, value in [("Milliseconds for a move", "5000"), ("Matches each", "2")]:
        page.get_by_label(label).first.fill(value)
    confirm(page, "Create the assignment", "entered")
    page.get_by_role("button", name="Close").click()
    confirm(page, "Start", "started")

    bo, cy = (
        page.locator("#review li", has=page.get_by_role("link", name=one)) for one in ["Bo", "Cy"]
    )
    expect(cy).to_contain_text(f"some are unassigned ({AWKWARD}", timeout=600_000)
    expect(page.locator("#students tr", has_text="Bo")).to_contain_text("held")
    bo.get_by_text("The log and the files").click()
    expect(bo.locator("pre").first).to_contain_text("SyntaxError")
    confirm(page, "Accept all computed grades", "Cy gets 0")
    expect(page.locator("#review")).to_be_hidden()
    confirm(page, "Undo", "undid")
    cy.get_by_text("Assign an unassigned submission").click()
    confirm(page, "Assign it", "Cy")
    expect(page.locator("#students tr", has_text="Cy")).to_contain_text("2 of 2", timeout=600_000)
    expect(page.locator("#review li > h3")).to_have_text(["Bo"])

    public = f"{host.url}/api/tournaments/hw"
    assert b'"Ada"' not in urllib.request.urlopen(public).read()
    page.locator("summary", has_text="Settings").click()
    confirm(page, "Show real names in public", "real names")
    expect(page.locator("#log")).to_contain_text("anonymous = false")
    assert b'"Ada"' in urllib.request.urlopen(public).read()


def test_a_wrong_token_and_files_that_cannot_be_used_are_named(serve, page, tmp_path):
    host = serve()
    page.goto(f"{host.url}/console")
    for wrong in ["guess", "猜"]:
        page.get_by_label("The admin token").fill(wrong)
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("not the admin token")
    sign_in(page, host, "/console?new")
    page.locator("[name=roster]").set_input_files(text_file("list.csv", "%PDF-1.4"))
    expect(page.locator("#read")).to_have_text(
        "list.csv: this is a PDF; open it in a spreadsheet, and save it as .xlsx or CSV."
    )
    page.locator("[name=roster]").set_input_files(text_file('a "b".csv', f"Name\n{AWKWARD}\nBo"))
    expect(page.locator("#read td").first).to_have_text(AWKWARD)

    # The server can read this file, but it was not sent.
    (tmp_path / "private.csv").write_text("Name\nAda\nBo\n")
    page.get_by_label("How students submit").select_option("live")
    page.get_by_label("Name", exact=True).fill("hw")
    page.get_by_text("View or edit the tournament file").click()
    roster = json.dumps(str(tmp_path / "private.csv"))
    text = f'name = "hw"\nroster = {roster}\n[[phase]]\ngame = "ttt"'
    page.get_by_label("The tournament's file").fill(text)
    page.get_by_role("button", name="Create the assignment").click()
    expect(page.locator("dialog")).to_contain_text("not among the files that were sent")


@pytest.mark.parametrize("path", ["pages/console", "pages/show/hw", "files/standings/hw"])
def test_the_consoles_routes_need_the_token(serve, path):
    with pytest.raises(HTTPError, match="401"):
        urllib.request.urlopen(f"{serve().url}/admin/{path}")


def test_a_deadline_is_in_the_instructors_own_zone(serve, browser):
    context = browser.new_context(timezone_id="Asia/Kolkata")
    page = context.new_page()
    sign_in(page, serve(), "/console?new")
    page.locator("[name=roster]").set_input_files(SAMPLE / "canvas.csv")
    page.get_by_label("How students submit").select_option("uploads")
    page.get_by_label("Deadline, in").fill("2099-03-01T23:59")
    page.get_by_label("Name", exact=True).fill("hw")
    confirm(page, "Create the assignment", "entered")
    page.get_by_role("button", name="Close").click()
    expect(page.locator("#progress time")).to_have_attribute("datetime", "2099-03-01T18:29:00Z")
    expect(page.locator("#progress")).to_contain_text("0 of 7 ready")
    context.close()


def test_the_console_offers_the_parameters_of_a_stock_game_or_a_rules_file(serve, page):
    sign_in(page, serve(), "/console?new")
    page.locator("[name=roster]").set_input_files(text_file("r.csv", "Name\nAda\nBo"))
    page.get_by_label("How students submit").select_option("live")
    page.get_by_label("Name", exact=True).fill("hw")
    page.locator("[name=game]").select_option("pig")
    expect(page.get_by_label("goal")).to_have_value("100")

    page.locator("[name=game]").select_option(label="Your own rules file")
    rules = "from base import Game as Base\nclass Game(Base): pass"
    page.get_by_label("Rules file", exact=True).set_input_files(text_file("mine.py", rules))
    expect(page.locator("#game-state")).to_contain_text("No module named 'base'")
    base = text_file("base.py", (SAMPLE / "../../games/python/stock/hex.py").read_text())
    page.get_by_label("Files that it imports").set_input_files(base)
    page.get_by_label("size", exact=True).fill("3")
    page.get_by_label("Finals", exact=True).uncheck()
    assert 'game = "mine.py"\nsize = 3' in page.locator("[name=toml]").input_value()
    confirm(page, "Create the assignment", "entered")
    page.get_by_role("button", name="Close").click()
    expect(page.get_by_role("button", name="Start", exact=True)).to_be_visible()


def test_the_form_makes_a_phase_of_test_positions(serve, page):
    sign_in(page, serve(), "/console?new")
    page.locator("[name=roster]").set_input_files(text_file("r.csv", "Name\nAda\nBo"))
    page.get_by_label("How students submit").select_option("live")
    expect(page.get_by_label("Test positions")).to_be_hidden()
    page.get_by_label("How students submit").select_option("uploads")
    page.get_by_label("Deadline, in").fill("2099-03-01T23:59")
    page.get_by_label("Name", exact=True).fill("hw")
    page.locator("[name=game]").select_option("ttt")
    for phase in ["Ladder", "Gauntlet", "League", "Finals"]:
        page.get_by_label(phase, exact=True).uncheck()
    page.get_by_label("Test positions").check()
    positions = '{"moves": "x1a o2b x1b", "best": "o1c"}\n{"moves": "x2b", "best": "o1a"}\n'
    page.get_by_label("Positions file").set_input_files(text_file("secret.jsonl", positions))
    confirm(page, "Create the assignment", "entered")
    page.get_by_role("button", name="Close").click()
    expect(page.locator("#rubric")).to_contain_text("Test positions, 30 points")
    page.get_by_role("link", name="Public page").click()
    expect(page.locator("#terms")).to_contain_text("2 test positions")
