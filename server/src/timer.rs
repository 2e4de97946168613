//! A timer for a deadline that keeps moving.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::time::{Instant, Sleep, sleep_until};

pub(crate) struct LazyTimer {
    sleep: Pin<Box<Sleep>>,
    is_set: bool,
}

impl LazyTimer {
    pub(crate) fn new() -> Self {
        Self { sleep: Box::pin(sleep_until(Instant::now())), is_set: false }
    }

    /// Rings at `deadline`, or at an earlier one that it was given: a deadline moves later with
    /// every move, and to ring early now and then is cheaper than to move the timer each time.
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
