//! Turns games into a gradient, by temporal differences.

use turnstone_agents::internals::tsuro::{Activations, Network, Position, Weights};
use turnstone_sdk::rand::seq::IndexedRandom;
use turnstone_sdk::rand::{SeedableRng, rngs::Xoshiro256PlusPlus};

use crate::selfplay::{self, Played};

/// A position's target is this much the next one's target, and the rest the guess at the next one.
/// At 1 it would be the game's result, which is true but noisy.
const LAMBDA: f32 = 0.7;
/// From how many seats each game is studied.
const VIEWERS: usize = 3;

/// The gradient and the loss, summed over the games that one worker has played.
pub(crate) struct TdGradient {
    pub(crate) gradient: Weights,
    rng: Xoshiro256PlusPlus,
    activations: Activations,
    loss: f64,
    positions: u64,
}

impl TdGradient {
    pub(crate) fn new(seed: u64) -> Self {
        let rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        Self {
            gradient: Weights::zero(),
            rng,
            activations: Activations::default(),
            loss: 0.0,
            positions: 0,
        }
    }

    pub(crate) fn add_games(&mut self, network: &Network, nodes: u64, games: usize) {
        for _ in 0..games {
            let game = selfplay::play(network, nodes, &mut self.activations, &mut self.rng);
            for &viewer in game.skilled.sample(&mut self.rng, VIEWERS) {
                // In a search, the tiles drawn since its root are hidden, even one's own.
                let lag = *[0, 1, 1, 2].choose(&mut self.rng).expect("some");
                self.add_game(network, &game, viewer, lag);
            }
        }
    }

    /// Goes back through a game as `viewer` saw it, had it looked at each new tile `lag` moves late.
    fn add_game(&mut self, network: &Network, game: &Played, viewer: usize, lag: usize) {
        let Some(mut target) = game.end.round.winners.map(|winners| winners.shares()) else {
            return;
        };
        for ((deal, explored), known) in
            game.moves.iter().zip(known_counts(game, viewer, lag)).rev()
        {
            let position = Position::new(deal, viewer, known, game.skill_seen_by(viewer));
            let guess = network.evaluate(&position, &mut self.activations);
            if *explored {
                // What followed says nothing of this position under good play.
                target = guess;
                continue;
            }
            network.add_gradient(&position, &self.activations, &guess, &target, &mut self.gradient);
            let error = |seat: usize| -target[seat] * guess[seat].max(1e-9).ln();
            self.loss += f64::from(deal.round.alive.iter().map(error).sum::<f32>());
            self.positions += 1;
            target =
                std::array::from_fn(|seat| LAMBDA * target[seat] + (1.0 - LAMBDA) * guess[seat]);
        }
    }

    /// The mean cross-entropy since this was last called.
    pub(crate) fn take_loss(&mut self) -> f32 {
        (std::mem::take(&mut self.loss) / std::mem::take(&mut self.positions) as f64) as f32
    }
}

/// Before each move, how many of `viewer`'s tiles were drawn before its last `lag` moves.
fn known_counts(game: &Played, viewer: usize, lag: usize) -> Vec<usize> {
    // For each tile of the hand, how many moves the viewer had made when it came.
    let mut came: Vec<usize> = Vec::new();
    let mut made = 0;
    let mut counts = Vec::new();
    for (index, (deal, _)) in game.moves.iter().enumerate() {
        let hand = &deal.hands[viewer];
        came.resize(hand.len(), made);
        counts.push(came.iter().filter(|&&then| then == 0 || then + lag <= made).count());
        if deal.round.mover() == viewer {
            let next = game.moves.get(index + 1).map_or(&game.end, |(next, _)| next);
            let kept = hand.iter().zip(&next.hands[viewer]).take_while(|(old, new)| old == new);
            came.remove(kept.count().min(hand.len() - 1));
            made += 1;
        }
    }
    counts
}
