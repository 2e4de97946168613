//! The workers of hosted tournaments, and their queue of jobs. The server knows nothing about sandboxes.
//! This module only gives jobs to workers. The code that asked for a job checks its result.

mod inventory;
mod local;
mod session;

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::sync::{Notify, mpsc, oneshot, watch};
use tokio::time::{Instant, timeout_at};
use turnstone_course::{ScratchFolder, WORKER_CACHE};
use turnstone_protocol::work::{HostFault, Job, Output, WorkerHello};
use turnstone_tournament::WorkerStatus;

use crate::store::Store;
use inventory::Inventories;
pub use local::LocalWorkers;
pub(crate) use local::start_local_workers;
pub(crate) use session::serve_remote_worker;

/// How long a worker may take to finish its job and clear its cache.
const CLEARING_TIMEOUT: Duration = Duration::from_secs(120);

pub(crate) type JobResult = Result<Output, HostFault>;
/// An order to clear a worker's cache, which is answered with the cause of any failure.
type Clearing = oneshot::Sender<Result<(), String>>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Priority {
    /// For a job that no grade needs, such as a ladder's match. It waits while there is any other.
    Low,
    Normal,
    /// For a short job that the reader of a page is waiting for.
    High,
}

/// A job, and where its result goes.
struct Ticket {
    tournament: String,
    job: Job,
    priority: Priority,
    reply: oneshot::Sender<JobResult>,
}

pub(crate) struct WorkerPool {
    /// Holds the files that jobs name.
    store: Store,
    /// The hash of the token with which a worker may connect.
    token_hash: Option<String>,
    queue: Mutex<VecDeque<Ticket>>,
    job_added: Notify,
    /// The workers that have said `hello`, by a number of the pool's own.
    workers: watch::Sender<BTreeMap<u64, WorkerStatus>>,
    /// Each of those workers' names, and where it takes orders to clear its cache.
    clearings: Mutex<BTreeMap<u64, (String, mpsc::Sender<Clearing>)>>,
    inventories: Mutex<Inventories>,
}

impl WorkerPool {
    pub(crate) fn new(store: Store, token: Option<&str>) -> Self {
        Self {
            store,
            token_hash: token.map(turnstone_tournament::hash_token),
            queue: Mutex::default(),
            job_added: Notify::new(),
            workers: watch::Sender::default(),
            clearings: Mutex::default(),
            inventories: Mutex::default(),
        }
    }

    /// Queues a job. If it is withdrawn, the receiver gets no result.
    pub(crate) fn submit(
        &self,
        tournament: &str,
        job: Job,
        priority: Priority,
    ) -> oneshot::Receiver<JobResult> {
        let (reply, result) = oneshot::channel();
        let mut queue = self.queue.lock();
        let place = queue.partition_point(|ticket| ticket.priority >= priority);
        queue.insert(place, Ticket { tournament: tournament.to_owned(), job, priority, reply });
        drop(queue);
        self.job_added.notify_waiters();
        result
    }

    /// Takes back those of a tournament's jobs that no worker has begun.
    pub(crate) fn withdraw(&self, tournament: &str) {
        self.queue.lock().retain(|ticket| ticket.tournament != tournament);
    }

    fn fail_queued_jobs(&self, why: &str) {
        for ticket in self.queue.lock().drain(..) {
            let _ = ticket.reply.send(Err(HostFault::new(why)));
        }
    }

    /// Waits until `take` finds what it wants in the queue. It is safe to cancel.
    async fn wait_for<T>(&self, take: impl Fn(&mut VecDeque<Ticket>) -> Option<T>) -> T {
        loop {
            let added = self.job_added.notified();
            if let Some(found) = take(&mut self.queue.lock()) {
                return found;
            }
            added.await;
        }
    }

    async fn next_ticket(&self) -> Ticket {
        self.wait_for(VecDeque::pop_front).await
    }

    async fn wait_for_work(&self) {
        self.wait_for(|queue| queue.front().map(drop)).await;
    }

    pub(crate) fn workers(&self) -> Vec<WorkerStatus> {
        self.workers.borrow().values().cloned().collect()
    }

    pub(crate) fn worker_count(&self) -> usize {
        self.workers.borrow().len()
    }

    /// Changes whenever a worker comes or goes.
    pub(crate) fn watch(&self) -> watch::Receiver<BTreeMap<u64, WorkerStatus>> {
        self.workers.subscribe()
    }

    /// Has each worker clear its cache after its present job, and removes the caches that killed
    /// workers have left on this machine. A worker that is not connected has cleared its own.
    pub(crate) async fn clear_caches(&self) -> Result<(), String> {
        let deadline = Instant::now() + CLEARING_TIMEOUT;
        let workers: Vec<_> = self.clearings.lock().values().cloned().collect();
        let clearings = workers.iter().map(|(name, orders)| async move {
            let cleared = timeout_at(deadline, clear_cache(orders)).await;
            let cleared = cleared.unwrap_or_else(|_| Err("it is still busy with a job".to_owned()));
            cleared.map_err(|why| format!("a worker ({name}) has not cleared its cache: {why}"))
        });
        join_all(clearings).await.into_iter().collect::<Result<(), _>>()?;
        ScratchFolder::remove_abandoned(&std::env::temp_dir(), WORKER_CACHE)
            .map_err(|why| format!("the cache of a worker that was killed is still there: {why}"))
    }

    fn enrol(
        &self,
        name: &str,
        WorkerHello { host, core, processor, .. }: WorkerHello,
    ) -> Enrolment<'_> {
        let mut number = 0;
        self.workers.send_modify(|workers| {
            number = workers.keys().last().map_or(0, |last| last + 1);
            workers.insert(number, WorkerStatus { host, core, processor, is_busy: false });
        });
        let (orders, clearings) = mpsc::channel(1);
        self.clearings.lock().insert(number, (name.to_owned(), orders));
        Enrolment { pool: self, number, clearings }
    }
}

async fn clear_cache(orders: &mpsc::Sender<Clearing>) -> Result<(), String> {
    let (order, answer) = oneshot::channel();
    let _ = orders.send(order).await;
    answer.await.unwrap_or_else(|_| Err("it disconnected without answering".to_owned()))
}

/// A worker's place in the list, which it keeps until this is dropped.
struct Enrolment<'a> {
    pool: &'a WorkerPool,
    number: u64,
    clearings: mpsc::Receiver<Clearing>,
}

impl Enrolment<'_> {
    fn set_busy(&self, is_busy: bool) {
        self.pool.workers.send_if_modified(|workers| {
            workers.entry(self.number).and_modify(|worker| worker.is_busy = is_busy);
            false
        });
    }
}

impl Drop for Enrolment<'_> {
    fn drop(&mut self) {
        self.pool.clearings.lock().remove(&self.number);
        self.pool.workers.send_modify(|workers| drop(workers.remove(&self.number)));
    }
}
