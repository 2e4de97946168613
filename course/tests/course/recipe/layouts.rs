//! Submissions with no `agent.toml`.

use turnstone_course::Files;

use super::{Listing, check, check_each, files, recipe, starter_text, starter_with, summary, text};

const PYTHON_MAIN: &str = "if __name__ == '__main__':\n    pass\n";
const CPP_MAIN: &str = "int main() {}\n";

#[test]
fn a_starter_is_found_at_any_depth_among_other_files() {
    let others = [("report.pdf", ""), ("plots/plot.py", PYTHON_MAIN), ("a/b/scratch.py", "def (")];
    for (language, parts) in [
        ("python", &["exec python3 \"$AGENT\"/a/b/agent.py", "./a/b/client/stdio.py"][..]),
        ("javascript", &["exec node \"$AGENT\"/a/b/agent.js", "--check ./a/b/rules.js"]),
        ("java", &[" Agent\n", "./a/b/client/Tls.java", "Gson]", "$GSON_JAR"]),
        ("cpp", &["./a/b/agent.cpp -o ./agent", "c++17", "NlohmannJson]"]),
        ("rust", &["./a/b/src/main.rs -o ./agent", "--edition=2024", "RustSdk]"]),
    ] {
        let found = summary(recipe(&starter_with(language, "a/b/", &others)));
        check(&found, parts);
        check(
            &found,
            &[&format!("language {language}\nStdio"), "cd \"$AGENT\"/a/b ", "!./a/b/scr"],
        );
    }
}

#[test]
fn the_library_is_added_to_the_file_that_a_student_edits() {
    for (language, original, name, parts) in [
        (
            "python",
            "agent.py",
            "hw5.py",
            &["<client/__init__.py>", "./rules.py", "!<agent.py>"][..],
        ),
        ("javascript", "agent.js", "agent-1.js", &["./client/stdio.js", "<package.json>"]),
        (
            "java",
            "Agent.java",
            "Agent-1.java",
            &["./Agent.java ./Rules.java", "renamed Agent-1.java to Agent.java"],
        ),
        ("cpp", "agent.cpp", "hw5.cc", &["<client/crash.hpp>", "<rules.hpp>", "NlohmannJson"]),
        ("rust", "src/main.rs", "main-1.rs", &["./main-1.rs", "RustSdk"]),
    ] {
        check(&summary(recipe(&files(&[(name, &starter_text(language, original))]))), parts);
    }
}

#[test]
fn a_library_file_that_the_student_edited_is_kept() {
    let agent = starter_text("python", "agent.py");
    for name in ["rules.py", "rules-1.py"] {
        let recipe = recipe(&files(&[("agent.py", &agent), (name, "MINE = 1\n")])).unwrap();
        assert_eq!(text(&recipe.files, "rules.py"), "MINE = 1\n");
    }
}

#[test]
fn of_two_agents_one_is_chosen_only_where_there_is_no_doubt() {
    let edited = &*(starter_text("python", "agent.py") + "# mine\n");
    let other = &*format!("{edited}# other\n");
    let importer = &*format!("import mine\n{edited}");
    let cases: &[(Listing, &[&str])] = &[
        (&[("mine.py", edited)], &["chose mine.py, and not agent.py", "run: python3 ./mine.py"]),
        (&[("own.py", "print('ready')")], &["chose own.py, and not agent.py"]),
        (
            &[("agent.py", edited), ("minimax_agent.py", other)],
            &["program: agent.py, minimax_agent.py"],
        ),
        (&[("agent.py", edited), ("agent-1.py", other)], &["program: agent-1.py, agent.py"]),
        (&[("agent.py", edited), ("v2/agent.py", edited)], &["program: agent.py, v2/agent.py"]),
        (
            &[("agent.py", edited), ("agent (1).py", edited)],
            &["chose agent.py, and not agent (1).py"],
        ),
        (&[("agent.py", edited), ("agent_old.py", other)], &["chose agent.py"]),
        (&[("agent.py", edited), ("build/lib/agent.py", other)], &["chose agent.py"]),
        (&[("agent.py", importer), ("mine.py", other)], &["chose agent.py"]),
    ];
    for (others, parts) in cases {
        check(&summary(recipe(&starter_with("python", "", others))), parts);
    }
    let java = starter_text("java", "Agent.java") + "// mine\n";
    let both = [("Agent.java", &*java), ("Deep.java", &java.replace("class Agent", "class Deep"))];
    check(&summary(recipe(&starter_with("java", "", &both))), &["program: Agent.java, Deep.java"]);
}

