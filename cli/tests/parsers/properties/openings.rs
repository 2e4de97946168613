//! A file of openings.

use turnstone_protocol::{Games, Limits, Table, openings};

use super::Parser;

pub(crate) const PARSER: Parser = Parser { check, samples };

fn samples() -> Vec<(Vec<u8>, usize)> {
    vec![("# level\nx8h o7g x9i o6f\n".into(), 4), ("X1a O15o  # corners".into(), 2)]
}

/// A line that is read marks each of its cells once, and on the board. An error is one line.
fn check(bytes: &[u8]) -> usize {
    let mut table = Table::new("ttt");
    table.size = Some(15);
    let terms = table.terms(&Games::built_in(), Limits::default()).expect("15 by 15 is allowed");
    let mut count = 0;
    for (_, line) in openings::lines_in(&String::from_utf8_lossy(bytes)) {
        match openings::read(line, &terms, &Games::built_in()) {
            Ok(moves) => {
                for (index, one) in moves.iter().enumerate() {
                    assert!(
                        !moves[..index].contains(one)
                            && ["row", "col"].iter().all(|key| one[key].as_u64() < Some(15))
                    );
                }
                count += moves.len();
            }
            Err(why) => assert!(!why.to_string().contains(char::is_control), "{why:?}"),
        }
    }
    count
}
