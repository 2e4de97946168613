//! The usual mistakes, each in words and with its fix.

use std::time::Duration;

use serde_json::Value;
use turnstone_protocol::work::HostFault;
use turnstone_protocol::{Code, ErrorMessage, Mistake};
use turnstone_sdk::Error;

use crate::dialect::{Request, RequestKind};
use crate::process::{Ending, quote};

const READ_THE_TIME: &str = "stop searching before the turn's `time_ms` has passed; in a starter, `turn.should_stop()` tells you when";

/// Why an agent failed a case.
pub(super) struct Failure {
    pub(super) what: String,
    pub(super) fix: String,
    /// The end of the program's standard error.
    pub(super) last_lines: Vec<String>,
    /// Whether no case can pass until this is fixed.
    pub(super) is_fatal: bool,
    /// Set if the trouble is this machine's, so that the agent has not failed at all.
    pub(super) host_error: Option<Box<Error>>,
    /// Whether no answer came, which took seconds to find out.
    pub(super) is_silence: bool,
    is_crash: bool,
}

impl Failure {
    pub(super) fn new(what: impl Into<String>, fix: &str) -> Self {
        let what = what.into();
        let fix = fix.to_owned();
        Self {
            what,
            fix,
            last_lines: Vec::new(),
            is_fatal: false,
            host_error: None,
            is_silence: false,
            is_crash: false,
        }
    }

    pub(super) fn of_host(fault: HostFault) -> Self {
        Self { host_error: Some(Error::Host(fault.why).into()), ..Self::new("", "") }
    }

    pub(super) fn fatal(self, is_fatal: bool) -> Self {
        Self { is_fatal, ..self }
    }

    pub(super) fn showing(self, last_lines: Vec<String>) -> Self {
        Self { last_lines, ..self }
    }

    /// The agent stopped while it owed something, such as its "answer to `turn`".
    pub(super) fn crash(exit: Ending, owed: &str) -> Self {
        let fix = match exit {
            Ending::WentOver(..) => {
                "keep within the limits of docs/instructors/reference/sandbox.md"
            }
            _ if exit.is_clean() => "keep running until the input ends",
            _ => {
                "find the error in the agent's output; if the agent plays only one game, name that game with --game"
            }
        };
        Self { is_crash: true, ..Self::new(format!("it {exit}, with no {owed}"), fix) }
    }

    /// The Rust SDK plays on after a panic. `message` is the panic's.
    pub(super) fn panic(message: &str) -> Self {
        Self::new(
            format!("it panicked ({message})"),
            "fix the panic, even though Turnstone sends a move for the agent",
        )
    }

    pub(super) fn always_late() -> Self {
        Self::new(
            "it was still searching at the deadline in every turn, so Turnstone sent its moves for it",
            "return from `choose` once `turn.should_stop()` is true",
        )
    }

    /// Gives a crash the fix that its case makes likely.
    pub(super) fn if_crash(self, fix: &str) -> Self {
        if self.is_crash { Self { fix: fix.to_owned(), ..self } } else { self }
    }

    pub(super) fn in_second_match(self) -> Self {
        let failure =
            self.if_crash("do not stop at `end`; a new `start` may follow, in another seat");
        Self { what: format!("in the second match, {}", failure.what), is_fatal: false, ..failure }
    }

    pub(super) fn not_flushed(kind: &str) -> Self {
        let what = format!("output not flushed: the {kind} came only when the input ended");
        let fix = "flush after each line, as with print(..., flush=True), std::endl or flush(), \
                    and read one line at a time";
        Self::new(what, fix)
    }

    pub(super) fn no_newline(kind: &str) -> Self {
        Self::new(format!("the {kind} has no newline"), "end each message with \\n")
    }

    /// `detail` is the referee's, for a clock for the whole game that has run out.
    pub(super) fn out_of_time(detail: &str) -> Self {
        Self::new(format!("too slow: it {detail}"), READ_THE_TIME)
    }

    pub(super) fn too_slow(request: Request, took: Duration) -> Self {
        let Request { kind, limit_ms, .. } = request;
        let took = took.as_millis();
        let fix = match kind {
            RequestKind::Start => {
                "answer within `init_ms`, which includes the time that the program takes to start"
            }
            RequestKind::Turn => READ_THE_TIME,
        };
        Self::new(
            format!("too slow: `{kind}` allowed {limit_ms} ms, and the answer took {took} ms"),
            fix,
        )
    }

    pub(super) fn wrong_id(request: Request, sent: u64) -> Self {
        let Request { id, kind, .. } = request;
        let what = format!("wrong `id`: `{kind}` had id {id}, and the answer has {sent}");
        Self::new(what, "copy the `id` of each request into its answer, and answer it just once")
    }

    /// The agent wrote a line that is no message.
    pub(super) fn unreadable(line: &[u8], mistake: &Mistake, is_stdout: bool) -> Self {
        let quoted = quote(line);
        match (mistake.code, line) {
            (Code::BadJson, b"{") => Self::new(
                "the JSON is spread over several lines",
                "write the JSON with no indentation",
            ),
            (Code::BadJson, [b'{', ..]) => Self::new(
                format!("{quoted} is not JSON"),
                "write each message with a JSON library, such as json.dumps, on a line of its own",
            ),
            _ if is_stdout && !line.starts_with(b"{") => Self::new(
                format!("debug text on standard output: {quoted}"),
                "print debug text on standard error; standard output is only for replies",
            ),
            _ => Self::new(format!("{quoted} is not a message"), &mistake.message),
        }
    }

    pub(super) fn bad_move(choice: &Value, error: &ErrorMessage) -> Self {
        let sent = choice.as_str().map_or_else(|| choice.to_string(), str::to_owned);
        Self::new(format!("illegal move {}", quote(sent.as_bytes())), &error.message)
    }
}

impl From<Error> for Failure {
    /// The referee, an opponent or the case itself has failed, and not the agent.
    fn from(error: Error) -> Self {
        if matches!(error, Error::Rules(_)) {
            return Self { host_error: Some(error.into()), ..Self::new("", "") };
        }
        Self::new(format!("the case could not be played: {error}"), "report this bug in turnstone")
    }
}
