"""From a course system's download to the sheet that it imports, with feedback."""

import csv
import re
import sqlite3

from harness.assignment import by_name
from harness.made_up_class import CAREFUL, agent, zipped

GAUNTLET = """
[[phase]]
format = "gauntlet"
game = "tsuro"
opponents = ["mcts", "ta"]
nodes = 50
games = 8
turn_ms = 3000
init_ms = 20000
"""
LEAGUE = '[[phase]]\ngame = "tsuro"\ngames = 2\nturn_ms = 3000\ninit_ms = 20000\n'
RUBRIC = """
[[grade]]
name = "Plays"
phase = 1
points = 50
mean = 0

[[grade]]
name = "Wins"
phase = 1
points = 40
mean = [0, 1]
"""
CANVAS = """\
Student,ID,SIS User ID,SIS Login ID,Section,Homework 5 (7310),Final Score
    Points Possible,,,,,100.00,(read only)
"Abara, Ada",4821,01234567,ada@example.edu,A,,
"Berg, Bo",4822,01234568,bo@example.edu,A,,
"Cruz, <b>Cy",4823,01234569,cy@example.edu,A,,
"Dang, Duc",4824,01234570,duc@example.edu,A,,
"Student, Test",4899,,f00d,A,,
"""
CRASHES = agent("if self.turns == 2: raise KeyError('<i>cruz-secret')\n" + CAREFUL[0], CAREFUL[1])


def write(assignment, roster, download, top="", phases=GAUNTLET + RUBRIC):
    (assignment.folder / "roster.csv").write_text(roster, encoding="utf-8")
    (assignment.folder / "submissions").write_bytes(zipped(download))
    assignment.write_files("solution", agent(*CAREFUL))
    assignment.write(
        {}, phases, 'references = { ta = "solution" }', f'roster = "roster.csv"\n{top}'
    )


def write_canvas(assignment, phases):
    download = {
        "abaraada_4821_1_agent.py": agent(*CAREFUL) + "# Ada\n",
        "bergbo_LATE_4822_2_agent.py": agent(*CAREFUL) + "# Bo\n",
        "cruzcy_4823_3_agent.py": CRASHES,
    }
    write(assignment, CANVAS, download, 'grade_column = "Homework 5"\nlate_percent = 10', phases)


def rows_of(file):
    with open(file, newline="", encoding="utf-8") as opened:
        return list(csv.reader(opened))


def test_one_command_goes_from_a_canvas_download_to_its_sheet_and_feedback(assignment):
    bonus = '[[grade]]\nname = "Top"\nphase = 2\npoints = 10\nrank = 9\n'
    write_canvas(assignment, GAUNTLET + LEAGUE + RUBRIC + bonus)
    assert "would halve that" in assignment.run("--for", "canvas").stderr

    # Copies of one deterministic program play the very same games.
    def gauntlet_of(name):
        alias = assignment.sheet("standings.csv")[name]["alias"]
        own = [one for one in records if alias in one["players"] and not one["tournament"]["phase"]]
        own.sort(key=lambda one: one["tournament"]["fixture"])
        return [[step.get("move") for step in one["steps"]] for one in own]

    records = assignment.records()
    assert (
        gauntlet_of("Abara, Ada") == gauntlet_of("Berg, Bo") and len(gauntlet_of("Berg, Bo")) == 8
    )
    grades = assignment.sheet("grades.csv")
    ada = 60 + 40 * float(assignment.sheet("standings.csv")["Abara, Ada"]["phase_1_mean"])
    assert float(grades["Abara, Ada"]["total"]) == ada
    assert float(grades["Berg, Bo"]["total"]) == round(0.9 * ada, 2)
    assert list(grades["Dang, Duc"].values())[1:6] == ["0", "0", "0", "0", "missing"]

    header, *rows = rows_of(assignment.results / "import.csv")
    assert header == "Student,ID,SIS User ID,SIS Login ID,Section,Homework 5 (7310)".split(",")
    # Cy is held, unless an opponent has happened to lose before Cy's second turn.
    students = rows_of(assignment.folder / "roster.csv")[2:-1]
    students = [row for row in students if grades[row[0]]["status"] != "held"]
    assert len(students) >= 3
    assert rows == [[*row[:5], grades[row[0]]["total"]] for row in students]

    pages = {
        file.name[:4]: file.read_text() for file in (assignment.results / "feedback").iterdir()
    }
    assert pages.keys() == {"Abar", "Berg", "Cruz", "Dang"}
    for own, page in pages.items():
        others = {"Abara", "Berg", "Cruz", "cruz-secret", "Dang"}
        assert not [one for one in others if one in page and one[:4].title() != own], own
    assert "KeyError: '&lt;i&gt;cruz-secret'" in pages["Cruz"] and "<b>Cy" not in pages["Cruz"]
    assert pages["Cruz"].count('class="viewer"') == 3 and "trial: tsuro" in pages["Cruz"]
    assert "10% is taken off" in pages["Berg"] and "Nothing was submitted".lower() in pages["Dang"]


