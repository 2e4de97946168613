//! What must hold of each parser, for any bytes. The seeded tests and the fuzz targets both call these.

use turnstone_protocol::{AgentMessage, LineBuffer, Record, ServerMessage, names};

fn lines(bytes: &[u8], packet: usize) -> Vec<Option<Vec<u8>>> {
    let (mut buffer, mut found) = (LineBuffer::new(512), Vec::new());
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
pub(crate) fn messages(bytes: &[u8]) {
    let whole = lines(bytes, bytes.len() + 1);
    assert_eq!(whole, lines(bytes, 1 + bytes.len() % 7));
    for line in whole.into_iter().flatten() {
        match AgentMessage::parse_within(&line, 32) {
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
        if let Ok(Some(message)) = ServerMessage::parse(&line) {
            assert!(ServerMessage::parse(message.line().as_bytes()).is_ok());
        }
    }
}

/// A record that verifies reads back as it is written, and can be drawn.
pub(crate) fn record(bytes: &[u8]) {
    let Ok(record) = Record::parse(&String::from_utf8_lossy(bytes)) else { return };
    let is_true = record.verify().is_ok();
    assert_eq!(turnstone_server::replay_html(&record).is_ok(), is_true);
    if is_true {
        assert_eq!(Record::parse(&record.to_json()).ok(), Some(record));
    }
}

/// A roster that is read has usable names, each once.
pub(crate) fn roster(bytes: &[u8]) {
    let Ok(roster) = turnstone_tournament::roster::read("", bytes, None) else { return };
    let folded: std::collections::HashSet<String> =
        roster.people.iter().map(|person| names::fold(&person.name)).collect();
    assert!(!folded.is_empty() && folded.len() == roster.people.len());
    assert!(roster.people.iter().all(|person| names::check(&person.name).is_ok()));
}

/// The bytes are what a move file holds at one moment after another, with `|` between. No moment
/// gives more moves than it has marks.
pub(crate) fn move_files(bytes: &[u8]) {
    let moments: Vec<&[u8]> = bytes.split(|&byte| byte == b'|').collect();
    for (moment, moves) in moments.iter().zip(turnstone_arena::follow_moves(&moments)) {
        assert!(moves <= moment.iter().filter(|byte| byte.eq_ignore_ascii_case(&b'x')).count());
    }
}
