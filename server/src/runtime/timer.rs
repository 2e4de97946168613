//! The wall clock, and a timer for a deadline that keeps moving.

use std::cell::Cell;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::SystemTime;

use tokio::time::{Instant, Sleep, sleep_until};

/// The first instant of the year 2030.
const SIMULATED_START_MS: u64 = 1_893_456_000_000;

thread_local! {
    /// When a simulation began on this thread, by the runtime's clock.
    static SIMULATION_BEGAN: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// Sets this thread's wall clock to the start of 2030. It then follows the runtime's clock, which a test can pause and move on.
pub(crate) fn simulate_wall_clock() {
    SIMULATION_BEGAN.set(Some(Instant::now()));
}

/// Milliseconds since the Unix epoch.
pub(crate) fn now_ms() -> u64 {
    match SIMULATION_BEGAN.get() {
        Some(began) => SIMULATED_START_MS + began.elapsed().as_millis() as u64,
        None => SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as u64),
    }
}

/// A timer that may fire early, so its owner must check the time when it does.
///
/// A deadline moves later with every move. Firing early now and then is cheaper than resetting the
/// runtime's timer each time.
pub(crate) struct LazyTimer {
    sleep: Pin<Box<Sleep>>,
    is_set: bool,
}

impl LazyTimer {
    pub(crate) fn new() -> Self {
        Self { sleep: Box::pin(sleep_until(Instant::now())), is_set: false }
    }

    /// Is ready at `deadline`, or at an earlier deadline from a previous call.
    pub(crate) fn poll(&mut self, cx: &mut Context<'_>, deadline: Instant) -> Poll<()> {
        if !self.is_set || deadline < self.sleep.deadline() {
            self.sleep.as_mut().reset(deadline);
            self.is_set = true;
        }
        ready!(self.sleep.as_mut().poll(cx));
        self.is_set = false;
        Poll::Ready(())
    }
}
