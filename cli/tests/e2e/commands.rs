//! `match`, `replay`, `review` and `solve`.

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::shell::{fails, files, in_crate, json_of, read, save, succeeds, turnstone};

#[test]
fn match_reports_each_agent_in_the_order_given() {
    let args = "match random minimax --game tsuro --games 20 --nodes 300 --seed 1";
    let report = json_of(turnstone(args).arg("--json"));
    let [random, minimax] = &report["agents"].as_array().unwrap()[..] else { panic!("{report}") };
    assert_eq!(
        json!([report["games"], random["name"], minimax["faults"]]),
        json!([20, "random", 0])
    );
    let figure = |key: &str| minimax[key].as_f64().unwrap();
    assert!(0.5 < figure("low") && figure("low") < figure("score") && figure("think_ms") > 0.0);
    let table = succeeds(&mut turnstone(args));
    assert!(table.contains(&format!("minimax  {:5.1}%", 100.0 * figure("score"))), "{table}");
}

#[test]
fn match_saves_records_that_replay() {
    let folder = TempDir::new().unwrap();
    let args = "match random random --game ttt --size 9 --opening 3 --games 4 --nodes 1 --record";
    succeeds(turnstone(args).arg(folder.path()));
    let records = files(folder.path());
    assert_eq!(records.len(), 4);
    for record in records {
        let shown = succeeds(turnstone("replay").arg(record));
        assert_eq!(shown.matches("in the random opening").count(), 3);
    }
}

#[test]
fn match_names_what_is_wrong_with_its_arguments() {
    for (args, words) in [
        ("safe alphabeta", "no game that all these agents play"),
        ("random random", "choose a game with --game"),
        ("safe safe --game chess", "choose from tsuro, ttt, ttt-simultaneous"),
        ("safe safe --size 17", "`size` must be 3 to 16"),
        ("random random random --game ttt", "each agent takes a seat"),
        ("safe safe --turn-ms 1,2,3", "3 times for 2 agents"),
        ("safe safe safe --until-decided", "needs two agents"),
        ("safe sfe", r#"did you mean "safe"?"#),
    ] {
        fails(&mut turnstone(&format!("match {args}")), 2, words);
    }
}

#[test]
fn replay_tells_why_a_seat_lost() {
    let shown = succeeds(turnstone("replay").arg(in_crate("tests/fixtures/record-1-tsuro.json")));
    for words in [
        "seat 1 (guest) draws tile 6\n",
        "seat 0 (bot:safe) plays tile 5 rotation 0",
        "seat 1 (guest) forfeits: illegal_move: tile 99 is not in the hand",
        "seat 2 (bot:safe) is out",
    ] {
        assert!(shown.contains(words), "{words} is not in {shown}");
    }
}

#[test]
fn verify_refuses_what_is_not_a_true_record() {
    let folder = TempDir::new().unwrap();
    let honest: Value = serde_json::from_str(&read("tests/fixtures/record-1-ttt.json")).unwrap();
    let changed = |pointer, value| {
        let mut record = honest.clone();
        *record.pointer_mut(pointer).unwrap() = value;
        record.to_string()
    };
    for (text, words) in [
        (changed("/winners", json!([1])), "not those that the steps give"),
        (changed("/steps/1/move", json!({"row": 1, "col": 1})), "step 2 breaks the rules"),
        (changed("/format", json!(99)), "upgrade Turnstone"),
        (honest.to_string()[..99].to_owned(), "r.json: this is not a match record"),
    ] {
        save(&folder, "r.json", text);
        fails(turnstone("replay --verify r.json").current_dir(&folder), 1, words);
    }
    fails(turnstone("replay gone.json").current_dir(&folder), 1, "cannot read gone.json");
}

#[test]
fn until_decided_stops_with_a_verdict() {
    let decide = |agents| {
        turnstone(&format!("match {agents} --until-decided --nodes 2000 --seed 1 --jobs 1"))
    };
    let report = json_of(decide("random safe").arg("--json"));
    assert!(report["decision"] == "second" && report["games"].as_u64() < Some(100), "{report}");
    assert!(succeeds(&mut decide("alphabeta alphabeta")).contains("between 45.0% and 55.0%"));
    assert!(succeeds(&mut decide("safe safe --games 4")).contains("undecided"));
}

#[test]
fn review_goes_over_each_seat_of_any_game() {
    let folder = TempDir::new().unwrap();
    let args = "match random random --game ttt-simultaneous --size 2 --games 1 --nodes 1 --record";
    succeeds(turnstone(args).arg(folder.path()));
    for record in [in_crate("tests/fixtures/record-1-ttt.json"), files(folder.path()).remove(0)] {
        let review = json_of(turnstone("review --json --time-ms 10000").arg(&record));
        assert_eq!(review["seats"][0]["moves"][0]["proven"], true, "{review}");
        fails(turnstone("review --seat 2").arg(record), 1, "there is no seat 2");
    }
    let shown =
        succeeds(turnstone("review --seat 0").arg(in_crate("tests/fixtures/record-1-tsuro.json")));
    assert!(
        shown.starts_with("seat 0 (bot:safe): ") && shown.contains("%  tile 5 rotation 0"),
        "{shown}"
    );
}

#[test]
fn it_gives_the_value_for_the_side_to_move() {
    for (args, value, best) in [
        ("--size 3 --k 3 --board x../.../...", "draw", json!({"row": 1, "col": 1})),
        ("--board XX./oo./...", "win", json!({"row": 0, "col": 2})),
        ("--board xx./oo./... --to-move o", "win", json!({"row": 1, "col": 2})),
        ("--board xxx/oo./...", "loss", json!(null)),
        ("--size 1 --k 2", "draw", json!({"row": 0, "col": 0})),
        ("--size 15 --k 5 --time-ms 20", "unknown", json!(null)),
    ] {
        let answer = json_of(&mut turnstone(&format!("solve {args} --json")));
        assert_eq!((&answer["value"], &answer["best"]), (&json!(value), &best), "{args}");
        assert!(answer["nodes"].is_u64());
    }
    assert!(
        succeeds(&mut turnstone("solve --size 4 --k 3")).starts_with("win for x\nbest move: row ")
    );
}

#[test]
fn it_gives_a_strategy_for_the_simultaneous_game() {
    let shown = succeeds(&mut turnstone("solve --game ttt-simultaneous --size 3 --k 2"));
    assert!(shown.starts_with("value 0 for x and 0 for o"), "{shown}");
    assert!(shown.contains("strategy for x:\n  100.0%  row 1 col 1\n"), "{shown}");
    let args = "--game ttt-simultaneous --k 4 --board xxx./xoox/xoxo/.oxo --to-move o --json";
    let answer = json_of(&mut turnstone(&format!("solve {args}")));
    assert_eq!(json!([answer["value"], answer["pure_value"]]), json!([-0.999_999, -1.0]));
    assert_eq!(answer["strategy"][0]["move"], json!({"row": 0, "col": 3}));
}

#[test]
fn it_names_what_is_wrong_with_a_position() {
    for (args, words) in [
        ("--size 4 --board x../.../...", "--size is 4, but --board has 3 rows"),
        ("--board xx./.../...", "no game leads to 2 x and 0 o"),
        ("--board xxx/oo./..o", "x is to move but already has 3 in a row"),
        ("--size 101", "`size` must be 1 to 100"),
        ("--k 0", "`k` must be 1 to"),
    ] {
        fails(&mut turnstone(&format!("solve {args}")), 2, words);
    }
}
