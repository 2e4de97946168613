//! The rate limit on the lines that one connection sends. It stops a flood, but never a fast agent.

use tokio::time::Instant;
use turnstone_protocol::{Code, Mistake};

/// A full bucket holds this many seconds' worth of lines.
const BURST_SECONDS: f64 = 5.0;
/// A reply earns a few lines, so that an agent may ping on every turn however fast it plays.
const EARNED_BY_REPLY: f64 = 4.0;
/// The share of a line that a blank line costs.
const BLANK_LINE_COST: f64 = 0.02;

/// How many more lines a connection may send. The bucket refills with time.
#[derive(Debug)]
pub(crate) struct TokenBucket {
    lines: f64,
    per_second: f64,
    refilled_at: Instant,
}

impl TokenBucket {
    pub(crate) fn new(per_second: usize) -> Self {
        let per_second = per_second as f64;
        Self { lines: BURST_SECONDS * per_second, per_second, refilled_at: Instant::now() }
    }

    pub(crate) fn reward_reply(&mut self) {
        self.refill(EARNED_BY_REPLY);
    }

    pub(crate) fn charge_line(&mut self) -> Result<(), Mistake> {
        self.charge(1.0)
    }

    pub(crate) fn charge_blank(&mut self) -> Result<(), Mistake> {
        self.charge(BLANK_LINE_COST)
    }

    fn refill(&mut self, lines: f64) {
        self.lines = (self.lines + lines).min(BURST_SECONDS * self.per_second);
    }

    fn charge(&mut self, cost: f64) -> Result<(), Mistake> {
        let now = Instant::now();
        self.refill((now - self.refilled_at).as_secs_f64() * self.per_second);
        self.refilled_at = now;
        self.lines -= cost;
        if self.lines >= 0.0 {
            return Ok(());
        }
        let message = format!(
            "too many lines; apart from replies, send at most {} a second",
            self.per_second
        );
        Err(Mistake::new(Code::TooMany, message))
    }
}
