//! The parsers, on good files that have been damaged at random, from a fixed seed.
#![cfg(test)]

mod properties;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

const NUMBERS: [&str; 12] =
    ["0", "1", "2", "7", "8", "17", "255", "256", "-1", "1.0", "1e300", "18446744073709551615"];

/// One of `samples`, with a few bytes or numbers changed, and pieces cut or repeated.
fn damaged(samples: Vec<&'static str>) -> impl Strategy<Value = Vec<u8>> {
    let edits = prop::collection::vec((0..6_u8, any::<Index>(), any::<Index>(), any::<u8>()), 0..4);
    (select(samples), edits).prop_map(|(sample, edits)| {
        let mut bytes = sample.as_bytes().to_vec();
        for (kind, place, other, byte) in edits {
            let (at, from) = (place.index(bytes.len() + 1), other.index(bytes.len() + 1));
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

fn messages() -> Vec<&'static str> {
    let manual = include_str!("../../../protocol.md").lines();
    manual.filter_map(|line| line.strip_prefix("> ").or(line.strip_prefix("< "))).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(3000) })]

    #[test]
    fn lines_and_messages(bytes in damaged(messages())) {
        properties::messages(&bytes);
    }

    #[test]
    fn records(bytes in damaged(vec![include_str!("../fixtures/record-1-tsuro.json"), include_str!("../fixtures/record-1-ttt.json")])) {
        properties::record(&bytes);
    }

    #[test]
    fn rosters(bytes in damaged(vec!["Class 1\n\nName;ID\nZoë;1\n\"A;B\";2\nzoë;3\n", "Student,SIS User ID\nPoints Possible,\n\"L, A\",7\n", "Ada\nLi, Wei\n"])) {
        properties::roster(&bytes);
    }

    #[test]
    fn move_files(bytes in damaged(vec!["x1a\n|x1a\nx2|x1a\nx2b\r\n|X 3 c", "\u{feff}x1a||x10ab\n|x1a\nx10ab\nx2b\n"])) {
        properties::move_files(&bytes);
    }
}
