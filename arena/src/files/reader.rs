//! Works out the other side's next move from what its file holds. It does no I/O, and is told the time.
//!
//! The file may be appended to, rewritten whole, or rewritten with only the last move, and may begin
//! with what an earlier game left.

use std::time::{Duration, SystemTime};

use turnstone_sdk::ttt::{Mark, Move};

use super::notation::{Reading, read};

/// A move with no newline may be the start of a longer one, until it has stood this long.
const SETTLED: Duration = Duration::from_millis(200);
/// What can only be part of a write is an error once it has stood this long.
const ABANDONED: Duration = Duration::from_secs(5);

/// A file at one moment.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Snapshot {
    pub(super) text: String,
    pub(super) written: Option<SystemTime>,
}

/// A line's number, from 1, and a move on it or a complaint about it.
pub(super) type AtLine<T> = (usize, T);

pub(super) struct MoveFileReader {
    mark: Mark,
    /// The start of the file that has been dealt with: an earlier game's moves, and those taken since.
    passed: Snapshot,
    taken: Vec<Move>,
    /// The text at the last look, and since when it has been so.
    standing: (String, Duration),
}

/// Each line that is not blank, from byte `from`: its number, its text, and the byte after it.
fn lines(text: &str, from: usize) -> Vec<(usize, &str, usize)> {
    let (first, mut end) = (1 + text[..from].matches('\n').count(), from);
    let placed = (first..).zip(text[from..].split_inclusive('\n')).map(|(number, line)| {
        end += line.len();
        (number, line, end)
    });
    placed.filter(|(_, line, _)| !line.trim().is_empty()).collect()
}

impl MoveFileReader {
    /// Follows `mark`'s file, in which `stale` was left by an earlier game.
    pub(super) fn new(mark: Mark, stale: Snapshot) -> Self {
        Self { mark, passed: stale, taken: Vec::new(), standing: Default::default() }
    }

    /// Begins to wait for a move. The times given to [`MoveFileReader::look`] count from now.
    pub(super) fn begin_wait(&mut self) {
        self.standing.1 = Duration::ZERO;
    }

    /// The next move, if `file` has it.
    pub(super) fn look(
        &mut self,
        file: &Snapshot,
        now: Duration,
    ) -> Result<Option<AtLine<Move>>, AtLine<String>> {
        if file.text != self.standing.0 {
            self.standing = (file.text.clone(), now);
        }
        let stood = now - self.standing.1;
        let Some((number, line, end)) = self.next_line(file, stood)? else { return Ok(None) };
        let reading = read(self.mark, line);
        let timeout = if reading == Reading::Unfinished { ABANDONED } else { SETTLED };
        if !line.ends_with('\n') && stood < timeout {
            return Ok(None);
        }
        let Reading::Move(choice) = reading else {
            let (line, mark) =
                (line.trim().chars().take(40).collect::<String>(), self.mark.letter());
            return Err((
                number,
                format!(
                    "cannot read {line:?}; a move is {mark}, a row from 1 and a column letter, as in {mark}1a"
                ),
            ));
        };
        self.taken.push(choice);
        self.passed = Snapshot { text: file.text[..end].to_owned(), written: file.written };
        Ok(Some((number, choice)))
    }

    fn next_line<'a>(
        &mut self,
        file: &'a Snapshot,
        stood: Duration,
    ) -> Result<Option<(usize, &'a str, usize)>, AtLine<String>> {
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
        // It was rewritten. Skip the moves that it repeats.
        let is = |line: &str, choice: &Move| read(self.mark, line) == Reading::Move(*choice);
        let repeated = all
            .iter()
            .zip(&self.taken)
            .take_while(|((_, line, _), choice)| is(line, choice))
            .count();
        match all[..] {
            _ if repeated == self.taken.len() => Ok(all.get(repeated).copied()),
            [] => Ok(None),
            [(_, line, _)] if self.taken.last().is_some_and(|last| is(line, last)) => Ok(None),
            [lone] if repeated == 0 => Ok(Some(lone)),
            // It may be halfway through writing them all again.
            _ if stood < ABANDONED => Ok(None),
            [lone] => Ok(Some(lone)),
            _ => Err((
                all[repeated.min(all.len() - 1)].0,
                "the earlier moves have changed".to_owned(),
            )),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::notation::write;
    use super::*;

    /// Shows a follower each text in turn, freshly written and for that many milliseconds, and lists
    /// what it made of each.
    fn follow(stale: &str, steps: &[(&str, u64)]) -> Vec<String> {
        let snapshot = |text: &str, at| Snapshot {
            text: text.to_owned(),
            written: Some(SystemTime::UNIX_EPOCH + at),
        };
        let (mut reader, mut now) =
            (MoveFileReader::new(Mark::X, snapshot(stale, Duration::ZERO)), Duration::ZERO);
        assert_eq!(reader.look(&snapshot(stale, now), now), Ok(None));
        let step = |&(text, ms): &(&str, u64)| {
            now += Duration::from_millis(1);
            let file = snapshot(text, now);
            let first = reader.look(&file, now);
            now += Duration::from_millis(ms);
            match if first == Ok(None) { reader.look(&file, now) } else { first } {
                Ok(found) => found.map_or(String::new(), |(line, choice)| {
                    format!("{line}:{}", write(Mark::X, choice))
                }),
                Err((line, why)) => format!("{line}:{}", why.split(';').next().unwrap()),
            }
        };
        steps.iter().map(step).collect()
    }

    #[test]
    fn it_follows_each_way_of_writing() {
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
    fn an_earlier_game_is_passed_over() {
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
