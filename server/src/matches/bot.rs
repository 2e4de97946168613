//! A house bot in a seat.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use turnstone_protocol::{AgentMessage, Input, Line, Reply};

use crate::Bot;
use crate::hub::Hub;
use crate::metrics::GaugeGuard;
use crate::polite::{LowPriorityPool, PoolPermit};

/// With more bots than this for each thread, new ones think for less, so that tables keep moving.
const BOTS_PER_THREAD: usize = 32;
/// The wait before each move of a match that is only there to be watched.
const DEMO_PACE: Duration = Duration::from_millis(600);

/// What a match is for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum MatchKind {
    Practice,
    /// Its bots have threads of their own and always their whole time, whatever guests are doing.
    Tournament,
    Demo,
}

/// Gives the bot, on the thread where it is to think. The first one hires it, which may take time.
type LazyBot = Box<dyn FnOnce() -> Option<Box<dyn Bot>> + Send>;
type BotResult = Result<(Box<dyn Bot>, Reply), String>;

pub(crate) struct HouseBot {
    pool: LowPriorityPool,
    kind: MatchKind,
    /// `None` while it thinks.
    bot: Option<LazyBot>,
    /// Events wait for the next request, so that a bot costs one trip to a thread for each move.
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
    pub(crate) fn new(hub: &Hub, name: String, seed: u64, kind: MatchKind) -> Self {
        let _counted = hub.metrics.bots.add();
        let crowding = hub.metrics.bots.get().div_ceil(BOTS_PER_THREAD * hub.config.bot_threads);
        let (pool, time) = match kind {
            MatchKind::Tournament => (&hub.baselines, hub.config.bot_time),
            _ => (&hub.bots, hub.config.bot_time / crowding as u32),
        };
        let house = Arc::clone(&hub.services.house);
        Self {
            pool: pool.clone(),
            kind,
            bot: Some(Box::new(move || house.hire(&name, time, seed))),
            unsent: Vec::new(),
            state: BotState::Idle,
            reports: VecDeque::new(),
            _counted,
        }
    }

    pub(super) fn send(&mut self, line: Line) {
        self.unsent.push(line);
    }

    pub(super) fn ask(&mut self, id: u64, line: Line) {
        self.unsent.push(line);
        let (pool, kind) = (self.pool.clone(), self.kind);
        let queue = async move {
            if kind == MatchKind::Demo {
                tokio::time::sleep(DEMO_PACE).await;
            }
            pool.acquire().await
        };
        self.state = BotState::Queueing(id, queue.boxed());
    }

    pub(super) fn drain(&mut self) {
        self.reports.push_back(Input::Drained);
    }

    pub(super) fn next_report(&mut self) -> Option<Input> {
        self.reports.pop_front()
    }

    pub(super) fn poll_step(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), String>> {
        self.state = match &mut self.state {
            _ if !self.reports.is_empty() => return Poll::Ready(Ok(())),
            BotState::Idle => return Poll::Pending,
            BotState::Queueing(id, queue) => {
                let permit = ready!(queue.poll_unpin(cx));
                self.reports.push_back(Input::Written(*id));
                let (bot, lines) = (self.bot.take(), std::mem::take(&mut self.unsent));
                BotState::Thinking(
                    permit.run(move || think(bot, &lines)).map(Result::flatten).boxed(),
                )
            }
            BotState::Thinking(result) => {
                let (bot, reply) = ready!(result.poll_unpin(cx))?;
                self.bot = Some(Box::new(move || Some(bot)));
                self.reports.push_back(Input::Reply(reply));
                BotState::Idle
            }
        };
        Poll::Ready(Ok(()))
    }
}

fn think(bot: Option<LazyBot>, lines: &[Line]) -> BotResult {
    let mut bot = bot.and_then(|make_bot| make_bot()).ok_or("the host has no such bot")?;
    let answer = lines.iter().try_fold(None, |_, line| bot.hear(line))?.unwrap_or_default();
    match AgentMessage::parse(answer.as_bytes()) {
        Ok(AgentMessage::Reply(reply)) => Ok((bot, reply)),
        _ => Err(format!("it answered a request with {answer:?}")),
    }
}
