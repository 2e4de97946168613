"""A program with one more game, examples/connect-four, used as add-a-rust-game.md says."""

import csv
import json
import os
from pathlib import Path

import pytest
from playwright.sync_api import expect

ROOT = Path(__file__).parents[2]
LONG_CLOCKS = "init_ms = 60000\nturn_ms = 60000\n"
FIRST_MOVE_AGENT = """
import json, sys
for line in sys.stdin:
    message = json.loads(line)
    if message["type"] == "start":
        print(json.dumps({"type": "ready", "id": message["id"]}), flush=True)
    if message["type"] == "turn":
        reply = {"type": "move", "id": message["id"], "move": message["legal"][0]}
        print(json.dumps(reply), flush=True)
"""


@pytest.fixture(scope="session")
def stock():
    """The program that lacks the game."""
    return Path(os.environ.get("TURNSTONE_BIN", ROOT / "target/debug/turnstone")).resolve()


@pytest.fixture(scope="session")
def turnstone():
    path = ROOT / "target/debug/examples/connect_four"
    assert path.exists(), f"there is no {path}; run `scripts/test` first"
    return path


@pytest.fixture
def run(assignment):
    def run(*args, program=None, status=0):
        done = assignment.call(*args, program=program, status=status)
        return done.stderr if status else done.stdout

    return run


def test_a_match_is_recorded_verified_drawn_and_reviewed(run, stock, tmp_path, page):
    options = "--param rows=5 --param cols=9 --games 20 --nodes 1 --seed 1 --record games --json"
    report = json.loads(run("match", "greedy", "random", *options.split()))
    assert report["agents"][0]["score"] >= 0.8
    file = min((tmp_path / "games").iterdir())
    record = json.loads(file.read_text())
    assert record["setup"] == {"rows": 5, "cols": 9}
    assert run("replay", "--verify", file).startswith("ok: connect-four match")
    assert ". . . . . . . . .\n" in run("replay", file)
    reviews = json.loads(run("review", file, "--time-ms", "1", "--json"))["seats"]
    assert sum(len(review["moves"]) for review in reviews) == len(record["steps"])

    run("replay", file, "--html", "replay.html")
    page.goto((tmp_path / "replay.html").as_uri())
    expect(page.locator("h1")).to_contain_text("Connect Four")
    expect(page.locator(".board .paper")).to_have_count(45)
    expect(page.locator(".board .piece")).to_have_count(len(record["steps"]))

    for args in (["replay"], ["replay", "--verify"], ["replay", "--html", "x.html"], ["review"]):
        error = run(*args, file, program=stock, status=1)
        assert 'the game "connect-four", which this program lacks' in error


def test_a_wrong_parameter_is_named(run, tmp_path):
    def refusal(*flags):
        return run("match", "greedy", "random", *flags, status=2)

    assert "`rows` must be 4 to 20 in connect-four, not 3" in refusal("--param", "rows=3")
    assert '(did you mean "rows"?)' in refusal("--param", "row=5")
    assert "connect-four has no `size`" in refusal("--size", "5")
    for table, error in [
        ('game = "connect-four"\nrow = 5', "line 4: unknown key `row`"),
        ('game = "connect-four"\nrows = "5"', "line 4: `rows` must be a whole number, 4 to 20"),
        ('game = "tsuro"\nrows = 5', "line 4: tsuro has no `rows`"),
    ]:
        (tmp_path / "a.toml").write_text(f'[[lobby]]\nname = "a"\n{table}\n')
        assert error in run("serve", "--config", "a.toml", status=1)
        (tmp_path / "a.toml").write_text(f'name = "a"\n[[phase]]\n{table}\n')
        (tmp_path / "b.toml").write_text('roster = "a.csv"\n' + (tmp_path / "a.toml").read_text())
        assert error.replace("line 4", "line 5") in run("tournament", "create", "b.toml", status=1)


def test_check_and_schema_know_the_game(run, tmp_path):
    (tmp_path / "first.py").write_text(FIRST_MOVE_AGENT)
    command = ["check", "python3 first.py", "--game", "connect-four", "--init-ms", "60000"]
    assert "ok    connect-four, a whole match in seat 1" in run(*command)
    moves = json.loads(run("schema"))["$defs"]["Move"]["anyOf"]
    assert {"$ref": "#/$defs/ConnectFourMove"} in moves


