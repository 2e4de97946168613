"""No top-level module of a crate is in an import circle, and the server's layers point downward."""

import re
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SOURCES = sorted([*ROOT.glob("*/src/lib.rs"), *ROOT.glob("examples/*/src/main.rs")])
# A folder may use only those after it.
SERVER_LAYERS = "listener web services tournaments workers lobby matches session net".split()

NOT_CODE = re.compile(r"""//[^\n]*|r(#+)".*?"\1|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'""", re.DOTALL)


def code_of(file):
    """The file without its comments, its literals, and the unit tests at its foot."""
    return re.split(r"#\[cfg\(test\)\]\s*mod \w+ \{", NOT_CODE.sub(" ", file.read_text()))[0]


def first_names(path):
    """The first name of each path in `a::b` or `{a::b, c::{d, e}}`, whatever follows it."""
    if not path.startswith("{"):
        return re.findall(r"^\w+", path)
    names, depth = [], 0
    for mark, name in re.findall(r"([{},])\s*(\w*)", path):
        depth += {"{": 1, "}": -1, ",": 0}[mark]
        if depth == 0:
            break
        if depth == 1 and name and mark != "}":
            names.append(name)
    return names


def imports(root):
    """Each top-level module, and those that it uses, directly or through the root's re-exports."""
    root_code = code_of(root)
    modules = re.findall(r"^(?:pub )?mod (\w+);", root_code, re.MULTILINE)
    home = {module: module for module in modules}
    for module, items in re.findall(r"^(?:pub )?use (?:self::)?(\w+)([^;]*);", root_code, re.M):
        for item in re.findall(r"(\w+)\s*(?:[,}]|$)", items):
            home.setdefault(item, module)
    # Anything but a constant that the root itself defines may use any module.
    for item in re.findall(r"^(?:pub\S* )?(?:fn|struct|enum|trait) (\w+)", root_code, re.M):
        home[item] = root.stem
    graph = {root.stem: set(modules)}
    for module in modules:
        used = set()
        for file in [*root.parent.glob(f"{module}.rs"), *root.parent.glob(f"{module}/**/*.rs")]:
            if file.name == "tests.rs":
                continue
            depth = len(file.relative_to(root.parent).parts) - (file.name == "mod.rs")
            code = code_of(file)
            for found in re.finditer(rf"(?<![\w:])(?:crate::|(?:super::){{{depth}}})", code):
                used.update(home.get(name) for name in first_names(code[found.end() :]))
        graph[module] = used & (set(modules) | {root.stem}) - {module}
    return graph


def circle(graph):
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1]
    return None


@pytest.mark.parametrize("root", SOURCES, ids=lambda root: root.parent.parent.name)
def test_no_module_is_in_an_import_circle(root):
    assert circle(imports(root)) is None


def test_the_servers_layers_use_only_those_below():
    graph = imports(ROOT / "server/src/lib.rs")
    assert "session" in graph["matches"]
    for module in graph.keys() - {"lib"}:
        place = SERVER_LAYERS.index(module) if module in SERVER_LAYERS else len(SERVER_LAYERS)
        assert not graph[module] & set(SERVER_LAYERS[:place]), module


@pytest.mark.parametrize(
    ("line", "is_circle"),
    [
        ("use crate::a::One;", True),
        ("use crate::{LIMIT, b::{X, Y}, One};", True),
        ("fn f() { super::super::a::go() }", True),
        ("use crate::Whole;", True),
        ('use super::a; use crate::LIMIT; const S: &str = "crate::a"; // crate::a', False),
    ],
)
def test_a_circle_is_found_however_it_is_written(tmp_path, line, is_circle):
    (tmp_path / "b").mkdir()
    root = "mod a;\nmod b;\npub use a::{One, Two};\npub const LIMIT: u8 = 1;\npub struct Whole;"
    (tmp_path / "lib.rs").write_text(root)
    (tmp_path / "a.rs").write_text("use crate::b::X;")
    (tmp_path / "b/inner.rs").write_text(line)
    assert (circle(imports(tmp_path / "lib.rs")) is not None) == is_circle
