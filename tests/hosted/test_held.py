"""No wrong grade reaches the sheet: who is held, what frees them, and that no file is stale."""

import csv
import shutil

import pytest
from harness.assignment import graded_gauntlet
from harness.made_up_class import CAREFUL, agent, zipped

WORKS = agent(*CAREFUL)
PLAYS = graded_gauntlet("tsuro", 100)
CANVAS = """\
Student,ID,SIS User ID,SIS Login ID,Section,hw5 (7310)
    Points Possible,,,,,100.00
"Oak, Ann",4821,901,ann,S1,
"Elm, Bo",4822,902,bo,S1,95.00
"Fir, Cy",4823,903,cy,S1,
"""
MOODLE = """\
Identifier,Full name,Group,Grade,Maximum grade,Grade can be changed,Last modified (grade)
Participant 11,Ann Oak,Owls,,100.00,Yes,-
Participant 12,Bo Elm,Owls,,100.00,Yes,-
Participant 13,Cy Fir,Foxes,,100.00,Yes,-
"""


def write(assignment, download, roster=CANVAS, top=""):
    (assignment.folder / "roster.csv").write_text(roster, encoding="utf-8")
    (assignment.folder / "submissions").write_bytes(zipped(download))
    assignment.write({}, PLAYS, top=f'roster = "roster.csv"\n{top}')


def imported(assignment):
    """Each student's cell in the sheet for Canvas."""
    with open(assignment.results / "import.csv", newline="", encoding="utf-8") as sheet:
        return {row[0][:3]: row[-1] for row in list(csv.reader(sheet))[1:]}


def grades(assignment):
    rows = assignment.sheet("grades.csv").values()
    return [(row["total"], row["status"]) for row in rows]


def page_of(assignment, name):
    return next((assignment.results / "feedback").glob(f"{name}*")).read_text()


def test_a_submission_that_matched_nobody_holds_those_with_none_until_it_is_given(assignment):
    stray = WORKS + "# Bo\n"
    download = {"oakann_4821_1_agent.py": WORKS, "smithjo_LATE_7777_2_agent.py": stray}
    write(assignment, download, top="late_percent = 10")
    done = assignment.run("--for", "canvas")
    assert grades(assignment) == [("100", "graded"), ("", "held"), ("", "held")]
    assert imported(assignment) == {"Oak": "100"}
    assert "some are unassigned: Elm, Bo; Fir, Cy" in done.stderr.splitlines()[-3]
    assert "smithjo_LATE" in assignment.sheet("grades.csv")["Elm, Bo"]["reason"]
    page = page_of(assignment, "Elm")
    assert "is being reviewed" in page and "smithjo" not in page and "nothing was" not in page

    # No further command plays it, or writes the results.
    assignment.write_files(".", {"found.py": stray})
    assignment.admin("import", "hw5", "found.py", "--entrant", "4822")
    for _ in range(2):
        assert grades(assignment) == [("100", "graded"), ("90", "graded"), ("0", "missing")]
        assert imported(assignment) == {"Oak": "100", "Elm": "90", "Fir": "0"}
        assert "Your grade: 90" in page_of(assignment, "Elm")
        assert "held" not in assignment.run().stderr


def test_the_sheet_follows_a_confirmation_an_override_an_undo_and_a_fresh_export(assignment):
    write(assignment, {"oakann_4821_1_agent.py": WORKS, "fircy_4823_2_agent.py": "def broken(:"})
    assert (
        "failed its build or its trial matches: Fir, Cy" in assignment.run("--for", "canvas").stderr
    )
    assert imported(assignment) == {"Oak": "100", "Elm": "95.00"}
    assignment.admin("confirm", "hw5", "--all")
    assert imported(assignment)["Fir"] == "0"
    assignment.admin("override", "hw5", "cy", "--total", "1e308", "--reason", "x", status=1)
    assignment.admin("override", "hw5", "cy", "--total", 85, "--reason", "by hand")
    assert imported(assignment)["Fir"] == "85" and "by hand" in page_of(assignment, "Fir")
    assignment.admin("undo", "hw5")
    assignment.admin("undo", "hw5")
    assert "Fir" not in imported(assignment) and grades(assignment)[2] == ("", "held")

    (assignment.folder / "roster.csv").write_text(CANVAS.replace("95.00", "97.00"))
    assignment.run()
    assert imported(assignment) == {"Oak": "100", "Elm": "97.00"}


def test_a_download_that_no_longer_marks_a_student_late_lifts_the_penalty(assignment):
    for mark, total in [("LATE_", "90"), ("", "100")]:
        write(assignment, {f"oakann_{mark}4821_1_agent.py": WORKS}, top="late_percent = 10")
        assignment.run()
        assert grades(assignment)[0] == (total, "graded")


def test_gradescopes_times_and_due_say_who_was_late(assignment):
    download = {"submission_metadata.yml": ""}
    for number, (sid, time) in enumerate([(901, "05:58:00"), (902, "06:00:00")]):
        download[f"submission_{number}/agent.py"] = WORKS
        download["submission_metadata.yml"] += (
            f"submission_{number}:\n  :submitters:\n  - :sid: '{sid}'\n"
            f"  :created_at: 2027-03-02 {time}.000000000 Z\n"
        )
    write(assignment, download, top="late_percent = 10")
    assert "needs `due`" in assignment.run(status=1).stderr and not assignment.results.exists()
    write(assignment, download, top="late_percent = 10\ndue = 2027-03-01T23:59:00-06:00")
    assignment.run()
    assert grades(assignment)[:2] == [("100", "graded"), ("90", "graded")]
    assert assignment.sheet("submissions.csv")["Elm, Bo"]["late"] == "late"


@pytest.mark.parametrize(
    ("roster", "top", "words"),
    [
        (
            CANVAS.replace("100.00", "10.00"),
            "",
            "100 points, and the grade book's column is out of 10;",
        ),
        (MOODLE, "late_percent = 10", "needs to know who was late"),
    ],
    ids=["maximum", "lateness"],
)
def test_what_would_give_a_wrong_sheet_is_refused_before_any_match(assignment, roster, top, words):
    write(assignment, {"Ann Oak_11_assignsubmission_file/agent.py": WORKS}, roster, top)
    assert words in assignment.run(status=1).stderr and not assignment.results.exists()


def test_the_partners_in_a_canvas_group_are_held(assignment):
    write(assignment, {"owls_4821_1_agent.py": WORKS})
    assignment.run("--for", "canvas")
    assert imported(assignment) == {"Oak": "100"}
    assert "`team_column`" in assignment.sheet("grades.csv")["Fir, Cy"]["reason"]


def test_a_moodle_group_with_no_submission_is_held_until_the_team_column_is_named(assignment):
    download = {"Owls_13_assignsubmission_file/agent.py": WORKS}
    write(assignment, download, MOODLE)
    assignment.run()
    assert grades(assignment) == [("100", "graded"), ("100", "graded"), ("", "held")]
    shutil.rmtree(assignment.results)
    write(assignment, download, MOODLE, 'team_column = "Group"')
    assignment.run()
    assert grades(assignment) == [("100", "graded"), ("100", "graded"), ("0", "missing")]
