//! A house bot in a seat. It thinks on a low-priority thread.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::Mutex;
use turnstone_protocol::{AgentMessage, Input, Line, Reply};

use super::MatchKind;
use super::attendance::Presence;
use crate::config::Config;
use crate::host::{Bot, House};
use crate::runtime::{GaugeGuard, LowPriorityPool, Metrics, PoolError, PoolPermit};

/// With more bots than this for each thread, new ones think for less, so that matches keep moving.
const BOTS_PER_THREAD: usize = 32;
/// The wait before each move of a demo match.
const DEMO_PACE: Duration = Duration::from_millis(600);

/// Gives the bot, on the thread where it is to think. The first of these asks the host for the bot,
/// which may take time.
type LazyBot = Box<dyn FnOnce() -> Option<Box<dyn Bot>> + Send>;
/// A bot's reply, and the bot itself, back from its thread.
type BotResult = Result<(Box<dyn Bot>, Reply), BotError>;

#[derive(Debug, thiserror::Error)]
pub(super) enum BotError {
    #[error("the host has no such bot")]
    Unknown,
    /// The error that [`Bot::hear`] gave.
    #[error("{0}")]
    Failed(String),
    #[error("it answered a request with {0:?}")]
    NotAReply(String),
    #[error(transparent)]
    Thread(#[from] PoolError),
}

/// Makes house bots, and owns the threads that they think on.
pub(crate) struct HouseBots {
    house: Arc<dyn House>,
    metrics: Arc<Metrics>,
    think_time: Duration,
    threads: usize,
    practice_pool: LowPriorityPool,
    /// Tournaments' bots have their own threads, so that guests cannot slow them down.
    tournament_pool: LowPriorityPool,
    /// The bots of matches whose agents are all away queue for this before they queue for a thread.
    /// So however many such matches there are, they delay the others no more than one would.
    unattended_queue: Arc<Mutex<()>>,
}

impl HouseBots {
    pub(crate) fn new(
        config: &Config,
        house: Arc<dyn House>,
        metrics: Arc<Metrics>,
        is_simulated: bool,
    ) -> Self {
        let threads = config.bot_threads;
        Self {
            house,
            metrics,
            think_time: config.bot_time,
            threads,
            practice_pool: LowPriorityPool::new("bots", threads, is_simulated),
            tournament_pool: LowPriorityPool::new("baselines", threads, is_simulated),
            unattended_queue: Arc::default(),
        }
    }