#[test]
fn a_program_is_found_under_the_names_that_students_give_it() {
    let notebook = r##"{"cells": [
        {"cell_type": "markdown", "source": ["def ("]},
        {"cell_type": "code", "source": "%%writefile search.py\nDEPTH = 1"},
        {"cell_type": "code", "source": ["!pip install a\n", "import search\n", "print('ready')"]}
    ]}"##;
    check_each(&[
        (&[("agent.py.txt", "print(1)")], &["renamed agent.py.txt to agent.py", "/agent.py\n"]),
        (&[("cafe\u{301}.py", "1")], &["<caf\u{e9}.py>"]),
        (&[("a.c", "#include \"b.h\"\nint main() {}"), ("B.h", "")], &["renamed B.h to b.h"]),
        (&[("a.py", "open('d/Book.txt')"), ("d/book.txt", "")], &["<d/Book.txt>"]),
        (&[("a.py", "print('ready')"), ("b.py", "def f():\n print('ready')")], &["/a.py\n"]),
        (&[("BOT.PY", "print(1)")], &["renamed BOT.PY to BOT.py"]),
        (&[("a.py", "1"), ("a.py.txt", "2")], &["ignored a.py.txt: there is also a.py"]),
        (&[("agent-1.toml", "run = 'ruby a.rb'")], &["run: ruby a.rb"]),
        (
            &[("ttt", "#!/usr/local/bin/python\nopen('xmoves.txt')"), ("t2.py", "'xmoves.txt'")],
            &["language python\nFiles", "run: python3 ./ttt '{size}'"],
        ),
        (&[("bot", "#!/usr/bin/env node\nprocess.stdin")], &["run: node ./bot\n"]),
        (&[("x", "#!/usr/bin/perl\nopen('xmoves.txt')")], &["language other\nFiles", "run: ./x "]),
        (
            &[("ttt", "#!/bin/sh\npython b.py"), ("a.py", PYTHON_MAIN), ("b.py", PYTHON_MAIN)],
            &["chose ttt", "run: ./ttt\n", "<.turnstone/bin/python>"],
        ),
        (&[("run", "#!/bin/sh\nturnstone match a b"), ("a.py", "1")], &["run: python3 ./a.py\n"]),
        (
            &[("hw.ipynb", notebook)],
            &["converted hw.ipynb to hw.py", "added search.py from", "hash ./hw.py ./search.py\n"],
        ),
        (&[("hw.ipynb", notebook), ("b.py", "print('ready')")], &["chose b.py, and not hw.ipynb"]),
    ]);
    let converted = recipe(&files(&[("hw.ipynb", notebook)])).unwrap().files;
    assert_eq!(
        text(&converted, "hw.py"),
        "pass  # !pip install a\nimport search\nprint('ready')\n"
    );
}

#[test]
fn a_data_file_loses_its_number_only_for_a_name_that_the_code_has() {
    for (code, name, expected) in [
        ("open('layer-1.json')", "layer-1.json", "<layer-1.json>"),
        ("open(f'layer-{n}.json')", "layer-1.json", "<layer-1.json>"),
        ("open('layer-1.json')", "layer-1-2.json", "<layer-1.json>"),
        ("open('layer.json')", "layer-1.json", "renamed layer-1.json to layer.json"),
        ("open('book.txt')", "book (2).txt", "<book.txt>"),
    ] {
        check(&summary(recipe(&files(&[("a.py", code), (name, "1")]))), &[expected]);
    }
}

