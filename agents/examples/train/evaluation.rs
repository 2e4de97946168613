//! Turns games into a gradient for the evaluation, by temporal differences and from what the searches found.

use turnstone_agents::internals::tsuro::{Network, Position, Shares};
use turnstone_sdk::rand::seq::IndexedRandom;
use turnstone_sdk::tsuro::HAND;

use crate::selfplay::{Played, Turn, known_counts};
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
    for Turn { deal, searched, .. } in game.turns.iter().filter(|turn| turn.searched.len() > 1) {
        let mover = deal.round.mover();
        let mut position = Position::new(deal, mover, HAND, game.skill_seen_by(mover));
        for (oriented, found) in searched {
            position.after(oriented, |next| add_position(network, next, found, worker));
        }
    }
}

/// Goes back through a game as `viewer` saw it, had it looked at each new tile `lag` moves late.
fn add_view(network: &Network, game: &Played, viewer: usize, lag: usize, worker: &mut Worker) {
    let Some(mut target) = game.end.round.winners.map(|winners| winners.shares()) else {
        return;
    };
    for (turn, known) in game.turns.iter().zip(known_counts(game, viewer, lag)).rev() {
        let position = &mut Position::new(&turn.deal, viewer, known, game.skill_seen_by(viewer));
        if turn.explored {
            // What followed says nothing of this position under good play.
            target = network.evaluate(position, &mut worker.activations);
        } else {
            let guess = add_position(network, position, &target, worker);
            target =
                std::array::from_fn(|seat| LAMBDA * target[seat] + (1.0 - LAMBDA) * guess[seat]);
        }
    }
}

/// Gives the network's guess.
fn add_position(
    network: &Network,
    position: &mut Position,
    target: &Shares,
    worker: &mut Worker,
) -> Shares {
    let Worker { activations, evaluation: lesson, .. } = worker;
    let guess = network.evaluate(position, activations);
    let loss = network.add_gradient(position, activations, &guess, target, &mut lesson.gradient);
    lesson.count(loss);
    guess
}
