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
    let zeros = |from: usize| bytes.iter().skip(from).step_by(2).filter(|&&byte| byte == 0).count();
    let guess = match (zeros(0), zeros(1)) {
        (even, odd) if odd > even => encoding_rs::UTF_16LE,
        (1.., _) => encoding_rs::UTF_16BE,
        _ if str::from_utf8(bytes).is_ok() => encoding_rs::UTF_8,
        _ => encoding_rs::WINDOWS_1252,
    };
    // A byte-order mark overrides the guess.
    guess.decode(bytes).0.replace("\r\n", "\n").replace('\r', "\n")
}

pub(crate) fn line_of(text: &str, byte: usize) -> usize {
    1 + text.bytes().take(byte).filter(|&byte| byte == b'\n').count()
}
