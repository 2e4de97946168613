//! A clock that can be stopped and started: for how long a phase has run, or an entrant has been awaited.

use std::time::Duration;

use tokio::time::Instant;

#[derive(Clone, Copy, Default)]
pub(super) struct Stopwatch {
    /// The time up to `running_since`.
    earlier: Duration,
    running_since: Option<Instant>,
}

impl Stopwatch {
    pub(super) fn stopped_at(elapsed: Duration) -> Self {
        Self { earlier: elapsed, running_since: None }
    }

    fn is_running(&self) -> bool {
        self.running_since.is_some()
    }

    pub(super) fn set_running(&mut self, is_running: bool) {
        if is_running != self.is_running() {
            self.earlier = self.elapsed();
            self.running_since = is_running.then(Instant::now);
        }
    }

    pub(super) fn elapsed(&self) -> Duration {
        self.earlier + self.running_since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    /// Whether it has been started, and shows `time` or more.
    pub(super) fn has_reached(&self, time: Duration) -> bool {
        (self.is_running() || !self.earlier.is_zero()) && self.elapsed() >= time
    }

    /// When it will show `time`, or did, if it is running.
    pub(super) fn reaches(&self, time: Duration) -> Option<Instant> {
        self.running_since.map(|since| since + time.saturating_sub(self.earlier))
    }
}
