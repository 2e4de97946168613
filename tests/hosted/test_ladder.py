"""A ladder on a real server: submitting, the deadline, and what the staff see."""

import io
import json
import sqlite3
import zipfile
from contextlib import closing
from datetime import datetime, timezone

from harness.assignment import LEAGUE, by_name, until
from harness.ladder import API, FAR, LADDER
from harness.made_up_class import CAREFUL, agent

RUBRIC = '[[grade]]\nname = "Top"\nphase = 2\npoints = 10\nrank = 3\n'


def test_from_a_terminal_to_grades(ladder, assignment):
    hw = ladder(phases=LADDER + LEAGUE + RUBRIC)
    assignment.call("new", "python", "ada")
    assert "version 1 is ready" in hw.submit("Ada", "ada").stdout
    assignment.write_files("broken", "def oops(:\n")
    failed = hw.submit("Ada", "broken", status=1)
    assert failed.stdout.count("SyntaxError") == 1 and "version 1 is in play" in failed.stderr
    assert "not a token for hw5" in hw.submit("twrong", "ada", status=1).stderr

    assert hw.upload("Bo", agent(""))["number"] == 1

    hw.until_idle()
    status = hw.admin("status", "hw5")
    assert "nothing submitted (1): Cy Cruz" in status
    assert "last submission failed (1): Ada Abara" in status
    rows = until(lambda: (rows := by_name(hw.admin("ladder", "hw5")))["Bo Berg"]["rating"] and rows)
    assert rows.keys() == {"Ada Abara", "Bo Berg", "bot:random"}
    assert rows["bot:random"]["rating"] == "1500" and int(rows["Ada Abara"]["played"]) >= 6
    hw.admin("download", "hw5", "Bo Berg", "bo")
    assert (assignment.folder / "bo/agent.py").read_text() == agent("")

    # This one has yet to be built when the deadline comes.
    last = hw.upload("Bo", agent("", top="time.sleep(1)"))
    hw.close_now()
    assert "uploads closed at" in hw.submit("Cy", "ada", status=1).stderr
    hw.until_finished()
    assert hw.admin("verify", "hw5").startswith("ok: 2 matches")
    records = json.loads(hw.admin("export", "hw5", "--json"))["records"]
    assert all(last["hash"] in json.dumps(record["hosted"]) for record in records)
    totals = {name: row["total"] for name, row in by_name(hw.admin("grades", "hw5")).items()}
    assert totals == {"Ada Abara": "10", "Bo Berg": "10", "Cy Cruz": "0"}

    hw.admin("extend", "hw5", "Cy Cruz", "--until", FAR)
    hw.submit("Cy", "ada")
    hw.upload("Bo", agent("pass"), status=403)
    hw.admin("grades", "hw5", status=1)
    hw.admin("extend", "hw5", "Cy Cruz", "--until", datetime.now(timezone.utc).isoformat())
    hw.until_finished()
    assert by_name(hw.admin("grades", "hw5"))["Cy Cruz"]["total"] == "10"

    hw.admin("purge", "hw5", "--yes")
    hw.restart()
    store = b"".join(file.read_bytes() for file in (assignment.results / "data").glob("*.db*"))
    assert b"Abara" not in store and b"oops" not in store
    hw.ask("/me", "Ada", status=401)


def test_an_acknowledged_upload_and_the_ratings_survive_a_kill(ladder):
    hw = ladder()
    hw.upload("Ada", agent(""))
    hw.until_idle()
    second = agent("turn.legal.reverse()")
    hw.upload("Ada", second)
    hw.restart()
    hw.until_idle()
    saved = zipfile.ZipFile(io.BytesIO(hw.request(f"{API}/versions/2/zip", "Ada").content))
    assert saved.read("agent.py").decode() == second

    assert hw.ask("/versions/1/restore", "Ada", b"")["state"] == "ready"
    hw.restart()
    own = hw.ask("/me", "Ada")
    assert own["in_play"] == 1 and own["uploads"]["left"] == 18
    new, old = own["versions"]
    assert new["played"] == 6 and new["against_last"][0] == 1
    assert old["rating"]["low"] < old["rating"]["rating"] < old["rating"]["high"]


