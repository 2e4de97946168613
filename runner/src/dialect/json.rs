//! Turnstone's own protocol: lines of JSON on standard input and output.

use std::time::Duration;

use turnstone_protocol::{AgentMessage, Code, Mistake, ServerMessage};
use turnstone_sdk::Notice;
use turnstone_sdk::host::DriverOutput;

use super::{Dialect, Request, RequestKind};
use crate::process::{Failure, Running, quote};

/// This many lines in a row that answer nothing are a flood.
const MOST_STRAY_LINES: usize = 500;

#[derive(Default)]
pub(super) struct Json {
    stray_lines: usize,
    has_warned: bool,
}

impl Dialect for Json {
    fn tell(&mut self, message: &ServerMessage, program: &mut Running) -> Result<(), Failure> {
        program.process.send(&message.line())
    }

    fn answer(
        &mut self,
        request: Request,
        _: Duration,
        program: &mut Running,
        watch: &mut dyn FnMut(Notice<'_>),
    ) -> Result<Option<DriverOutput>, Failure> {
        while let Some(line) = program.next_line()? {
            self.stray_lines += 1;
            if self.stray_lines > MOST_STRAY_LINES {
                return Err(Failure::Forfeit(format!(
                    "wrote over {MOST_STRAY_LINES} lines that are not replies, such as {}; print \
                     anything else on standard error",
                    quote(&line)
                )));
            }
            if !line.is_empty() {
                return Ok(Some(self.read(&line, request, watch)));
            }
        }
        Ok(None)
    }

    fn exit_time(&self) -> Option<Duration> {
        None
    }
}

impl Json {
    /// What `line` means for the referee.
    fn read(
        &mut self,
        line: &[u8],
        request: Request,
        watch: &mut dyn FnMut(Notice<'_>),
    ) -> DriverOutput {
        let mistake = match parse(line, request) {
            Ok(AgentMessage::Reply(reply)) => {
                if request.is_answered_by(&reply) {
                    self.stray_lines = 0;
                }
                return DriverOutput::Reply(reply);
            }
            Ok(_) => Mistake::new(Code::BadMessage, "here an agent sends only `ready` and `move`"),
            Err(mistake) => mistake,
        };
        if !self.has_warned {
            self.has_warned = true;
            let is_engine = line.starts_with(b"UNKNOWN") || line.starts_with(b"ERROR");
            let hint = if is_engine {
                "; if it is a Gomocup engine, `turnstone check` says what to do"
            } else {
                ""
            };
            watch(Notice::Warning(&format!(
                "the program wrote {} on standard output, which is only for replies: {}{hint}",
                quote(line),
                mistake.message
            )));
        }
        DriverOutput::Mistake(mistake)
    }
}

/// A program that prints while it loads, before its library has taken standard output for itself,
/// may leave that text on the line of its `ready`.
fn parse(line: &[u8], request: Request) -> Result<AgentMessage, Mistake> {
    AgentMessage::parse(line).or_else(|mistake| {
        let last_object = line.iter().rposition(|&byte| byte == b'{');
        match last_object.map(|start| AgentMessage::parse(&line[start..])) {
            Some(Ok(message)) if request.kind == RequestKind::Start => Ok(message),
            _ => Err(mistake),
        }
    })
}
