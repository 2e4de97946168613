"""Builds each starter twice, in temporary folders: as it ships, and with a driver as its agent.

Given the one argument `rules`, a driver answers questions about the rules, a line for a line.
Otherwise it is a probe: an agent that prints what it is told, plays the first legal move, and
throws if there is none. Its flag `--act` makes it do something else on its turn.
"""

import functools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

# In importlib mode, pytest does not put a test's folder on the path.
sys.path.insert(0, str(Path(__file__).parent))
from starter_kit import ROOT, Mock, Program, build_once

# The agent file, the one command, and the programs that the command needs.
STARTERS = {
    "cpp": ("agent.cpp", ("sh", "run.sh"), ["c++"]),
    "java": ("Agent.java", ("sh", "run.sh"), ["java", "javac", "jar"]),
    "javascript": ("agent.js", ("node", "agent.js"), ["node"]),
    "python": ("agent.py", (sys.executable, "agent.py"), []),
}


def build(language, folder, *, driver):
    """Builds a starter in `folder`, unless that is done, and returns its command."""
    agent_file, (runner, script), tools = STARTERS[language]
    command = [runner, str(folder / script)]

    def copy_and_run():
        for tool in tools:
            assert shutil.which(tool), f"install `{tool}`, which the {language} starter needs"
        shutil.copytree(ROOT / "starters" / language, folder)
        if driver:
            shutil.copy(Path(__file__).parent / "drivers" / agent_file, folder)
        # Unoptimised C++ builds in half the time.
        env = {**os.environ, "CXXFLAGS": "-O0 -D_GLIBCXX_ASSERTIONS"}
        built = subprocess.run(command, input="", capture_output=True, text=True, env=env)
        assert built.returncode == 0, f"the {language} starter does not build:\n{built.stderr}"
        assert built.stdout == "", "the build wrote where the replies go"

    build_once(folder, copy_and_run)
    return command


@pytest.fixture(scope="session")
def build_folder(tmp_path_factory, worker_id):
    """One folder for the whole run, so that pytest's workers share what is built."""
    own = tmp_path_factory.getbasetemp()
    return own if worker_id == "master" else own.parent


@pytest.fixture(scope="session")
def starter_command(build_folder):
    """Gives the command of a language's starter as it ships, from a path with a space in it."""
    return lambda language: build(language, build_folder / "my agents" / language, driver=False)


@pytest.fixture(scope="session")
def driver_command(build_folder):
    """Gives the command of a language's starter with a driver as its agent."""
    return lambda language: build(language, build_folder / "drivers" / language, driver=True)


@pytest.fixture(scope="session")
def starter_commands(starter_command):
    return {language: starter_command(language) for language in STARTERS}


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
def starter(launch, starter_command, language):
    return functools.partial(launch, starter_command(language))


@pytest.fixture
def probe(launch, driver_command, language):
    return functools.partial(launch, driver_command(language))


@pytest.fixture
def mock():
    with Mock() as server:
        yield server
