//! A house bot in a seat. It thinks on a low-priority thread.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use turnstone_protocol::{AgentMessage, Input, Line, Reply};

use super::MatchKind;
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
        }
    }

    pub(super) fn new_bot(&self, name: String, seed: u64, kind: MatchKind) -> HouseBot {
        let counted = self.metrics.bots.add();
        let crowding = self.metrics.bots.get().div_ceil(BOTS_PER_THREAD * self.threads);
        let (pool, think_time) = match kind {
            MatchKind::Tournament => (&self.tournament_pool, self.think_time),
            _ => (&self.practice_pool, self.think_time / crowding as u32),
        };
        let house = Arc::clone(&self.house);
        HouseBot {
            pool: pool.clone(),
            kind,
            bot: Some(Box::new(move || house.hire(&name, think_time, seed))),
            unsent: Vec::new(),
            state: BotState::Idle,
            reports: VecDeque::new(),
            _counted: counted,
        }
    }
}

pub(super) struct HouseBot {
    pool: LowPriorityPool,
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

    pub(super) fn ask(&mut self, id: u64, line: Line) {
        self.unsent.push(line);
        let pool = self.pool.clone();
        let is_paced = self.kind == MatchKind::Demo;
        let queue = async move {
            if is_paced {
                tokio::time::sleep(DEMO_PACE).await;
            }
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
