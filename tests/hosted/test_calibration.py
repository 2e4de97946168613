"""`grade --calibrate`, and an adaptive gauntlet among real programs."""

import re

from harness.made_up_class import CAREFUL, agent

PHASE = """
[[phase]]
format = "gauntlet"
game = "tsuro"
size = 3
opponents = ["random"]
nodes = 50
turn_ms = 3000
init_ms = 30000
max_games = 24

[[grade]]
name = "Plays"
points = 10
mean = 0
"""


def test_the_starter_each_built_in_agent_and_each_reference_is_graded(assignment):
    references = 'references = { broken = "broken", ta = "ta" }'
    assignment.write({"Ada": ""}, PHASE.replace("max_games = 24", "games = 2"), hosted=references)
    assignment.write_files("ta", agent(*CAREFUL))
    assignment.write_files("broken", "import turnstone\ndef broken(:\n")
    said = assignment.call("grade", "--rubric", "hw5.toml", "--calibrate", 600).stdout
    earning = re.findall(
        r"^the (.*) would earn 10 of 10 points; for .Plays. it scored .* in 2 matches$", said, re.M
    )
    built_in = [f"built-in {name}" for name in ["random", "safe", "mcts", "minimax"]]
    assert earning == ["unchanged Python starter", *built_in, "reference ta"], said
    assert "the reference broken could not play" in said


def test_copies_get_one_grade_and_feedback_says_why_the_games_were_enough(assignment):
    slope = PHASE.replace("mean = 0", "mean = [0, 1]")
    assignment.write({"Ada": agent(*CAREFUL), "Bo": agent(*CAREFUL) + "# Bo\n"}, slope)
    assignment.run("--workers", 2)
    grades = assignment.sheet("grades.csv")
    assert grades["Ada"]["total"] == grades["Bo"]["total"] != ""
    assert assignment.sheet("standings.csv")["Ada"]["played"] == "20"
    page = next((assignment.results / "feedback").glob("Ada*")).read_text()
    assert re.search(r"play stopped after 2[04] matches, because", page)
