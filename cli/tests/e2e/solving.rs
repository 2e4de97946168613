//! `solve`.

use serde_json::json;

use crate::shell::{fails, json_of, succeeds, turnstone};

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
