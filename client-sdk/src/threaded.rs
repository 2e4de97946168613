//! Keeps an agent's deadlines. The pilot hears the server's messages, hands the work to a thinker,
//! and answers each request when the agent does or when time is nearly up. It does no I/O, so a
//! socket, a pipe and a local match all drive it alike.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;
use serde_json::value::RawValue;
use turnstone_protocol::{self as wire, Reply, ServerMessage};

use crate::agent_thread::{AgentThread, Job};
use crate::driver::{DriverOutput, SeatDriver, WakeFn};
use crate::erased::SearchSlot;
use crate::{Budget, Error, Notice, Player};

/// How long [`Agent::finish`](crate::Agent::finish) may hold up the end of the program.
const FINISH_TIMEOUT: Duration = Duration::from_secs(2);

pub(crate) struct ThreadedDriver {
    player: Player,
    wake: WakeFn,
    active: Option<ActiveMatch>,
    /// The network's delay, there and back.
    round_trip: Duration,
    /// If set, the agent's budget is this many positions and not time.
    nodes: Option<u64>,
    seed: Option<u64>,
}

/// The match in hand.
struct ActiveMatch {
    match_id: String,
    thread: AgentThread,
    grace: Duration,
    open: Option<Request>,
}

struct Request {
    id: u64,
    slot: Arc<SearchSlot>,
    send_at: Instant,
    /// `None` for a `start`.
    legal: Option<Box<RawValue>>,
}

/// How long to search, and when to answer whatever the search is doing.
fn plan(limit: Duration, grace: Duration, round_trip: Duration) -> (Duration, Duration) {
    // A busy machine can hold a thread back for tens of milliseconds. The grace may cover that.
    let jitter = (limit / 3).min(Duration::from_millis(40)).saturating_sub(grace);
    let step = (limit / 40).min(Duration::from_millis(50));
    let send = limit.saturating_sub(round_trip + jitter + step).max(limit / 10);
    let margin = step.max((limit / 5).min(Duration::from_millis(1)));
    (send.saturating_sub(margin), send)
}

impl ThreadedDriver {
    pub(crate) fn new(player: Player, wake: WakeFn, nodes: Option<u64>, seed: Option<u64>) -> Self {
        Self { player, wake, active: None, round_trip: Duration::ZERO, nodes, seed }
    }

    fn begin(
        &mut self,
        start: &wire::Start,
        grace: Duration,
        request: Request,
    ) -> Result<(), Error> {
        let thread = AgentThread::spawn(self.player.builder(&start.game)?, Arc::clone(&self.wake))?;
        let seed = self.seed.unwrap_or_else(rand::random);
        thread.give(Job::Begin { start: start.clone(), seed, slot: Arc::clone(&request.slot) });
        let match_id = start.match_id.clone();
        self.active = Some(ActiveMatch { match_id, thread, grace, open: Some(request) });
        Ok(())
    }
}

impl SeatDriver for ThreadedDriver {
    fn hear(&mut self, message: &ServerMessage, arrived: Instant) -> Result<(), Error> {
        let grace = self.active.as_ref().map_or(Duration::ZERO, |active| active.grace);
        let (nodes, round_trip) = (self.nodes, self.round_trip);
        let request = |id, limit_ms, grace, legal| {
            let (search, send) = plan(Duration::from_millis(limit_ms), grace, round_trip);
            let budget = nodes.map_or_else(
                || Budget::time(search.saturating_sub(arrived.elapsed())),
                Budget::nodes,
            );
            Request { id, slot: Arc::new(SearchSlot::new(budget)), send_at: arrived + send, legal }
        };
        match (message, &mut self.active) {
            (ServerMessage::Start(start), _) => {
                let grace = Duration::from_millis(start.grace_ms);
                self.begin(start, grace, request(start.id, start.init_ms, grace, None))?;
            }
            (ServerMessage::Event(event), Some(active)) => {
                active.thread.give(Job::Observe(event.clone()));
            }
            (ServerMessage::Turn(turn), Some(active)) => {
                let request = request(turn.id, turn.time_ms, grace, Some(turn.legal.clone()));
                active.thread.give(Job::Choose(turn.clone(), Arc::clone(&request.slot)));
                active.open = Some(request);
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
        Some(self.active.as_ref()?.open.as_ref()?.send_at)
    }

    fn poll(&mut self, watch: &mut dyn FnMut(Notice<'_>)) -> Option<DriverOutput> {
        let is_due =
            |open: &mut Request| open.slot.work().ended.is_some() || Instant::now() >= open.send_at;
        Some(DriverOutput::Reply(self.active.as_mut()?.open.take_if(is_due)?.answer(watch)))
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
    fn answer(&self, watch: &mut dyn FnMut(Notice<'_>)) -> Reply {
        let work = std::mem::take(&mut *self.slot.work());
        if let Some(analysis) = &work.analysis {
            watch(Notice::Analysis(analysis));
        }
        if let Err(why) =
            work.ended.unwrap_or_else(|| Err("was still working near the deadline".to_owned()))
        {
            let sent = match (&self.legal, &work.best) {
                (None, _) => "`ready`",
                (_, Some(_)) => "the move it had proposed",
                (_, None) => "the first legal move",
            };
            watch(Notice::Warning(&format!("the agent {why}, so the SDK sent {sent}")));
        }
        let Some(legal) = &self.legal else { return Reply::Ready { id: self.id } };
        let first_legal =
            || serde_json::from_str::<Value>(legal.get()).unwrap_or_default()[0].clone();
        Reply::Move { id: self.id, choice: work.best.unwrap_or_else(first_legal) }
    }
}

impl Drop for Request {
    /// A search whose request is answered, or whose match is gone, has nothing left to work for.
    fn drop(&mut self) {
        self.slot.budget.stop();
    }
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
