//! An agent with its game's type erased: JSON goes in, and typed calls come out.

use std::fmt::Display;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde::Serialize;
use serde::de::Error as _;
use serde_json::value::RawValue;
use serde_json::{Value, from_str};
use turnstone_protocol as wire;

use crate::{Agent, Budget, End, Game, Seat, Start, Turn};

/// Where an agent leaves its work on one request, for another thread to pick up.
#[derive(Debug)]
pub(crate) struct SearchSlot {
    pub(crate) budget: Budget,
    work: Mutex<SearchResult>,
}

#[derive(Debug, Default)]
pub(crate) struct SearchResult {
    pub(crate) best: Option<Value>,
    pub(crate) analysis: Option<String>,
    /// Set when the agent has stopped working: by returning, or else why.
    pub(crate) ended: Option<Result<(), String>>,
}

impl SearchSlot {
    pub(crate) fn new(budget: Budget) -> Self {
        Self { budget, work: Mutex::default() }
    }

    pub(crate) fn work(&self) -> MutexGuard<'_, SearchResult> {
        self.work.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn propose(&self, choice: &impl Serialize) {
        self.work().best = serde_json::to_value(choice).ok();
    }

    pub(crate) fn report(&self, analysis: &impl Display) {
        self.work().analysis = Some(analysis.to_string());
    }
}

pub(crate) trait DynAgent: Send {
    fn observe(&mut self, event: &RawValue);
    /// Leaves a move on the desk.
    fn choose(&mut self, turn: &wire::Turn, slot: &SearchSlot) -> serde_json::Result<()>;
    fn finish(&mut self, end: &End);
}

struct Typed<A: Agent> {
    agent: A,
    seat: Seat,
    setup: <A::Game as Game>::Setup,
    history: Vec<<A::Game as Game>::Event>,
}

pub(crate) fn build<A: Agent>(
    make: &dyn Fn(&Start<A::Game>) -> A,
    start: &wire::Start,
    budget: &Budget,
    seed: u64,
) -> serde_json::Result<Box<dyn DynAgent>> {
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
    Ok(Box::new(Typed { agent, seat: start.seat, setup, history: Vec::new() }))
}

impl<A: Agent> DynAgent for Typed<A> {
    fn observe(&mut self, event: &RawValue) {
        // A later server may send kinds of event that this release does not know.
        if let Ok(event) = from_str(event.get()) {
            self.history.push(event);
            self.agent.observe(&self.history[self.history.len() - 1]);
        }
    }

    fn choose(&mut self, turn: &wire::Turn, slot: &SearchSlot) -> serde_json::Result<()> {
        let view = from_str(turn.view.get())?;
        let legal: Vec<_> = from_str(turn.legal.get())?;
        if legal.is_empty() {
            return Err(serde_json::Error::custom("the turn has no legal move"));
        }
        let choice = self.agent.choose(&Turn {
            setup: &self.setup,
            seat: self.seat,
            view: &view,
            legal: &legal,
            history: &self.history,
            budget: &slot.budget,
            slot,
        });
        slot.propose(&choice);
        Ok(())
    }

    fn finish(&mut self, end: &End) {
        self.agent.finish(end);
    }
}
