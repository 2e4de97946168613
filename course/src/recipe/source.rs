//! One source file, and what its text shows.

use turnstone_protocol::decode::{Encoding, decode};

use super::{Language, tokens};

/// How much of a file is searched. Only a generated table is longer, and its tokens would fill the memory.
const SEARCHED_BYTES: usize = 1 << 20;

#[derive(Debug)]
pub(super) struct Source {
    pub(super) path: String,
    pub(super) language: Language,
    pub(super) text: String,
    pub(super) tokens: Vec<String>,
}

impl Source {
    pub(super) fn new(path: &str, text: String) -> Self {
        let language = Language::of_path(path);
        let tokens = tokens::split(&text[..text.floor_char_boundary(SEARCHED_BYTES)], language);
        Self { path: path.to_owned(), language, text, tokens }
    }

    /// Whether the code has these tokens in a row. Spaces separate the tokens of `pattern`.
    pub(super) fn has(&self, pattern: &str) -> bool {
        let pattern: Vec<_> = pattern.split(' ').collect();
        self.tokens.windows(pattern.len()).any(|window| window == pattern)
    }

    /// Whether this file writes the protocol's `ready` message itself.
    pub(super) fn speaks_json(&self) -> bool {
        let forms = ["\"ready\"", "'ready'", "\"ready\\\""];
        self.tokens.iter().any(|token| forms.iter().any(|form| token.contains(form)))
    }

    /// Whether this file names `xmoves.txt` or `omoves.txt`, perhaps with the mark as a variable.
    pub(super) fn mentions_move_files(&self) -> bool {
        self.text.contains("moves.txt")
    }
}

/// A text file as compilers want it: with no byte-order mark, and with LF line ends.
pub(super) fn text_of(bytes: &[u8]) -> String {
    // Detecting an encoding is slow, and nearly every file is UTF-8.
    let encoding = str::from_utf8(bytes).ok().and_then(|_| Encoding::for_label(b"utf-8"));
    decode(bytes, encoding).text
}
