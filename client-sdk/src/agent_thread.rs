//! The thread on which an agent runs for one match.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use serde_json::value::RawValue;
use turnstone_protocol as wire;

use crate::driver::WakeFn;
use crate::erased::{DynAgent, SearchSlot};
use crate::player::Builder;
use crate::{End, Error};

/// Room for a deep recursive search, even in a debug build.
const STACK_BYTES: usize = 32 * 1024 * 1024;

pub(crate) enum Job {
    Begin { start: wire::Start, seed: u64, slot: Arc<SearchSlot> },
    Observe(Box<RawValue>),
    Choose(wire::Turn, Arc<SearchSlot>),
    Finish(End),
}

pub(crate) struct AgentThread {
    jobs: Sender<Job>,
    /// Never sent to. It disconnects when the thread ends.
    alive: Receiver<()>,
}

impl AgentThread {
    pub(crate) fn spawn(builder: Builder, wake: WakeFn) -> Result<Self, Error> {
        let (jobs, queue) = channel();
        let (held_open, alive) = channel();
        let thread = std::thread::Builder::new().name("agent".to_owned()).stack_size(STACK_BYTES);
        let work = move || {
            let _pulse = held_open;
            let mut agent = None;
            queue.into_iter().for_each(|job| perform(job, &builder, &mut agent, &wake));
        };
        thread
            .spawn(work)
            .map_err(|error| Error::Setup(format!("cannot start the agent's thread: {error}")))?;
        Ok(Self { jobs, alive })
    }

    pub(crate) fn give(&self, job: Job) {
        // If the thread has died, the request's deadline still sends a move.
        let _ = self.jobs.send(job);
    }

    /// Lets the agent finish the jobs it has, for at most `timeout`.
    pub(crate) fn join_within(self, timeout: Duration) {
        drop(self.jobs);
        let _ = self.alive.recv_timeout(timeout);
    }
}

fn perform(job: Job, builder: &Builder, agent: &mut Option<Box<dyn DynAgent>>, wake: &WakeFn) {
    let (slot, ended) = match (job, agent.as_mut()) {
        (Job::Begin { start, seed, slot }, _) => {
            let built = guard(|| builder(&start, &slot.budget, seed));
            (slot, built.map(|built| *agent = Some(built)))
        }
        // The agent was so late with an earlier turn that this one has been answered for it.
        (Job::Choose(_, slot), _) if Arc::strong_count(&slot) == 1 => return,
        (Job::Choose(turn, slot), Some(agent)) => {
            let chosen = guard(|| agent.choose(&turn, &slot));
            (slot, chosen)
        }
        (Job::Choose(_, slot), None) => (slot, Err("could not be built".to_owned())),
        // The panic hook has already printed any panic in these two, and nothing waits on them.
        (Job::Observe(event), Some(agent)) => {
            return drop(catch_unwind(AssertUnwindSafe(|| agent.observe(&event))));
        }
        (Job::Finish(end), Some(agent)) => {
            return drop(catch_unwind(AssertUnwindSafe(|| agent.finish(&end))));
        }
        (Job::Observe(_) | Job::Finish(_), None) => return,
    };
    slot.work().ended = Some(ended);
    wake();
}

fn guard<T>(work: impl FnOnce() -> serde_json::Result<T>) -> Result<T, String> {
    let done = catch_unwind(AssertUnwindSafe(work))
        .map_err(|panic| format!("panicked ({})", message(&*panic)))?;
    done.map_err(|error| format!("could not read the request ({error})"))
}

fn message(panic: &dyn Any) -> &str {
    let literal = panic.downcast_ref::<&str>().copied();
    literal.or(panic.downcast_ref::<String>().map(String::as_str)).unwrap_or("no message")
}
