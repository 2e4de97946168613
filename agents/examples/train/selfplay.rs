//! Plays the games that are learned from.

use turnstone_agents::internals::tsuro::{
    Activations, Deal, Network, OrientedTile, Policy, Position, Root, Weights,
};
use turnstone_sdk::rand::rngs::Xoshiro256PlusPlus;
use turnstone_sdk::rand::seq::IndexedRandom;
use turnstone_sdk::rand::{Rng, RngExt, SeedableRng};
use turnstone_sdk::tsuro::{HAND, MAX_SEATS, Tsuro};
use turnstone_sdk::{Budget, Game, ParamMap};

/// Each board size, and how often it is played.
const SIZES: &[(usize, u32)] =
    &[(3, 2), (4, 8), (5, 8), (6, 140), (7, 8), (8, 5), (9, 5), (10, 2), (12, 2), (16, 1)];
/// Each number of seats, and how often it is played.
const SEATS: &[(usize, u32)] = &[(2, 28), (3, 7), (4, 28), (5, 4), (6, 5), (7, 3), (8, 25)];
/// How often a skilled seat tries a random safe move, so that poor positions are learned too.
const EXPLORATION: f64 = 0.02;

pub(crate) struct Played {
    /// The position before each move, and whether that move was an exploration.
    pub(crate) moves: Vec<(Deal, bool)>,
    pub(crate) end: Deal,
    /// What the table believes of each seat's skill. The truth was drawn with these chances.
    believed_skill: [f32; MAX_SEATS],
    pub(crate) skilled: Vec<usize>,
}

impl Played {
    /// What a skilled seat believes: it knows its own skill.
    pub(crate) fn skill_seen_by(&self, seat: usize) -> [f32; MAX_SEATS] {
        let mut skill = self.believed_skill;
        skill[seat] = 1.0;
        skill
    }
}

fn pick(choices: &[(usize, u32)], rng: &mut impl Rng) -> usize {
    choices.choose_weighted(rng, |choice| choice.1).expect("there are choices").0
}

/// A game among skilled seats and ones that only play safe.
pub(crate) fn play(
    network: &Network,
    nodes: u64,
    activations: &mut Activations,
    rng: &mut impl Rng,
) -> Played {
    let params = ParamMap::from([("size", pick(SIZES, rng)), ("seats", pick(SEATS, rng))]);
    let setup = Tsuro::set_up(&params, rng);
    let (least, most) = *[(4, 4), (3, 4), (2, 4), (0, 4), (0, 1)].choose(rng).expect("some");
    let mut believed_skill = [0.0; MAX_SEATS].map(|_| rng.random_range(least..=most) as f32 / 4.0);
    believed_skill[rng.random_range(0..setup.starts.len())] = 1.0;
    let skilled = (0..setup.starts.len())
        .filter(|&seat| rng.random::<f32>() < believed_skill[seat])
        .collect();
    let mut game =
        Played { moves: Vec::new(), end: Deal::opening(&setup, rng), believed_skill, skilled };
    while game.end.round.winners.is_none() {
        let mover = game.end.round.mover();
        let skilled = game.skilled.contains(&mover);
        let explores = skilled && rng.random_bool(EXPLORATION);
        let oriented = if skilled && !explores {
            let position = Position::new(&game.end, mover, HAND, game.skill_seen_by(mover));
            choose(network, position, nodes, activations)
        } else {
            game.end.safe_move(rng)
        };
        game.moves.push((game.end.clone(), explores));
        game.end.play(oriented, rng);
    }
    game
}

fn choose(
    network: &Network,
    mut position: Position,
    nodes: u64,
    activations: &mut Activations,
) -> &'static OrientedTile {
    if nodes > 0 {
        let budget = Budget::nodes(nodes);
        return Root::plain(network, &Policy::trained(), &budget)
            .analyse(&mut position, |_| {})
            .moves[0]
            .0;
    }
    let me = position.me;
    let moves = position.known_moves();
    let value = |oriented| {
        let lost = position.board.loses(me, oriented);
        (
            oriented,
            if lost {
                -1.0
            } else {
                position.after(oriented, |next| network.evaluate(next, activations)[me])
            },
        )
    };
    moves.map(value).max_by(|a, b| a.1.total_cmp(&b.1)).expect("the mover has a tile").0
}

/// The gradient and the loss, summed over the games that one thread has played.
pub(crate) struct Worker<const WIDTH: usize> {
    pub(crate) gradient: Weights<WIDTH>,
    pub(crate) rng: Xoshiro256PlusPlus,
    pub(crate) activations: Activations,
    loss: f64,
    positions: u64,
}

impl<const WIDTH: usize> Worker<WIDTH> {
    pub(crate) fn new(rows: usize, seed: u64) -> Self {
        Self {
            gradient: Weights::zero(rows),
            rng: Xoshiro256PlusPlus::seed_from_u64(seed),
            activations: Activations::default(),
            loss: 0.0,
            positions: 0,
        }
    }

    /// Counts one position's loss.
    pub(crate) fn count(&mut self, loss: f32) {
        self.loss += f64::from(loss);
        self.positions += 1;
    }

    /// The mean loss since this was last called.
    pub(crate) fn take_loss(&mut self) -> f32 {
        (std::mem::take(&mut self.loss) / std::mem::take(&mut self.positions) as f64) as f32
    }
}

/// Before each move, how many of `viewer`'s tiles were drawn before its last `lag` moves.
pub(crate) fn known_counts(game: &Played, viewer: usize, lag: usize) -> Vec<usize> {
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
