//! `agent.toml`, a tournament's defaults and the instructor's library.

use turnstone_course::Recipe;
use turnstone_protocol::work::{AgentProtocol, AgentSettings};

use super::{check, check_each, files, recipe, starter_with, summary, text};

const MAIN: &str = "int main() {}";

#[test]
fn a_command_that_is_left_out_comes_from_the_layout() {
    check_each(&[
        (
            &[("d/agent.toml", "run = 'python b.py -v'"), ("d/a.py", "1"), ("d/b.py", "1")],
            &[
                "language python",
                "hash ./b.py\n",
                "exec python b.py -v\n",
                "<.turnstone/bin/python>",
            ],
        ),
        (
            &[("agent.toml", "run = './b'"), ("a.cpp", MAIN), ("b.cpp", MAIN)],
            &["-rdynamic ./b.cpp -o ./b\n", "exec ./b\n"],
        ),
        (
            &[("agent.toml", "build = 'g++ a.cpp -o bot'"), ("a.cpp", MAIN)],
            &["(eval 'g++ a.cpp -o bot')\nif choose_program any", "exec \"$AGENT/$made\""],
        ),
        (
            &[("agent.toml", "build = 'make'\nrun = './bot'"), ("a.cpp", MAIN), ("b.cpp", MAIN)],
            &["language cpp", "\n(eval make)\nexec ./bot\n"],
        ),
        (
            &[("agent.toml", "run = 'ruby a.rb'"), ("a.rb", ""), ("plot.py", "def (")],
            &["language other", "\n[]\n", "!compileall"],
        ),
        (&[("agent.toml", "run = 'python3 t.py'"), ("t (1).py", "1")], &["hash ./t.py\n"]),
        (&[("agent.toml", "run = 'cd d && ./x'")], &["\ncd d && ./x\n"]),
        (&[("agent.toml", "run = 'sh a.sh'"), ("a.sh", "cat xmoves.txt")], &["\nFiles\n"]),
    ]);
}

#[test]
fn a_starters_own_build_and_run_command_gives_way_to_the_layout() {
    for (language, run) in [("java", "sh run.sh"), ("cpp", "./run.sh"), ("rust", "cargo run -r")] {
        let settings = format!("run = '{run}'");
        let given = recipe(&starter_with(language, "", &[("agent.toml", &settings)])).unwrap();
        assert_eq!(given.run, recipe(&starter_with(language, "", &[])).unwrap().run);
    }
}

#[test]
fn a_mistake_in_the_settings_is_named() {
    check_each(&[
        (&[("agent.toml", "\u{feff}run = 'a'\r\nbiuld = 'b'")], &["agent.toml, line 2", "biuld"]),
        (&[("agent.toml", "\nprotocol = 'tcp'")], &["line 2", "protocol", "stdio"]),
        (&[("agent.toml", "run = 3")], &["line 1", "run = 3"]),
        (&[("agent.toml", "run = ' '")], &["`run` is empty"]),
        (&[("agent.toml", "run = 'a'\nprotocol = 'files'\nargs = '\"'")], &["not closed"]),
        (&[("a/agent.toml", ""), ("b/agent.toml", "")], &["a/agent.toml, b/agent.toml"]),
    ]);
}

#[test]
fn the_submissions_keys_go_before_the_defaults() {
    let defaults = AgentSettings {
        run: Some("python3 t.py".to_owned()),
        protocol: Some(AgentProtocol::Files),
        args: Some("{size} {k} [{mark}]".into()),
        build: None,
    };
    for (own, parts) in [
        ("", &["python3 t.py '{size}' '{k}' '[{mark}]'\n", "<t.py>"][..]),
        ("args = '{mark}'", &["python3 t.py '{mark}'\n"]),
        (
            "args = '$MODE --as=${MODE}x;'",
            &[r#"t.py ${MODE:+"$MODE"} '--as='${MODE:+"$MODE"}'x;'"#],
        ),
        ("protocol = 'stdio'", &["python3 t.py\n"]),
        ("run = 'python3 d/t.py [{mark}]'", &["set -f; exec python3 d/t.py [{mark}]\n"]),
    ] {
        let submission = files(&[("agent.toml", own), ("d/t.py", "1")]);
        check(&summary(Recipe::of(&submission, None, &defaults, None)), parts);
    }
}

#[test]
fn the_library_replaces_the_submissions_copy() {
    let submission = files(&[("d/a.py", "import course"), ("d/course.py", "old = 1")]);
    let library = files(&[("course.py", "new = 1")]);
    let recipe = Recipe::of(&submission, Some(&library), &AgentSettings::default(), None).unwrap();
    check(&recipe.run, &["/d/a.py"]);
    assert_eq!(text(&recipe.files, "d/course.py"), "new = 1");
}