def test_what_is_not_taken_says_why(ladder):
    hw = ladder(hosted="upload_mb = 1\nuploads_per_day = 1")
    for body, words in [
        (b"", "no files"),
        (b"Rar!....", "RAR"),
        (b"PK\x03\x04cut", "damaged"),
        (b"x = 1", "name"),
    ]:
        assert words in hw.ask("/uploads", "Ada", body, status=422)["error"]

    form = hw.request(f"{API}/uploads", "Ada", b"--", {"Content-Type": "multipart/form-data"})
    assert form.status == 422 and "--data-binary" in form.text

    # It is refused by its length, before any of it is sent.
    connection = hw.connect()
    headers = {"Authorization": f"Bearer {hw.tokens['Ada']}", "Content-Length": 2**40}
    connection.request("POST", f"{API}/uploads", headers=headers)
    assert "over the limit of 1 MB" in connection.getresponse().read().decode()
    chunked = hw.request(f"{API}/uploads", "Ada", iter([b"#" * 2**20, b"#"]))
    assert chunked.status == 413

    assert hw.upload("Ada", agent(""))["number"] == hw.upload("Ada", agent(""))["number"] == 1
    assert "the limit of 1 upload in 24 hours" in hw.upload("Ada", agent("1"), status=429)["error"]
    assert len(hw.ask("/me", "Ada")["versions"]) == 1


def test_an_upload_is_received_with_its_last_byte(ladder):
    hw = ladder(phases=LADDER)
    hw.upload("Bo", agent(""))
    body = agent("").encode()
    connection = hw.connect()
    headers = {"Authorization": f"Bearer {hw.tokens['Ada']}", "Content-Length": len(body)}
    connection.request("POST", f"{API}/uploads?file=agent.py", body[:-1], headers)
    hw.close_now()
    hw.until_finished()
    connection.send(body[-1:])
    assert "uploads closed at" in connection.getresponse().read().decode()


def test_old_records_and_logs_are_pruned_and_the_ratings_are_not(ladder, assignment):
    hw = ladder(phases=LADDER.replace("games = 6", "games = 30"), hosted="ladder_mb = 1")
    # JSON takes six bytes for each of these.
    talks = "print(chr(1) * 8000, file=sys.stderr)"
    hw.upload("Ada", agent(talks, top=talks))
    first = until(hw.match_ids)[-1]
    hw.until_idle()
    kept = hw.match_ids()
    assert 0 < len(kept) < 30 and "has been removed" in hw.request(f"/matches/{first}").text
    with closing(sqlite3.connect(assignment.results / "data/turnstone.db")) as store:
        assert {row[0] for row in store.execute("SELECT match_id FROM seat_logs")} == set(kept)
    hw.restart()
    assert hw.ask("/versions/1", "Ada")["played"] == 30


def test_another_tournaments_graded_phase_goes_ahead(ladder, assignment):
    hw = ladder(phases=LADDER.replace("games = 6", "games = 10000"))
    hw.upload("Ada", agent(""))
    until(hw.match_ids)
    assignment.write_files("quiz/Dee", agent("1"))
    assignment.write_files("quiz/Eli", agent("2"))
    head = 'name = "quiz"\n[hosted]\nsubmissions = "quiz"\nallow_busy = true\n'
    (assignment.folder / "quiz.toml").write_text(head + LEAGUE.replace("games = 2", "games = 16"))
    hw.admin("create", "quiz.toml")
    hw.admin("start", "quiz")
    hw.admin("status", "quiz", "--watch")
    hw.admin("pause", "hw5")
    listed = json.loads(hw.request("/api/matches?limit=200").text)["matches"]
    order = "".join(one["lobby"][0] for one in listed)
    # Taking turns would give the ladder 15. It gets a match only if no job of the quiz is waiting.
    assert order.count("q") == 16 and order.strip("h").count("h") <= 4, order


def test_a_version_that_crashes_on_its_second_move_does_not_replace_one_that_works(
    ladder, assignment
):
    hw = ladder()
    body, top = CAREFUL
    assignment.write_files("crashes", agent(f"if self.turns == 2: {{}}['oops']\n{body}", top))
    hw.upload("Ada", agent(""))
    hw.until_idle()
    failed = hw.submit("Ada", "crashes", status=1)
    assert failed.stdout.count("KeyError: 'oops'") == 1 and "version 1 is in play" in failed.stderr
    assert "in choose" in failed.stdout and 'turnstone.py"' not in failed.stdout
    page = hw.request("/tournaments/hw5/me", "Ada").text
    assert "while it was choosing a move: KeyError: 'oops'" in page

    assert "version 1 is graded as it is" in hw.submit("Bo", "crashes", status=1).stderr
    hw.until_idle()
    assert "Bo Berg" not in by_name(hw.admin("ladder", "hw5"))


def test_a_students_page_has_no_ladder_figures_if_there_is_no_ladder(ladder):
    hw = ladder(phases=LEAGUE)
    hw.upload("Ada", agent(""))
    page = hw.request("/tournaments/hw5/me", "Ada").text
    assert "Version 1" in page and "Played" not in page
