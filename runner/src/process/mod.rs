//! A running program, which is either a `plain` child process or a process in a `sandbox`.
//!
//! A [`Starter`] starts a [`Process`]. A process only reads and writes bytes, and knows nothing about games.

mod command;
mod ending;
mod pipe;
mod plain;
#[cfg_attr(not(target_os = "linux"), path = "sandbox/unsupported.rs")]
pub(crate) mod sandbox;
mod stderr;
mod trace;
#[cfg(target_os = "linux")]
mod usage;

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use turnstone_protocol::work::{HostFault, SandboxLimits};
use turnstone_protocol::{AGENT_LINE_LIMIT, LineBuffer, SeatUsage};
use turnstone_sdk::host::WakeFn;

pub(crate) use self::command::CommandLine;
pub use self::command::Environment;
pub(crate) use self::ending::Ending;
pub use self::plain::end_programs;
pub(crate) use self::plain::{Plain, PlainProgram, is_shortage, programs_ended};
use self::sandbox::Core;
pub use self::stderr::StderrShare;
pub(crate) use self::stderr::{Echo, StderrLog, show};
pub(crate) use self::trace::{end_of_trace, last_lines_of_trace};

/// Set for a program that is to play on standard input and output. A starter then knows from its
/// first line on that whatever is printed must go to standard error.
pub(crate) const STDIO_VARIABLE: &str = "TURNSTONE_STDIO";

/// How long a program gets between SIGTERM and SIGKILL. A starter then says where it was, and
/// `docker run` stops its container.
const KILL_GRACE: Duration = Duration::from_millis(500);

/// Why a program cannot play on.
#[derive(Debug)]
pub(crate) enum Failure {
    /// The program is at fault. The reason is worded to follow "the program".
    Forfeit(String),
    /// This machine is at fault, so the match has no result.
    Host(HostFault),
}

impl From<HostFault> for Failure {
    fn from(fault: HostFault) -> Self {
        Self::Host(fault)
    }
}

/// One run of a program. Dropping it ends the program, with all that it started.
pub(crate) trait Process: Send {
    /// Queues a line for the program's standard input, and adds its newline.
    fn send(&mut self, line: &str) -> Result<(), Failure>;

    /// Ends the program's input, after the lines that are queued.
    fn close_input(&mut self);

    /// The next bytes of standard output. If there are none, all that was written has been given.
    fn read_output(&mut self) -> Vec<u8>;

    /// Whether the last read found that the program has gone.
    fn has_ended(&self) -> bool;

    /// How the program has ended, or why it must. Read its output first.
    fn ending(&mut self) -> Result<Option<Ending>, HostFault>;

    /// Sleeps until there may be output, or for `longest`.
    fn wait(&mut self, longest: Duration);

    /// Sends the program SIGTERM, and waits up to [`KILL_GRACE`] for it to exit, so that its last
    /// words are in the log. It cannot play afterwards.
    fn terminate(&mut self);

    /// The log of standard error, with all that the program has written so far.
    fn stderr(&mut self) -> &StderrLog;

    /// A path by which this process reaches the folder of the program's move files.
    fn folder(&self) -> &Path;

    /// Whether none of its threads is running. `None` if this system cannot tell.
    fn is_asleep(&self) -> Option<bool>;

    /// Has `wake` called whenever there is output, for a caller that does not use [`Process::wait`].
    fn wake_with(&self, _wake: WakeFn) {}

    /// Fails if trouble on this machine would explain any failure of the program's.
    fn check_host(&self) -> Result<(), HostFault> {
        Ok(())
    }

    // The rest is for a sandbox, which runs only during its turns. A plain process always runs.

    /// Lets the program run for a new turn.
    fn thaw(&mut self) {}

    /// Lets the program run for more of the same turn.
    fn run_on(&mut self) {}

    /// Stops the program, and gives any limit that it is over.
    fn freeze(&mut self) -> Option<Ending> {
        None
    }

    /// Adds the turn to `usage`, once the program is frozen. `is_move` is false for its start-up.
    fn end_turn(&mut self, _is_move: bool, _usage: &mut SeatUsage) {}

    /// How much of a turn of length `limit` the host has taken since the last call. The program gets
    /// that back. An error says that the machine is too busy for the turn to count.
    fn time_taken_away(&mut self, _limit: Duration) -> Result<Duration, HostFault> {
        Ok(Duration::ZERO)
    }

    /// For a program that has been frozen after its move: how much of the turn was the host's, and
    /// has yet to be given back. That includes the time to thaw it and to freeze it.
    fn time_lost_in_move(&mut self, _limit: Duration) -> Duration {
        Duration::ZERO
    }
}

