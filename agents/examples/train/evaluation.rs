//! Turns games into a gradient for the evaluation, by temporal differences.

use turnstone_agents::internals::tsuro::{Network, Position};
use turnstone_sdk::rand::seq::IndexedRandom;

use crate::selfplay::{Played, known_counts};
use crate::worker::Worker;

/// A position's target is this much the next one's target, and the rest the guess at the next one.
/// At 1 it would be the game's result, which is true but noisy.
const LAMBDA: f32 = 0.6;
/// From how many seats each game is studied.
const VIEWERS: usize = 3;

pub(crate) fn add_game(network: &Network, game: &Played, worker: &mut Worker) {
    for &viewer in game.skilled.sample(&mut worker.rng, VIEWERS) {
        // In a search, the tiles drawn since its root are hidden, even one's own.
        let lag = *[0, 1, 1, 2].choose(&mut worker.rng).expect("some");
        add_view(network, game, viewer, lag, worker);
    }
}

/// Goes back through a game as `viewer` saw it, had it looked at each new tile `lag` moves late.
fn add_view(network: &Network, game: &Played, viewer: usize, lag: usize, worker: &mut Worker) {
    let Some(mut target) = game.end.round.winners.map(|winners| winners.shares()) else {
        return;
    };
    let Worker { activations, evaluation: lesson, .. } = worker;
    for (turn, known) in game.turns.iter().zip(known_counts(game, viewer, lag)).rev() {
        let position = &mut Position::new(&turn.deal, viewer, known, game.skill_seen_by(viewer));
        let guess = network.evaluate(position, activations);
        if turn.explored {
            // What followed says nothing of this position under good play.
            target = guess;
            continue;
        }
        let loss =
            network.add_gradient(position, activations, &guess, &target, &mut lesson.gradient);
        lesson.count(loss);
        target = std::array::from_fn(|seat| LAMBDA * target[seat] + (1.0 - LAMBDA) * guess[seat]);
    }
}
