"""A tournament owns its tools, so that no shell and no machine changes a grade."""

import shutil
import subprocess
from pathlib import Path

from harness.assignment import by_name, graded_gauntlet
from harness.made_up_class import agent

GAUNTLET = graded_gauntlet("tsuro", 100)
PYTHON = Path("/usr/bin/python3").resolve()


def make_environment(folder):
    """A virtual environment as uv or pyenv makes one: its Python is a few links away, outside /usr.

    Returns its folder for packages.
    """
    base = folder / "pythons/3.x.1"
    (base / "bin").mkdir(parents=True)
    shutil.copy(PYTHON, base / "bin")
    (base / "bin/python3").symlink_to(PYTHON.name)
    (base / "lib").symlink_to("/usr/lib")
    (folder / "pythons/3.x").symlink_to("3.x.1")
    python = folder / "pythons/3.x/bin/python3"
    subprocess.run([python, "-m", "venv", "--without-pip", folder / "class"], check=True)
    subprocess.run(["chmod", "-R", "a+rX", folder / "pythons", folder / "class"], check=True)
    return next((folder / "class/lib").glob("python3*/site-packages"))


def install(packages, name):
    (packages / f"{name}.py").write_text("")
    (packages / f"{name}.py").chmod(0o644)


def put_python(assignment, script):
    """A `python3` in the folder `tools`, which runs `script` before the real one."""
    text = f'#!/bin/sh\n{script}\nexec {PYTHON} "$@"\n'
    assignment.write_files("tools/bin", {"python3": text})
    subprocess.run(["chmod", "-R", "a+rx", assignment.folder / "tools"], check=True)


def totals(assignment):
    return {name: row["total"] for name, row in assignment.sheet("grades.csv").items()}


def test_a_new_shell_has_the_first_ones_tools_for_an_appeal_and_a_rebuild(assignment):
    packages = make_environment(assignment.folder)
    install(packages, "first")
    programs = {"Ada": agent("pass", "import first"), "Bob": agent("pass", "import second")}
    assignment.write(programs, GAUNTLET)
    assignment.env["TURNSTONE_TOOLS"] = str(assignment.folder / "class")
    assignment.run()
    assert totals(assignment) == {"Ada": "100", "Bob": ""}

    del assignment.env["TURNSTONE_TOOLS"]
    assert f"tools: {assignment.folder}/class; python3 3." in assignment.admin("status", "hw5")
    assignment.admin("rematch", "hw5", "Ada", "--all")
    assignment.write_files("appeal", agent("pass", "import first  # again"))
    assignment.admin("import", "hw5", "appeal", "--entrant", "Ada")
    install(packages, "second")
    assignment.admin("rebuild", "hw5", "Bob")
    assignment.run()
    assert totals(assignment) == {"Ada": "100", "Bob": "100"}
    results = [result for record in assignment.records() for result in record["results"]]
    assert len(results) == 16 and not any(result.get("fault") for result in results)


def test_a_class_that_lacks_a_library_plays_after_a_rebuild(assignment):
    packages = make_environment(assignment.folder)
    assignment.write({"Ada": agent("pass", "import first")}, GAUNTLET, 'tools = "class"')
    assert "run `rebuild`" in assignment.run().stderr
    install(packages, "first")
    said = assignment.call("tournament", "--data", "results/data", "rebuild", "hw5").stderr
    assert "Ada: ready" in said
    assignment.run()
    assert totals(assignment) == {"Ada": "100"}


def test_a_broken_or_another_python_is_the_hosts_fault_and_is_named(assignment):
    assignment.write({"Ada": agent("pass")}, GAUNTLET, 'tools = ["tools"]')
    broken = '[ "$1" = --version ] || { echo no encodings >&2; exit 1; }'
    put_python(assignment, broken)
    said = assignment.run(status=1).stderr
    assert "the unchanged python starter cannot play" in said and "no encodings" in said
    assert by_name(assignment.admin("submissions", "hw5"))["Ada"]["state"] == "building"
    put_python(assignment, "")
    assignment.run()

    put_python(assignment, broken)
    assignment.admin("rematch", "hw5", "Ada", "--all", status=1)
    assert "the unchanged python starter cannot play" in assignment.admin("log", "hw5")
    put_python(assignment, '[ "$1" = --version ] && echo Python 3.99.1 && exit')
    assert "`python3` is 3.99.1, but the tournament has used 3." in assignment.run(status=1).stderr
    assignment.admin("rebuild", "hw5", "--new-versions")
    assignment.run()
    assert totals(assignment) == {"Ada": "100"}
    assert assignment.sheet("standings.csv")["Ada"]["faults"] == "0"


def test_tools_that_would_show_private_files_or_are_not_there_are_refused(assignment):
    (assignment.folder / "results").mkdir()
    (assignment.folder / "moved/bin").mkdir(parents=True)
    (assignment.folder / "moved/bin/python3").symlink_to("/opt/gone/bin/python3")
    for tools, words in [
        (".", "every program could read"),
        ("results", "every program could read the database"),
        ("mistyped", '`tools` has "mistyped"'),
        ("~/class", "with no `~`"),
        ("moved", "moved/bin/python3 is a broken link"),
    ]:
        assignment.write({"Ada": agent("pass")}, GAUNTLET, f'tools = "{tools}"')
        assert words in assignment.run(status=1).stderr, tools
