//! Agents on one machine: programs as agents, a series of matches with its statistics, the
//! checker, reviews, and tic-tac-toe through files.

mod agent;
mod ask;
mod catalog;
mod check;
mod files;
mod program;
mod report;
mod review;
mod round_robin;
mod sequential;
mod series;
mod tally;

pub use agent::files_named_by;
pub use agent::{GOMOCUP, StderrShare};
pub use ask::{Answer, ask};
pub use catalog::Catalog;
pub use check::{Check, Finding};
pub use files::follow_moves;
pub use files::{FileError, FileGame};
pub use program::Environment;
pub use program::end_programs;
pub use report::{Report, Standing};
pub use review::{Judge, MoveValue, PlayedMove, Remark, Review, Verdict};
pub use round_robin::RoundRobin;
pub use sequential::Decision;
pub use series::{Played, Series};

/// What a worker needs to drive a sandboxed program. It may change in any release.
pub mod host {
    pub use crate::files::{MoveFileReader, Snapshot, decode_moves, fill_in_arguments};
    pub use crate::program::{
        ProgramError, ReplyReader, Request, RequestKind, STDIO_VARIABLE, StderrLog, quote,
    };
}
