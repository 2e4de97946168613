//! A student's tools: any position on demand, an agent's reasoning, and tuning.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::shell::{
    Host, Process, SLACK, fails, in_folder, json_of, python, read, records, run, save, succeeds,
    text,
};

/// A folder with `talkative.py` as `agent.py`, and with an older version in `old`.
fn student_folder() -> TempDir {
    let folder = TempDir::new().unwrap();
    for (place, note) in [(".", "<new>"), ("old", "old")] {
        save(&folder, &format!("{place}/agent.py"), read("tests/e2e/talkative.py"));
        save(&folder, &format!("{place}/note"), note);
    }
    folder
}

fn me() -> String {
    format!("\"{}\" agent.py", python())
}

/// `turnstone` in `folder`. Each ME in `args` is the student's agent.
fn call(folder: &TempDir, args: &str) -> Command {
    let mut command = in_folder(folder, "");
    command.args(args.split(' ').map(|word| if word == "ME" { me() } else { word.to_owned() }));
    command
}

fn lines_of(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().unwrap().iter()
}

fn moves_of(record: &Value) -> Vec<&Value> {
    items(&record["steps"]).filter(|step| step["kind"] == "move").collect()
}

#[test]
fn a_turn_is_given_again_just_as_it_was_sent() {
    for table in ["random random --game tsuro", "random --game ttt-simultaneous"] {
        let folder = &student_folder();
        succeeds(&mut call(
            folder,
            &format!("match ME {table} --games 1 --seed 3 --record games {SLACK}"),
        ));
        let (file, record) = records(folder).remove(0);
        let heard = lines_of(&text(folder, "heard"));
        let own = (1..).zip(moves_of(&record)).filter(|(_, step)| step["seat"] == heard[0]["seat"]);
        let numbers: Vec<usize> = own.map(|(number, _)| number).collect();
        let turns: Vec<&Value> = heard.iter().filter(|line| line["type"] == "turn").collect();
        assert_eq!(turns.len(), numbers.len());
        for (number, turn) in numbers.iter().zip(&turns) {
            let given =
                succeeds(call(folder, &format!("replay --turn {number} --json")).arg(&file));
            assert_eq!(json!(lines_of(&given)), json!([heard[0], turn]));
        }

        save(folder, "heard", "");
        let ask = format!("ask ME --turn {} --json", numbers.last().unwrap());
        let answer = json_of(call(folder, &ask).arg(&file));
        assert!(answer["move"] == answer["played"] && answer["info"]["depth"] == 1, "{answer}");
        let (last, earlier) = turns.split_last().unwrap();
        let sent = &heard[..=heard.iter().position(|line| line == *last).unwrap()];
        let expected: Vec<&Value> = sent.iter().filter(|line| !earlier.contains(line)).collect();
        assert_eq!(json!(lines_of(&text(folder, "heard"))), json!(expected));
        fails(call(folder, "replay --turn 99").arg(&file), 1, "there is no turn 99; the match has");
    }
}

#[test]
fn a_turn_lists_the_moves_that_are_the_same_as_the_one_played() {
    let folder = &student_folder();
    // The student's agent makes the first legal move, which is in a corner.
    let play = format!("match ME ME --game ttt --size 3 --games 1 --record games {SLACK}");
    succeeds(&mut call(folder, &play));
    let shown = succeeds(&mut call(folder, "replay games --turn 1"));
    let (_, same) = shown.split_once("by symmetry, that move is the same as ").expect(&shown);
    assert_eq!(same.matches("row ").count(), 3, "{shown}");
}

#[test]
fn the_turn_of_a_crash_can_be_had_and_has_its_standard_error() {
    let folder = &student_folder();
    let play = format!("match ME random --game ttt --size 5 --games 2 --record games {SLACK}");
    succeeds(call(folder, &play).env("CRASH", "3"));
    for (file, record) in records(folder) {
        let seat = items(&record["players"]).position(|name| name != "random").unwrap();
        let said = items(&record["stderr"])
            .map(|part| json!([part["step"], part["text"].as_str().unwrap().replace('\r', "")]));
        let expected = json!([
            [null, "getting ready\n"],
            [seat, "thought 1\n"],
            [seat + 2, "thought 2\n"],
            [seat + 4, "thought 3\na bug\n"]
        ]);
        assert_eq!(said.collect::<Value>(), expected);
        let first =
            format!("(turn {})\n  value 0.25, depth 1, <new>\n  {seat}| thought 1\n", seat + 1);
        assert!(succeeds(call(folder, "replay").arg(&file)).contains(&first));

        let at_crash = |args: &str| call(folder, &format!("{args} --turn {}", seat + 5));
        assert!(
            succeeds(at_crash("replay").arg(&file))
                .contains(&format!("seat {seat} ({}) forfeited here", me()))
        );
        let again = run(at_crash("ask ME").arg(&file).env("CRASH", "1"));
        let said = String::from_utf8([again.stdout, again.stderr].concat()).unwrap();
        assert!(again.status.code() == Some(1) && said.contains("exited with status 1"), "{said}");
        assert!(succeeds(at_crash("ask threat --nodes 100").arg(&file)).contains(" plays row "));

        let written = run(call(folder, "replay --html game.html").arg(&file));
        assert!(String::from_utf8(written.stderr).unwrap().contains("wrote game.html"));
        let review =
            succeeds(call(folder, &format!("review --time-ms 1 --seat {seat}")).arg(&file));
        let forfeit = format!("This seat lost by a forfeit on turn {}. disconnected", seat + 5);
        assert!(review.contains(&forfeit), "{review}");
        let page = text(folder, "game.html");
        assert!(page.contains("depth 2, &lt;new&gt;") && page.contains("a bug"));
    }
}

