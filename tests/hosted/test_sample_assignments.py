"""The two homeworks in `tournaments`, apart from what test_guides.py runs of them."""

import re
import shutil

import pytest
from harness.assignment import ROOT


def copy_with_few_games(assignment, homework):
    """Copies a homework to hw5.toml, with short phases."""
    shutil.copytree(ROOT / "tournaments" / homework, assignment.folder, dirs_exist_ok=True)
    text = (assignment.folder / "homework.toml").read_text()
    text = text.replace("../sample-class", str(ROOT / "tournaments/sample-class"))
    text = re.sub(r"max_games = \d+\n", "", text)
    text = re.sub(r'format = "(gauntlet|league)"', r"\g<0>\nmax_games = 10", text)
    text = text.replace("[hosted]", "[hosted]\nallow_busy = true")
    (assignment.folder / "hw5.toml").write_text(text)


@pytest.mark.parametrize("homework", ["tsuro-homework", "ttt-homework"])
def test_a_handout_states_the_rubric_and_the_limits(homework):
    folder = ROOT / "tournaments" / homework
    settings, handout = (folder / "homework.toml").read_text(), (folder / "handout.md").read_text()
    lines = re.findall(r'\[\[grade]]\nname = "(.*)"\n(?:phase.*\n)?points = (\d+)', settings)
    assert sum(int(points) for _, points in lines) == 100
    stated = [f"| {name} | {points} |" for name, points in lines]
    stated += [f"| {ms} ms" for ms in re.findall(r"turn_ms = (\d+)", settings)]
    stated += [f"| memory | {mb} MB" for mb in re.findall(r"memory_mb = (\d+)", settings)]
    assert [words for words in stated if words not in handout] == []


def test_the_tsuro_homework_is_graded_once_it_has_manual_scores(assignment):
    copy_with_few_games(assignment, "tsuro-homework")
    assignment.run("--for", "canvas")
    assert {row["status"] for row in assignment.sheet("grades.csv").values()} == {"held"}
    assignment.admin("manual-scores", "tsuro-homework", "manual-scores.csv")
    grades = assignment.sheet("grades.csv")
    assert (grades["Abara, Ada"]["status"], grades["Abara, Ada"]["Report"]) == ("graded", "18")
    assert grades["Fox, Fern"]["total"] == "0"
