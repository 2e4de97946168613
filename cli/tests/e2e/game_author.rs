//! What the author of a game in a Python file uses: `new game`, `check-game` and the starter.

use std::path::Path;

use tempfile::{TempDir, tempdir};

use crate::manual::blocks;
#[cfg(unix)]
use crate::rules::NIM_AGENT;
use crate::shell::{SLACK, fails, in_folder, json_of, python, records, run, save, succeeds, text};

/// Runs `turnstone` with Python itself first on the PATH, since `check-game` starts it several times.
fn command(folder: &TempDir, args: &str) -> std::process::Command {
    let usual = std::env::var_os("PATH").unwrap();
    let first = Path::new(python()).parent().unwrap().to_owned();
    let path = std::env::join_paths([first].into_iter().chain(std::env::split_paths(&usual)));
    let mut command = in_folder(folder, args);
    command.env("PATH", path.unwrap());
    command
}

#[test]
fn check_game_names_each_kind_of_mistake_and_the_moves_before_it() {
    let nim = blocks("docs/instructors/guides/add-a-game.md", "python")[0]
        .replace("class Game", "class Nim");
    let view = "def view(self, state, player): return state[0]\n    ";
    let bad_sample = format!("{view}def sample(self, view, player, rng): return (view, 0)");
    let picture_of_state = format!("{view}def picture(self, state): return [[state[1]]]");
    let cases = [
        ("def utility(self, state, player): return 1 / 0", "in utility", "ZeroDivisionError"),
        (
            "def terminal_test(self, state): return False",
            "`actions` gave no action",
            "seat 1 plays",
        ),
        ("def result(self, state, take): return state", "has not ended", "10000. seat 0 plays"),
        ("def result(self, state, take): pass", "`result` gave None", "the first position"),
        ("def evaluate(self, state, player): pass", "`evaluate` gave None", "the first position"),
        (
            "def __init__(self): self.initial = [15, 0]\n    \
             def result(self, state, take): state[0] -= take; return state",
            "`result` changed the state",
            "before: [15, 0]",
        ),
        (
            "def result(self, state, take): return (0, 0, __import__('random').random())",
            "two different states",
            "the first position",
        ),
        (
            "def actions(self, state): return set('abcdefgh')\n    \
             def result(self, state, take): return (0, 1)",
            "differs in a second process",
            "the first position",
        ),
        (&bad_sample, "`to_move` of the sample:     0", "1. seat 0 plays"),
        (&picture_of_state, "`picture` is given a view", "TypeError"),
        ("def picture(self, state): return [[8 * state[1]]]", "must be a seat", "1. seat 0 plays"),
        (
            "time_limit = 0.5\n    def utility(self, state, player): __import__('time').sleep(600)",
            "`time_limit` ran out",
            "in utility",
        ),
        (
            "def evaluate(self, state, player): print(state); return 0",
            "printed '(15, 0)",
            "in evaluate",
        ),
        (
            "def utility(self, state, player): print('end', file=__import__('sys').stderr); 1 / 0",
            "printed 'end'",
            "ZeroDivisionError",
        ),
        ("def picture(self, state): return 'x' * 600_000", "over 512 KB", "part is the picture"),
        (
            "def result(self, state, take): return (15, 0, 'x' * 200_000)",
            "over 8 MB",
            "21. seat 0 plays",
        ),
        ("def view(self, state, player): return lambda: 0", "cannot be pickled", "first position"),
        ("def view(self, state, player): return object()", "builtins.object", "first position"),
        ("oops(", "SyntaxError", "rules.py"),
    ];
    for (flaw, cause, detail) in cases {
        let folder = tempdir().unwrap();
        save(&folder, "rules.py", format!("{nim}\nclass Game(Nim):\n    {flaw}\n"));
        let output = run(&mut command(&folder, "check-game rules.py --games 1"));
        let said = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(1), "{flaw}: {said}");
        assert!(said.contains(cause) && said.contains(detail), "{flaw}: {said}");
        assert!(said.lines().count() > 1 && !said.contains("check.py"), "{said}");
    }
}

#[test]
fn the_example_and_the_stock_games_pass_the_check() {
    let folder = tempdir().unwrap();
    succeeds(&mut command(&folder, "new game isolation"));
    assert!(text(&folder, "isolation.py").lines().count() < 80);
    fails(
        &mut command(&folder, "new game isolation.py --game hex"),
        1,
        "cannot write isolation.py",
    );
    fails(&mut command(&folder, "check-game chess"), 2, "nor a stock game (othello,");
    fails(&mut command(&folder, "check-game hex --param rows=3"), 2, "rows");
    for game in [
        "isolation.py",
        "othello",
        "checkers",
        "hex --param size=4",
        "connect --param rows=4",
        "pig --param goal=10",
        "goofspiel --param seats=3",
    ] {
        let shown = succeeds(&mut command(&folder, &format!("check-game {game} --games 1")));
        assert!(shown.contains("has no mistakes"), "{shown}");
    }
}

#[cfg(unix)]
#[test]
fn a_submission_gets_the_rules_and_the_starter_if_it_imports_them() {
    let folder = tempdir().unwrap();
    succeeds(&mut command(&folder, "new python starter --game pig"));
    save(&folder, "lone/agent.py", text(&folder, "starter/agent.py"));
    let short = NIM_AGENT.replace("TAKE", "message['legal'][0]");
    save(&folder, "short/agent.py", format!("from rules import Game\nGame(goal=9){short}"));
    let args = "match lone short --game pig --param goal=9 --games 2 --no-sandbox --json";
    let report = json_of(&mut command(&folder, &format!("{args} {SLACK}")));
    assert!(report["agents"].as_array().unwrap().iter().all(|one| one["faults"] == 0), "{report}");
}

/// Pig has chance, and Goofspiel has views. The starter calls `result` on what it is given.
#[test]
fn the_starter_is_given_the_state_or_the_view() {
    for (game, params) in [("pig", "goal=30"), ("goofspiel", "cards=4")] {
        let folder = tempdir().unwrap();
        succeeds(&mut command(&folder, &format!("new python . --game {game}")));
        let check =
            "        import host; assert host.to_json(state) == turn.view\n        if hasattr";
        let agent = text(&folder, "agent.py").replacen("        if hasattr", check, 1);
        assert!(agent.contains(check));
        save(&folder, "agent.py", agent);
        let flags = format!("--game {game} --param {params} --games 2 --record games {SLACK}");
        let mut play = command(&folder, &format!("match --json {flags}"));
        let report = json_of(play.arg(format!("\"{}\" agent.py", python())).arg("random"));
        let records = records(&folder);
        assert_eq!(records.len(), 2, "{report}");
        let saved = format!("replay {} --turn 5 --json", records[0].0.display());
        save(&folder, "turn.jsonl", succeeds(&mut command(&folder, &saved)));
        let mut ask = std::process::Command::new(python());
        succeeds(ask.args(["agent.py", "--position", "turn.jsonl"]).current_dir(&folder));
        for (_, record) in records {
            assert!(
                record["results"].as_array().unwrap().iter().all(|seat| seat["fault"].is_null()),
                "{record}"
            );
        }
    }
}
