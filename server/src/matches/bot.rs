//! A house bot in a seat.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use turnstone_protocol::{AgentMessage, Input, Line, Reply};

use crate::Bot;
use crate::census::Counted;
use crate::hub::Hub;
use crate::polite::{Crew, Turn};

/// With more bots than this for each thread, new ones think for less, so that tables keep moving.
const BOTS_PER_THREAD: usize = 32;
/// The wait before each move of a match that is only there to be watched.
const DEMO_PACE: Duration = Duration::from_millis(600);

/// What a match is for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Occasion {
    Practice,
    /// Its bots have threads of their own and always their whole time, whatever guests are doing.
    Tournament,
    Demo,
}

/// Gives the bot, on the thread where it is to think. The first one hires it, which may take time.
type Summons = Box<dyn FnOnce() -> Option<Box<dyn Bot>> + Send>;
type Thought = Result<(Box<dyn Bot>, Reply), String>;

pub(crate) struct HouseBot {
    crew: Crew,
    occasion: Occasion,
    /// `None` while it thinks.
    summons: Option<Summons>,
    /// Events wait for the next request, so that a bot costs one trip to a thread for each move.
    unheard: Vec<Line>,
    doing: Doing,
    reports: VecDeque<Input>,
    _counted: Counted,
}

enum Doing {
    Nothing,
    /// Waiting for a thread, on which to answer the request with this id.
    Queueing(u64, BoxFuture<'static, Turn>),
    Thinking(BoxFuture<'static, Thought>),
}

impl HouseBot {
    pub(crate) fn new(hub: &Hub, name: String, seed: u64, occasion: Occasion) -> Self {
        let _counted = hub.census.bots.add();
        let crowding = hub.census.bots.get().div_ceil(BOTS_PER_THREAD * hub.config.bot_threads);
        let (crew, time) = match occasion {
            Occasion::Tournament => (&hub.baselines, hub.config.bot_time),
            _ => (&hub.bots, hub.config.bot_time / crowding as u32),
        };
        let house = Arc::clone(&hub.services.house);
        Self {
            crew: crew.clone(),
            occasion,
            summons: Some(Box::new(move || house.hire(&name, time, seed))),
            unheard: Vec::new(),
            doing: Doing::Nothing,
            reports: VecDeque::new(),
            _counted,
        }
    }

    pub(super) fn send(&mut self, line: Line) {
        self.unheard.push(line);
    }

    pub(super) fn ask(&mut self, id: u64, line: Line) {
        self.unheard.push(line);
        let (crew, occasion) = (self.crew.clone(), self.occasion);
        let queue = async move {
            if occasion == Occasion::Demo {
                tokio::time::sleep(DEMO_PACE).await;
            }
            crew.turn().await
        };
        self.doing = Doing::Queueing(id, queue.boxed());
    }

    pub(super) fn drain(&mut self) {
        self.reports.push_back(Input::Drained);
    }

    pub(super) fn next_report(&mut self) -> Option<Input> {
        self.reports.pop_front()
    }

    pub(super) fn poll_step(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), String>> {
        self.doing = match &mut self.doing {
            _ if !self.reports.is_empty() => return Poll::Ready(Ok(())),
            Doing::Nothing => return Poll::Pending,
            Doing::Queueing(id, queue) => {
                let turn = ready!(queue.poll_unpin(cx));
                self.reports.push_back(Input::Written(*id));
                let (summons, lines) = (self.summons.take(), std::mem::take(&mut self.unheard));
                Doing::Thinking(
                    turn.run(move || think(summons, &lines)).map(Result::flatten).boxed(),
                )
            }
            Doing::Thinking(thought) => {
                let (bot, reply) = ready!(thought.poll_unpin(cx))?;
                self.summons = Some(Box::new(move || Some(bot)));
                self.reports.push_back(Input::Reply(reply));
                Doing::Nothing
            }
        };
        Poll::Ready(Ok(()))
    }
}

fn think(summons: Option<Summons>, lines: &[Line]) -> Thought {
    let mut bot = summons.and_then(|summon| summon()).ok_or("the host has no such bot")?;
    let answer = lines.iter().try_fold(None, |_, line| bot.hear(line))?.unwrap_or_default();
    match AgentMessage::parse(answer.as_bytes()) {
        Ok(AgentMessage::Reply(reply)) => Ok((bot, reply)),
        _ => Err(format!("it answered a request with {answer:?}")),
    }
}
