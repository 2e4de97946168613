//! Works out the other side's next move from what its file holds. It does no I/O, and is told the time.
//!
//! The file may be appended to, rewritten whole, or rewritten with only the last move, and may begin
//! with what an earlier game left.

use std::time::{Duration, SystemTime};

use turnstone_sdk::ttt::notation::{Reading, read, write};
use turnstone_sdk::ttt::{Mark, Move};

/// A move with no newline may be the start of a longer one, until it has stood this long.
const NEWLINE_TIMEOUT: Duration = Duration::from_millis(200);
/// A reader's clock may start this much later than the referee's.
const LAST_MOMENT: Duration = Duration::from_millis(5);
/// What can only be part of a write is an error once it has stood this long.
const PARTIAL_WRITE_TIMEOUT: Duration = Duration::from_secs(5);

/// A file at one moment.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Snapshot {
    pub(crate) text: String,
    pub(crate) written: Option<SystemTime>,
}

/// A move, and the number of its line, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FoundMove {
    pub(crate) line: usize,
    pub(crate) choice: Move,
}

/// Why a file gives no next move.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum ReadError {
    #[error(
        "cannot read {text:?}; a move is {mark}, a row from 1 and a column letter, as in {mark}1a"
    )]
    NotAMove { line: usize, text: String, mark: char },
    #[error("the earlier moves have changed")]
    Rewritten { line: usize },
}

impl ReadError {
    /// The number of the line at fault, from 1.
    pub(crate) fn line(&self) -> usize {
        match *self {
            Self::NotAMove { line, .. } | Self::Rewritten { line } => line,
        }
    }
}

pub(crate) struct MoveFileReader {
    mark: Mark,
    /// The start of the file that has been dealt with: an earlier game's moves, and those taken since.
    passed: Snapshot,
    taken: Vec<Move>,
    /// The file's text at the last look.
    last_text: String,
    /// When the file's text was last seen to change.
    changed_at: Duration,
}

/// A line of a file that is not blank.
#[derive(Clone, Copy)]
struct Line<'a> {
    number: usize,
    text: &'a str,
    /// The offset in the file of the byte after the line.
    end: usize,
}

/// The lines of `file` that are not blank, from byte `from`.
fn lines(file: &str, from: usize) -> Vec<Line<'_>> {
    let first_number = 1 + file[..from].matches('\n').count();
    let mut end = from;
    let mut lines = Vec::new();
    for (number, text) in (first_number..).zip(file[from..].split_inclusive('\n')) {
        end += text.len();
        if !text.trim().is_empty() {
            lines.push(Line { number, text, end });
        }
    }
    lines
}

/// The text of a file that holds these moves.
pub(crate) fn lines_of(mark: Mark, moves: &[Move]) -> String {
    moves.iter().map(|&choice| write(mark, choice) + "\n").collect()
}

impl MoveFileReader {
    /// A reader of `mark`'s file, in which `stale` was left by an earlier game.
    pub(crate) fn new(mark: Mark, stale: Snapshot) -> Self {
        Self {
            mark,
            passed: stale,
            taken: Vec::new(),
            last_text: String::new(),
            changed_at: Duration::ZERO,
        }
    }

    /// A reader of `mark`'s file, which holds these moves of this game already.
    pub(crate) fn continuing(mark: Mark, moves: &[Move]) -> Self {
        let file = Snapshot { text: lines_of(mark, moves), written: None };
        Self { taken: moves.to_vec(), ..Self::new(mark, file) }
    }

    /// Begins to wait for a move. The times given to [`MoveFileReader::look`] count from now.
    pub(crate) fn begin_wait(&mut self) {
        self.changed_at = Duration::ZERO;
    }

    /// [`MoveFileReader::look`], for a turn that lasts `limit`. A move that was written in time is not
    /// made late by the wait for its newline.
    pub(crate) fn look_within(
        &mut self,
        file: &Snapshot,
        now: Duration,
        limit: Duration,
    ) -> Result<Option<FoundMove>, ReadError> {
        match self.look(file, now)? {
            None if now + LAST_MOMENT >= limit => self.look(file, now + NEWLINE_TIMEOUT),
            found => Ok(found),
        }
    }

    /// The next move, if `file` has it.
    pub(crate) fn look(
        &mut self,
        file: &Snapshot,
        now: Duration,
    ) -> Result<Option<FoundMove>, ReadError> {
        if file.text != self.last_text {
            self.last_text.clone_from(&file.text);
            self.changed_at = now;
        }
        let unchanged_for = now - self.changed_at;
        let Some(line) = self.next_line(file, unchanged_for)? else { return Ok(None) };
        let reading = read(self.mark, line.text);
        let timeout =
            if reading == Reading::Unfinished { PARTIAL_WRITE_TIMEOUT } else { NEWLINE_TIMEOUT };
        if !line.text.ends_with('\n') && unchanged_for < timeout {
            return Ok(None);
        }
        let Reading::Move(choice) = reading else {
            let text = line.text.trim().chars().take(40).collect();
            return Err(ReadError::NotAMove { line: line.number, text, mark: self.mark.letter() });
        };
        self.taken.push(choice);
        self.passed = Snapshot { text: file.text[..line.end].to_owned(), written: file.written };
        Ok(Some(FoundMove { line: line.number, choice }))
    }

