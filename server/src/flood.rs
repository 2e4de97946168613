//! Tells a flood from a fast agent.

use tokio::time::Instant;
use turnstone_protocol::{Code, Mistake};

/// The bucket holds what comes in over this many seconds.
const BURST_SECONDS: f64 = 5.0;
/// A reply earns a few lines, so that an agent may ping on every turn however fast it plays.
const EARNED_BY_REPLY: f64 = 4.0;
const BLANK_LINE: f64 = 0.02;

/// A bucket of lines that refills with time.
#[derive(Debug)]
pub(crate) struct TokenBucket {
    lines: f64,
    per_second: f64,
    refilled: Instant,
}

impl TokenBucket {
    pub(crate) fn new(per_second: usize) -> Self {
        let per_second = per_second as f64;
        Self { lines: BURST_SECONDS * per_second, per_second, refilled: Instant::now() }
    }

    pub(crate) fn reward_reply(&mut self) {
        self.lines = (BURST_SECONDS * self.per_second).min(self.lines + EARNED_BY_REPLY);
    }

    pub(crate) fn charge_line(&mut self) -> Result<(), Mistake> {
        self.charge(1.0)
    }

    pub(crate) fn charge_blank(&mut self) -> Result<(), Mistake> {
        self.charge(BLANK_LINE)
    }

    fn charge(&mut self, cost: f64) -> Result<(), Mistake> {
        let now = Instant::now();
        self.lines = (BURST_SECONDS * self.per_second)
            .min(self.lines + (now - self.refilled).as_secs_f64() * self.per_second)
            - cost;
        self.refilled = now;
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