    pub(super) fn new_bot(
        &self,
        name: String,
        seed: u64,
        kind: MatchKind,
        nodes: Option<u64>,
    ) -> HouseBot {
        let counted = self.metrics.bots.add();
        let crowding = self.metrics.bots.get().div_ceil(BOTS_PER_THREAD * self.threads);
        let (pool, think_time) = match kind {
            MatchKind::Tournament => (&self.tournament_pool, self.think_time),
            _ => (&self.practice_pool, self.think_time / crowding as u32),
        };
        let house = Arc::clone(&self.house);
        HouseBot {
            pool: pool.clone(),
            unattended_queue: Arc::clone(&self.unattended_queue),
            kind,
            bot: Some(Box::new(move || match nodes {
                Some(nodes) => house.hire_with_nodes(&name, think_time, seed, nodes),
                None => house.hire(&name, think_time, seed),
            })),
            unsent: Vec::new(),
            state: BotState::Idle,
            reports: VecDeque::new(),
            _counted: counted,
        }
    }
}

pub(super) struct HouseBot {
    pool: LowPriorityPool,
    unattended_queue: Arc<Mutex<()>>,
    kind: MatchKind,
    /// `None` while the bot is on its thread.
    bot: Option<LazyBot>,
    /// Events wait here for the next request, so that a bot costs one trip to a thread for each move.
    unsent: Vec<Line>,
    state: BotState,
    reports: VecDeque<Input>,
    _counted: GaugeGuard,
}

enum BotState {
    Idle,
    /// Waiting for a thread, on which to answer the request with this id.
    Queueing(u64, BoxFuture<'static, PoolPermit>),
    Thinking(BoxFuture<'static, BotResult>),
}

impl HouseBot {
    pub(super) fn send(&mut self, line: Line) {
        self.unsent.push(line);
    }

    pub(super) fn ask(&mut self, id: u64, line: Line, attendance: Presence) {
        self.unsent.push(line);
        let pool = self.pool.clone();
        let is_paced = self.kind == MatchKind::Demo;
        let unattended_queue =
            (attendance != Presence::Connected).then(|| Arc::clone(&self.unattended_queue));
        let queue = async move {
            if is_paced {
                tokio::time::sleep(DEMO_PACE).await;
            }
            let _front_of_queue = match &unattended_queue {
                Some(queue) => Some(queue.lock().await),
                None => None,
            };
            pool.acquire().await
        };
        self.state = BotState::Queueing(id, queue.boxed());
    }

    /// A bot has no socket, so there is never anything to drain.
    pub(super) fn drain(&mut self) {
        self.reports.push_back(Input::Drained);
    }

    pub(super) fn next_report(&mut self) -> Option<Input> {
        self.reports.pop_front()
    }

    pub(super) fn poll_step(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), BotError>> {
        self.state = match &mut self.state {
            _ if !self.reports.is_empty() => return Poll::Ready(Ok(())),
            BotState::Idle => return Poll::Pending,
            BotState::Queueing(id, queue) => {
                let permit = ready!(queue.poll_unpin(cx));
                // The bot's clock starts only now that it has a thread.
                self.reports.push_back(Input::Written(*id));
                let bot = self.bot.take();
                let lines = std::mem::take(&mut self.unsent);
                let thinking = async move { permit.run(move || think(bot, &lines)).await? };
                BotState::Thinking(thinking.boxed())
            }
            BotState::Thinking(thinking) => {
                let (bot, reply) = ready!(thinking.poll_unpin(cx))?;
                self.bot = Some(Box::new(move || Some(bot)));
                self.reports.push_back(Input::Reply(reply));
                BotState::Idle
            }
        };
        Poll::Ready(Ok(()))
    }
}

/// Gives the bot its lines, the last of which is a request.
fn think(bot: Option<LazyBot>, lines: &[Line]) -> BotResult {
    let mut bot = bot.and_then(|make_bot| make_bot()).ok_or(BotError::Unknown)?;
    let mut answer = String::new();
    for line in lines {
        answer = bot.hear(line).map_err(BotError::Failed)?.unwrap_or_default();
    }
    match AgentMessage::parse(answer.as_bytes()) {
        Ok(AgentMessage::Reply(reply)) => Ok((bot, reply)),
        _ => Err(BotError::NotAReply(answer)),
    }
}

#[cfg(test)]
mod tests {
    use std::task::Waker;

    use super::*;

    struct AlwaysReady;

    impl House for AlwaysReady {
        fn bots(&self, _: &str) -> Vec<String> {
            Vec::new()
        }

        fn hire(&self, _: &str, _: Duration, _: u64) -> Option<Box<dyn Bot>> {
            Some(Box::new(Self))
        }
    }

    impl Bot for AlwaysReady {
        fn hear(&mut self, _: &str) -> Result<Option<String>, String> {
            Ok(Some(r#"{"type":"ready","id":1}"#.to_owned()))
        }
    }

    #[test]
    fn a_bot_with_an_agent_waiting_queues_behind_only_one_of_those_without() {
        let config = Config::parse("", "bot_threads = 1", &AlwaysReady).expect("it is valid");
        let house = HouseBots::new(&config, Arc::new(AlwaysReady), Arc::default(), true);
        let mut only_thread = house.practice_pool.acquire().now_or_never();
        let mut bots = Vec::new();
        for attendance in [Presence::Away, Presence::Away, Presence::Away, Presence::Connected] {
            let mut bot = house.new_bot(String::new(), 0, MatchKind::Practice, None);
            bot.ask(1, "".into(), attendance);
            bots.push(bot);
        }
        let mut served = Vec::new();
        for _ in 0..10 {
            for (index, bot) in bots.iter_mut().enumerate() {
                while bot.poll_step(&mut Context::from_waker(Waker::noop())).is_ready() {
                    if let Some(Input::Reply(_)) = bot.next_report() {
                        served.push(index);
                    }
                }
            }
            only_thread.take();
        }
        assert_eq!(served, [0, 3, 1, 2]);
    }
}
