//! A record is checked against the deal that was asked for.

use serde_json::{Value, json};
use turnstone_protocol::{Games, Limits, Record, Table, Terms};

use crate::bench::Bench;

/// A match in which each seat plays its last legal move.
fn play(terms: &Terms, seed: u8, first_moves: &[Value]) -> Record {
    let mut bench = Bench::dealt(terms.clone(), [seed; 32], first_moves);
    bench.ready(0);
    bench.ready(1);
    let mut answered = [Value::Null, Value::Null];
    while bench.record.is_none() {
        let seat = (0..2).find(|&seat| bench.last(seat, "turn") != answered[seat]).unwrap();
        answered[seat] = bench.last(seat, "turn");
        bench.play(seat, answered[seat]["legal"].as_array().unwrap().last().unwrap().clone());
    }
    bench.record.unwrap()
}

fn terms(game: &str, opening: usize) -> Terms {
    let table = Table { size: Some(6), opening: Some(opening), ..Table::new(game) };
    table.terms(&Games::built_in(), Limits::default()).unwrap()
}

fn holds(record: &Record, terms: &Terms, seed: u8, first_moves: &[Value]) -> bool {
    record.verify_deal(&Games::built_in(), terms, [seed; 32], first_moves).is_ok()
}

#[test]
fn a_record_holds_only_on_its_own_seed() {
    for terms in [terms("tsuro", 0), terms("ttt", 3)] {
        let record = play(&terms, 1, &[]);
        assert!(holds(&record, &terms, 1, &[]) && !holds(&record, &terms, 2, &[]));
    }
    let terms = terms("ttt-simultaneous", 0);
    assert!(holds(&play(&terms, 1, &[]), &terms, 1, &[]));
}

#[test]
fn an_opening_cannot_be_left_out_changed_or_added() {
    let (plain, random) = (terms("ttt", 0), terms("ttt", 2));
    let [given, other] = [0, 1].map(|col| vec![json!({"row": 0, "col": col})]);
    let deals = [(&plain, &[][..]), (&random, &[]), (&plain, &given), (&plain, &other)];
    for (played, (terms, first_moves)) in deals.iter().enumerate() {
        let record = play(terms, 1, first_moves);
        for (asked, (terms, first_moves)) in deals.iter().enumerate() {
            assert_eq!(holds(&record, terms, 1, first_moves), played == asked, "{played}, {asked}");
        }
    }
}
