//! Expectiminimax, with max^n in place of min, and effort in place of depth.
//!
//! A node is given an *effort*: how many positions it may evaluate. It evaluates the mover's moves,
//! shares out what is left among them by the chance that each is played, and returns the expected
//! result of the mover's choice. So likely lines go deep, and the rest keep the network's guess.

use turnstone_sdk::Budget;
use turnstone_sdk::rand::{Rng, seq::SliceRandom};
use turnstone_sdk::tsuro::{HAND, MAX_SEATS};

use super::move_list::{MoveList, ScoredMove, add};

use super::odds::Holding;
use crate::tsuro::eval::{Activations, Network};
use crate::tsuro::fast::{KINDS, Kind, Kinds, OrientedTile};
use crate::tsuro::position::{Position, Shares};

/// A node with less effort than this is not worth opening.
pub(super) const MIN_EFFORT: f32 = 12.0;
/// A node tries `WIDTH_FACTOR * effort^WIDTH_POWER` unseen tiles: 3 at the least, and in a duel 32 at an effort of 1,300.
const WIDTH_FACTOR: f32 = 1.0;
const WIDTH_POWER: f32 = 0.485;
/// Beside a sample of the tiles, the network's guess counts as this many of them for each hidden one.
const GUESS_WEIGHT: f32 = 0.5;
/// Of the mean error in n searched moves, n / (n + this) is carried over to the others.
const CARRY_DAMPING: f32 = 0.5;

pub(super) struct Search<'a> {
    network: &'a Network,
    budget: &'a Budget,
    activations: Activations,
    /// For each ply, the order in which unseen tiles are sampled. Lines that are compared meet the
    /// same tiles, so luck in the sample mostly cancels.
    samples: [[Kind; KINDS]; MAX_SEATS],
    pub(super) depth: usize,
    /// Whether any line was cut short or any tile left out, so that more effort could change the result.
    pub(super) guessed: bool,
}

impl<'a> Search<'a> {
    pub(super) fn new(network: &'a Network, budget: &'a Budget, rng: &mut impl Rng) -> Self {
        let mut samples = [std::array::from_fn(Kind::new); MAX_SEATS];
        for sample in &mut samples {
            sample.shuffle(rng);
        }
        Self { network, budget, activations: Activations::new(), samples, depth: 0, guessed: false }
    }

    /// The value of a position that the network has put at `guess`; `None` once the budget is spent.
    pub(super) fn value(
        &mut self,
        position: &mut Position,
        guess: &Shares,
        effort: f32,
        ply: usize,
    ) -> Option<Shares> {
        self.depth = self.depth.max(ply + 1);
        let width =
            ((WIDTH_FACTOR * focus(position) * effort.powf(WIDTH_POWER)) as usize).max(HAND);
        let mut list = self.list_moves(position, width, ply);
        let evaluated = list.evaluated();
        if self.budget.spend(evaluated as u64) {
            return None;
        }
        self.deepen(position, effort - evaluated as f32, &mut list, ply)?;
        for index in 0..list.moves.len() {
            if let Some(first) = list.moves[index].same_as {
                list.moves[index].shares = list.moves[first].shares;
            }
        }
        let found = list.expectation();
        if list.hidden == 0 || width >= position.state.unseen.len() {
            return Some(found);
        }
        // A small sample of the tiles is noisy, so the guess keeps some of its weight.
        self.guessed = true;
        let trust = width as f32 / (width as f32 + GUESS_WEIGHT * list.hidden as f32);
        Some(std::array::from_fn(|seat| guess[seat] + trust * (found[seat] - guess[seat])))
    }

    /// Searches below the likeliest moves, for as many as `effort` will stretch to.
    fn deepen(
        &mut self,
        position: &mut Position,
        effort: f32,
        list: &mut MoveList,
        ply: usize,
    ) -> Option<()> {
        if effort < MIN_EFFORT {
            self.guessed |= list.moves.iter().any(|scored| scored.open);
            return Some(());
        }
        let likeliest = list.likeliest(focus(position));
        let mut total = 0.0;
        let mut count = 0;
        for &(_, weight) in &likeliest {
            let fits = effort * weight >= MIN_EFFORT * (total + weight);
            if !fits {
                break;
            }
            total += weight;
            count += 1;
        }
        let (searched, skipped) = likeliest.split_at(count);
        let mut error = [0.0; MAX_SEATS];

        for &(index, weight) in searched {
            let ScoredMove { oriented, shares, .. } = &mut list.moves[index];
            let found = position.after(oriented, |next| {
                self.value(next, shares, effort * weight / total, ply + 1)
            })?;
            add(&mut error, weight / total, &found);
            add(&mut error, -weight / total, shares);

            *shares = found;
        }
        // Sibling positions are much alike, so the network's error in some is likely to be in the rest.
        let carry = searched.len() as f32 / (searched.len() as f32 + CARRY_DAMPING);
        for &(index, _) in skipped {
            self.guessed = true;
            for (share, error) in list.moves[index].shares.iter_mut().zip(error) {
                *share = if *share > 0.0 { (*share + carry * error).clamp(0.0, 1.0) } else { 0.0 };
            }
        }
        Some(())
    }

    /// Evaluates the mover's moves with its known tiles, and with up to `width` unseen kinds.
    pub(super) fn list_moves(
        &mut self,
        position: &mut Position,
        width: usize,
        ply: usize,
    ) -> MoveList {
        let mover = position.mover();
        let known = Kinds::of(position.known(mover));
        let hidden = position.hidden(mover);
        let mut list = MoveList { mover, hidden, skill: position.skill[mover], moves: Vec::new() };
        for kind in known.iter() {
            self.add_tile(position, kind, Holding::Known, &mut list);
        }
        let unseen = Kinds(if hidden > 0 { position.state.unseen.0 & !known.0 } else { 0 });
        let sample = self.samples[ply % MAX_SEATS].into_iter().filter(|&kind| unseen.has(kind));
        for kind in sample.take(width) {
            let holding = Holding::Unseen { copies: position.copies(kind) };
            self.add_tile(position, kind, holding, &mut list);
        }
        list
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
            moves.push(ScoredMove { oriented, holding, same_as: Some(first), ..moves[first] });
            return;
        }
        moves.push(position.after(oriented, |next| {
            let round = &next.state.round;
            ScoredMove {
                oriented,
                holding,
                safe: round.alive.has(mover),
                open: round.winners.is_none() && round.alive.has(next.me),
                shares: self.network.evaluate(next, &mut self.activations),
                effect,

                same_as: None,
            }
        }));
    }
}

/// How wide the search is: 1 for two seats, and less for more. A line must then be longer to come
/// round to my next turn, so the search must be narrower.
fn focus(position: &Position) -> f32 {
    (2.0 / position.state.round.alive.len() as f32).sqrt()
}
