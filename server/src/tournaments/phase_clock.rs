//! How long a tournament's current phase has run, not counting its pauses.

use std::time::Duration;

use tokio::time::Instant;

#[derive(Clone, Copy)]
pub(super) struct PhaseClock {
    /// The time up to `running_since`.
    earlier: Duration,
    running_since: Option<Instant>,
}

impl PhaseClock {
    pub(super) fn stopped_at(elapsed: Duration) -> Self {
        Self { earlier: elapsed, running_since: None }
    }

    pub(super) fn set_running(&mut self, is_running: bool) {
        self.earlier = self.elapsed();
        self.running_since = is_running.then(Instant::now);
    }

    pub(super) fn elapsed(&self) -> Duration {
        self.earlier + self.running_since.map_or(Duration::ZERO, |since| since.elapsed())
    }
}
