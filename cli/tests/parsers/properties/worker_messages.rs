//! What a worker says to the server.

use turnstone_protocol::work::{FromWorker, MessageReader, to_lines};

use super::Parser;

pub(crate) const PARSER: Parser = Parser { check, samples };

fn samples() -> Vec<(Vec<u8>, usize)> {
    let record = include_str!("../../fixtures/record-1-ttt.json").replace('\n', "");
    vec![
        ("Welcome\n={\"hello\":{\"version\":2,\"core\":1}}\r\n".into(), 1),
        ("+{\"fetch\":\n=\"abc\"}\n=\"heartbeat\"\n".into(), 2),
        (
            format!(
                "={{\"done\":{{\"Ok\":{{\"played\":{{\"record\":{record},\"logs\":[]}}}}}}}}\n"
            )
            .into(),
            1,
        ),
    ]
}

fn messages(bytes: &[u8]) -> Vec<FromWorker> {
    let mut reader = MessageReader::default();
    let read = bytes.split_inclusive(|&byte| byte == b'\n').map(|line| reader.push(line));
    read.map_while(Result::ok).flatten().collect()
}

/// A message reads back as it is written.
fn check(bytes: &[u8]) -> usize {
    let found = messages(bytes);
    for lines in found.iter().map(to_lines) {
        assert_eq!(
            messages(lines.concat().as_bytes()).iter().flat_map(to_lines).collect::<Vec<_>>(),
            lines
        );
    }
    found.len()
}
