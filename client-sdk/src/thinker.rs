//! The thread on which an agent runs for one match.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use serde_json::value::RawValue;
use turnstone_protocol as wire;

use crate::brain::{DynAgent, SearchSlot};
use crate::mind::WakeFn;
use crate::player::Builder;
use crate::{End, Error};

/// Room for a deep recursive search, even in a debug build.
const STACK_BYTES: usize = 32 * 1024 * 1024;

pub(crate) enum Job {
    Begin { start: wire::Start, seed: u64, desk: Arc<SearchSlot> },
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
        let (pulse, alive) = channel();
        let thread = std::thread::Builder::new().name("agent".to_owned()).stack_size(STACK_BYTES);
        let work = move || {
            let _pulse = pulse;
            let mut brain = None;
            queue.into_iter().for_each(|job| perform(job, &builder, &mut brain, &wake));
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

    /// Lets the agent finish the jobs it has, for at most `patience`.
    pub(crate) fn retire(self, patience: Duration) {
        drop(self.jobs);
        let _ = self.alive.recv_timeout(patience);
    }
}

fn perform(job: Job, builder: &Builder, brain: &mut Option<Box<dyn DynAgent>>, wake: &WakeFn) {
    let (desk, ended) = match (job, brain.as_mut()) {
        (Job::Begin { start, seed, desk }, _) => {
            let built = guard(|| builder(&start, &desk.budget, seed));
            (desk, built.map(|built| *brain = Some(built)))
        }
        // The agent was so late with an earlier turn that this one has been answered for it.
        (Job::Choose(_, desk), _) if Arc::strong_count(&desk) == 1 => return,
        (Job::Choose(turn, desk), Some(brain)) => {
            let chosen = guard(|| brain.choose(&turn, &desk));
            (desk, chosen)
        }
        (Job::Choose(_, desk), None) => (desk, Err("could not be built".to_owned())),
        // The panic hook has already printed any panic in these two, and nothing waits on them.
        (Job::Observe(event), Some(brain)) => {
            return drop(catch_unwind(AssertUnwindSafe(|| brain.observe(&event))));
        }
        (Job::Finish(end), Some(brain)) => {
            return drop(catch_unwind(AssertUnwindSafe(|| brain.finish(&end))));
        }
        (Job::Observe(_) | Job::Finish(_), None) => return,
    };
    desk.work().ended = Some(ended);
    wake();
}

fn guard<T>(work: impl FnOnce() -> serde_json::Result<T>) -> Result<T, String> {
    let done = catch_unwind(AssertUnwindSafe(work))
        .map_err(|panic| format!("panicked ({})", words(&*panic)))?;
    done.map_err(|error| format!("could not read the request ({error})"))
}

fn words(panic: &dyn Any) -> &str {
    let literal = panic.downcast_ref::<&str>().copied();
    literal.or(panic.downcast_ref::<String>().map(String::as_str)).unwrap_or("no message")
}
