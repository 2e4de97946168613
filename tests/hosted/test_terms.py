"""The terms on an assignment's page are those that its matches are played under."""

import html
import json
import re
import shlex
import shutil

from harness.assignment import ROOT, until
from harness.ladder import API
from harness.made_up_class import agent

PHASES = """
[[phase]]
format = "ladder"
game = "tsuro"
size = 4
games = 1
nodes = 30
clock_ms = 90000
init_ms = 20000
opponents = ["mcts"]
env = { STRATEGY = "fast" }

[[phase]]
game = "nim.py"
stones = 9
games = 2

[[phase]]
format = "positions"
game = "ttt"
positions = "secret.jsonl"
"""
PRINTS_LIMITS = "print('limits', os.getenv('MEMORY_MB'), os.getenv('STRATEGY'), file=sys.stderr)"


def test_the_pages_lines_play_under_the_assignments_conditions(ladder, assignment):
    shutil.copy(ROOT / "cli/tests/e2e/games/nim.py", assignment.folder)
    position = {"moves": "x1a o2b x1b", "best": "o1c", "note": "MARZIPAN"}
    (assignment.folder / "secret.jsonl").write_text(json.dumps(position))
    hw = ladder(phases=PHASES, hosted="memory_mb = 200")
    page = until(
        lambda: "<dt>Python</dt>" in (text := hw.request("/tournaments/hw5").text) and text
    )
    assert re.search(r"<code>python3</code> 3\.\d+", page)
    assert "1 test position" in page
    assert not re.search("MARZIPAN|x1a|best|moves", hw.request(f"{API}/terms/3").text)
    assert "MARZIPAN" not in page
    rules = hw.request(re.search(r'href="([^"]*/rules/2)"', page)[1])
    assert rules.text == (assignment.folder / "nim.py").read_text()
    (assignment.folder / "nim.py").unlink()

    def play(line, own):
        _, command, _, *rest = shlex.split(html.unescape(line))
        folder = assignment.folder / f"games-{own}"
        assignment.call(command, own, *rest, "--games", 1, "--record", folder)
        return json.loads(next(folder.glob("*.json")).read_text())

    tsuro, nim, _ = re.findall(r'<pre class="practice"[^>]*>(.*?)</pre>', page)
    assignment.write_files("ada", agent(PRINTS_LIMITS))
    hw.upload("Ada", agent(PRINTS_LIMITS))
    hw.until_idle()
    hosted = json.loads(hw.request(f"/api/matches/{hw.match_ids()[0]}").text)
    local = play(tsuro, "ada")
    assert local["limits"] == hosted["limits"] and local["setup"]["size"] == 4
    assert "limits 200 fast" in json.dumps(local["stderr"])
    assert play(nim, "random")["setup"]["params"]["stones"] == 9
