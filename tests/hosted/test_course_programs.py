"""Programs that were written for a course's own framework, and know nothing of Turnstone."""

import json
import shutil
from pathlib import Path

JAVA = Path(__file__).with_name("java-course")

# It takes the first free cell. Its mark comes in brackets, and it cannot wait for a move.
MOVE_FILES = """
import sys, time
size, me = int(sys.argv[1]), sys.argv[2].strip("[]")
assert sys.argv[2].startswith("[")
other = "o" if me == "x" else "x"
cells = [f"{{row + 1}}{{chr(97 + col)}}" for row in range(size) for col in range(size)]
mine, theirs = [], []
while True:
    while len(theirs) < len(mine) + (me == "o"):
        theirs = [move[1:] for move in open(f"{{other}}moves.txt").read().split()]
        {on_reading}
    mine.append(next(cell for cell in cells if cell not in mine + theirs))
    with open(f"{{me}}moves.txt", "a") as file:
        print(me + mine[-1], file=file)
"""


def test_an_agent_factory_plays_hosted_with_the_instructors_framework(assignment):
    shutil.copytree(JAVA / "agent", assignment.folder / "submissions/Ada")
    shutil.copytree(JAVA, assignment.folder / "submissions/Bob")
    shutil.copytree(JAVA / "framework", assignment.folder / "framework")
    phase = '[[phase]]\ngame = "tsuro"\nseats = 3\ngames = 3\nturn_ms = 3000\ninit_ms = 30000\n'
    assignment.write({}, phase, 'library = "framework"', 'baselines = ["safe"]')
    assignment.run()
    rows = assignment.sheet("standings.csv")
    assert [(rows[name]["played"], rows[name]["faults"]) for name in ["Ada", "Bob"]] == [
        ("3", "0")
    ] * 2


def test_an_agent_factory_plays_under_match_and_check(assignment):
    flags = ["--game", "tsuro", "--init-ms", 30000]
    series = assignment.call("match", JAVA, "safe", "--games", 2, "--jobs", 1, "--json", *flags)
    assert json.loads(series.stdout)["agents"][0]["faults"] == 0
    checked = assignment.start("check", JAVA, *flags)
    checked.wait()
    # The one case that is strict about time may fail on a busy machine.
    failed = [line for line in assignment.log().splitlines() if line.startswith("FAIL")]
    assert "eight seats" in assignment.log() and all("time limits" in line for line in failed), (
        failed
    )


def test_an_agent_factory_is_never_told_more_time_than_it_has(assignment):
    shutil.copytree(JAVA, assignment.folder / "submissions/Ada")
    factory = assignment.folder / "submissions/Ada/agent/student/Factory.java"
    says = 'System.err.println("told " + (maxDrawSeconds + maxTurnSeconds) + " s"); return new'
    factory.write_text(factory.read_text().replace("return new", says))
    match = ["match", "submissions/Ada", "safe", "--game", "tsuro", "--games", 2, "--jobs", 1]
    assert "told 1 s" in assignment.call(*match, "--turn-ms", 1999, "--init-ms", 30000).stderr

    refusal = "cannot play with a `turn_ms` of 500"
    assert refusal in assignment.call(*match, "--turn-ms", "500,3000", status=2).stderr
    phase = '[[phase]]\nformat = "gauntlet"\ngame = "tsuro"\nopponents = ["safe"]\n'
    assignment.write({"Bob": ""}, phase + '[[grade]]\nname = "Wins"\npoints = 1\nmean = 0.5\n')
    done = assignment.call("grade", "submissions/Ada", "--rubric", "hw5.toml", status=1)
    assert refusal in done.stderr and done.stdout == ""
    assignment.run()
    assert refusal in assignment.sheet("submissions.csv")["Ada"]["detail"]


def test_a_move_file_program_meets_varied_games_and_its_copy_meets_the_same(assignment):
    # Its moves have no newline, and the turn is shorter than the wait for one.
    program = MOVE_FILES.format(on_reading="time.sleep(0.002)").replace("=file)", "=file, end='')")
    hand_ins = {name: {"ttt.py": f"{program}# {name}"} for name in ["Ada", "Bob"]}
    phase = '[[phase]]\nformat = "gauntlet"\ngame = "ttt"\nopponents = ["alphabeta"]\ngames = 12\n'
    rubric = 'turn_ms = 150\n[[grade]]\nname = "Draws"\npoints = 1\nmean = 0.5\n'
    hosted = 'protocol = "files"\nargs = "{size} [{mark}]"'
    assignment.umask = 0o077
    assignment.write(hand_ins, phase + rubric, hosted, "anonymous = false")
    assignment.run()
    games = {"Ada": [], "Bob": []}
    for record in assignment.records():
        assert not any(result.get("fault") for result in record["results"])
        (name,) = games.keys() & record["players"]
        games[name].append(str([step["move"] for step in record["steps"]]))
    assert sorted(games["Ada"]) == sorted(games["Bob"]) and len(set(games["Ada"])) > 2


def test_move_file_programs_take_an_argument_template_and_a_pipe_if_they_need_one(assignment):
    hand_ins = {
        "Ada": {"ttt.py": MOVE_FILES.format(on_reading="time.sleep(0.002)")},
        "Bob": {"ttt.py": MOVE_FILES.format(on_reading="theirs[-1]")},
    }
    phase = '[[phase]]\ngame = "ttt"\nsize = 4\nk = 3\ngames = 2\nturn_ms = 3000\n'
    assignment.write(hand_ins, phase, 'protocol = "files"\nargs = "{size} [{mark}]"')
    assignment.run()
    for row in assignment.sheet("standings.csv").values():
        assert (row["played"], row["faults"], row["wins"]) == ("2", "0", "1")
    assert "named pipe" in assignment.admin("logs", "hw5", "Bob")
    assert "named pipe" not in assignment.admin("logs", "hw5", "Ada")
