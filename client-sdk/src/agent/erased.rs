//! An agent with its game's type erased, so that JSON goes in and typed calls come out, and the slot in
//! which it leaves its answer for the thread that keeps the deadline.

use std::fmt::Display;
use std::panic::RefUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::Serialize;
use serde::de::Error as _;
use serde_json::value::RawValue;
use serde_json::{Value, from_str};
use turnstone_games::{Game, RuleError, Seat};
use turnstone_protocol as wire;
use turnstone_protocol::{End, MoveInfo};

use super::{Agent, Analysis, Budget, GameClock, Start, Turn};
use crate::error::Error;

/// Builds an agent for one match, from its `start`, a budget and a seed.
pub(crate) type Builder =
    Arc<dyn Fn(&wire::Start, &Budget, u64) -> serde_json::Result<Box<dyn DynAgent>> + Send + Sync>;

/// Finds a player's builder for the game of this name.
pub(crate) type BuilderLookup = Box<dyn Fn(&str) -> Result<Builder, Error> + Send>;

/// An [`Agent`] of any game.
pub(crate) trait DynAgent: Send {
    fn observe(&mut self, event: &RawValue);
    /// Leaves the chosen move in `slot`.
    fn choose(&mut self, turn: &wire::Turn, slot: &SearchSlot) -> Result<(), SearchError>;
    fn finish(&mut self, end: &End);
}

struct Typed<A: Agent> {
    agent: A,
    seat: Seat,
    increment: Duration,
    setup: <A::Game as Game>::Setup,
    history: Vec<<A::Game as Game>::Event>,
}

pub(crate) fn builder<A: Agent>(
    make: impl Fn(&Start<A::Game>) -> A + Send + Sync + 'static,
) -> Builder {
    Arc::new(move |start, budget, seed| {
        let setup = from_str(start.setup.get())?;
        let agent = make(&Start {
            setup: &setup,
            seat: start.seat,
            players: &start.players,
            init_time: Duration::from_millis(start.init_ms),
            turn_time: Duration::from_millis(start.turn_ms),
            budget,
            seed,
        });
        let increment = Duration::from_millis(start.increment_ms);
        Ok(Box::new(Typed { agent, seat: start.seat, increment, setup, history: Vec::new() }))
    })
}

impl<A: Agent> DynAgent for Typed<A> {
    fn observe(&mut self, event: &RawValue) {
        // A later server may send kinds of event that this release does not know.
        if let Ok(event) = from_str(event.get()) {
            self.history.push(event);
            self.agent.observe(&self.history[self.history.len() - 1]);
        }
    }

    fn choose(&mut self, turn: &wire::Turn, slot: &SearchSlot) -> Result<(), SearchError> {
        let view = from_str(turn.view.get())?;
        let legal: Vec<_> = from_str(turn.legal.get())?;
        if legal.is_empty() {
            return Err(serde_json::Error::custom("the turn has no legal move").into());
        }
        let choice = self.agent.choose(&Turn {
            setup: &self.setup,
            seat: self.seat,
            view: &view,
            legal: &legal,
            history: &self.history,
            budget: &slot.budget,
            clock: turn.clock_ms.map(|clock_ms| GameClock {
                left: Duration::from_millis(clock_ms),
                increment: self.increment,
                share: Duration::from_millis(turn.time_ms),
            }),
            slot,
        });
        slot.propose(&choice);
        Ok(())
    }

    fn finish(&mut self, end: &End) {
        self.agent.finish(end);
    }
}

/// Where an agent leaves its work on one request, for another thread to pick up.
#[derive(Debug)]
pub(crate) struct SearchSlot {
    pub(crate) budget: Budget,
    /// How much the agent may add to its budget.
    pub(crate) most_extra: Duration,
    result: Mutex<SearchResult>,
}

// An agent may use its `Turn` inside `catch_unwind`. Each change under the lock is by plain assignments,
// so a panic leaves nothing half done.
impl RefUnwindSafe for SearchSlot {}

/// An agent's work on one request, so far.
#[derive(Debug, Default)]
pub(crate) struct SearchResult {
    pub(crate) best: Option<Value>,
    pub(crate) analysis: Option<String>,
    pub(crate) info: MoveInfo,
    /// `None` while the agent is still working.
    pub(crate) ended: Option<Result<(), SearchError>>,
}

/// Why an agent gave no answer of its own. Each message is worded to follow "the agent".
#[derive(Debug, thiserror::Error)]
pub(crate) enum SearchError {
    #[error("panicked ({0})")]
    Panicked(String),
    #[error("could not read the request ({0})")]
    Unreadable(#[from] serde_json::Error),
    /// It holds the message of the panic in `Agent::new`, if that is why.
    #[error("could not be built")]
    NotBuilt(Option<String>),
    #[error("had not finished its search when its time was almost up")]
    Late,
    /// The fault is the game's, so no move is sent for the agent.
    #[error("could not move because the game's rules failed ({0})")]
    Rules(#[from] RuleError),
}

impl SearchError {
    pub(crate) fn panic_message(&self) -> Option<String> {
        match self {
            Self::Panicked(message) => Some(message.clone()),
            Self::NotBuilt(message) => message.clone(),
            Self::Unreadable(_) | Self::Late | Self::Rules(_) => None,
        }
    }
}

impl SearchSlot {
    pub(crate) fn new(budget: Budget, most_extra: Duration) -> Self {
        Self { budget, most_extra, result: Mutex::default() }
    }

    pub(crate) fn propose(&self, choice: &impl Serialize) {
        self.result.lock().best = serde_json::to_value(choice).ok();
    }

    pub(crate) fn report(&self, analysis: &Analysis<impl Display>) {
        let text = analysis.to_string();
        let mut result = self.result.lock();
        result.analysis = Some(text);
        result.info.value =
            analysis.moves.first().map(|(_, value)| (1000.0 * value).round() / 1000.0);
        result.info.depth = Some(analysis.depth as u64);
        result.info.nodes = Some(analysis.nodes);
    }

    pub(crate) fn explain(&self, text: String) {
        self.result.lock().info.text = Some(text);
    }

    pub(crate) fn end(&self, ended: Result<(), SearchError>) {
        self.result.lock().ended = Some(ended);
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.result.lock().ended.is_some()
    }

    pub(crate) fn take_result(&self) -> SearchResult {
        std::mem::take(&mut self.result.lock())
    }
}
