//! The simplest sensible player, which is a baseline for the others.

use turnstone_sdk::rand::{rngs::StdRng, seq::IteratorRandom};
use turnstone_sdk::tsuro::{Move, Tsuro};
use turnstone_sdk::{Agent, Start, Turn};

/// Plays at random among the moves that it survives.
pub(crate) struct Safe(StdRng);

impl Agent for Safe {
    type Game = Tsuro;

    fn new(start: &Start<Tsuro>) -> Self {
        Self(start.rng())
    }

    fn choose(&mut self, turn: &Turn<Tsuro>) -> Move {
        let game = turn.state();
        let legal = turn.legal.iter().copied();
        let safe = legal.clone().filter(|&choice| game.landing(turn.seat, choice).is_some());
        safe.choose(&mut self.0).or_else(|| legal.choose(&mut self.0)).unwrap_or(turn.legal[0])
    }
}
