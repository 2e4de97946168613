//! Lists the moves of a position, each with the network's guess.

use std::ops::Range;

use turnstone_sdk::rand::{Rng, seq::SliceRandom};
use turnstone_sdk::tsuro::{HAND, MAX_SEATS};

use super::move_list::{MoveList, ScoredMove};
use super::odds::Holding;
use crate::tsuro::eval::{Activations, Network};
use crate::tsuro::fast::{KINDS, Kind, Kinds, OrientedTile};
use crate::tsuro::position::Position;

pub(super) struct Expander<'a> {
    network: &'a Network,
    activations: Activations,
    /// For each ply, the order in which unseen tiles are sampled. Lines that are compared meet the
    /// same tiles, so luck in the sample mostly cancels.
    samples: [[Kind; KINDS]; MAX_SEATS],
}

impl Clone for Expander<'_> {
    fn clone(&self) -> Self {
        Self { activations: Activations::default(), ..*self }
    }
}

impl<'a> Expander<'a> {
    pub(super) fn new(network: &'a Network, rng: &mut impl Rng) -> Self {
        let mut samples = [std::array::from_fn(Kind::new); MAX_SEATS];
        for sample in &mut samples {
            sample.shuffle(rng);
        }
        Self { network, activations: Activations::default(), samples }
    }

    /// The mover's moves with every tile that it might hold.
    pub(super) fn all_moves(&mut self, position: &mut Position) -> MoveList {
        let mut list = self.known_moves(position);
        self.add_unseen(position, 0..KINDS, 0, &mut list);
        list
    }

    /// The mover's moves with the tiles that it is known to hold.
    pub(super) fn known_moves(&mut self, position: &mut Position) -> MoveList {
        let mover = position.mover();
        let hidden = position.hidden(mover);
        let mut list = MoveList { mover, hidden, skill: position.skill[mover], moves: Vec::new() };
        for kind in Kinds::of(position.known(mover)).iter() {
            self.add_tile(position, kind, Holding::Known, &mut list);
        }
        list
    }

    /// Adds the moves with the unseen kinds that have these `places` in the ply's sample.
    pub(super) fn add_unseen(
        &mut self,
        position: &mut Position,
        places: Range<usize>,
        ply: usize,
        list: &mut MoveList,
    ) {
        let known = Kinds::of(position.known(list.mover));
        let unseen = Kinds(if list.hidden > 0 { position.state.unseen.0 & !known.0 } else { 0 });
        let sample = self.samples[ply % MAX_SEATS].into_iter().filter(|&kind| unseen.has(kind));
        for kind in sample.take(places.end).skip(places.start) {
            let holding = Holding::Unseen { copies: position.copies(kind) };
            self.add_tile(position, kind, holding, list);
        }
    }

    fn add_tile(
        &mut self,
        position: &mut Position,
        kind: Kind,
        holding: Holding,
        list: &mut MoveList,
    ) {
        let count = list.moves.len();
        for oriented in kind.orientations() {
            if !position.board.loses(list.mover, oriented) {
                self.add_move(position, oriented, holding, &mut list.moves);
            }
        }
        // A tile that loses however it is turned is played only from a hand with nothing better.
        if list.moves.len() == count {
            self.add_move(position, &kind.orientations()[0], holding, &mut list.moves);
        }
    }

    /// Evaluates a move, unless one of `moves` has the same effect.
    pub(super) fn add_move(
        &mut self,
        position: &mut Position,
        oriented: &'static OrientedTile,
        holding: Holding,
        moves: &mut Vec<ScoredMove>,
    ) {
        let mover = position.mover();
        let effect = position.board.effect(mover, oriented);
        // Which tile is used up matters little, while more are unseen than a hand holds.
        let is_one_of_many =
            |holding| holding != Holding::Known && position.state.unseen.len() > HAND;
        let is_same = |other: &ScoredMove| {
            other.effect == effect
                && (other.oriented.kind == oriented.kind
                    || is_one_of_many(holding) && is_one_of_many(other.holding))
        };
        if let Some(first) = moves.iter().position(is_same) {
            moves.push(ScoredMove {
                oriented,
                holding,
                same_as: Some(first),
                below: None,
                ..moves[first]
            });
            return;
        }
        moves.push(position.after(oriented, |next| {
            let guess = self.network.evaluate(next, &mut self.activations);
            let round = &next.state.round;
            ScoredMove {
                oriented,
                holding,
                safe: round.alive.has(mover),
                open: round.winners.is_none() && round.alive.has(next.me),
                guess,
                shares: guess,
                effect,
                same_as: None,
                below: None,
            }
        }));
    }
}