#[test]
fn a_makefile_above_the_program_is_its_build() {
    check_each(&[
        (&[("Makefile", ""), ("a.c", CPP_MAIN)], &["build: make\n", "Program(\"make\")"]),
        (&[("d/Makefile", ""), ("d/src/a.c", CPP_MAIN)], &["build: make -C ./d\n"]),
        (&[("docs/Makefile", ""), ("a.c", CPP_MAIN)], &["!make"]),
        (&[("Makefile", ""), ("a.c", CPP_MAIN), ("b.c", CPP_MAIN)], &["build: make\n"]),
        (&[("Makefile", ""), ("a.go", "")], &["build: make\n", "language other"]),
    ]);
}

#[test]
fn a_cmake_project_is_built_by_cmake_unless_it_is_the_starters_own() {
    let cmake = ("CMakeLists.txt", "project(a)");
    check_each(&[
        (&[cmake, ("a.c", CPP_MAIN)], &["build: cmake --build ./build\n", "Program(\"cmake\")"]),
        (&[cmake, ("Makefile", ""), ("a.c", CPP_MAIN)], &["build: make\n", "!build: cmake"]),
        (&[cmake, ("a.py", "input()")], &["!cmake"]),
    ]);
    let own = starter_text("cpp", "CMakeLists.txt");
    let mine = starter_text("cpp", "agent.cpp") + "// mine";
    for (others, is_by_cmake) in [
        (&[("CMakeLists.txt", &*own.replace('\n', "\r\n"))][..], false),
        (&[("CMakeLists.txt", &*format!("{own}# mine"))], true),
        (&[("CMakeLists.txt", &*format!("{own}# mine")), ("mine.cpp", &*mine)], false),
        (&[("CMakeLists.txt", "add_executable(a mine.cpp)"), ("mine.cpp", &*mine)], true),
    ] {
        let summary = summary(recipe(&starter_with("cpp", "", others)));
        assert_eq!(summary.contains("build: cmake"), is_by_cmake, "{summary}");
    }
}

#[test]
fn a_script_is_checked_with_only_what_it_imports() {
    check_each(&[
        (&[("a.py", "print(1)")], &["/a.py\n", "!turnstone.py", "[Program(\"python3\")]"]),
        (
            &[
                ("a.py", "import sys, b as c\nfrom p.q import (\n r,\n)\n# import junk\nsys.stdin"),
                ("b.py", PYTHON_MAIN),
                ("p/__init__.py", ""),
                ("p/q/r.py", "from .. import s"),
                ("p/s.py", ""),
                ("junk.py", "def ("),
                ("test_a.py", "import a\nif __name__ == '__main__': pass"),
            ],
            &["hash ./a.py ./b.py ./p/__init__.py ./p/q/r.py ./p/s.py\n", "\"$AGENT\"/a.py\n"],
        ),
        (&[("bot.py", "print('ready')"), ("plot.py", PYTHON_MAIN)], &["\"$AGENT\"/bot.py"]),
        (&[("p/a.py", "from . import b"), ("p/b.py", "")], &["python3 -m p.a"]),
        (
            &[("a.js", "require('./b'); process.stdin"), ("b/index.js", "1"), ("junk.js", "(")],
            &["--check ./a.js\nnode --check ./b/index.js\nexport", "max-old-space-size"],
        ),
    ]);
}

