//! An agent with its game's type erased: JSON goes in, and typed calls come out.

use std::sync::Arc;
use std::time::Duration;

use serde::de::Error as _;
use serde_json::from_str;
use serde_json::value::RawValue;
use turnstone_games::{Game, Seat};
use turnstone_protocol::{self as wire, End};

use super::{Agent, Budget, SearchSlot, Start, Turn};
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
    fn choose(&mut self, turn: &wire::Turn, slot: &SearchSlot) -> serde_json::Result<()>;
    fn finish(&mut self, end: &End);
}

struct Typed<A: Agent> {
    agent: A,
    seat: Seat,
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
        Ok(Box::new(Typed { agent, seat: start.seat, setup, history: Vec::new() }))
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
