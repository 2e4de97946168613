"""What the instructor is told while handling appeals in the sample class."""

import shutil
from pathlib import Path

from harness.made_up_class import agent

SAMPLE = Path(__file__).parents[2] / "tournaments/sample-class"
TOURNAMENT = """
name = "hw5"
roster = "canvas.csv"
grade_column = "Homework 5"
late_percent = 10
hosted = { submissions = "submissions", allow_busy = true }
phase = [{ format = "gauntlet", game = "tsuro", opponents = ["safe"], max_games = 20 }]
grade = [{ name = "Plays", points = 80, mean = [0, 1] }]
"""


def test_an_appeal_reports_the_new_grade_and_repeats_no_warning(assignment):
    def said(*words, status=0):
        done = assignment.call("tournament", "--data", "results/data", *words, status=status)
        return done.stdout + done.stderr

    # That student's endless loop would only make the test slower.
    without_eze = shutil.ignore_patterns("eze*")
    shutil.copytree(SAMPLE, assignment.folder, ignore=without_eze, dirs_exist_ok=True)
    (assignment.folder / "hw5.toml").write_text(TOURNAMENT)
    assert "deduct it twice" in assignment.run("--for", "canvas").stderr
    assert "entered 7 students and 1 bot" in said("log", "hw5")
    assert said("logs", "hw5", "Berg, Bo").startswith("ready:\n    the program can play\n")
    assert "with no flag" in said("download", "hw5", "Berg, Bo", "--out", "code", status=2)
    pages = "".join(page.read_text() for page in assignment.results.glob("feedback/Berg*"))
    assert "the most that this assignment allows" in pages and "stops early" not in pages

    assignment.write_files("fixed", agent("pass"))
    for appeal in (["import", "hw5", "fixed", "--entrant"], ["rematch", "hw5", "--all"]):
        report = said(*appeal, "Berg, Bo")
        total = assignment.sheet("grades.csv")["Berg, Bo"]["total"]
        assert f"Berg, Bo now gets {total}\n" in report and report.count("now gets") == 1
        assert "deduct it twice" not in report
    assert "deduct it twice" in assignment.run().stderr