impl dyn Process {
    /// Lets a sandbox's script run to its end within `time`, and gives its output. It is cut short
    /// once that has over `most_bytes`. `Err` within says how it failed.
    pub(crate) fn run_to_end(
        &mut self,
        time: Duration,
        most_bytes: usize,
    ) -> Result<Result<Vec<u8>, Ending>, HostFault> {
        let mut output = Vec::new();
        let mut deadline = Instant::now() + time;
        self.thaw();
        while output.len() <= most_bytes {
            self.wait(deadline.saturating_duration_since(Instant::now()));
            output.extend(self.read_output());
            match self.ending()? {
                Some(Ending::ShellExited(0)) => break,
                Some(ending) => return Ok(Err(ending)),
                None if Instant::now() < deadline => continue,
                None => deadline += self.time_taken_away(time)?,
            }
            if Instant::now() >= deadline {
                return Ok(Err(Ending::RanOutOfTime(time.as_secs())));
            }
        }
        Ok(Ok(output))
    }
}

/// Starts runs of one program.
pub(crate) trait Starter: Send + Sync {
    fn start(&self, launch: &Launch<'_>) -> Result<Box<dyn Process>, Failure>;

    /// Whether its processes are sandboxes, which share a core and are frozen between their turns.
    fn is_sandboxed(&self) -> bool;
}

/// Makes the files that a program must find in its folder when it starts.
pub(crate) type MakeFiles<'a> = Box<dyn Fn(&Path) -> io::Result<()> + 'a>;

/// What a dialect needs of one run of a program.
#[derive(Default)]
pub(crate) struct Launch<'a> {
    /// Each placeholder that the command may have, and its value.
    pub(crate) placeholders: Vec<(&'static str, String)>,
    /// The arguments of a command line that has no placeholder.
    pub(crate) usual_arguments: Vec<String>,
    /// Set for a program that plays through files. It gets a fresh folder and no input, and what it
    /// prints is only a log.
    pub(crate) make_files: Option<MakeFiles<'a>>,
}

impl Launch<'_> {
    pub(crate) fn fill_in(&self, template: &str) -> String {
        let mut filled = template.to_owned();
        for (placeholder, value) in &self.placeholders {
            filled = filled.replace(placeholder, value);
        }
        filled
    }
}

/// What a sandbox's standard output carries.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Output {
    Replies,
    /// Text for the log, as on standard error.
    Log,
    /// The files that a build leaves, which do not count as printed.
    Archive,
}

/// One sandbox, as it is asked for.
pub(crate) struct Spec<'a> {
    /// The program's files. It starts in a private copy of them, which is `$AGENT`.
    pub(crate) program: PathBuf,
    /// A shell script.
    pub(crate) script: String,
    pub(crate) limits: SandboxLimits,
    /// More of the host's folders that it may read, each at its own path.
    pub(crate) tools: Vec<PathBuf>,
    pub(crate) variables: Vec<(&'a str, OsString)>,
    pub(crate) stderr: StderrLog,
    pub(crate) output: Output,
    /// If set, the calling thread is pinned to this core only while the sandbox runs. Other seats'
    /// programs would inherit a lasting pin.
    pub(crate) core: Option<Arc<Core>>,
}

impl Spec<'_> {
    pub(crate) fn new(program: &Path, script: &str, limits: SandboxLimits) -> Self {
        Self {
            program: program.to_owned(),
            script: script.to_owned(),
            limits,
            tools: Vec::new(),
            variables: Vec::new(),
            stderr: StderrLog::new(0, None),
            output: Output::Replies,
            core: None,
        }
    }
}

/// A process whose output is read as lines.
pub(crate) struct Running {
    pub(crate) process: Box<dyn Process>,
    lines: LineBuffer,
    /// Whether the program has begun a line and not ended it.
    pub(crate) is_mid_line: bool,
    /// The least request id that this run has not seen.
    pub(crate) next_id: u64,
}

impl Running {
    pub(crate) fn new(process: Box<dyn Process>) -> Self {
        Self { process, lines: LineBuffer::new(AGENT_LINE_LIMIT), is_mid_line: false, next_id: 1 }
    }

    /// The next line, which may be blank. `None` is sure: no whole line is on its way.
    pub(crate) fn next_line(&mut self) -> Result<Option<Vec<u8>>, Failure> {
        let too_long = |_| Failure::Forfeit("wrote over 64 KiB with no newline".to_owned());
        loop {
            if let Some(line) = self.lines.next_line().map_err(too_long)? {
                return Ok(Some(line.to_vec()));
            }
            let bytes = self.process.read_output();
            match bytes.last() {
                Some(&last) => {
                    self.is_mid_line = last != b'\n';
                    self.lines.push(&bytes);
                }
                None if self.is_mid_line && self.process.has_ended() => {
                    self.is_mid_line = false;
                    self.lines.finish();
                }
                None => return Ok(None),
            }
        }
    }
}

/// The start of an agent's line, in quotes, for a message.
pub(crate) fn quote(line: &[u8]) -> String {
    let line = String::from_utf8_lossy(line);
    let start: String = line.trim().chars().take(120).collect();
    let more = if start.len() < line.trim().len() { "..." } else { "" };
    format!("`{}{more}`", turnstone_protocol::printable(&start))
}
