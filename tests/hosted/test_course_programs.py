"""Programs that were written for a course's own framework, and know nothing of Turnstone."""

import json
import shutil
from pathlib import Path

from harness.made_up_class import agent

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
    match = ["match", "submissions/Ada", "safe", "--game", "tsuro", "--games", 2, "--jobs", 1, "-v"]
    assert "told 1 s" in assignment.call(*match, "--turn-ms", 1999, "--init-ms", 30000).stderr

    refusal = "cannot play with 500 ms for a move"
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
    submissions = {name: {"ttt.py": f"{program}# {name}"} for name in ["Ada", "Bob"]}
    phase = '[[phase]]\nformat = "gauntlet"\ngame = "ttt"\nopponents = ["alphabeta"]\ngames = 12\n'
    rubric = 'turn_ms = 150\n[[grade]]\nname = "Draws"\npoints = 1\nmean = 0.5\n'
    hosted = 'protocol = "files"\nargs = "{size} [{mark}]"'
    assignment.umask = 0o077
    assignment.write(submissions, phase + rubric, hosted, "anonymous = false")
    assignment.run()
    games = {"Ada": [], "Bob": []}
    for record in assignment.records():
        assert not any(result.get("fault") for result in record["results"])
        (name,) = games.keys() & record["players"]
        games[name].append(str([step["move"] for step in record["steps"]]))
    assert sorted(games["Ada"]) == sorted(games["Bob"]) and len(set(games["Ada"])) > 2


def test_move_file_programs_take_an_argument_template_and_a_pipe_if_they_need_one(assignment):
    submissions = {
        "Ada": {"ttt.py": MOVE_FILES.format(on_reading="time.sleep(0.002)")},
        "Bob": {"ttt.py": MOVE_FILES.format(on_reading="theirs[-1]")},
    }
    phase = '[[phase]]\ngame = "ttt"\nsize = 4\nk = 3\ngames = 2\nturn_ms = 3000\n'
    assignment.write(submissions, phase, 'protocol = "files"\nargs = "{size} [{mark}]"')
    assignment.run()
    for row in assignment.sheet("standings.csv").values():
        assert (row["played"], row["faults"], row["wins"]) == ("2", "0", "1")
    assert "named pipe" in assignment.admin("logs", "hw5", "Bob")
    assert "named pipe" not in assignment.admin("logs", "hw5", "Ada")


# It takes the first free cell, and says how the game ended. Its usage is left to each test.
HOMEWORK = """
import itertools, sys, time
size, k, me = {usage}
other = {{"x": "o", "o": "x"}}[me]
cells = {{f"{{r + 1}}{{chr(97 + c)}}": (r, c) for r in range(size) for c in range(size)}}
def has_line(moves):
    held = {{cells[move] for move in moves}}
    steps = [(0, 1), (1, 0), (1, 1), (1, -1)]
    return any(
        all((r + i * down, c + i * across) in held for i in range(k))
        for (r, c), (down, across) in itertools.product(held, steps)
    )
mine, theirs = [], []
while not (has_line(mine) or has_line(theirs) or len(mine + theirs) == size * size):
    if len(theirs) < len(mine) + (me == "o"):
        time.sleep(0.002)
        theirs = [move[1:] for move in open(f"{{other}}moves.txt").read().split()]
        continue
    mine.append(next(cell for cell in cells if cell not in mine + theirs))
    with open(f"{{me}}moves.txt", "a") as file:
        print(me + mine[-1], file=file)
print("win" if has_line(mine) else "lose" if has_line(theirs) else "draw")
"""


def homework(mark="sys.argv[3]", k="int(sys.argv[2])"):
    return HOMEWORK.format(usage=f"int(sys.argv[1]), {k}, {mark}")


