//! Counts a search's nodes, against the budget and against an allowance of its own.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use turnstone_sdk::Budget;

/// Work between looks at the clock.
const BATCH: u64 = 64;

/// The search must stop. What it had finished before is good.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stop;

pub struct NodeCounter<'a> {
    budget: &'a Budget,
    /// Set once another thread has the answer.
    is_answered: Option<&'a AtomicBool>,
    pub(crate) nodes: u64,
    reported: u64,
    /// The count at which all searching ends.
    limit: u64,
    /// The count at which the present piece of work ends.
    local_limit: u64,
}

impl<'a> NodeCounter<'a> {
    pub fn new(budget: &'a Budget, limit: u64) -> Self {
        Self { budget, is_answered: None, nodes: 0, reported: 0, limit, local_limit: limit }
    }

    /// A counter for one of several threads.
    pub(crate) fn until(budget: &'a Budget, is_answered: &'a AtomicBool) -> Self {
        Self { is_answered: Some(is_answered), ..Self::new(budget, u64::MAX) }
    }

    /// Counts a node that costs as much as `nodes` plain ones.
    pub(crate) fn count(&mut self, nodes: u64) -> Result<(), Stop> {
        self.nodes += nodes;
        if self.nodes >= self.reported + BATCH {
            let unreported = self.nodes - self.reported;
            self.reported = self.nodes;
            if self.budget.spend(unreported)
                || self.is_answered.is_some_and(|flag| flag.load(Relaxed))
            {
                self.limit = 0;
            }
        }
        if self.nodes > self.local_limit.min(self.limit) { Err(Stop) } else { Ok(()) }
    }

    pub(crate) fn is_spent(&self) -> bool {
        self.nodes > self.limit
    }

    /// Does `work` with at most this many nodes.
    pub(crate) fn within<T>(&mut self, nodes: u64, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.local_limit;
        self.local_limit = outer.min(self.nodes.saturating_add(nodes));
        let done = work(self);
        self.local_limit = outer;
        done
    }
}
