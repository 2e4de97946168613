//! Graceful shutdown, in two stages: draining, when no match may start, and then stopping.

use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

/// Tells tasks when to end, and waits until they have. Clones share their state.
#[derive(Clone)]
pub(crate) struct Shutdown {
    /// Cancelled once no more matches may start, which is before `stopping` or with it.
    pub(crate) draining: CancellationToken,
    /// Cancelled once every task must end.
    pub(crate) stopping: CancellationToken,
    tasks: TaskTracker,
}

impl Shutdown {
    pub(crate) fn new() -> Self {
        let stopping = CancellationToken::new();
        Self { draining: stopping.child_token(), stopping, tasks: TaskTracker::new() }
    }

    /// Spawns a task that [`Shutdown::stop`] waits for.
    pub(crate) fn spawn<F>(&self, task: F) -> JoinHandle<F::Output>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        self.tasks.spawn(task)
    }

    /// Tells every task to end, and returns when those from [`Shutdown::spawn`] have.
    pub(crate) async fn stop(&self) {
        self.stopping.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }
}
