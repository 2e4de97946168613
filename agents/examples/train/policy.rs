//! Turns games into a gradient for the policy, which learns what the evaluation makes of each move.

use turnstone_agents::internals::tsuro::{Choice, Policy, Position};
use turnstone_sdk::rand::RngExt;
use turnstone_sdk::rand::seq::IndexedRandom;

use crate::lesson::Lesson;
use crate::networks::Networks;
use crate::selfplay::{Played, Turn, known_counts};
use crate::worker::Worker;

/// Studies each position of a game as one of the skilled seats saw it.
pub(crate) fn add_game(networks: &Networks, game: &Played, worker: &mut Worker) {
    let viewer = *game.skilled.choose(&mut worker.rng).expect("some seat is skilled");
    // A search comes to its own later turns with at least one tile that it has not seen.
    let lag = worker.rng.random_range(1..=2);
    for (Turn { deal, .. }, known) in game.turns.iter().zip(known_counts(game, viewer, lag)) {
        let mover = deal.round.mover();
        if deal.round.alive.iter().any(|seat| seat == viewer) {
            let position = &mut Position::new(deal, viewer, known, game.skill_seen_by(viewer));
            let mut moves = Vec::new();
            for choice in position.safe_choices() {
                let shares = position.after(choice.oriented, |next| {
                    networks.evaluation.evaluate(next, &mut worker.activations)
                });
                moves.push((choice, shares[mover]));
            }
            add_position(&networks.policy, position, moves, &mut worker.policy);
        }
    }
}

/// Each of the `moves` has the mover's share of the win after it. The loss is how far the policy's shares diverge from those.
fn add_position(
    policy: &Policy,
    position: &mut Position,
    moves: Vec<(Choice, f32)>,
    lesson: &mut Lesson<32>,
) {
    let (mut choices, targets): (Vec<_>, Vec<_>) =
        moves.into_iter().map(|(choice, share)| (choice, share.clamp(1e-3, 1.0 - 1e-3))).unzip();
    policy.judge(position, &mut choices);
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
    policy.add_gradient(position, &choices, &slopes, &mut lesson.gradient);
    let divergence = |(share, target): (&f32, &f32)| {
        target * (target / share).ln() + (1.0 - target) * ((1.0 - target) / (1.0 - share)).ln()
    };
    lesson.count(
        shares.iter().zip(&targets).map(divergence).sum::<f32>() / choices.len().max(1) as f32,
    );
}
