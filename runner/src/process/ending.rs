//! How a program came to its end. Each limit of the sandbox has its own verdict.

use std::fmt;
use std::process::ExitStatus;

use turnstone_course::feedback::CRASHED;
use turnstone_protocol::work::SandboxLimits;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Limit {
    Memory,
    Processes,
    Scratch,
    Output,
}

/// What runtimes say as they die of a limit that they reached before the worker saw it.
const LAST_WORDS: [(&str, Limit); 9] = [
    ("unable to create native thread", Limit::Processes),
    ("can't start new thread", Limit::Processes),
    ("BlockingIOError: [Errno 11]", Limit::Processes),
    ("Cannot fork", Limit::Processes),
    ("MemoryError", Limit::Memory),
    ("std::bad_alloc", Limit::Memory),
    ("heap out of memory", Limit::Memory),
    ("memory allocation of", Limit::Memory),
    ("No space left on device", Limit::Scratch),
];

/// Its message is worded to follow "the program".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    ClosedOutput,
    /// The agent is at the other end of a socket.
    ClosedConnection,
    /// A plain process has exited.
    Exited(ExitStatus),
    /// A sandbox's shell has exited. It gives 128 more than the number of a signal that killed its command.
    ShellExited(i32),
    /// It had a segmentation fault, with a stack of this many megabytes.
    Segfaulted(u64),
    WentOver(Limit, SandboxLimits),
    /// It is a build, and was still going when its time was up.
    RanOutOfTime(u64),
}

impl Ending {
    /// The ending of a sandbox that exited with `status`, after writing `last_errors`.
    pub(super) fn of_exit(status: i32, last_errors: &str, limits: SandboxLimits) -> Self {
        match LAST_WORDS.iter().find(|(words, _)| status != 0 && last_errors.contains(words)) {
            Some(&(_, limit)) => Self::WentOver(limit, limits),
            None if status == 139 => Self::Segfaulted(limits.stack_mb),
            None => Self::ShellExited(status),
        }
    }

    /// Whether the program stopped by its own choice, with no error.
    pub(crate) fn is_clean(self) -> bool {
        match self {
            Self::Exited(status) => status.success(),
            Self::ClosedOutput | Self::ClosedConnection | Self::ShellExited(0) => true,
            _ => false,
        }
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::ClosedOutput => write!(f, "closed its standard output"),
            Self::ClosedConnection => write!(f, "closed the connection"),
            Self::Exited(status) => match status.code() {
                Some(code) => write!(f, "exited with status {code}"),
                None => write!(f, "was killed ({status})"),
            },
            Self::ShellExited(0) => write!(f, "exited"),
            Self::ShellExited(126 | 127) => write!(f, "could not be started"),
            Self::ShellExited(134) => write!(f, "{CRASHED} (aborted)"),
            Self::ShellExited(136) => write!(f, "{CRASHED} (an arithmetic error)"),
            Self::Segfaulted(stack_mb) => write!(
                f,
                "{CRASHED} (a segmentation fault, or a recursion too deep for its {stack_mb} MB of stack)"
            ),
            Self::ShellExited(status @ 129..=192) => {
                write!(f, "was killed by signal {}", status - 128)
            }
            Self::ShellExited(status) => write!(f, "{CRASHED} (exit status {status})"),
            Self::RanOutOfTime(seconds) => write!(f, "exceeded the time limit of {seconds} s"),
            Self::WentOver(limit, limits) => match limit {
                Limit::Memory => {
                    write!(f, "exceeded the memory limit of {} MB", limits.memory_mb)
                }
                Limit::Processes => {
                    write!(f, "exceeded the limit of {} processes and threads", limits.processes)
                }
                Limit::Scratch => {
                    write!(f, "exceeded the disk limit of {} MB", limits.scratch_mb)
                }
                Limit::Output => {
                    write!(f, "exceeded the limit of {} KB of output at a time", limits.output_kb)
                }
            },
        }
    }
}
