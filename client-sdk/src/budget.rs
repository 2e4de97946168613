use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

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
    deadline: Option<Instant>,
    most_nodes: Option<u64>,
    nodes: AtomicU64,
    stopped: AtomicBool,
}

impl Budget {
    /// A budget that ends `time` from now.
    pub fn time(time: Duration) -> Self {
        Self { deadline: Instant::now().checked_add(time), ..Self::unlimited() }
    }

    /// A budget of this many positions. A search under it gives the same answer on any machine.
    pub fn nodes(count: u64) -> Self {
        Self { most_nodes: Some(count), ..Self::unlimited() }
    }

    /// A budget that ends only at [`Budget::stop`].
    pub fn unlimited() -> Self {
        Self {
            deadline: None,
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
            || self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    /// Whether the search should stop.
    pub fn is_spent(&self) -> bool {
        self.spend(0)
    }

    /// How many positions have been counted.
    pub fn nodes_spent(&self) -> u64 {
        self.nodes.load(Relaxed)
    }

    /// When the search should stop, if the budget is one of time.
    pub fn deadline(&self) -> Option<Instant> {
        self.deadline
    }

    /// Ends the budget now.
    pub fn stop(&self) {
        self.stopped.store(true, Relaxed);
    }
}