# A Gomocup engine that takes the first free cell, and does not know `ABOUT`.
ENGINE = """
import sys
free, is_reading_board = [], False
for line in sys.stdin.buffer:
    word, _, rest = line.decode().{strip}.partition(" ")
    if word == "START":
        free = [f"{{x}},{{y}}" for x in range(int(rest)) for y in range(int(rest))]
        print("OK", flush=True)
    elif word in ("BEGIN", "TURN", "DONE"):
        free = [cell for cell in free if cell != rest]
        is_reading_board = False
        print(free.pop(0), flush=True)
    elif word == "BOARD" or is_reading_board:
        free = [cell for cell in free if cell != word[:-2]]
        is_reading_board = True
    elif word == "END":
        break
    elif word != "INFO":
        print("ERROR unknown command", flush=True)
"""
# It cannot read a CR, answers `INFO` with `ERROR`, and exits at `ABOUT`.
FRAIL_ENGINE = (
    ENGINE.format(strip="rstrip('\\n')")
    .replace('word == "END"', 'word in ("END", "ABOUT")')
    .replace('elif word != "INFO"', "else")
)
GOMOKU = '[[phase]]\ngame = "ttt"\nsize = 20\nk = 5\ngames = 2\nturn_ms = 3000\ninit_ms = 20000\n'


def test_the_trial_finds_each_programs_arguments_and_checks_its_last_line(assignment):
    programs = {
        "Ada": homework(),
        "Bob": homework("sys.argv[3][1]"),
        "Cy": homework("{'X': 'x', 'O': 'o'}[sys.argv[3]]"),
        "Di": homework("sys.argv[2].split('=')[1]", k="3").replace('print("win" if', "(1 if"),
    }
    phase = '[[phase]]\ngame = "ttt"\ngames = 2\nturn_ms = 3000\n'
    hosted = 'protocol = "files"\nargs = ["{size} {k} [{mark}]", "{size} --mark={mark}"]'
    assignment.write({name: {"ttt.py": text} for name, text in programs.items()}, phase, hosted)
    assignment.run()
    for row in assignment.sheet("standings.csv").values():
        assert (row["played"], row["faults"]) == ("6", "0")
    logs = {name: assignment.admin("logs", "hw5", name) for name in programs}
    assert "arguments `{size} {k} {mark}`" in logs["Ada"] and "arguments `" not in logs["Bob"]
    assert "printed the right last line" in logs["Ada"] and "printed nothing" in logs["Di"]


def test_check_plays_a_move_file_program_to_the_end(assignment):
    assignment.write_files("sound", {"ttt.py": homework("sys.argv[3][1]")})
    assert "all 5 cases passed" in assignment.call("check", "sound").stdout
    assignment.write_files(".", {"ttt.py": homework().replace('"lose"', '"loss"')})
    shown = assignment.call("check", "files:python3 ttt.py", status=1).stdout
    assert "must lose: it printed `loss` as its last line, which should be `lose`" in shown
    shown = assignment.call("check", "python3 ttt.py", status=1).stdout
    assert "it plays through move files" in shown and "files:./program" in shown


def test_gomocup_engines_are_hosted_and_another_protocol_is_named(assignment):
    programs = {
        "Ada": {"pbrain.py": ENGINE.format(strip="strip()")},
        "Bob": {"pbrain.py": FRAIL_ENGINE},
        "Cy": agent("pass"),
        "Di": {"ttt.py": homework()},
        "Ed": {"pbrain.py": ENGINE.format(strip="strip()"), "agent.toml": 'protocol = "stdio"'},
        "Flo": {"pbrain.py": "input()\nprint('OK', flush=True)\nwhile 'INFO' not in input(): pass"},
    }
    assignment.write(programs, GOMOKU, 'protocol = "gomocup"')
    assignment.run()
    for name in ["Ada", "Bob"]:
        row = assignment.sheet("standings.csv")[name]
        assert (row["played"], row["faults"]) == ("2", "0")
    assert "LF with no CR" in assignment.admin("logs", "hw5", "Bob")
    rows = assignment.sheet("submissions.csv")
    for name, protocol in {"Cy": "stdio", "Di": "files", "Ed": "gomocup"}.items():
        assert f'set `protocol = "{protocol}"`' in rows[name]["detail"]
    assert "it had just been sent `INFO rule 0`, " in rows["Flo"]["detail"]
    assignment.write_files("submissions/Bob", {"agent.toml": 'protocol = "gomocup"'})
    assert "all 3 cases passed" in assignment.call("check", "submissions/Bob").stdout
