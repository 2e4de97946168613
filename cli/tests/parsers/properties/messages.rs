//! The lines of the wire, and the messages in them.

use turnstone_protocol::{AgentMessage, Games, LineBuffer, ServerMessage};

use super::Parser;

pub(crate) const PARSER: Parser = Parser { check, samples };

/// The longest line. It is small, so that a fuzzer reaches it.
const MAX_LINE: usize = 1024;

/// The messages in the protocol's manual, where a long one goes on in indented lines.
fn samples() -> Vec<(Vec<u8>, usize)> {
    let manual = include_str!("../../../../protocol.md").replace("\n ", " ");
    let messages = manual.lines().filter(|line| line.starts_with("> {") || line.starts_with("< {"));
    messages.map(|line| (line[2..].into(), 1)).collect()
}

/// The lines of `bytes` when they come in packets of this size. `None` is a line that is too long.
fn lines(bytes: &[u8], packet: usize) -> Vec<Option<Vec<u8>>> {
    let mut buffer = LineBuffer::new(MAX_LINE);
    let mut found = Vec::new();
    for chunk in bytes.chunks(packet).map(Some).chain([None]) {
        match chunk {
            Some(chunk) => buffer.push(chunk),
            None => buffer.finish(),
        }
        while let Some(line) = buffer.next_line().transpose() {
            found.push(line.ok().map(<[u8]>::to_vec));
            if line.is_err() {
                return found;
            }
        }
    }
    found
}

/// Packets do not matter; a message reads back as it is written; and an error is one short line.
fn check(bytes: &[u8]) -> usize {
    let whole = lines(bytes, bytes.len() + 1);
    assert_eq!(whole, lines(bytes, 1 + bytes.len() % 7));
    let mut messages = 0;
    for line in whole.into_iter().flatten() {
        let from_agent =
            AgentMessage::check_depth(&line, 32).and_then(|()| AgentMessage::parse(&line));
        let from_server = ServerMessage::parse(&line).ok().flatten();
        messages += usize::from(from_agent.is_ok() || from_server.is_some());
        match from_agent {
            Ok(message) => {
                assert_eq!(AgentMessage::parse(message.line().as_bytes()).as_ref(), Ok(&message));
                if let AgentMessage::Join(join) = message {
                    let terms = join
                        .table
                        .and_then(|table| table.terms(&Games::built_in(), Default::default()).ok());
                    assert!(terms.is_none_or(|terms| (2..=8).contains(&terms.seats())));
                }
            }
            Err(mistake) => assert!(
                mistake.message.chars().count() < 500 && !mistake.line(false).contains('\n')
            ),
        }
        if let Some(message) = from_server {
            assert!(matches!(ServerMessage::parse(message.line().as_bytes()), Ok(Some(_))));
        }
    }
    messages
}
