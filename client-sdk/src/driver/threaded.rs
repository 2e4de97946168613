//! Runs an agent on a thread of its own, and keeps its deadlines: each request is answered when the
//! agent returns or when time is nearly up. There is no I/O here, so a socket, a pipe and a local
//! match all use this driver alike.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use serde_json::Value;
use serde_json::value::RawValue;
use turnstone_protocol as wire;
use turnstone_protocol::{End, Fallback, Reply, ServerMessage};

use super::{DriverOutput, SeatDriver, WakeFn};
use crate::agent::{Budget, Builder, BuilderLookup, DynAgent, SearchError, SearchSlot};
use crate::clock::{HostClock, Stopwatch};
use crate::error::Error;
use crate::notice::Notice;

/// How long [`Agent::finish`](crate::Agent::finish) may hold up the end of the program.
const FINISH_TIMEOUT: Duration = Duration::from_secs(2);
/// What an agent with a budget of positions is told of its time, so that the clock never stops it.
const NO_HURRY_MS: u64 = 500_000;

pub(crate) struct ThreadedDriver {
    find_builder: BuilderLookup,
    wake: WakeFn,
    clock: HostClock,
    active: Option<ActiveMatch>,
    /// The network's delay, there and back.
    round_trip: Duration,
    /// If set, the agent's budget is this many positions and not time.
    nodes: Option<u64>,
    seed: Option<u64>,
}

struct ActiveMatch {
    match_id: String,
    thread: AgentThread,
    grace: Duration,
    open: Option<Request>,
}

/// A `start` or `turn` that is yet to be answered.
struct Request {
    id: u64,
    slot: Arc<SearchSlot>,
    stopwatch: Stopwatch,
    send_after: Duration,
    /// `None` for a `start`.
    legal: Option<Box<RawValue>>,
}

/// How long to search, and when to answer whatever the search is doing.
fn plan(limit: Duration, grace: Duration, round_trip: Duration) -> (Duration, Duration) {
    // A busy machine can hold a thread back for tens of milliseconds. The grace may cover that.
    let jitter = (limit / 3).min(Duration::from_millis(40)).saturating_sub(grace);
    let step = (limit / 40).min(Duration::from_millis(50));
    let send = limit.saturating_sub(round_trip + jitter + step).max(limit / 10);
    let time_to_return = step.max((limit / 5).min(Duration::from_millis(1)));
    (send.saturating_sub(time_to_return), send)
}

impl ThreadedDriver {
    pub(crate) fn new(
        find_builder: BuilderLookup,
        wake: WakeFn,
        nodes: Option<u64>,
        seed: Option<u64>,
    ) -> Self {
        let clock = HostClock::default();
        Self { find_builder, wake, clock, active: None, round_trip: Duration::ZERO, nodes, seed }
    }

    /// The agent's budget is `time_ms`. With a clock for the whole game, it may raise that to `limit_ms`.
    fn request(
        &self,
        id: u64,
        time_ms: u64,
        limit_ms: Option<u64>,
        grace: Duration,
        arrived: Instant,
    ) -> Request {
        let (search, send) = plan(Duration::from_millis(time_ms), grace, self.round_trip);
        // Such a clock's grace may have been used already.
        let limit = Duration::from_millis(limit_ms.unwrap_or(0));
        let (_, latest_send) = plan(limit, Duration::ZERO, self.round_trip);
        let stopwatch = self.clock.start_from(arrived);
        let budget = match self.nodes {
            Some(nodes) => Budget::nodes(nodes),
            None => {
                Budget::timed_by(self.clock.start(), search.saturating_sub(stopwatch.elapsed()))
            }
        };
        let slot = Arc::new(SearchSlot::new(budget, latest_send.saturating_sub(send)));
        Request { id, slot, stopwatch, send_after: send, legal: None }
    }

    fn begin_match(&mut self, start: &wire::Start, arrived: Instant) -> Result<(), Error> {
        let mut start = start.clone();
        if self.nodes.is_some() {
            (start.init_ms, start.turn_ms) = (NO_HURRY_MS, NO_HURRY_MS);
        }
        let grace = Duration::from_millis(start.grace_ms);
        let request = self.request(start.id, start.init_ms, None, grace, arrived);
        let thread = AgentThread::spawn((self.find_builder)(&start.game)?, Arc::clone(&self.wake))?;
        let seed = self.seed.unwrap_or_else(rand::random);
        let match_id = start.match_id.clone();
        thread.give(Job::Begin { start, seed, slot: Arc::clone(&request.slot) });
        self.active = Some(ActiveMatch { match_id, thread, grace, open: Some(request) });
        Ok(())
    }

    fn begin_turn(&mut self, turn: &wire::Turn, arrived: Instant) {
        let Some(mut active) = self.active.take() else { return };
        let mut turn = turn.clone();
        if self.nodes.is_some() {
            turn.set_time(NO_HURRY_MS);
        }
        let mut request = self.request(turn.id, turn.time_ms, turn.limit_ms, active.grace, arrived);
        request.legal = Some(turn.legal.clone());
        active.thread.give(Job::Choose(turn, Arc::clone(&request.slot)));
        active.open = Some(request);
        self.active = Some(active);
    }
}

impl SeatDriver for ThreadedDriver {
    fn hear(&mut self, message: &ServerMessage, arrived: Instant) -> Result<(), Error> {
        match (message, &mut self.active) {
            (ServerMessage::Start(start), _) => self.begin_match(start, arrived)?,
            (ServerMessage::Turn(turn), _) => self.begin_turn(turn, arrived),
            (ServerMessage::Event(event), Some(active)) => {
                active.thread.give(Job::Observe(event.clone()));
            }
            (ServerMessage::End(end), Some(active)) if active.match_id == end.match_id => {
                active.open = None;
                active.thread.give(Job::Finish(end.clone()));
            }
            _ => {}
        }
        Ok(())
    }

