//! A program's standard error: kept turn by turn up to a cap, and shown as it comes.

use std::io::{Write, stderr};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;
use turnstone_protocol::{LogPart, printable};

use super::end_of_trace;

/// The most that is kept of one turn. It is the end, where a trace would be.
const TURN_BYTES: usize = 8 << 10;
const CUT: &str = "(earlier lines are left out)\n";
/// How much is kept of the very start, where a build's first error would be.
const HEAD_BYTES: usize = 32 << 10;
const LONGEST_LINE_SHOWN: usize = 4096;

/// How much of a program's standard error is shown. It is read to its end in any case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StderrShare {
    /// The program is the only agent: up to 1 MiB in each match, as it is. The player gets a short name.
    Whole,
    /// The program is one of several: up to 1 MiB in all, each line under its name, which is the command.
    Labelled,
    /// The program is one of several. Only what it wrote before its first failure is shown.
    Failures,
    /// Nothing is shown.
    Hidden,
}

/// Copies a program's standard error to ours, up to a cap that clones share.
#[derive(Clone)]
pub(crate) struct Echo {
    prefix: String,
    /// How many more bytes may be shown.
    left: Arc<AtomicUsize>,
    /// What `left` is set to at each match.
    refill: Option<usize>,
}

impl Echo {
    pub(crate) fn new(share: StderrShare, name: &str) -> Option<Self> {
        let (prefix, bytes) = match share {
            StderrShare::Whole => (String::new(), 1 << 20),
            StderrShare::Labelled => (format!("[{}] ", printable(name)), 1 << 20),
            StderrShare::Failures | StderrShare::Hidden => return None,
        };
        let refill = (share == StderrShare::Whole).then_some(bytes);
        Some(Self { prefix, left: Arc::new(bytes.into()), refill })
    }

    fn show(&self, line: &[u8]) {
        let line = plain_line(line);
        let cost = self.prefix.len() + line.len() + 1;
        let spend = |left: usize| (left > 0).then(|| left.saturating_sub(cost));
        let Ok(left) = self.left.fetch_update(Relaxed, Relaxed, spend) else { return };
        let cut = "(no more of the program's standard error is shown)";
        let line = if left > cost { &line } else { cut };
        let _ = writeln!(stderr(), "{}{}", self.prefix, printable(line));
    }
}

/// Shows all of `text` on our standard error, with a program's name before each line.
pub(crate) fn show(name: &str, text: &str) {
    for line in text.lines() {
        let _ =
            writeln!(stderr(), "[{}] {}", printable(name), printable(&plain_line(line.as_bytes())));
    }
}

fn plain_line(line: &[u8]) -> String {
    String::from_utf8_lossy(line.trim_ascii_end()).replace('\t', "    ")
}

/// The log of one run of a program. Clones share it, so it outlasts the run.
#[derive(Clone)]
pub(crate) struct StderrLog(Arc<Mutex<Log>>);

#[derive(Default)]
struct Log {
    /// The turns that are over. Turn 0 is the start-up.
    parts: Vec<LogPart>,
    /// How many bytes `parts` may hold, and how many they do. The newest turn is kept besides.
    cap: usize,
    kept: usize,
    turn: usize,
    newest: Vec<u8>,
    is_cut: bool,
    head: Vec<u8>,
    bytes_written: usize,
    echo: Option<Echo>,
    /// The start of a line that has yet to be shown.
    unshown: Vec<u8>,
}

impl Log {
    fn newest_part(&self) -> Option<LogPart> {
        let start = if self.is_cut { CUT } else { "" };
        let text = start.to_owned() + &String::from_utf8_lossy(&self.newest);
        (!text.is_empty()).then_some(LogPart { turn: self.turn, text })
    }

    fn show_line(&mut self) {
        let line = std::mem::take(&mut self.unshown);
        if let Some(echo) = self.echo.as_ref().filter(|_| !line.is_empty()) {
            echo.show(&line);
        }
    }
}

impl StderrLog {
    pub(crate) fn new(cap: usize, echo: Option<Echo>) -> Self {
        Self(Arc::new(Mutex::new(Log { cap, echo, ..Log::default() })))
    }

    pub(super) fn push(&self, bytes: &[u8]) {
        let log = &mut *self.0.lock();
        log.bytes_written += bytes.len();
        log.head.extend_from_slice(&bytes[..bytes.len().min(HEAD_BYTES - log.head.len())]);
        log.newest.extend_from_slice(bytes);
        let excess = log.newest.len().saturating_sub(TURN_BYTES);
        log.newest.drain(..excess);
        log.is_cut |= excess > 0;
        if log.echo.as_ref().is_some_and(|echo| echo.left.load(Relaxed) > 0) {
            for &byte in bytes {
                log.unshown.push(byte);
                if byte == b'\n' || log.unshown.len() == LONGEST_LINE_SHOWN {
                    log.show_line();
                }
            }
        }
    }

    /// Shows a last line that has no newline.
    pub(super) fn close(&self) {
        self.0.lock().show_line();
    }

    pub(super) fn bytes_written(&self) -> usize {
        self.0.lock().bytes_written
    }

    /// Forgets the turns of an earlier match.
    pub(crate) fn begin_match(&self) {
        let log = &mut *self.0.lock();
        (log.parts, log.kept, log.turn) = (Vec::new(), 0, 0);
        if let Some(Echo { left, refill: Some(bytes), .. }) = &log.echo {
            left.store(*bytes, Relaxed);
        }
    }

    pub(crate) fn begin_turn(&self) {
        let log = &mut *self.0.lock();
        if let Some(part) = log.newest_part().filter(|part| log.kept + part.text.len() <= log.cap) {
            log.kept += part.text.len();
            log.parts.push(part);
        }
        (log.newest, log.is_cut) = (Vec::new(), false);
        log.turn += 1;
    }

    /// The turns that are over, and if `with_newest`, the one that is not.
    pub(crate) fn parts(&self, with_newest: bool) -> Vec<LogPart> {
        let log = self.0.lock();
        log.parts.iter().cloned().chain(log.newest_part().filter(|_| with_newest)).collect()
    }

    /// The start of all that the program has written.
    pub(crate) fn head(&self) -> String {
        String::from_utf8_lossy(&self.0.lock().head).into_owned()
    }

    /// The last lines that are not blank, of the latest turn that has any.
    pub(crate) fn last_lines(&self, count: usize) -> Vec<String> {
        let text = self.parts(true).pop().map(|part| part.text).unwrap_or_default();
        let lines = text.lines().filter(|line| !line.trim().is_empty());
        let lines: Vec<String> = lines.map(|line| plain_line(line.as_bytes())).collect();
        lines[lines.len().saturating_sub(count)..].to_vec()
    }

    /// The end of what was written in the newest turn, short enough for a verdict.
    pub(crate) fn trace(&self) -> String {
        end_of_trace(&String::from_utf8_lossy(&self.0.lock().newest))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_turn_is_kept_though_the_cap_is_reached() {
        let log = StderrLog::new(10, None);
        for text in ["start\n", "too long\n", "", "ok\n"] {
            log.push(text.as_bytes());
            log.begin_turn();
        }
        log.push(&[b'.'; 2 * TURN_BYTES]);
        log.push(b"\nValueError\n");
        let parts = log.parts(true);
        assert_eq!(parts.iter().map(|part| part.turn).collect::<Vec<_>>(), [0, 3, 4]);
        assert!(parts[2].text.starts_with(CUT) && parts[2].text.ends_with("ValueError\n"));
        assert_eq!(parts[2].text.len(), CUT.len() + TURN_BYTES);
    }
}
