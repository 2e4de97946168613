//! Tells a flood from a fast agent.

use tokio::time::Instant;
use turnstone_protocol::{Code, Mistake};

const BURST: f64 = 500.0;
const PER_SECOND: f64 = 100.0;
/// A reply earns a few lines, so that an agent may ping on every turn however fast it plays.
const EARNED_BY_REPLY: f64 = 4.0;
const BLANK_LINE: f64 = 0.02;

/// A bucket of lines that refills with time.
#[derive(Debug)]
pub(crate) struct Allowance {
    lines: f64,
    refilled: Instant,
}

impl Allowance {
    pub(crate) fn new() -> Self {
        Self { lines: BURST, refilled: Instant::now() }
    }

    pub(crate) fn reward_reply(&mut self) {
        self.lines = BURST.min(self.lines + EARNED_BY_REPLY);
    }

    pub(crate) fn charge_line(&mut self) -> Result<(), Mistake> {
        self.charge(1.0)
    }

    pub(crate) fn charge_blank(&mut self) -> Result<(), Mistake> {
        self.charge(BLANK_LINE)
    }

    fn charge(&mut self, cost: f64) -> Result<(), Mistake> {
        let now = Instant::now();
        self.lines =
            BURST.min(self.lines + (now - self.refilled).as_secs_f64() * PER_SECOND) - cost;
        self.refilled = now;
        if self.lines >= 0.0 {
            return Ok(());
        }
        let message =
            format!("too many lines; apart from replies, send at most {PER_SECOND} a second");
        Err(Mistake::new(Code::TooMany, message))
    }
}
