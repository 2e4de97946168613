"""Builds each starter twice, in temporary folders: as it ships, and with a driver as its agent.

Given the one argument `rules`, a driver answers questions about the rules, a line for a line.
Otherwise it is a probe: an agent that prints what it is told, plays the first legal move, and
throws if there is none.
"""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

# In importlib mode, pytest does not put a test's folder on the path.
sys.path.insert(0, str(Path(__file__).parent))
from starter_kit import ROOT, Mock, Program

# The agent file, the one command, and the programs that the command needs.
STARTERS = {
    "cpp": ("agent.cpp", ("sh", "run.sh"), ["c++"]),
    "java": ("Agent.java", ("sh", "run.sh"), ["java", "javac", "jar"]),
    "javascript": ("agent.js", ("node", "agent.js"), ["node"]),
    "python": ("agent.py", (sys.executable, "agent.py"), []),
}


def build(language, folder, *, driver):
    agent_file, (runner, script), tools = STARTERS[language]
    for tool in tools:
        assert shutil.which(tool), f"install `{tool}`, which the {language} starter needs"
    shutil.copytree(ROOT / "starters" / language, folder)
    if driver:
        shutil.copy(Path(__file__).parent / "drivers" / agent_file, folder)
    command = [runner, str(folder / script)]
    # Unoptimised C++ builds in half the time.
    env = {**os.environ, "CXXFLAGS": "-O0 -D_GLIBCXX_ASSERTIONS"}
    built = subprocess.run(command, input="", capture_output=True, text=True, env=env, timeout=600)
    assert built.returncode == 0, f"the {language} starter does not build:\n{built.stderr}"
    assert built.stdout == "", "the build wrote where the replies go"
    return command


def build_all(folder, *, driver):
    with ThreadPoolExecutor(2) as pool:
        builds = {name: pool.submit(build, name, folder / name, driver=driver) for name in STARTERS}
    return {name: command.result() for name, command in builds.items()}


@pytest.fixture(scope="session")
def starter_commands(tmp_path_factory):
    return build_all(tmp_path_factory.mktemp("starters") / "my agents", driver=False)


@pytest.fixture(scope="session")
def driver_commands(tmp_path_factory):
    return build_all(tmp_path_factory.mktemp("drivers"), driver=True)


@pytest.fixture(params=STARTERS)
def language(request):
    return request.param


@pytest.fixture
def launch(tmp_path):
    programs = []

    def start(command, *args, **options):
        programs.append(Program([*command, *map(str, args)], tmp_path, **options))
        return programs[-1]

    yield start
    for program in programs:
        program.stop()


@pytest.fixture
def starter(launch, starter_commands, language):
    return lambda *args, **options: launch(starter_commands[language], *args, **options)


@pytest.fixture
def probe(launch, driver_commands, language):
    return lambda *args, **options: launch(driver_commands[language], *args, **options)


@pytest.fixture
def mock():
    with Mock() as server:
        yield server
