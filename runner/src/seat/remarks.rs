//! What a person at a terminal is told of a program, as its matches end. Each thing is said once.

use std::sync::Once;

use turnstone_protocol::work::HostFault;

use super::SeatReport;
use crate::process::{StderrShare, last_lines_of_trace, show};

const TRACE_LINES: usize = 20;

pub(super) struct Remarks {
    name: String,
    share: StderrShare,
    busy_machine: Once,
    failure: Once,
    hidden_output: Once,
}

impl Remarks {
    pub(super) fn new(name: &str, share: StderrShare) -> Self {
        let name = name.to_owned();
        Self {
            name,
            share,
            busy_machine: Once::new(),
            failure: Once::new(),
            hidden_output: Once::new(),
        }
    }

    pub(super) fn make(&self, report: &SeatReport) {
        if let Some(busy) = report.usage.shortfall().map(HostFault::busy) {
            let text = format!(
                "warning: {busy}; the match counts here, but a tournament would play it again"
            );
            self.say_once(&self.busy_machine, &text);
        }
        let (StderrShare::Failures, Some(last)) = (self.share, report.log.last()) else { return };
        if report.has_forfeited {
            let trace = last_lines_of_trace(&last.text, TRACE_LINES);
            self.say_once(
                &self.failure,
                &format!("this agent forfeited a match, and its last output was:\n{trace}"),
            );
        } else if let Some(message) = &report.panic {
            self.say_once(
                &self.failure,
                &format!("it panicked, so Turnstone sent a move for it: {message}"),
            );
        } else {
            self.say_once(
                &self.hidden_output,
                "the program's output is hidden; add --verbose to see it, or --record DIR to \
                 save it with each move",
            );
        }
    }

    fn say_once(&self, once: &Once, text: &str) {
        once.call_once(|| show(&self.name, text));
    }
}