#[test]
fn on_a_server_info_is_in_the_replay_alone_which_a_url_fetches() {
    let (folder, host) = (&student_folder(), Host::start(""));
    let table = "--game ttt --bots alphabeta --seat 0 --matches 1";
    let shown = succeeds(&mut call(
        folder,
        &format!("connect ME --server {} {table} {SLACK}", host.address),
    ));
    let url = shown.split_once("replay: ").unwrap().1.trim();
    assert!(!text(folder, "heard").contains("depth"));
    assert!(host.get(url.strip_prefix(&host.url).unwrap()).contains("depth 1, &lt;new&gt;"));
    let record = json_of(&mut call(folder, &format!("replay {url}#2 --json")));
    assert_eq!(moves_of(&record)[0]["info"], json!({"value": 0.25, "depth": 1, "text": "<new>"}));
    assert_eq!(moves_of(&record)[1]["info"]["value"], 0.5);

    let review = json_of(&mut call(folder, &format!("review {url} --seat 0 --json")));
    let [first, second] = [0, 1].map(|at| &review["seats"][0]["moves"][at]);
    assert_eq!(first["played"], "row 0 col 0");
    assert_eq!(first["played_move"], json!({"row": 0, "col": 0}));
    assert_eq!([first, second].map(|judged| items(&judged["values"]).count()), [9, 7]);
    assert_eq!(second["values"][0]["chance"], second["best_chance"]);
    fails(&mut call(folder, &format!("replay {}/matches/none", host.url)), 1, "no finished match");
    fails(&mut call(folder, &format!("review {}/play", host.url)), 1, "ends in /matches/");
}

#[test]
fn a_loss_leads_to_a_review_that_explains_it_even_with_no_mistake() {
    let folder = &student_folder();
    // With k = 2, x wins whatever o does. Some seed puts the first agent in o's seat.
    let play = |seed| {
        format!(
            "match alphabeta alphabeta --k 2 --matches 1 --nodes 9999 --seed {seed} --record games"
        )
    };
    let notes = |seed| String::from_utf8(run(&mut call(folder, &play(seed))).stderr).unwrap();
    let said = (0..20).map(notes).find(|said| said.contains(" lost, ")).unwrap();
    assert!(!said.contains("warning"), "{said}");
    let command = said.split('`').nth(1).unwrap().strip_prefix("turnstone ").unwrap();
    assert!(succeeds(&mut call(folder, command)).starts_with("seat 1 "), "{said}");
    let [winner, loser] =
        [0, 1].map(|seat| succeeds(&mut call(folder, &format!("review games --seat {seat}"))));
    assert!(loser.contains("  turn   2") && loser.contains("made no mistake"), "{loser}");
    assert!(!winner.contains("lost"), "{winner}");
}

#[test]
fn a_missing_token_names_its_variable() {
    let folder = &student_folder();
    let mut submit = call(folder, "submit . --server http://127.0.0.1:1 --tournament hw5");
    fails(submit.env_remove("TURNSTONE_TOKEN"), 2, "TURNSTONE_TOKEN");
}

