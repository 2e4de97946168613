//! Threads for work that must never take a processor from a match's sockets and clocks.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

type Job = Box<dyn FnOnce() + Send>;
/// The threads that have nothing to do. They end when this is dropped.
type Idle = Mutex<Vec<Sender<Job>>>;

/// Starts a thread at a low priority. Only Linux has one for each thread.
pub(crate) fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let polite = move || {
        #[cfg(target_os = "linux")]
        let _ = rustix::process::setpriority_process(Some(rustix::thread::gettid()), 10);
        work();
    };
    std::thread::Builder::new().name(name.to_owned()).stack_size(16 << 20).spawn(polite).map(drop)
}

/// A fixed number of such threads, each started when it is first needed. Clones share them.
#[derive(Clone)]
pub(crate) struct LowPriorityPool {
    name: &'static str,
    permits: Arc<Semaphore>,
    /// `None` in a simulation, where the work is done on the spot.
    idle: Option<Arc<Idle>>,
}

/// The right to one of a crew's threads.
pub(crate) struct PoolPermit(LowPriorityPool, Option<OwnedSemaphorePermit>);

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
        PoolPermit(self.clone(), Arc::clone(&self.permits).acquire_owned().await.ok())
    }

    pub(crate) async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, String> {
        self.acquire().await.run(work).await
    }

    fn spawn_thread(&self) -> io::Result<Sender<Job>> {
        let (jobs, queue): (_, Receiver<Job>) = channel();
        spawn(self.name, move || queue.into_iter().for_each(|job| job()))?;
        Ok(jobs)
    }
}

impl PoolPermit {
    /// An error is a panic, or a thread that could not be started.
    pub(crate) async fn run<T: Send + 'static>(
        self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, String> {
        let Self(pool, permit) = self;
        let work = move || catch_unwind(AssertUnwindSafe(work)).ok();
        let panicked = || format!("a thread for {} panicked", pool.name);
        let Some(idle) = &pool.idle else { return work().ok_or_else(panicked) };
        let spare = idle.lock().unwrap_or_else(PoisonError::into_inner).pop();
        let thread =
            spare.map_or_else(|| pool.spawn_thread(), Ok).map_err(|error| error.to_string())?;
        let ((done, result), idle, own): (_, Weak<Idle>, _) =
            (oneshot::channel(), Arc::downgrade(idle), thread.clone());
        let job = move || {
            let outcome = work();
            if let Some(idle) = idle.upgrade() {
                idle.lock().unwrap_or_else(PoisonError::into_inner).push(own);
            }
            drop((permit, done.send(outcome)));
        };
        let _ = thread.send(Box::new(job));
        result.await.ok().flatten().ok_or_else(panicked)
    }
}
