//! What the workers have installed, for the page of an assignment's terms.
//!
//! A worker is asked only when somebody reads that page, and its answer is kept for a while.

use std::collections::HashMap;
use std::time::Duration;

use tokio::sync::oneshot::{self, error::TryRecvError};
use tokio::time::Instant;
use turnstone_protocol::work::{HostTools, InstalledLanguage, Job, Output};

use super::{JobResult, Priority, WorkerPool};

/// The staff may install a package at any time, so a worker is asked again after this long.
const KEPT_FOR: Duration = Duration::from_secs(600);
/// The same after a worker has failed to answer.
const RETRY_WAIT: Duration = Duration::from_secs(30);

/// An inventory for each list of the tools' folders.
pub(super) type Inventories = HashMap<Option<Vec<String>>, Inventory>;

#[derive(Default)]
pub(super) struct Inventory {
    known: Option<Vec<InstalledLanguage>>,
    awaited: Option<oneshot::Receiver<JobResult>>,
    next_question: Option<Instant>,
}

impl Inventory {
    fn take_any_answer(&mut self) {
        let Some(awaited) = &mut self.awaited else { return };
        let wait = match awaited.try_recv() {
            Err(TryRecvError::Empty) => return,
            Ok(Ok(Output::Inventory(languages))) => {
                self.known = Some(languages);
                KEPT_FOR
            }
            Ok(_) | Err(TryRecvError::Closed) => RETRY_WAIT,
        };
        self.awaited = None;
        self.next_question = Some(Instant::now() + wait);
    }

    fn is_due(&self) -> bool {
        self.awaited.is_none() && self.next_question.is_none_or(|time| time <= Instant::now())
    }
}

impl WorkerPool {
    /// The languages that programs get with these tools. It does not wait, so it gives `None` until a
    /// worker has answered.
    pub(crate) fn inventory(&self, tools: &HostTools) -> Option<Vec<InstalledLanguage>> {
        let mut inventories = self.inventories.lock();
        let inventory = inventories.entry(tools.folders.clone()).or_default();
        inventory.take_any_answer();
        if inventory.is_due() {
            inventory.awaited =
                Some(self.submit("", Job::Inventory(tools.clone()), Priority::High));
        }
        inventory.known.clone()
    }
}
