//! The thread on which an agent runs for one match.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use serde_json::value::RawValue;
use turnstone_protocol::{self as wire, End};

use super::WakeFn;
use crate::agent::{Builder, DynAgent, SearchError, SearchSlot};
use crate::error::Error;

/// Room for a deep recursive search, even in a debug build.
const STACK_BYTES: usize = 32 * 1024 * 1024;

/// A call to make on the agent.
pub(super) enum Job {
    Begin { start: wire::Start, seed: u64, slot: Arc<SearchSlot> },
    Observe(Box<RawValue>),
    Choose(wire::Turn, Arc<SearchSlot>),
    Finish(End),
}

pub(super) struct AgentThread {
    jobs: Sender<Job>,
    /// Nothing is sent on this channel. It disconnects when the thread ends.
    alive: Receiver<()>,
}

impl AgentThread {
    pub(super) fn spawn(builder: Builder, wake: WakeFn) -> Result<Self, Error> {
        let (jobs, queue) = channel();
        let (held_open, alive) = channel();
        let work = move || {
            let _held_open = held_open;
            let mut agent = Err(None);
            for job in queue {
                perform(job, &builder, &mut agent, &wake);
            }
        };
        std::thread::Builder::new()
            .name("agent".to_owned())
            .stack_size(STACK_BYTES)
            .spawn(work)
            .map_err(|error| Error::Host(format!("cannot start the agent's thread: {error}")))?;
        Ok(Self { jobs, alive })
    }

    pub(super) fn give(&self, job: Job) {
        // If the thread has died, the request's deadline still sends a move.
        let _ = self.jobs.send(job);
    }

    /// Waits at most `timeout` for the agent to finish the jobs that it has.
    pub(super) fn join_within(self, timeout: Duration) {
        drop(self.jobs);
        let _ = self.alive.recv_timeout(timeout);
    }
}

/// The agent, or else the message of the panic that kept it from being built, if there was one.
type Built = Result<Box<dyn DynAgent>, Option<String>>;

fn perform(job: Job, builder: &Builder, agent: &mut Built, wake: &WakeFn) {
    match (job, agent.as_mut()) {
        (Job::Begin { start, seed, slot }, _) => {
            match catch_failure(|| builder(&start, &slot.budget, seed)) {
                Ok(built) => {
                    *agent = Ok(built);
                    slot.end(Ok(()));
                }
                Err(error) => {
                    *agent = Err(error.panic_message());
                    slot.end(Err(error));
                }
            }
            wake();
        }
        // The agent was so late with an earlier turn that this one has been answered for it.
        (Job::Choose(_, slot), _) if Arc::strong_count(&slot) == 1 => {}
        (Job::Choose(turn, slot), agent) => {
            slot.end(match agent {
                Ok(agent) => catch_failure(|| agent.choose(&turn, &slot)),
                Err(panic) => Err(SearchError::NotBuilt(panic.clone())),
            });
            wake();
        }
        // The panic hook prints any panic in `observe` or `finish`, and no reply waits on them.
        (Job::Observe(event), Ok(agent)) => {
            let _ = catch_unwind(AssertUnwindSafe(|| agent.observe(&event)));
        }
        (Job::Finish(end), Ok(agent)) => {
            let _ = catch_unwind(AssertUnwindSafe(|| agent.finish(&end)));
        }
        (Job::Observe(_) | Job::Finish(_), Err(_)) => {}
    }
}

fn catch_failure<T>(work: impl FnOnce() -> serde_json::Result<T>) -> Result<T, SearchError> {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(returned) => Ok(returned?),
        Err(panic) => Err(SearchError::Panicked(panic_message(&*panic).to_owned())),
    }
}

fn panic_message(panic: &dyn Any) -> &str {
    let literal = panic.downcast_ref::<&str>().copied();
    literal.or(panic.downcast_ref::<String>().map(String::as_str)).unwrap_or("no message")
}
