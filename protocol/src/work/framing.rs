//! Messages as lines of text, which pass through a pipe, a terminal and a WebSocket alike.
//!
//! A message is JSON. A long one is cut into several lines, of which all but the last begin with
//! `+`, and the last with `=`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The most bytes in a line, with its first character and its end.
pub const LINE_BYTES: usize = 32 << 10;
/// The most bytes in a message. The largest program fits.
const MESSAGE_BYTES: usize = 128 << 20;

/// Bytes, which a message carries as Base64.
#[derive(Clone, Debug, Default)]
pub struct Bytes(pub Vec<u8>);

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        STANDARD.decode(String::deserialize(deserializer)?).map(Self).map_err(D::Error::custom)
    }
}

/// A message's lines, each with its newline.
pub fn to_lines(message: &impl Serialize) -> Vec<String> {
    let json = serde_json::to_string(message).expect("a message has only string keys");
    let mut lines = Vec::new();
    let mut rest = json.as_str();
    while !rest.is_empty() {
        let (part, after) = rest.split_at(rest.floor_char_boundary(LINE_BYTES - "+\r\n".len()));
        lines.push(format!("{}{part}\n", if after.is_empty() { '=' } else { '+' }));
        rest = after;
    }
    lines
}

#[derive(Debug, thiserror::Error)]
pub enum FramingError {
    #[error("a message is over {} MB", MESSAGE_BYTES >> 20)]
    TooLong,
    #[error("a message cannot be read, so the two may be of different releases: {0}")]
    Unreadable(#[from] serde_json::Error),
}

/// Puts a message's lines together again.
#[derive(Default)]
pub struct MessageReader(Vec<u8>);

impl MessageReader {
    /// Takes a line, and gives the message that it ends. Any other line, such as a greeting from
    /// a login shell, is passed over.
    pub fn push<T: DeserializeOwned>(&mut self, line: &[u8]) -> Result<Option<T>, FramingError> {
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        let is_last = match line {
            [b'+', ..] => false,
            [b'=', second, ..] if !self.0.is_empty() || b"{\"".contains(second) => true,
            _ => return Ok(None),
        };
        if self.0.len() + line.len() > MESSAGE_BYTES {
            return Err(FramingError::TooLong);
        }
        self.0.extend_from_slice(&line[1..]);
        if !is_last {
            return Ok(None);
        }
        Ok(Some(serde_json::from_slice(&std::mem::take(&mut self.0))?))
    }
}

#[test]
fn a_long_message_comes_through_whole_among_other_lines() {
    let message = "é \r\n".repeat(LINE_BYTES);
    let mut lines = vec!["=== Welcome ===\n".to_owned()];
    lines.extend(to_lines(&message).iter().map(|line| line.replace('\n', "\r\n")));
    assert!(lines.len() > 3 && lines.iter().all(|line| line.len() <= LINE_BYTES));
    let mut reader = MessageReader::default();
    let read: Vec<String> =
        lines.iter().filter_map(|line| reader.push(line.as_bytes()).unwrap()).collect();
    assert_eq!(read, [message]);
}
