//! What the protocol does for games that are not built in.

use serde_json::{from_value, json, to_value};
use turnstone_protocol::{Games, Limits, LobbyInfo, Record, Table};

use crate::bench::Bench;

fn record() -> Record {
    let mut bench = Bench::playing(json!({"game": "ttt", "size": 1}));
    bench.play_first(0);
    bench.record.unwrap()
}

#[test]
fn a_table_may_have_keys_that_no_game_knows() {
    let table: Table = from_value(json!({"game": "ttt", "rows": 6, "note": [null]})).unwrap();
    let terms = table.terms(&Games::built_in(), Limits::default()).unwrap();
    assert_eq!(terms, Table::new("ttt").terms(&Games::built_in(), Limits::default()).unwrap());
}

#[test]
fn a_listed_lobby_has_an_added_parameter_beside_the_others() {
    let mut terms = Table::new("ttt").terms(&Games::built_in(), Limits::default()).unwrap();
    terms.params.set("rows", 6);
    let lobby = LobbyInfo::new("main", &terms, false, 0);
    let json = to_value(&lobby).unwrap();
    assert_eq!([&json["rows"], &json["size"]], [6, 3]);
    assert_eq!(from_value::<LobbyInfo>(json).unwrap(), lobby);
}

#[test]
fn a_record_of_a_game_that_the_program_lacks_says_so() {
    let mut record = record();
    record.game = "go".to_owned();
    assert_eq!(
        record.verify(&Games::built_in()).unwrap_err().to_string(),
        "this record is of the game \"go\", which this program lacks \
         (it has tsuro, ttt, ttt-simultaneous); use the program that recorded it"
    );
}

#[test]
fn a_record_names_a_later_version_of_its_game_and_is_not_judged_by_this_one() {
    let mut record = record();
    assert!(!record.to_json().contains("game_version"));
    record.game_version = 2;
    let error = Record::parse(&record.to_json())
        .unwrap()
        .verify(&Games::built_in())
        .unwrap_err()
        .to_string();
    assert!(
        error.starts_with("this record is of version 2 of ttt, and this program has version 1")
    );
}