def test_a_lobby_has_its_own_rows_and_cols(serve, scripted_agent, page, tmp_path):
    lobby = 'name = "wide"\ngame = "connect-four"\nrows = 4\ncols = 10\nbots = ["greedy"]\n'
    (tmp_path / "class.toml").write_text(f"{LONG_CLOCKS}[[lobby]]\n{lobby}fill_ms = 0\n")
    host = serve("--config", "class.toml")
    ada = scripted_agent(host, "ada", lobby="wide")
    match = ada.ready()
    assert len(ada.move()["legal"]) == 10
    page.goto(host.url)
    expect(page.locator("#lobbies")).to_contain_text("Connect Four rows 4, cols 10")
    page.goto(f"{host.url}/matches/{match}")
    expect(page.locator(".moves")).to_contain_text("ada drops a disc in col 0")


def test_a_tournament_is_played_and_only_this_program_verifies_it(
    serve, run, turnstone, stock, tmp_path
):
    phase = f'[[phase]]\ngame = "connect-four"\nrows = 5\ngames = 4\n{LONG_CLOCKS}'
    settings = f'roster = "a.txt"\nbaselines = ["random"]\n{phase}{phase}format = "knockout"\n'
    for name in ("cup", "later"):
        (tmp_path / f"{name}.toml").write_text(f'name = "{name}"\n{settings}')
    (tmp_path / "a.txt").write_text("name\nada\n")
    assert "connect-four" in run("tournament", "create", "cup.toml", "--dry-run")
    host = serve()
    run("tournament", "create", "later.toml")
    run("tournament", "start", "later")
    (ada,) = csv.DictReader(run("tournament", "create", "cup.toml").splitlines())
    run("tournament", "start", "cup")
    run("connect", "greedy", "--server", host.address, "--lobby", "cup", "--token", ada["token"])
    assert run("tournament", "verify", "cup").startswith("ok: 8 matches")
    export = run("tournament", "export", "cup", "--json")
    assert json.loads(export)["records"][0]["setup"] == {"rows": 5, "cols": 7}
    (tmp_path / "cup.json").write_text(export)
    error = run("tournament", "verify", "--file", "cup.json", program=stock, status=1)
    assert "which this program lacks" in error

    # Next year's program still opens this year's store.
    grades = run("tournament", "export", "cup")
    host.kill()
    assert serve(program=stock).url
    assert run("tournament", "export", "cup", program=stock) == grades
    assert 'this program lacks the game "connect-four"' in run("tournament", "status", "later")
    assert "this program lacks" in run("tournament", "start", "later", status=1)


@pytest.mark.parametrize("has_picker", [True, False])
def test_a_person_plays(serve, page, has_picker):
    host = serve()
    if not has_picker:
        default = f"{host.url}/assets/default-picker.js"
        page.route("**/games/connect-four.js", lambda route: route.continue_(url=default))
    page.goto(f"{host.url}/play")
    page.get_by_label("Game").select_option("connect-four")
    expect(page.get_by_label("Board size")).to_be_hidden()
    expect(page.get_by_label("Columns")).to_have_value("7")
    page.get_by_label("Columns").fill("5")
    page.get_by_label("Against").select_option("greedy")
    page.get_by_role("button", name="Play").click()
    expect(page.locator(".picker button")).to_have_text([f"col {col}" for col in range(5)])
    if has_picker:
        hole = page.locator(".board .paper").nth(3).bounding_box()
        page.mouse.click(hole["x"] + hole["width"] / 2, hole["y"] + hole["height"] / 2)
    else:
        page.get_by_role("button", name="col 3").click()
    expect(page.locator(".moves")).to_contain_text("human drops a disc in col 3")
    replay = page.get_by_role("link", name="Replay and review")
    while True:
        expect(page.locator(".picker").or_(replay)).to_be_visible()
        if replay.is_visible():
            break
        picker = page.locator(".picker").element_handle()
        page.locator(".picker button").first.click()
        picker.wait_for_element_state("hidden")
    replay.click()
    expect(page.locator(".result").first).to_be_visible()