    fn next_line<'a>(
        &mut self,
        file: &'a Snapshot,
        unchanged_for: Duration,
    ) -> Result<Option<Line<'a>>, ReadError> {
        let all = lines(&file.text, 0);
        if file.text.starts_with(&self.passed.text) {
            let appended = lines(&file.text, self.passed.text.len()).first().copied();
            // A new game can open just as the old one did, and then only the time tells them apart.
            let again =
                self.taken.is_empty() && all.len() == 1 && file.written != self.passed.written;
            return Ok(appended.or(all.first().copied().filter(|_| again)));
        }
        if self.taken.is_empty() {
            self.passed = Snapshot::default();
        }
        // The file was rewritten. Skip the moves that it repeats.
        let holds =
            |line: &Line, choice: &Move| read(self.mark, line.text) == Reading::Move(*choice);
        let repeated =
            all.iter().zip(&self.taken).take_while(|(line, choice)| holds(line, choice)).count();
        match all[..] {
            _ if repeated == self.taken.len() => Ok(all.get(repeated).copied()),
            [] => Ok(None),
            [lone] if self.taken.last().is_some_and(|last| holds(&lone, last)) => Ok(None),
            [lone] if repeated == 0 => Ok(Some(lone)),
            // The other program may be halfway through writing all its moves again.
            _ if unchanged_for < PARTIAL_WRITE_TIMEOUT => Ok(None),
            [lone] => Ok(Some(lone)),
            _ => Err(ReadError::Rewritten { line: all[repeated.min(all.len() - 1)].number }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Shows a reader each text in turn, freshly written and for that many milliseconds, and lists
    /// what it made of each.
    fn follow(stale: &str, steps: &[(&str, u64)]) -> Vec<String> {
        let snapshot = |text: &str, at| Snapshot {
            text: text.to_owned(),
            written: Some(SystemTime::UNIX_EPOCH + at),
        };
        let mut now = Duration::ZERO;
        let mut reader = MoveFileReader::new(Mark::X, snapshot(stale, now));
        assert_eq!(reader.look(&snapshot(stale, now), now), Ok(None));
        let step = |&(text, ms): &(&str, u64)| {
            now += Duration::from_millis(1);
            let file = snapshot(text, now);
            let first = reader.look(&file, now);
            now += Duration::from_millis(ms);
            match if first == Ok(None) { reader.look(&file, now) } else { first } {
                Ok(found) => found.map_or(String::new(), |FoundMove { line, choice }| {
                    format!("{line}:{}", write(Mark::X, choice))
                }),
                Err(error) => {
                    format!("{}:{}", error.line(), error.to_string().split(';').next().unwrap())
                }
            }
        };
        steps.iter().map(step).collect()
    }

    #[test]
    fn it_reads_each_way_of_writing() {
        let appended = [("x1a\n", 0), ("x1a\n\n", 0), ("x1a\n\n X 2 B \n", 0)];
        assert_eq!(follow("", &appended), ["1:x1a", "", "3:x2b"]);
        let last_only = [("x1a\n", 0), ("", 9000), ("x2b\n", 0), ("X2B\n", 9000), ("x3c\n", 0)];
        assert_eq!(follow("", &last_only), ["1:x1a", "", "1:x2b", "", "1:x3c"]);
        let whole = [("x1a\n", 0), ("x1a\nx2b\n", 0), ("x1a\n", 900), ("X1A\nX2B\nX3C\n", 0)];
        assert_eq!(follow("", &whole), ["1:x1a", "2:x2b", "", "3:x3c"]);
        let newline_first = [("x1a", 200), ("x1a\nx2b", 200)];
        assert_eq!(follow("", &newline_first), ["1:x1a", "2:x2b"]);
        assert_eq!(follow("", &[("x1a", 200), ("x1ax2b", 200)]), ["1:x1a", "1:x2b"]);
    }

    #[test]
    fn a_move_may_come_in_pieces() {
        let pieces = [("x", 1000), ("x1", 4000), ("x1a", 199), ("x1ab", 200), ("x1ab\n", 9000)];
        assert_eq!(follow("", &pieces), ["", "", "", "1:x1ab", ""]);
        assert_eq!(follow("", &[("x1", 5000)]), ["1:cannot read \"x1\""]);
    }

    #[test]
    fn a_move_with_no_newline_counts_at_the_limit() {
        let ms = Duration::from_millis;
        for (text, is_a_move) in [("x1a", true), ("x1", false)] {
            let mut reader = MoveFileReader::new(Mark::X, Snapshot::default());
            let file = Snapshot { text: text.to_owned(), written: None };
            assert_eq!(reader.look_within(&file, ms(450), ms(500)), Ok(None));
            assert_eq!(reader.look_within(&file, ms(500), ms(500)).unwrap().is_some(), is_a_move);
        }
    }

    #[test]
    fn an_earlier_game_is_ignored() {
        let stale = "x1a\nx2b\n";
        assert_eq!(follow(stale, &[(stale, 9000), ("x1a\nx2b\nx1a\n", 0)]), ["", "3:x1a"]);
        assert_eq!(follow(stale, &[("x1a\n", 0), (stale, 0)]), ["1:x1a", "2:x2b"]);
        assert_eq!(follow("x1a\n", &[("x1a\n", 0), ("x1a\n", 0)]), ["1:x1a", ""]);
        assert_eq!(follow("junk", &[("junkx3c\n", 0)]), ["1:x3c"]);
    }

    #[test]
    fn what_cannot_be_a_move_is_named_with_its_line() {
        assert_eq!(
            follow("", &[("x1a\n", 0), ("x1a\n\nhello\n", 0)])[1],
            "3:cannot read \"hello\""
        );
        assert_eq!(follow("", &[("o1a", 200)]), ["1:cannot read \"o1a\""]);
        let changed = [("x1a\n", 0), ("x3c\nx2b\n", 5000)];
        assert_eq!(follow("", &changed)[1], "1:the earlier moves have changed");
    }
}
