//! A move as the move files and openings have it: the mark, the row from 1, and the column in letters, as in `x1a` or `o30ab`.
#![allow(missing_docs, reason = "no item here is promised to others")]

use super::{Board, Mark, Move};
use crate::RuleError;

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
pub enum Reading {
    /// A whole move, which may be off the board.
    Move(Move),
    /// The start of a move.
    Unfinished,
    Nonsense,
}

/// Reads one of `mark`'s moves, in any case and with any spaces.
pub fn read(mark: Mark, line: &str) -> Reading {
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

/// Reads moves of either side, with spaces or commas between them, such as `x8h o7g`.
pub fn read_moves(text: &str) -> Result<Vec<(Mark, Move)>, RuleError> {
    let read_one = |word: &str| {
        let as_move_of = |mark| match read(mark, word) {
            Reading::Move(choice) => Some((mark, choice)),
            _ => None,
        };
        as_move_of(Mark::X).or(as_move_of(Mark::O)).ok_or_else(|| {
            let form = "write the mark, the row from 1 and the column's letter, as in x8h";
            let shown = word.escape_debug().to_string();
            RuleError(format!("`{shown:.40}` is not a move; {form}"))
        })
    };
    let words = text.split(|c: char| c.is_whitespace() || c == ',');
    words.filter(|word| !word.is_empty()).map(read_one).collect()
}

/// An empty board of this size with `moves` marked on it.
pub fn board_after(size: usize, moves: &[(Mark, Move)]) -> Result<Board, RuleError> {
    let mut rows = vec![vec!['.'; size]; size];
    for &(mark, choice) in moves {
        let refuse = |why: &str| Err(RuleError(format!("{} {why}", write(mark, choice))));
        match rows.get_mut(choice.row).and_then(|row| row.get_mut(choice.col)) {
            None => return refuse(&format!("is off a board of {size} by {size}; see --size")),
            Some(cell @ '.') => *cell = mark.letter(),
            Some(_) => return refuse("is on a cell that is taken"),
        }
    }
    let rows: Vec<String> = rows.into_iter().map(String::from_iter).collect();
    Board::try_from(rows)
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
    fn a_word_that_is_no_move_is_quoted_with_no_control_character() {
        let message = read_moves("x1a \u{1b}[2J").unwrap_err().to_string();
        assert!(message.starts_with("`\\u{1b}[2J` is not a move"), "{message:?}");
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
