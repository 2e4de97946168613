//! The agent `random`.

use std::marker::PhantomData;

use turnstone_sdk::rand::{RngExt, rngs::StdRng};
use turnstone_sdk::{Agent, Game, Start, Turn};

/// Plays any legal move, in any game.
pub struct Random<G> {
    rng: StdRng,
    game: PhantomData<G>,
}

impl<G: Game> Agent for Random<G> {
    type Game = G;

    fn new(start: &Start<G>) -> Self {
        Self { rng: start.rng(), game: PhantomData }
    }

    fn choose(&mut self, turn: &Turn<G>) -> G::Move {
        turn.legal[self.rng.random_range(0..turn.legal.len())]
    }
}
