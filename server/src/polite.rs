//! Threads for work that must never take a processor from a match's sockets and clocks.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex, PoisonError};

use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

type Job = Box<dyn FnOnce() + Send>;

/// Starts a thread at a low priority. Only Linux has one for each thread.
pub(crate) fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let polite = move || {
        #[cfg(target_os = "linux")]
        let _ = rustix::process::setpriority_process(Some(rustix::thread::gettid()), 10);
        work();
    };
    std::thread::Builder::new().name(name.to_owned()).stack_size(16 << 20).spawn(polite).map(drop)
}

/// A fixed number of such threads, each started when it is first needed.
pub(crate) struct Crew {
    name: &'static str,
    turns: Arc<Semaphore>,
    /// The threads that have nothing to do.
    idle: Arc<Mutex<Vec<Sender<Job>>>>,
}

impl Crew {
    pub(crate) fn new(name: &'static str, threads: usize) -> Self {
        Self { name, turns: Arc::new(Semaphore::new(threads)), idle: Arc::default() }
    }

    /// Waits for a thread, and does `work` on it. An error is a panic, or a thread that could not be started.
    pub(crate) async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, String> {
        let turn: OwnedSemaphorePermit =
            Arc::clone(&self.turns).acquire_owned().await.map_err(|error| error.to_string())?;
        let spare = self.idle.lock().unwrap_or_else(PoisonError::into_inner).pop();
        let thread = spare.map_or_else(|| self.hire(), Ok).map_err(|error| error.to_string())?;
        let ((done, result), idle, own) =
            (oneshot::channel(), Arc::clone(&self.idle), thread.clone());
        let job = move || {
            let outcome = catch_unwind(AssertUnwindSafe(work));
            idle.lock().unwrap_or_else(PoisonError::into_inner).push(own);
            drop((turn, done.send(outcome)));
        };
        let _ = thread.send(Box::new(job));
        result
            .await
            .ok()
            .and_then(Result::ok)
            .ok_or_else(|| format!("a thread for {} panicked", self.name))
    }

    fn hire(&self) -> io::Result<Sender<Job>> {
        let (jobs, queue): (_, Receiver<Job>) = channel();
        spawn(self.name, move || queue.into_iter().for_each(|job| job()))?;
        Ok(jobs)
    }
}