def test_a_second_run_grades_by_the_new_rubric_and_a_purge_leaves_no_name(assignment):
    write_canvas(assignment, GAUNTLET + "max_games = 16\n" + RUBRIC)
    assert "ok: 24 matches" in assignment.run().stdout
    assignment.admin("override", "hw5", "duc@example.edu", "--total", 33, "--reason", "Duc was ill")
    mean = assignment.sheet("standings.csv")["Abara, Ada"]["mean"]
    write_canvas(
        assignment,
        GAUNTLET + "max_games = 16\n" + RUBRIC.replace("= 0\n", f"= {max(float(mean), 0.1)}\n"),
    )
    assignment.run()
    assert assignment.sheet("grades.csv")["Dang, Duc"]["total"] == "33"
    assert assignment.sheet("standings.csv")["Abara, Ada"]["mean"] == mean
    log = assignment.admin("log", "hw5")
    assert "to decide a threshold" in log and "to 33: Duc was ill" in log

    totals = sorted(row["total"] for row in assignment.sheet("grades.csv").values())
    assignment.admin("purge", "hw5", status=2)
    assignment.admin("purge", "hw5", "--yes")
    assert [file.name for file in assignment.results.iterdir()] == ["data"]
    stored = b"".join(file.read_bytes() for file in (assignment.results / "data").iterdir())
    assert not re.findall(rb"Abara|Berg|Cruz|Duc|example\.edu|0123456|cruz-secret", stored)
    with sqlite3.connect(assignment.results / "data/turnstone.db") as store:
        assert store.execute("SELECT count(*) FROM files").fetchone() == (0,)
    assert assignment.admin("verify", "hw5").startswith("ok: ")
    purged = by_name(assignment.admin("grades", "hw5"))
    assert sorted(row["total"] for row in purged.values()) == totals
    assignment.admin("undo", "hw5", status=1)
    assert "has been purged" in assignment.run(status=1).stderr


def test_a_team_of_moodles_gets_one_grade_in_its_worksheet(assignment):
    worksheet = (
        '\ufeffIdentifier,"Full name",Status,Group,Grade,"Maximum Grade","Last modified (grade)"\n'
        '"Participant 71","Ada Abara",Submitted,Owls,,90.00,-\n'
        '"Participant 72","Bo Berg",Submitted,Owls,,90.00,-\n'
        '"Participant 73","Cy Cruz","No submission",,,90.00,-\n'
    )
    copies = ["Ada Abara_71", "Bo Berg_72"]
    download = {f"{who}_assignsubmission_file_/agent.py": agent(*CAREFUL) for who in copies}
    write(assignment, worksheet, download, 'team_column = "Group"')
    done = assignment.run("--for", "moodle", "--into", "roster.csv")
    assert "ok: 8 matches" in done.stdout and "identical" not in done.stderr
    total = 50 + 40 * float(assignment.sheet("standings.csv")["Owls"]["mean"])
    header, *rows = rows_of(assignment.results / "import.csv")
    assert [header[0], header[4], header[6]] == ["Identifier", "Grade", "Last modified (grade)"]
    grades = [(row[0], float(row[4])) for row in rows]
    assert grades == [("Participant 71", total), ("Participant 72", total), ("Participant 73", 0)]
    assert (assignment.folder / "roster.csv").read_text(encoding="utf-8") == worksheet
    assert len(list((assignment.results / "feedback").iterdir())) == 3


def test_a_reference_that_cannot_play_stops_it_before_any_match(assignment):
    write_canvas(assignment, GAUNTLET + RUBRIC)
    assignment.write_files("solution", "def broken(:")
    assert 'the reference "ta" cannot play' in assignment.run(status=1).stderr


def test_a_gauntlet_that_cannot_vary_is_refused(assignment):
    phase = '[[phase]]\nformat = "gauntlet"\ngame = "ttt"\nsize = 5\nk = 4\nopponents = ["ta"]\n'
    write_canvas(assignment, phase)
    assert "phase 1 cannot vary" in assignment.run("--dry-run", status=1).stderr
    for varied in [phase + "opening = 2\n", phase.replace('"ta"', '"ta", "random"')]:
        write_canvas(assignment, varied)
        assignment.run("--dry-run")


def test_a_download_imported_again_leaves_an_appeal_and_its_penalty(assignment):
    write_canvas(assignment, GAUNTLET + RUBRIC)
    assignment.run("--for", "canvas")
    assignment.write_files("mended", agent(*CAREFUL))
    assignment.admin("import", "hw5", "mended", "--entrant", "4823", "--late")
    assignment.admin("rematch", "hw5", "cy@example.edu", "--all")
    grades, programs = assignment.admin("grades", "hw5"), assignment.admin("submissions", "hw5")
    assignment.admin("import", "hw5", "submissions")
    assert assignment.admin("submissions", "hw5") == programs
    assignment.run()
    cy = assignment.sheet("grades.csv")["Cruz, <b>Cy"]
    assert cy == by_name(grades)["Cruz, <b>Cy"]
    assert float(cy["total"]) == round(0.9 * (50 + float(cy["Wins"])), 2)
