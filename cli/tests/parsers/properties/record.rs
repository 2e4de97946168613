//! A match's record.

use turnstone_protocol::{Games, Record};

use super::Parser;

pub(crate) const PARSER: Parser = Parser { check, samples };

fn samples() -> Vec<(Vec<u8>, usize)> {
    vec![
        (include_str!("../../fixtures/record-1-tsuro.json").into(), 1),
        (include_str!("../../fixtures/record-1-ttt.json").into(), 1),
    ]
}

/// A record that verifies reads back as it is written, and can be drawn.
fn check(bytes: &[u8]) -> usize {
    let Ok(record) = Record::parse(&String::from_utf8_lossy(bytes)) else { return 0 };
    let verifies = record.verify(&Games::built_in()).is_ok();
    assert_eq!(turnstone_server::replay_html(&Games::built_in(), &record).is_ok(), verifies);
    if verifies {
        assert_eq!(Record::parse(&record.to_json()).ok(), Some(record));
    }
    usize::from(verifies)
}
