//! One thread of training, which plays games and studies them.

use turnstone_agents::internals::tsuro::Activations;
use turnstone_sdk::rand::SeedableRng;
use turnstone_sdk::rand::rngs::Xoshiro256PlusPlus;

use crate::lesson::Lesson;
use crate::networks::Networks;
use crate::{evaluation, policy, selfplay};

pub(crate) const GAMES_PER_STEP: usize = 64;
/// The policy studies only this many of those, because it needs every move of every position evaluated.
const POLICY_GAMES: usize = 4;

pub(crate) struct Worker {
    pub(crate) rng: Xoshiro256PlusPlus,
    pub(crate) activations: Activations,
    pub(crate) evaluation: Lesson<128>,
    pub(crate) policy: Lesson<32>,
}

impl Worker {
    pub(crate) fn new(networks: &Networks, seed: u64) -> Self {
        Self {
            rng: Xoshiro256PlusPlus::seed_from_u64(seed),
            activations: Activations::default(),
            evaluation: Lesson::new(networks.evaluation.weights()),
            policy: Lesson::new(networks.policy.weights()),
        }
    }

    /// Plays the games of one step, and adds what they teach to the lessons.
    pub(crate) fn play_and_study(&mut self, networks: &Networks) {
        for number in 0..GAMES_PER_STEP {
            let game = selfplay::play(networks, &mut self.activations, &mut self.rng);
            evaluation::add_game(&networks.evaluation, &game, self);
            if number < POLICY_GAMES {
                policy::add_game(networks, &game, self);
            }
        }
    }
}
