//! Turns games into a gradient for the policy, which learns what the evaluation makes of each move.

use turnstone_agents::internals::tsuro::{Activations, Network, Policy, Position, Weights};
use turnstone_sdk::rand::RngExt;
use turnstone_sdk::rand::seq::IndexedRandom;

use crate::selfplay::{Played, Worker, known_counts};

/// Studies each position of a game as one of the skilled seats saw it.
pub(crate) fn add_game(network: &Network, policy: &Policy, game: &Played, worker: &mut Worker<32>) {
    let viewer = *game.skilled.choose(&mut worker.rng).expect("some seat is skilled");
    // A search comes to its own later turns with at least one tile that it has not seen.
    let lag = worker.rng.random_range(1..=2);
    for ((deal, _), known) in game.moves.iter().zip(known_counts(game, viewer, lag)) {
        if deal.round.alive.iter().any(|seat| seat == viewer) {
            let mut position = Position::new(deal, viewer, known, game.skill_seen_by(viewer));
            let Worker { gradient, activations, .. } = worker;
            let loss = add_position(network, policy, &mut position, activations, gradient);
            worker.count(loss);
        }
    }
}

/// Gives the loss, which is how far the policy's shares for the mover diverge from the evaluation's.
fn add_position(
    network: &Network,
    policy: &Policy,
    position: &mut Position,
    activations: &mut Activations,
    gradient: &mut Weights<32>,
) -> f32 {
    let mover = position.mover();
    let mut choices = position.safe_choices();
    policy.judge(position, &mut choices);
    let mut targets = Vec::new();
    for choice in &choices {
        let shares = position.after(choice.oriented, |next| network.evaluate(next, activations));
        targets.push(shares[mover].clamp(1e-3, 1.0 - 1e-3));
    }
    // The policy gives only relative odds, so they are scaled until their mean share is right.
    let wanted: f32 = targets.iter().sum();
    let mut factor = 1.0;
    let mut shares = vec![0.0; choices.len()];
    for _ in 0..8 {
        for (share, choice) in shares.iter_mut().zip(&choices) {
            *share = (factor * choice.odds / (1.0 + factor * choice.odds)).clamp(1e-6, 1.0 - 1e-6);
        }
        let excess = shares.iter().sum::<f32>() - wanted;
        let slope: f32 = shares.iter().map(|share| share * (1.0 - share)).sum();
        factor *= (-excess / slope).clamp(-2.0, 2.0).exp();
    }
    // A position with many moves counts for more than one with few, but less than in proportion.
    let weight = 1.0 / (choices.len() as f32).sqrt();
    let slopes: Vec<f32> =
        shares.iter().zip(&targets).map(|(share, target)| weight * (share - target)).collect();
    policy.add_gradient(position, &choices, &slopes, gradient);
    let divergence = |(share, target): (&f32, &f32)| {
        target * (target / share).ln() + (1.0 - target) * ((1.0 - target) / (1.0 - share)).ln()
    };
    shares.iter().zip(&targets).map(divergence).sum::<f32>() / choices.len().max(1) as f32
}
