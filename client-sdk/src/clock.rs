//! Time that does not pass while this process is not running, as after Ctrl-Z or on a frozen machine.
//!
//! Whoever waits on a [`HostClock`] wakes often to read it. A long gap between two readings is then
//! a stall, which no agent is charged for.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

/// The longest sleep between two readings of the clock.
pub(crate) const LONGEST_SLEEP: Duration = Duration::from_millis(10);
/// A longer gap than this between two readings is a stall.
const STALL: Duration = Duration::from_millis(50);

/// The clock by which agents are timed. Clones share their readings.
///
/// The default is the wall clock, for an agent whose time is kept by a server.
#[derive(Clone, Debug, Default)]
pub struct HostClock(Option<Arc<Mutex<Reading>>>);

#[derive(Clone, Copy, Debug)]
struct Reading {
    at: Instant,
    /// The sum of all stalls up to `at`.
    stalled: Duration,
}

impl Reading {
    fn next(self, at: Instant) -> Self {
        let gap = at - self.at;
        // One sleep is counted even in a stall, so that on a very slow machine time still runs out.
        let lost = if gap > STALL { gap - LONGEST_SLEEP } else { Duration::ZERO };
        Self { at, stalled: self.stalled + lost }
    }

    fn since(self, earlier: Self) -> Duration {
        (self.at - earlier.at).saturating_sub(self.stalled - earlier.stalled)
    }
}

impl HostClock {
    /// A clock that leaves out stalls. Whoever waits on it must sleep by [`Stopwatch::sleep_before`].
    pub fn without_stalls() -> Self {
        Self(Some(Arc::new(Mutex::new(Reading { at: Instant::now(), stalled: Duration::ZERO }))))
    }

    /// A stopwatch that starts now.
    pub fn start(&self) -> Stopwatch {
        Stopwatch { began: self.read(), clock: self.clone() }
    }

    /// A stopwatch for a request that arrived at `arrived`.
    pub(crate) fn start_from(&self, arrived: Instant) -> Stopwatch {
        let mut stopwatch = self.start();
        // In a local match a request is handed over as it is made, so any wait since was a stall.
        if self.0.is_none() {
            stopwatch.began.at = arrived;
        }
        stopwatch
    }

    fn read(&self) -> Reading {
        let Some(shared) = &self.0 else {
            return Reading { at: Instant::now(), stalled: Duration::ZERO };
        };
        let mut reading = shared.lock().unwrap_or_else(PoisonError::into_inner);
        *reading = reading.next(Instant::now());
        *reading
    }
}

/// Measures time on a [`HostClock`].
#[derive(Clone, Debug)]
pub struct Stopwatch {
    clock: HostClock,
    began: Reading,
}

impl Stopwatch {
    /// A stopwatch with a clock of its own, which leaves out stalls.
    pub fn without_stalls() -> Self {
        HostClock::without_stalls().start()
    }

    /// The time since the start.
    pub fn elapsed(&self) -> Duration {
        self.clock.read().since(self.began)
    }

    /// When the stopwatch will show `time`, if there is no further stall. `None` is never.
    pub fn reaches(&self, time: Duration) -> Option<Instant> {
        let stalled = self.clock.read().stalled - self.began.stalled;
        (self.began.at + stalled).checked_add(time)
    }

    /// How long to sleep before the next reading, while waiting for the stopwatch to show `time`.
    pub fn sleep_before(&self, time: Duration) -> Duration {
        time.saturating_sub(self.elapsed()).min(LONGEST_SLEEP)
    }
}

#[test]
fn a_stall_counts_as_one_sleep_and_shorter_gaps_count_in_full() {
    let counted_ms = |gaps: &[u64]| {
        let began = Reading { at: Instant::now(), stalled: Duration::from_secs(7) };
        let later = |last: Reading, &ms| last.next(last.at + Duration::from_millis(ms));
        gaps.iter().fold(began, later).since(began).as_millis()
    };
    assert_eq!(counted_ms(&[10, 16, 50, 0]), 76);
    assert_eq!(counted_ms(&[10, 900, 10]), 30);
    assert_eq!(counted_ms(&[60_000; 5]), 50);
}

/// The date, in milliseconds since 1970.
pub fn now_ms() -> u64 {
    std::time::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as u64)
}
