//! Low-priority threads, for work that must never take a processor from a match's sockets and clocks.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

const STACK_BYTES: usize = 16 << 20;

type Job = Box<dyn FnOnce() + Send>;
/// The job queue of each thread that has nothing to do. A thread ends when its queue is dropped.
type IdleThreads = Mutex<Vec<Sender<Job>>>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum PoolError {
    #[error("a thread for {0} panicked")]
    Panicked(&'static str),
    #[error(transparent)]
    Spawn(#[from] io::Error),
}

/// Starts a thread. On Linux, where each thread has a priority of its own, that priority is low.
pub(crate) fn spawn_low_priority(
    name: &str,
    work: impl FnOnce() + Send + 'static,
) -> io::Result<()> {
    std::thread::Builder::new().name(name.to_owned()).stack_size(STACK_BYTES).spawn(move || {
        #[cfg(target_os = "linux")]
        let _ = rustix::process::setpriority_process(Some(rustix::thread::gettid()), 10);
        work();
    })?;
    Ok(())
}

/// A fixed number of low-priority threads, each started when it is first needed. Clones share them.
#[derive(Clone)]
pub(crate) struct LowPriorityPool {
    name: &'static str,
    permits: Arc<Semaphore>,
    /// `None` in a simulation, where the work is done on the caller's thread.
    idle: Option<Arc<IdleThreads>>,
}

/// The right to run one job on one of a pool's threads.
pub(crate) struct PoolPermit {
    pool: LowPriorityPool,
    permit: OwnedSemaphorePermit,
}

impl LowPriorityPool {
    pub(crate) fn new(name: &'static str, threads: usize, is_simulated: bool) -> Self {
        Self {
            name,
            permits: Arc::new(Semaphore::new(threads)),
            idle: (!is_simulated).then(Arc::default),
        }
    }

    /// Waits, first come first served, until a thread is free.
    pub(crate) async fn acquire(&self) -> PoolPermit {
        let permit = Arc::clone(&self.permits).acquire_owned().await;
        PoolPermit { pool: self.clone(), permit: permit.expect("the semaphore is never closed") }
    }

    /// Runs `work` on the next free thread.
    pub(crate) async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, PoolError> {
        self.acquire().await.run(work).await
    }

    fn spawn_thread(&self) -> io::Result<Sender<Job>> {
        let (jobs, queue) = channel::<Job>();
        spawn_low_priority(self.name, move || {
            for job in queue {
                job();
            }
        })?;
        Ok(jobs)
    }
}

impl PoolPermit {
    pub(crate) async fn run<T: Send + 'static>(
        self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, PoolError> {
        let Self { pool, permit } = self;
        let name = pool.name;
        let work =
            move || catch_unwind(AssertUnwindSafe(work)).map_err(|_| PoolError::Panicked(name));
        let Some(idle) = &pool.idle else { return work() };
        let idle_thread = idle.lock().pop();
        let thread = idle_thread.map_or_else(|| pool.spawn_thread(), Ok)?;
        let (done, result) = oneshot::channel();
        let idle = Arc::downgrade(idle);
        let same_thread = thread.clone();
        let job = move || {
            let outcome = work();
            if let Some(idle) = idle.upgrade() {
                idle.lock().push(same_thread);
            }
            let _ = done.send(outcome);
            drop(permit);
        };
        let _ = thread.send(Box::new(job));
        result.await.unwrap_or(Err(PoolError::Panicked(name)))
    }
}