#[test]
fn json_lines_have_each_game_once() {
    let folder = &student_folder();
    let play =
        |games| format!("match safe safe --games {games} --nodes 1 --seed 1 --record moves.jsonl");
    let first_views = |lines: &[Value]| -> Vec<String> {
        lines.iter().filter(|line| line["turn"] == 1).map(|line| line["view"].to_string()).collect()
    };
    succeeds(&mut call(folder, &play(6)));
    let lines = lines_of(&text(folder, "moves.jsonl"));
    assert_eq!(BTreeSet::from_iter(first_views(&lines)).len(), 6);
    for line in &lines {
        assert!(items(&line["view"]["hand"]).any(|tile| tile["id"] == line["move"]["tile"]));
        let scores = json!({"win": 1.0, "draw": 0.5, "lose": 0.0});
        assert_eq!(line["score"], scores[line["outcome"].as_str().unwrap()]);
    }
    succeeds(&mut call(folder, &play(8)));
    let longer = lines_of(&text(folder, "moves.jsonl"));
    assert!(longer.starts_with(&lines) && first_views(&longer).len() == 8);

    // On a board of one cell, every game is the same.
    let same =
        "match alphabeta alphabeta --size 1 --k 1 --games 4 --nodes 9999 --record same.jsonl";
    succeeds(&mut call(folder, same));
    assert_eq!(text(folder, "same.jsonl").lines().count(), 1);
    save(folder, "moves.jsonl", r#"{"mine": 1}"#);
    fails(&mut call(folder, &play(6)), 1, "line 1 is not one");
}

#[test]
fn versions_play_a_round_robin_each_with_its_own_folder_and_variables() {
    let folder = &student_folder();
    let flags = format!("--dir 2:old --env NOTE=all --env 1:NOTE=one --game ttt --games 2 {SLACK}");
    let play = format!("match ME ME alphabeta --round-robin --record games --json {flags}");
    let table = json_of(&mut call(folder, &play));
    let against: Value = items(&table["agents"]).map(|row| row["against"].clone()).collect();
    assert_eq!(against, json!([[null, 0.5, 0.0], [0.5, null, 0.0], [1.0, 1.0, null]]));
    assert!(table["games"] == 6 && records(folder).len() == 6);
    let mut notes = BTreeSet::new();
    for (_, record) in records(folder) {
        for step in moves_of(&record) {
            let name = record["players"][step["seat"].as_u64().unwrap() as usize].as_str().unwrap();
            notes.insert(format!("{}: {}", name.replace(&me(), "ME"), step["info"]["text"]));
        }
    }
    let expected =
        [r#"NOTE=all ME in old: "allold""#, r#"NOTE=one ME: "one<new>""#, "alphabeta: null"];
    assert_eq!(Vec::from_iter(notes), expected);
    fails(&mut call(folder, "match ME safe --dir 3:old"), 2, "there is no 3");
    fails(&mut call(folder, "match ME safe --dir older"), 2, "no folder older");
    fails(&mut call(folder, "match ME safe --env 2:A=1"), 2, "a built-in agent has no");
}

/// The cases of a `check` that fails when the agent has this variable.
fn failed_check(folder: &TempDir, flags: &str, variable: &str, value: &str) -> Value {
    let output =
        run(call(folder, &format!("check ME --init-ms 60000 {flags}")).env(variable, value));
    let mut found: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(output.status.code() == Some(1) && found["passed"] == false, "{found}");
    found["cases"].take()
}

#[test]
fn moves_that_the_sdk_made_for_an_agent_are_counted() {
    let folder = &student_folder();
    for (fallback, count, words) in
        [("late", "late", "was still searching at the deadline"), ("panic", "panics", "panicked")]
    {
        let mut play = call(folder, &format!("match ME random --game ttt --games 2 {SLACK}"));
        assert!(succeeds(play.env("FALLBACK", fallback)).contains(words));
        let agents = &json_of(play.arg("--json"))["agents"];
        assert!(agents[0][count] == agents[0]["moves"] && agents[0][count] != 0, "{agents}");
        assert_eq!(agents[1][count], 0);
        let cases = failed_check(folder, "--game ttt --json", "FALLBACK", fallback);
        assert!(items(&cases).any(|case| case["detail"].to_string().contains(words)), "{cases}");
    }
}

#[test]
fn the_check_of_a_program_that_loops_ends_with_its_first_case() {
    let cases = failed_check(&student_folder(), "--json", "LOOP", "1");
    assert_eq!(cases[0]["passed"], false);
    assert_eq!(items(&cases).filter(|case| case["passed"].is_null()).count(), 11);
}

#[test]
fn solve_and_ttt_speak_the_move_files() {
    let folder = &student_folder();
    let shown = succeeds(call(folder, "solve --moves").arg("x1a o2a, X1B o2b"));
    assert!(shown.contains("best move: row 0 col 2\nin move-file notation: x1c"), "{shown}");
    fails(&mut call(folder, "solve --moves x1a,x1a"), 2, "x1a is on a cell that is taken");
    fails(&mut call(folder, "solve --moves x4a"), 2, "x4a is off a board of 3");
    fails(&mut call(folder, "solve --moves 1a"), 2, "`1a` is not a move");
    let [with, without] = ["on", "off"].map(|switch| {
        let solve = format!("solve --size 6 --k 4 --json --cut-offs symmetry={switch}");
        json_of(&mut call(folder, &solve))["nodes"].as_u64().unwrap()
    });
    assert!(with < without);

    let _o = Process::piped(&mut crate::files::ttt("3 3 o", folder));
    let mut x = crate::files::ttt("3 3 x --record game.json", folder);
    succeeds(&mut x);
    assert!(succeeds(&mut call(folder, "replay game.json --verify")).contains("follows the rules"));
    assert!(
        succeeds(&mut call(folder, "solve --dir .")).starts_with("draw for o\nthe game is over")
    );
    assert!(String::from_utf8(run(&mut x).stderr).unwrap().contains("it exists"));
}
