//! A move in a file: the mark, the row from 1, and the column in letters, as in `x1a` or `o30ab`.

use turnstone_sdk::ttt::{Mark, Move};

/// A move as its line has it, with no newline.
pub fn write(mark: Mark, Move { row, col }: Move) -> String {
    format!("{}{}{}", mark.letter(), row + 1, column(col))
}

/// As in a spreadsheet: `a` to `z`, then `aa`, and after `zz`, `aaa`.
fn column(col: usize) -> String {
    let start = if col < 26 { String::new() } else { column(col / 26 - 1) };
    format!("{start}{}", char::from(b'a' + (col % 26) as u8))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reading {
    /// A whole move, which may be off the board.
    Move(Move),
    /// The start of a move.
    Unfinished,
    Nonsense,
}

/// Reads one of `mark`'s moves, in any case and with any spaces.
pub(super) fn read(mark: Mark, line: &str) -> Reading {
    let text = line.split_whitespace().collect::<String>().to_ascii_lowercase();
    let Some(rest) = text.strip_prefix(mark.letter()) else { return Reading::Nonsense };
    let letters = rest.trim_start_matches(|c: char| c.is_ascii_digit());
    if letters.is_empty() {
        return Reading::Unfinished;
    }
    let row =
        rest[..rest.len() - letters.len()].parse::<usize>().ok().and_then(|row| row.checked_sub(1));
    match (row, read_column(letters)) {
        (Some(row), Some(col)) => Reading::Move(Move { row, col }),
        _ => Reading::Nonsense,
    }
}

/// The inverse of [`column()`].
fn read_column(letters: &str) -> Option<usize> {
    let mut number: usize = 0;
    for letter in letters.bytes() {
        if !letter.is_ascii_lowercase() {
            return None;
        }
        number = number.checked_mul(26)?.checked_add(usize::from(letter - b'a') + 1)?;
    }
    number.checked_sub(1)
}

/// A file's bytes as text with LF line ends.
///
/// Programs that append to one file may each use another encoding, so no one encoding need fit it
/// all. A move is ASCII, so the bytes that UTF-16 adds to it, and every byte-order mark, are dropped.
pub fn decode(bytes: &[u8]) -> String {
    let narrow: Vec<u8> =
        bytes.iter().copied().filter(|byte| ![0, 0xfe, 0xff].contains(byte)).collect();
    turnstone_protocol::decode::decode(&narrow, None).text.replace('\u{feff}', "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_run_on_after_z() {
        for (col, text) in
            [(0, "x1a"), (25, "x1z"), (26, "x1aa"), (51, "x1az"), (52, "x1ba"), (99, "x1cv")]
        {
            assert_eq!(write(Mark::X, Move { row: 0, col }), text);
            assert_eq!(read(Mark::X, text), Reading::Move(Move { row: 0, col }));
        }
    }

    #[test]
    fn a_file_reads_the_same_in_each_encoding() {
        let moves = "x1a\r\nx 2\u{a0}b\r\n";
        let plain = "x1a\r\nx 2 b\r\n";
        let marked_twice = "\u{feff}x1a\r\n\u{feff}x 2\u{a0}b\r\n";
        let little =
            |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
        let big = |text: &str| text.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>();
        for bytes in [
            moves.into(),
            marked_twice.into(),
            moves.chars().map(|c| c as u8).collect(),
            little(marked_twice),
            big(marked_twice),
            little(plain),
            big(plain),
            [b"x1a\r\n".to_vec(), little("\u{feff}x 2 b\r\n")].concat(),
            [little("\u{feff}x1a\r\n"), b"x 2 b\n".to_vec()].concat(),
        ] {
            assert_eq!(decode(&bytes).replace('\u{a0}', " "), "x1a\nx 2 b\n", "{bytes:?}");
        }
        assert_eq!(decode(&little("\u{feff}x1a")[..5]), "x1");
    }

    #[test]
    fn reading_is_generous_and_never_guesses() {
        assert_eq!(read(Mark::O, "\t O 12\u{a0}B "), Reading::Move(Move { row: 11, col: 1 }));
        for text in ["o", "O12"] {
            assert_eq!(read(Mark::O, text), Reading::Unfinished);
        }
        for text in [
            "x1a",
            "1a",
            "oa1",
            "oa",
            "o0a",
            "o1a2",
            "o1é",
            "o-1a",
            "o1ao2b",
            "o99999999999999999999a",
            "o1zzzzzzzzzzzzzzzz",
        ] {
            assert_eq!(read(Mark::O, text), Reading::Nonsense, "{text}");
        }
    }
}