    fn deadline(&self) -> Option<Instant> {
        let request = self.active.as_ref()?.open.as_ref()?;
        request.stopwatch.reaches(request.due())
    }

    fn poll(&mut self, watch: &mut dyn FnMut(Notice<'_>)) -> Result<Option<DriverOutput>, Error> {
        let Some(active) = &mut self.active else { return Ok(None) };
        let due = active.open.take_if(|request| request.is_due());
        due.map(|request| request.answer(watch).map(DriverOutput::Reply)).transpose()
    }

    fn use_clock(&mut self, clock: &HostClock) {
        self.clock = clock.clone();
    }

    fn allow_for(&mut self, round_trip: Duration) {
        self.round_trip = round_trip;
    }
}

impl Drop for ThreadedDriver {
    fn drop(&mut self) {
        if let Some(ActiveMatch { thread, open, .. }) = self.active.take() {
            drop(open);
            thread.join_within(FINISH_TIMEOUT);
        }
    }
}

impl Request {
    /// When the reply is sent, whatever the search is doing.
    fn due(&self) -> Duration {
        self.send_after + self.slot.budget.extra()
    }

    fn is_due(&self) -> bool {
        self.slot.has_ended() || self.stopwatch.elapsed() >= self.due()
    }

    fn answer(&self, watch: &mut dyn FnMut(Notice<'_>)) -> Result<Reply, Error> {
        let mut result = self.slot.take_result();
        if let Some(analysis) = &result.analysis {
            watch(Notice::Analysis(analysis));
        }
        if let Err(why) = result.ended.unwrap_or(Err(SearchError::Late)) {
            if let SearchError::Rules(error) = why {
                return Err(Error::Rules(error));
            }
            let sent = match (&self.legal, &result.best) {
                (None, _) => "`ready`",
                (_, Some(_)) => "its best move so far",
                (_, None) => "the first legal move",
            };
            watch(Notice::Warning(&format!(
                "the agent {why}, so {sent} was sent to avoid a forfeit"
            )));
            result.info.fallback = Some(match why {
                SearchError::Late => Fallback::Late,
                _ => Fallback::Panic,
            });
            if let Some(message) = why.panic_message() {
                result.info.text = Some(message);
            }
        }
        let Some(legal) = &self.legal else { return Ok(Reply::Ready { id: self.id }) };
        let first_legal =
            || serde_json::from_str::<Value>(legal.get()).unwrap_or_default()[0].clone();
        Ok(Reply::with_info(self.id, result.best.unwrap_or_else(first_legal), result.info))
    }
}

impl Drop for Request {
    /// A search whose request is answered, or whose match is gone, has nothing left to work for.
    fn drop(&mut self) {
        self.slot.budget.stop();
    }
}

/// Room for a deep recursive search, even in a debug build.
const STACK_BYTES: usize = 32 * 1024 * 1024;

/// A call to make on the agent.
enum Job {
    Begin { start: wire::Start, seed: u64, slot: Arc<SearchSlot> },
    Observe(Box<RawValue>),
    Choose(wire::Turn, Arc<SearchSlot>),
    Finish(End),
}

/// The thread on which an agent runs for one match.
struct AgentThread {
    jobs: Sender<Job>,
    /// Nothing is sent on this channel. It disconnects when the thread ends.
    alive: Receiver<()>,
}

impl AgentThread {
    fn spawn(builder: Builder, wake: WakeFn) -> Result<Self, Error> {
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

    fn give(&self, job: Job) {
        // If the thread has died, the request's deadline still sends a move.
        let _ = self.jobs.send(job);
    }

    /// Waits at most `timeout` for the agent to finish the jobs that it has.
    fn join_within(self, timeout: Duration) {
        drop(self.jobs);
        let _ = self.alive.recv_timeout(timeout);
    }
}

/// The agent, or else the message of the panic that kept it from being built, if there was one.
type Built = Result<Box<dyn DynAgent>, Option<String>>;

fn perform(job: Job, builder: &Builder, agent: &mut Built, wake: &WakeFn) {
    match (job, agent.as_mut()) {
        (Job::Begin { start, seed, slot }, _) => {
            match catch_failure(|| Ok(builder(&start, &slot.budget, seed)?)) {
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

fn catch_failure<T>(work: impl FnOnce() -> Result<T, SearchError>) -> Result<T, SearchError> {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(returned) => returned,
        Err(panic) => Err(SearchError::Panicked(panic_message(&*panic).to_owned())),
    }
}

fn panic_message(panic: &dyn Any) -> &str {
    let literal = panic.downcast_ref::<&str>().copied();
    literal.or(panic.downcast_ref::<String>().map(String::as_str)).unwrap_or("no message")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_plan_allows_for_the_network_and_a_busy_machine() {
        let ms = Duration::from_millis;
        assert_eq!(plan(ms(1000), ms(250), ms(0)), (ms(950), ms(975)));
        assert_eq!(plan(ms(1000), ms(250), ms(200)), (ms(750), ms(775)));
        assert_eq!(plan(ms(1000), ms(0), ms(0)), (ms(910), ms(935)));
        assert_eq!(plan(ms(1000), ms(0), ms(5000)), (ms(75), ms(100)));
        assert_eq!(plan(ms(0), ms(0), ms(0)), (ms(0), ms(0)));
    }
}
