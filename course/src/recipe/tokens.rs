//! Splits source text into words, strings and punctuation, so that comments mislead no search.
//!
//! This is not a parser. What it misreads, such as a quote in a regular expression, costs one line.

use super::Language;

/// The tokens of `text`. A string keeps its quotes. In Python, each line's end is a token too.
pub(super) fn split(text: &str, language: Language) -> Vec<String> {
    let is_python = language == Language::Python;
    let mut tokens = Vec::new();
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let (length, is_kept) = if rest.starts_with(if is_python { "#" } else { "//" }) {
            (rest.find('\n').unwrap_or(rest.len()), false)
        } else if !is_python && rest.starts_with("/*") {
            (rest[2..].find("*/").map_or(rest.len(), |end| end + 4), false)
        } else if rest.starts_with("\\\n") {
            (2, false)
        } else if let Some(quote) = opening_quote(rest, language) {
            let spans_lines = quote.len() == 3 || quote == "`" || language == Language::Rust;
            (string_length(rest, quote, spans_lines), true)
        } else if is_word_character(first) {
            (rest.find(|next| !is_word_character(next)).unwrap_or(rest.len()), true)
        } else {
            (first.len_utf8(), !first.is_whitespace() || (is_python && first == '\n'))
        };
        if is_kept {
            tokens.push(rest[..length].to_owned());
        }
        rest = &rest[length..];
    }
    tokens
}

pub(super) fn is_word(token: &str) -> bool {
    token.starts_with(is_word_character)
}

/// What is between a string's quotes, or `None` if the token is not a string.
pub(super) fn string_contents(token: &str) -> Option<&str> {
    let quote = token.chars().next().filter(|first| ['"', '\'', '`'].contains(first))?;
    Some(token.trim_matches(quote))
}

fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_' || character == '$'
}

fn opening_quote(text: &str, language: Language) -> Option<&'static str> {
    let quotes: &[_] = match language {
        Language::Python => &["\"\"\"", "'''", "\"", "'"],
        Language::JavaScript => &["\"", "'", "`"],
        Language::Java => &["\"\"\"", "\"", "'"],
        // In Rust and C++, a lone `'` starts a lifetime or separates digits.
        _ if text.starts_with("'\\") || text.chars().nth(2) == Some('\'') => &["\"", "'"],
        _ => &["\""],
    };
    quotes.iter().copied().find(|quote| text.starts_with(quote))
}

fn string_length(text: &str, quote: &str, spans_lines: bool) -> usize {
    let mut characters = text.char_indices().skip(quote.len());
    while let Some((at, character)) = characters.next() {
        if character == '\\' {
            characters.next();
        } else if text[at..].starts_with(quote) {
            return at + quote.len();
        } else if character == '\n' && !spans_lines {
            return at;
        }
    }
    text.len()
}
