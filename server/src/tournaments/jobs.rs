//! Gives a director's jobs to the workers, and tells the director what came of each.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::sleep;
use tracing::Instrument;
use turnstone_protocol::work::{HostFault, Job, Output};

use super::command::Command;
use super::context::DirectorContext;
use crate::workers::Priority;

/// How long a job that has failed waits before it is tried again.
const RETRY_WAIT: Duration = Duration::from_millis(300);
/// The same after a busy machine has spoiled it, so that a short burst of other work can end.
const BUSY_WAIT: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub(super) struct JobSender {
    pub(super) context: Arc<DirectorContext>,
    pub(super) director: mpsc::Sender<Command>,
}

impl JobSender {
    /// Waits for the job on a task of its own. The director then gets the command that `accept` makes
    /// of its output, or else the one that `failed` makes. That has no fault if the job was withdrawn.
    pub(super) fn submit<F: Future<Output = Result<Command, HostFault>> + Send>(
        &self,
        tournament: &str,
        job: Job,
        priority: Priority,
        accept: impl FnOnce(Output) -> F + Send + 'static,
        failed: impl FnOnce(Option<HostFault>) -> Command + Send + 'static,
    ) {
        let result = self.context.workers.submit(tournament, job, priority);
        self.report(async move {
            let fault = match result.await {
                Ok(Ok(output)) => match accept(output).await {
                    Ok(command) => return command,
                    Err(fault) => fault,
                },
                Ok(Err(fault)) => fault,
                Err(_withdrawn) => return failed(None),
            };
            sleep(if fault.is_busy { BUSY_WAIT } else { RETRY_WAIT }).await;
            failed(Some(fault))
        });
    }

    /// Runs `work` on a task of its own, and sends the director the command that it ends with.
    pub(super) fn report(&self, work: impl Future<Output = Command> + Send + 'static) {
        let director = self.director.clone();
        let task = async move { drop(director.send(work.await).await) };
        let shutdown = &self.context.shutdown;
        shutdown.spawn(shutdown.stopping.clone().run_until_cancelled_owned(task.in_current_span()));
    }
}