#[test]
fn a_compiled_program_is_built_with_its_helpers() {
    check_each(&[
        (
            &[
                ("src/bot.cpp", "#include \"s.h\"\nint main() {}"),
                ("include/s.h", ""),
                ("lib/s.cpp", "#include \"s.h\""),
                ("old/copy/s.cpp", "#include \"s.h\""),
                ("tests/t.cpp", CPP_MAIN),
                ("notes/n.cpp", "// int main() {}"),
            ],
            &["-I ./include -rdynamic ./lib/s.cpp ./src/bot.cpp -o", "!Nlohmann", "!cd "],
        ),
        (&[("a.cpp", "#include \"b.cpp\"\nint main() {}"), ("b.cpp", "")], &["!./b.cpp"]),
        (&[("a.c", CPP_MAIN)], &["language cpp", "-x c -c ./a.c", "rm ./turnstone-0.o"]),
        (&[("agent/a.cpp", CPP_MAIN)], &["-o ./agent.out"]),
        (
            &[("a.cpp", CPP_MAIN), ("agent", "an old build")],
            &["!<agent>", "dropped agent: it is built again"],
        ),
        (&[("a.rs", "fn f<'a>() {}\nfn main() {}")], &["[Program(\"rustc\")]"]),
        (
            &[
                ("Cargo.toml", "[package]\nname = 'my-bot'\nedition = '2021'"),
                ("src/main.rs", "fn main() { my_bot::go() }"),
                ("src/lib.rs", "use rand::Rng;"),
            ],
            &["--edition=2021", "--extern=my_bot=", "RustSdk"],
        ),
    ]);
}

#[test]
fn a_move_file_program_is_given_arguments_and_no_old_moves() {
    check_each(&[
        (
            &[("ttt.py", "open('xmoves.txt')"), ("xmoves.txt", "x1a"), ("ttt.ipynb", "")],
            &[
                "\nFiles\n",
                "ttt.py '{size}' '{k}' '{mark}'\n",
                "!<xmoves.txt>",
                "dropped xmoves.txt",
            ],
        ),
        (&[("d/t.py", "open(mark + 'moves.txt')")], &["\nFiles\n", "!cd ", "ln -s"]),
        (&[("both.py", "open('xmoves.txt'); send(type='ready')")], &["\nStdio\n", "!{k}"]),
    ]);
}

#[test]
fn a_submission_that_cannot_be_built_says_why() {
    let manifest = "[dependencies]\nrayon = '1'\nserde = '1'\n[dev-dependencies]\nproptest = '1'";
    check_each(&[
        (&[], &["has no files"]),
        (&[("hw.ipynb", ""), ("r.pdf", "")], &["files are hw.ipynb, r.pdf"]),
        (&[("a.py", PYTHON_MAIN), ("b.cpp", CPP_MAIN)], &["a.py, b.cpp", "agent.toml", "run ="]),
        (&[("Cargo.toml", manifest), ("src/main.rs", "fn main() {}")], &["depends on rayon, and"]),
    ]);
}

#[test]
fn sources_saved_on_windows_become_plain_utf_8() {
    for bytes in [&b"// caf\xe9\r\n"[..], b"\xef\xbb\xbf// caf\xc3\xa9\r\n"] {
        let source = [bytes, b"class A { static void main(String[] a) {} }"].concat();
        let recipe = recipe(&Files::from_iter([("A.java".to_owned(), source)])).unwrap();
        assert!(text(&recipe.files, "A.java").starts_with("// caf\u{e9}\nclass"));
    }
}

#[test]
fn file_names_stay_text() {
    let name = "-it's $(a) \"{k}\" \u{e9}*.py";
    let recipe = recipe(&files(&[(name, "open('xmoves.txt')")])).unwrap();
    assert_eq!(shlex::split(&recipe.build).unwrap().pop().unwrap(), format!("./{name}"));
    let run = recipe.run.replace("{size}", "15").replace("{k}", "5").replace("{mark}", "o");
    let words = shlex::split(&run).unwrap();
    assert_eq!(words[words.len() - 4..], [&format!("$AGENT/{name}"), "15", "5", "o"]);
}
