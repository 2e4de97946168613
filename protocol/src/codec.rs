//! Turns bytes into lines.

use std::cell::RefCell;
use std::sync::Arc;

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

/// The longest line that an agent may send, in bytes, not counting its end.
pub const AGENT_LINE_LIMIT: usize = 64 * 1024;
/// The longest line that a server sends.
pub const SERVER_LINE_LIMIT: usize = 1024 * 1024;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// One message as JSON, without its newline. It is shared, as many seats get the same line.
pub type Line = Arc<str>;

pub(crate) fn encode(message: &impl Serialize) -> Line {
    compose(|draft| append(draft, message))
}

/// The line that `write` writes, at the cost of one allocation.
pub(crate) fn compose(write: impl FnOnce(&mut Vec<u8>)) -> Line {
    thread_local! {
        static DRAFT: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
    }
    DRAFT.with_borrow_mut(|draft| {
        draft.clear();
        write(draft);
        str::from_utf8(draft).expect("JSON is UTF-8").into()
    })
}

pub(crate) fn append(draft: &mut Vec<u8>, value: &impl Serialize) {
    serde_json::to_writer(draft, value).expect("messages have only string keys");
}

/// Reads a number in an agent's message. serde's own error would name a Rust type.
pub(crate) fn whole_number<'de, T: DeserializeOwned, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<T, D::Error> {
    let value = Value::deserialize(deserializer)?;
    T::deserialize(&value)
        .map_err(|_| D::Error::custom(format!("expected a whole number from 0, not {value}")))
}

/// A line went past the limit. The stream cannot be read further.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a line is longer than {0} bytes; end each message with a newline")]
pub struct LineTooLong(usize);

/// Collects bytes as they arrive and gives back whole lines. It allocates nothing until bytes come.
#[derive(Debug)]
pub struct LineBuffer {
    bytes: Vec<u8>,
    /// Bytes before this have been given out.
    start: usize,
    /// Bytes from `start` to here hold no newline.
    searched: usize,
    limit: usize,
}

impl LineBuffer {
    /// A buffer for lines of at most `limit` bytes.
    pub fn new(limit: usize) -> Self {
        Self { bytes: Vec::new(), start: 0, searched: 0, limit }
    }

    /// Adds bytes. Take all the lines between calls, and the buffer stays near its limit.
    pub fn push(&mut self, bytes: &[u8]) {
        self.bytes.drain(..self.start);
        self.searched -= self.start;
        self.start = 0;
        self.bytes.extend_from_slice(bytes);
    }

    /// Marks the end of the stream, so that a last line with no newline still counts.
    pub fn finish(&mut self) {
        if self.start < self.bytes.len() {
            self.bytes.push(b'\n');
        }
    }

    /// The next whole line, less any byte-order mark and surrounding space. A blank line is empty.
    pub fn next_line(&mut self) -> Result<Option<&[u8]>, LineTooLong> {
        let newline = self.bytes[self.searched..].iter().position(|&byte| byte == b'\n');
        let end = newline.map_or(self.bytes.len(), |offset| self.searched + offset);
        let line = &self.bytes[self.start..end];
        if line.strip_suffix(b"\r").unwrap_or(line).len() > self.limit {
            return Err(LineTooLong(self.limit));
        }
        if newline.is_none() {
            self.searched = end;
            return Ok(None);
        }
        self.start = end + 1;
        self.searched = self.start;
        let line = line.trim_ascii();
        Ok(Some(line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line).trim_ascii()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(bytes: &[u8], packet: usize, limit: usize) -> Result<Vec<String>, LineTooLong> {
        let mut buffer = LineBuffer::new(limit);
        let mut found = Vec::new();
        for chunk in bytes.chunks(packet).map(Some).chain([None]) {
            match chunk {
                Some(chunk) => buffer.push(chunk),
                None => buffer.finish(),
            }
            while let Some(line) = buffer.next_line()? {
                found.push(String::from_utf8(line.to_vec()).unwrap());
            }
        }
        Ok(found)
    }

    #[test]
    fn packets_do_not_matter() {
        let bytes = "\u{feff}one\r\n\n \t李 \nlast".as_bytes();
        for packet in 1..=bytes.len() {
            assert_eq!(lines(bytes, packet, 10).unwrap(), ["one", "", "李", "last"]);
        }
    }

    #[test]
    fn the_limit_is_exact() {
        for packet in 1..8 {
            assert_eq!(lines(b"1234\r\n", packet, 4).unwrap(), ["1234"]);
            assert_eq!(lines(b"12345\n", packet, 4), Err(LineTooLong(4)));
        }
    }
}
