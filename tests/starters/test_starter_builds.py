"""`run.sh` and the server build the same program from the same folder.

Each program prints what its sources, resources and settings add up to, and exits. One folder holds
many cases, since a build takes seconds.
"""

import shutil
import subprocess
import zipfile

import pytest
from starter_kit import ROOT, TIMEOUT_S

BROKEN = "This does not compile."


@pytest.fixture
def folder(tmp_path, language):
    return shutil.copytree(ROOT / "starters" / language, tmp_path / "my agent")


def write(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, encoding="utf-8")


@pytest.fixture
def check_both(turnstone, folder):
    """Checks that the program prints `expected`, from `run.sh` and then as a submission."""

    def check(expected):
        submit = [turnstone, "match", ".", "random", *"--game ttt --games 2 --jobs 1".split()]
        for command in (["sh", "run.sh"], [*submit, "--init-ms", "60000", "--no-sandbox"]):
            done = subprocess.run(
                command, cwd=folder, input="", capture_output=True, text=True, timeout=5 * TIMEOUT_S
            )
            assert f"<{expected}>" in done.stdout + done.stderr, done.stdout + done.stderr

    return check


JAVA_MAIN = """
public class NAME {
    public static void main(String[] args) throws Exception {
        System.err.println("<" + String.join(" ", PARTS) + ">");
        if (args.length > 9) Turnstone.run(args, "mine", start -> null);
    }

    static String resource(String name) throws Exception {
        return new String(NAME.class.getResourceAsStream(name).readAllBytes());
    }
}
"""


@pytest.mark.parametrize("language", ["java"])
def test_java_with_packages_resources_jars_and_leftovers(folder, check_both, tmp_path):
    write(
        tmp_path, {"Packed.java": 'package lib; public class Packed { public String s = "jar"; }'}
    )
    subprocess.run(["javac", "-d", ".", "Packed.java"], cwd=tmp_path, check=True)
    (folder / "lib").mkdir()
    with zipfile.ZipFile(folder / "lib/my lib.jar", "w") as jar:
        jar.write(tmp_path / "lib/Packed.class", "lib/Packed.class")
    parts = (
        "Helper.S, Deep.S, stray.Stray.S, Inner.S, new lib.Packed().s, "
        'Class.forName("Late").getName(), resource("/top.txt"), resource("/maven.txt")'
    )
    main = JAVA_MAIN.replace("NAME", "Agent").replace("PARTS", parts)
    files = {
        "Agent.java": "\ufeffimport search.*;\r\n" + main,
        "Helper.java": 'class Helper { static String S = "helper"; }',
        "old/Helper.java": 'class Helper { static String S = "old"; }',
        "search/Deep.java": 'package search; public interface Deep { String S = "deep"; }',
        "old/Deep.java": 'package search; public interface Deep { String S = "old"; }',
        "misc/Stray.java": 'package stray; public interface Stray { String S = "stray"; }',
        "Several.java": 'class Inner { static String S = "inner"; }',
        "src/Late.java": "class Late {}",
        "Scratch.java": "class Scratch { " + BROKEN,
        "src/test/java/AgentTest.java": "import org.junit.Test; class AgentTest { Agent a; }",
        "top.txt": "top",
        "src/main/resources/maven.txt": "maven",
    }
    write(folder, files)
    check_both("helper deep stray inner jar Late top maven")


@pytest.mark.parametrize("language", ["java"])
def test_java_whose_main_class_has_another_name_and_a_package(folder, check_both):
    (folder / "Agent.java").unlink()
    main = JAVA_MAIN.replace("NAME", "Bot").replace("PARTS", '"" + Rules.other((char) 120)')
    write(folder, {"src/main/java/edu/ada/Bot.java": "package edu.ada;" + main})
    check_both("o")


CPP_FILES = {
    # A small header takes the place of the starter's, which takes long to compile.
    "turnstone.hpp": "inline int run(int status) { return status; }",
    "agent.cpp": """#include <cstdio>
#include "turnstone.hpp"
#include "deep.h"
#include <lib/far.hpp>
#include "inline.cpp"
#ifndef SETTING
#define SETTING "none"
#endif
extern "C" const char* plain();
const char* beside();
int main() {
    std::fprintf(stderr, "<%s %s %s %s %s %s>\\n",
                 beside(), deep(), FAR, included(), plain(), SETTING);
    return run(0);
}
""",
    "my helper.cc": 'const char* beside() { return "beside"; }',
    "inline.cpp": 'const char* included() { return "included"; }',
    "plain.c": 'const char* plain(void) { const char* class = "c"; return class; }',
    "include/deep.h": "const char* deep();",
    "search/deep.cpp": '#include "deep.h"\nconst char* deep() { return "deep"; }',
    "old/deep.cpp": '#include "deep.h"\nconst char* deep() { return "old"; }',
    "vendor/lib/far.hpp": '#define FAR "far"',
    "tune.cpp": "int main() {}",
    "deep_test.cpp": "#include <gtest/gtest.h>",
    "notes/scratch.cpp": BROKEN,
}
STARTERS_CMAKE = (ROOT / "starters/cpp/CMakeLists.txt").read_text()
SETTING = 'target_compile_definitions(NAME PRIVATE SETTING="cmake")\n'
OWN_CMAKE = """cmake_minimum_required(VERSION 3.25)
project(bot C CXX)
add_library(search search/deep.cpp plain.c)
target_include_directories(search PUBLIC include vendor)
add_executable(bot agent.cpp "my helper.cc")
target_link_libraries(bot search)
add_executable(bot_tests tune.cpp)
"""
MAKEFILE = """bot: plain.o
\tc++ -DSETTING='"make"' -Iinclude -Ivendor agent.cpp my*.cc search/deep.cpp plain.o -o bot
"""


@pytest.mark.parametrize("language", ["cpp"])
@pytest.mark.parametrize(
    ("build_files", "setting"),
    [
        ({}, "none"),
        ({"CMakeLists.txt": STARTERS_CMAKE + SETTING.replace("NAME", "agent")}, "cmake"),
        ({"CMakeLists.txt": OWN_CMAKE + SETTING.replace("NAME", "bot")}, "cmake"),
        ({"Makefile": MAKEFILE}, "make"),
    ],
    ids=["unchanged CMakeLists", "edited CMakeLists", "own CMakeLists", "Makefile"],
)
def test_cpp(folder, check_both, build_files, setting):
    write(folder, CPP_FILES | build_files)
    check_both(f"beside deep far included c {setting}")


def test_run_sh_knows_the_unedited_cmake_file():
    checksum = subprocess.check_output("cksum", input=STARTERS_CMAKE, text=True).strip()
    assert f"unedited='{checksum}'" in (ROOT / "starters/cpp/run.sh").read_text()
