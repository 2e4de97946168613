//! When a search must stop.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::clock::{HostClock, Stopwatch};

/// What a search may spend: time, or a count of positions. Threads can share one.
///
/// ```
/// use turnstone_sdk::Budget;
///
/// let budget = Budget::nodes(1000);
/// assert!(!budget.spend(999));
/// assert!(budget.spend(1));
/// ```
#[derive(Debug)]
pub struct Budget {
    stopwatch: Stopwatch,
    time: Option<Duration>,
    /// The microseconds that have been added to `time`.
    extra_us: AtomicU64,
    /// When the time is up if this process never stalls. It spares most checks a shared clock.
    earliest_end: Option<Instant>,
    most_nodes: Option<u64>,
    nodes: AtomicU64,
    stopped: AtomicBool,
}

impl Budget {
    /// A budget that ends `time` from now.
    pub fn time(time: Duration) -> Self {
        Self::timed_by(HostClock::default().start(), time)
    }

    /// A budget that ends when `stopwatch` shows `time`.
    pub(crate) fn timed_by(stopwatch: Stopwatch, time: Duration) -> Self {
        let earliest_end = stopwatch.reaches(time);
        Self { stopwatch, time: earliest_end.map(|_| time), earliest_end, ..Self::unlimited() }
    }

    /// A budget of this many positions. A search under it gives the same answer on any machine.
    pub fn nodes(count: u64) -> Self {
        Self { most_nodes: Some(count), ..Self::unlimited() }
    }

    /// A budget that ends only at [`Budget::stop`].
    pub fn unlimited() -> Self {
        Self {
            stopwatch: HostClock::default().start(),
            time: None,
            extra_us: AtomicU64::new(0),
            earliest_end: None,
            most_nodes: None,
            nodes: AtomicU64::new(0),
            stopped: AtomicBool::new(false),
        }
    }

    /// Counts `nodes` more positions, and says whether the search should stop.
    /// It reads the clock, so a very fast search should count in batches.
    pub fn spend(&self, nodes: u64) -> bool {
        let spent = self.nodes.fetch_add(nodes, Relaxed) + nodes;
        self.stopped.load(Relaxed)
            || self.most_nodes.is_some_and(|most| spent >= most)
            || self.is_out_of_time()
    }

    fn is_out_of_time(&self) -> bool {
        self.earliest_end.is_some_and(|end| Instant::now() >= end)
            && self.whole_time().is_some_and(|time| self.stopwatch.elapsed() >= time)
    }

    fn whole_time(&self) -> Option<Duration> {
        Some(self.time? + self.extra())
    }

    /// The time that has been added to the budget.
    pub(crate) fn extra(&self) -> Duration {
        Duration::from_micros(self.extra_us.load(Relaxed))
    }

    pub(crate) fn set_extra(&self, extra: Duration) {
        self.extra_us.store(extra.as_micros() as u64, Relaxed);
    }

    /// Whether the search should stop.
    pub fn is_spent(&self) -> bool {
        self.spend(0)
    }

    /// How many positions have been counted.
    pub fn nodes_spent(&self) -> u64 {
        self.nodes.load(Relaxed)
    }

    /// How many more positions may be counted, if the budget is one of positions.
    pub fn nodes_left(&self) -> Option<u64> {
        self.most_nodes.map(|most| most.saturating_sub(self.nodes_spent()))
    }

    /// How much of the budget has gone, from 0 to 1, for deciding whether another iteration will fit.
    ///
    /// ```
    /// let budget = turnstone_sdk::Budget::nodes(1000);
    /// budget.spend(250);
    /// assert_eq!(budget.share_spent(), 0.25);
    /// ```
    pub fn share_spent(&self) -> f64 {
        match (self.whole_time(), self.most_nodes) {
            _ if self.is_spent() => 1.0,
            (Some(time), _) => self.stopwatch.elapsed().div_duration_f64(time).min(1.0),
            (_, Some(most)) => self.nodes_spent() as f64 / most as f64,
            _ => 0.0,
        }
    }

    /// When the search should stop, if the budget is one of time.
    pub fn deadline(&self) -> Option<Instant> {
        self.stopwatch.reaches(self.whole_time()?)
    }

    /// Ends the budget now.
    pub fn stop(&self) {
        self.stopped.store(true, Relaxed);
    }
}
