//! Plays the games that are learned from.

use turnstone_agents::internals::tsuro::{Activations, Deal, Position};
use turnstone_sdk::rand::seq::IndexedRandom;
use turnstone_sdk::rand::{Rng, RngExt};
use turnstone_sdk::tsuro::{HAND, MAX_SEATS, Tsuro};
use turnstone_sdk::{Game, ParamMap};

use crate::networks::Networks;

/// Each board size, and how often it is played.
const SIZES: &[(usize, u32)] =
    &[(3, 2), (4, 8), (5, 8), (6, 140), (7, 8), (8, 5), (9, 5), (10, 2), (12, 2), (16, 1)];
/// Each number of seats, and how often it is played.
const SEATS: &[(usize, u32)] = &[(2, 32), (3, 6), (4, 40), (5, 3), (6, 3), (7, 2), (8, 14)];
/// The least and the most that a table believes of its seats' skill, in quarters. Each is as likely.
const SKILLS: &[(u8, u8)] = &[(4, 4), (4, 4), (4, 4), (3, 4), (3, 4), (2, 4), (0, 4), (0, 1)];
/// How often a skilled seat tries a random safe move, so that poor positions are learned too.
const EXPLORATION: f64 = 0.03;

pub(crate) struct Turn {
    /// The position before the move.
    pub(crate) deal: Deal,
    pub(crate) explored: bool,
}

pub(crate) struct Played {
    pub(crate) turns: Vec<Turn>,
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
    networks: &Networks,
    activations: &mut Activations,
    rng: &mut impl Rng,
) -> Played {
    let params = ParamMap::from([("size", pick(SIZES, rng)), ("seats", pick(SEATS, rng))]);
    let setup = Tsuro::set_up(&params, rng);
    let (least, most) = *SKILLS.choose(rng).expect("some");
    let mut believed_skill =
        [0.0; MAX_SEATS].map(|_| f32::from(rng.random_range(least..=most)) / 4.0);
    believed_skill[rng.random_range(0..setup.starts.len())] = 1.0;
    let skilled = (0..setup.starts.len())
        .filter(|&seat| rng.random::<f32>() < believed_skill[seat])
        .collect();
    let mut game =
        Played { turns: Vec::new(), end: Deal::opening(&setup, rng), believed_skill, skilled };
    while game.end.round.winners.is_none() {
        let mover = game.end.round.mover();
        let skilled = game.skilled.contains(&mover);
        let explored = skilled && rng.random_bool(EXPLORATION);
        let oriented = if skilled && !explored {
            let position = &mut Position::new(&game.end, mover, HAND, game.skill_seen_by(mover));
            networks.look_ahead(position, activations)
        } else {
            game.end.safe_move(rng)
        };
        game.turns.push(Turn { deal: game.end.clone(), explored });
        game.end.play(oriented, rng);
    }
    game
}

/// Before each move, how many of `viewer`'s tiles were drawn before its last `lag` moves.
pub(crate) fn known_counts(game: &Played, viewer: usize, lag: usize) -> Vec<usize> {
    // For each tile of the hand, how many moves the viewer had made when it came.
    let mut came: Vec<usize> = Vec::new();
    let mut made = 0;
    let mut counts = Vec::new();
    for (index, Turn { deal, .. }) in game.turns.iter().enumerate() {
        let hand = &deal.hands[viewer];
        came.resize(hand.len(), made);
        counts.push(came.iter().filter(|&&then| then == 0 || then + lag <= made).count());
        if deal.round.mover() == viewer {
            let next = game.turns.get(index + 1).map_or(&game.end, |next| &next.deal);
            let kept = hand.iter().zip(&next.hands[viewer]).take_while(|(old, new)| old == new);
            came.remove(kept.count().min(hand.len() - 1));
            made += 1;
        }
    }
    counts
}
