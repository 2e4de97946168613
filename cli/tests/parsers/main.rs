//! The parsers, on good files that have been damaged at random, from a fixed seed.
//!
//! The variable `CASES` sets how many inputs each parser gets.
#![cfg(test)]

mod properties;

use std::cell::Cell;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{RngSeed, TestRunner};

use self::properties::Parser;

const NUMBERS: [&str; 12] =
    ["0", "1", "2", "7", "8", "17", "255", "256", "-1", "1.0", "1e300", "18446744073709551615"];

/// One of `samples`, with a few bytes or numbers changed, and pieces cut or repeated.
fn damaged(samples: Vec<Vec<u8>>) -> impl Strategy<Value = Vec<u8>> {
    let edits = prop::collection::vec((0..6_u8, any::<Index>(), any::<Index>(), any::<u8>()), 1..4);
    (select(samples), edits).prop_map(|(mut bytes, edits)| {
        for (kind, place, other, byte) in edits {
            let at = place.index(bytes.len() + 1);
            let from = other.index(bytes.len() + 1);
            let span = |start: usize| start..bytes.len().min(start + usize::from(byte % 32));
            let digit = (at..bytes.len()).find(|&at| bytes[at].is_ascii_digit());
            let (gone, new) = match (kind, digit) {
                (0, _) => (span(at), Vec::new()),
                (1, _) => (at..at, bytes[span(from)].to_vec()),
                (2, _) | (_, None) => (at..at, vec![byte]),
                (_, Some(at)) => (at..at + 1, other.get(&NUMBERS).as_bytes().to_vec()),
            };
            bytes.splice(gone, new);
        }
        bytes
    })
}

/// Checks a parser on its samples, whole and damaged. It must read some of the damaged ones and
/// refuse others, or else the damage has tested only one of its paths.
fn check(name: &str) {
    let parser = Parser::named(name);
    parser.check_samples();
    let samples = (parser.samples)().into_iter().map(|(bytes, _)| bytes).collect();
    let cases = std::env::var("CASES").map_or(3000, |count| count.parse().unwrap());
    let config = ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(cases)
    };
    let read = Cell::new(0);
    let result = TestRunner::new(config).run(&damaged(samples), |bytes| {
        read.set(read.get() + u32::from((parser.check)(&bytes) > 0));
        Ok(())
    });
    result.unwrap();
    assert!((30..cases - 30).contains(&read.get()), "{} of {cases} were read", read.get());
}

macro_rules! test_each {
    ($($name:ident),*) => {$(
        #[test]
        fn $name() {
            check(stringify!($name));
        }
    )*};
}

test_each!(
    actions,
    archive,
    download,
    export,
    gomocup,
    grade_book,
    json_replies,
    manual_scores,
    messages,
    move_files,
    openings,
    picture,
    positions,
    recipe,
    record,
    roster,
    rules_answers,
    settings,
    tournament_file,
    tsuro_positions,
    workbook,
    worker_messages,
    worksheet
);
