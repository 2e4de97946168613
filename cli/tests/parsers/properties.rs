//! What must hold of each parser. The seeded tests and the fuzz targets both use these.
//!
//! A property that only says what a parser may accept would hold of one that refuses everything.
//! So each [`Parser`] also has good samples, which it must read in full.

use turnstone_protocol::{AgentMessage, LineBuffer, Record, ServerMessage, names};

pub(crate) struct Parser {
    /// Checks the parser on any bytes, and returns how many items it read from them.
    pub(crate) check: fn(&[u8]) -> usize,
    /// Good inputs, each with the number of items in it.
    pub(crate) samples: fn() -> Vec<(String, usize)>,
}

impl Parser {
    pub(crate) fn check_samples(&self) {
        let samples = (self.samples)();
        assert!(!samples.is_empty());
        for (text, items) in samples {
            assert_eq!((self.check)(text.as_bytes()), items, "items read from {text:?}");
        }
    }
}

pub(crate) const MESSAGES: Parser = Parser { check: check_messages, samples: message_samples };
pub(crate) const RECORD: Parser = Parser { check: check_record, samples: record_samples };
pub(crate) const ROSTER: Parser = Parser { check: check_roster, samples: roster_samples };
pub(crate) const MOVE_FILES: Parser =
    Parser { check: check_move_files, samples: move_file_samples };

/// The longest line. It is small, so that a fuzzer reaches it.
const MAX_LINE: usize = 1024;

/// The messages in the protocol's manual, where a long one goes on in indented lines.
fn message_samples() -> Vec<(String, usize)> {
    let manual = include_str!("../../../protocol.md").replace("\n ", " ");
    let messages = manual.lines().filter(|line| line.starts_with("> {") || line.starts_with("< {"));
    messages.map(|line| (line[2..].to_owned(), 1)).collect()
}

fn record_samples() -> Vec<(String, usize)> {
    vec![
        (include_str!("../fixtures/record-1-tsuro.json").into(), 1),
        (include_str!("../fixtures/record-1-ttt.json").into(), 1),
    ]
}

fn roster_samples() -> Vec<(String, usize)> {
    vec![
        ("Class 1\n\nName;ID\nZoë;1\n\"A;B\";2\nzoë;3\n".into(), 3),
        ("Student,SIS User ID\nPoints Possible,\n\"L, A\",7\n".into(), 1),
        ("Last Name,First Name,Email\nPoints,,\nOak,Ann,a@x\nX_PreviewUser,P,\n".into(), 1),
        ("Email\na@x\nb@x\n".into(), 2),
        ("Ada\nLi, Wei\n".into(), 2),
    ]
}

fn move_file_samples() -> Vec<(String, usize)> {
    vec![
        ("x1a\n|x1a\nx2|x1a\nx2b\r\n|X 3 c".into(), 3),
        ("\u{feff}x1a||x10ab\n|x1a\nx10ab\nx2b\n".into(), 3),
    ]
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
fn check_messages(bytes: &[u8]) -> usize {
    let whole = lines(bytes, bytes.len() + 1);
    assert_eq!(whole, lines(bytes, 1 + bytes.len() % 7));
    let mut messages = 0;
    for line in whole.into_iter().flatten() {
        let from_agent = AgentMessage::parse_within(&line, 32);
        let from_server = ServerMessage::parse(&line).ok().flatten();
        messages += usize::from(from_agent.is_ok() || from_server.is_some());
        match from_agent {
            Ok(message) => {
                assert_eq!(AgentMessage::parse(message.line().as_bytes()).as_ref(), Ok(&message));
                if let AgentMessage::Join(join) = message {
                    let terms = join.table.and_then(|table| table.terms(Default::default()).ok());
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

/// A record that verifies reads back as it is written, and can be drawn.
fn check_record(bytes: &[u8]) -> usize {
    let Ok(record) = Record::parse(&String::from_utf8_lossy(bytes)) else { return 0 };
    let verifies = record.verify().is_ok();
    assert_eq!(turnstone_server::replay_html(&record).is_ok(), verifies);
    if verifies {
        assert_eq!(Record::parse(&record.to_json()).ok(), Some(record));
    }
    usize::from(verifies)
}

/// A roster that is read has usable names, each once, and what is said of it cannot steer a terminal.
fn check_roster(bytes: &[u8]) -> usize {
    let Ok(roster) = turnstone_tournament::roster::read("", bytes, Default::default()) else {
        return 0;
    };
    let mut said = roster.summary.iter().chain(&roster.notes);
    assert!(said.all(|line| !line.contains(char::is_control)));
    let folded: std::collections::HashSet<String> =
        roster.people.iter().map(|person| names::fold(&person.name)).collect();
    assert!(!folded.is_empty() && folded.len() == roster.people.len());
    assert!(roster.people.iter().all(|person| names::check(&person.name).is_ok()));
    roster.people.len()
}

/// The bytes are what a move file holds at one moment after another, with `|` between. No moment
/// gives more moves than it has marks.
fn check_move_files(bytes: &[u8]) -> usize {
    let moments: Vec<&[u8]> = bytes.split(|&byte| byte == b'|').collect();
    let moves = turnstone_arena::follow_moves(&moments);
    assert_eq!(moves.len(), moments.len());
    for (moment, &count) in moments.iter().zip(&moves) {
        assert!(count <= moment.iter().filter(|byte| byte.eq_ignore_ascii_case(&b'x')).count());
    }
    moves.iter().sum()
}
