"""What only the Python starter has."""

import ast
import json
import os
import shutil
import subprocess
import sys

import pytest
from starter_kit import ROOT, encode, start, turn

STARTER = ROOT / "starters/python"


@pytest.fixture
def write_agent(tmp_path):
    """Gives the command of a starter whose `choose` has this body."""
    shutil.copytree(STARTER, tmp_path, dirs_exist_ok=True)

    def write(body, before="", after=""):
        (tmp_path / "agent.py").write_text(
            f"{before}\nimport turnstone\n{after}\n"
            f"class Mine(turnstone.Agent):\n    def choose(self, turn):\n        {body}\n"
            "turnstone.run('mine', Mine, {'max_depth': 3, 'prune': True})\n"
        )
        return [sys.executable, "agent.py"]

    return write


def test_it_imports_only_the_standard_library():
    imported = set()
    for file in STARTER.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                imported |= {name.name.split(".")[0] for name in node.names}
            elif isinstance(node, ast.ImportFrom) and node.level == 0:
                imported.add(node.module.split(".")[0])
    assert imported - sys.stdlib_module_names == {"client", "rules", "turnstone"}


def test_numpys_numbers_go_out_as_plain_ones(write_agent, launch):
    body = "turn.report(numpy.float32(0.5), numpy.int8(2)); return dict(zip(['row', 'col'], cell))"
    agent = launch(write_agent(body, after="import numpy; cell = numpy.array([0, 2])"))
    reply = json.loads(agent.finish(0, start(1), turn(2))[0].splitlines()[1])
    assert (reply["move"], reply["info"]) == ({"row": 0, "col": 2}, {"value": 0.5, "depth": 2})


def test_a_move_may_have_other_forms_and_what_is_no_move_is_quoted(write_agent, launch):
    moves = [
        "moves.Cell(0, 2)",
        "(0, 2)",
        "[numpy.int64(0), 2]",
        "numpy.array([0, 2])",
        "collections.namedtuple('Mine', 'col row')(2, 0)",
    ]
    others = ["None", "(-1e999, None)", "(1, {'row': 0})", "(0.5, 2)", "'02'", "2", "{'row': {0}}"]
    library = f"sys.path.append({str(ROOT / 'python/turnstone_games')!r}); import moves"
    values = f"import collections, numpy, sys; {library}; left = [{', '.join(moves + others)}]"
    turns = [turn(2 + index) for index in range(len(moves + others))]
    out, err = launch(write_agent("return left.pop(0)", after=values)).finish(0, start(1), *turns)
    sent = [json.loads(line)["move"] for line in out.splitlines()[1:]]
    assert sent == [{"row": 0, "col": 2}] * len(moves) + [repr(eval(text)) for text in others]
    assert "`choose` must return only the move, and not a value with it" in err


def test_a_pool_of_processes_is_not_taken_for_a_late_program(write_agent, launch):
    body = "pool = Pool(1); pool.map(abs, [1]); pool.terminate(); return turn.legal[0]"
    agent = launch(write_agent(body, after="from multiprocessing.pool import Pool"))
    assert agent.finish(0, start(1), turn(2))[1] == ""


def test_a_games_own_parameters_go_to_the_practice_table(write_agent, launch, mock):
    flags = "--game nim --param stones=9 --param most=2".split()
    launch(write_agent("pass"), "--server", mock.address, *flags)
    assert mock.accept().admit()[1]["table"] == {"game": "nim", "stones": 9, "most": 2}


def test_printing_while_it_loads_costs_nothing(write_agent, turnstone, tmp_path):
    before = "print('loading', end='...', flush=True)"
    command = write_agent("return turn.legal[0]", before, "print('table\\n' * 9999)")
    flags = "random --game ttt --games 2 --init-ms 60000 --json".split()
    said = subprocess.run(
        [turnstone, "match", " ".join(command), *flags], cwd=tmp_path, capture_output=True
    )
    assert json.loads(said.stdout)["agents"][0]["faults"] == 0


def test_a_breakpoint_stops_in_a_saved_position(write_agent, tmp_path):
    (tmp_path / "lost.jsonl").write_bytes(encode(start(1), turn(2)))
    command = write_agent("breakpoint(); return turn.legal[0]")
    done = subprocess.run(
        [*command, *"--position lost.jsonl --max-depth 5 --no-prune".split()],
        cwd=tmp_path,
        env={**os.environ, "HOME": str(tmp_path)},
        input=b"p self.start.flags\ncontinue\n",
        capture_output=True,
    )
    assert b"{'max_depth': 5, 'prune': False}" in done.stdout, done.stderr
    assert done.stdout.endswith(b"{'row': 0, 'col': 2}\n")


def test_the_deadline_helper_goes_by_the_turns_own_limit(write_agent, launch):
    clock = "import time; now = [50.0]; time.monotonic = lambda: now[0]"
    step = "now.append(now.pop() + 0.01)"
    body = f"return sum(not ({step} or turn.should_stop()) for _ in range(20)), 0"
    out, _ = launch(write_agent(body, before=clock)).finish(0, start(1), turn(2))
    # 80% of 99 ms has room for seven steps of 10 ms.
    assert json.loads(out.splitlines()[1])["move"]["row"] == 7
