//! Text files that people write: their encodings, and errors that name a line.

/// A file that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{file}{}: {message}", line.map(|line| format!(", line {line}")).unwrap_or_default())]
pub struct FileError {
    file: String,
    line: Option<usize>,
    message: String,
}

impl FileError {
    #[doc(hidden)]
    pub fn new(file: &str, line: Option<usize>, message: &str) -> Self {
        Self { file: file.to_owned(), line, message: turnstone_protocol::printable(message) }
    }
}

/// Text as editors and spreadsheets on any system save it, with LF line ends.
pub fn decode(bytes: &[u8]) -> String {
    turnstone_protocol::decode::decode(bytes, None).text
}

pub(crate) fn line_of(text: &str, byte: usize) -> usize {
    1 + text.bytes().take(byte).filter(|&byte| byte == b'\n').count()
}
