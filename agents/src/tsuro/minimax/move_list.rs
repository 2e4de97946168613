//! The search tree: the moves that a seat might make in one position, and which of them deserve more search.

use arrayvec::ArrayVec;
use turnstone_sdk::tsuro::MAX_SEATS;

use super::expectation::{Expectation, expectation};
use super::ranking::MOST_MOVES;
use crate::tsuro::choices::{Choice, Holding};
use crate::tsuro::fast::{KINDS, Kinds, OrientedTile};
use crate::tsuro::position::{Position, Shares};

/// How much worse than the expected choice a move can look and still be worth a closer look,
/// where the game is even.
const VALUE_NOISE: f32 = 0.075;

/// About the chance that a careless seat picks any one safe move of its hand.
pub(super) const CARELESS: f32 = 0.15;

/// Of the mean error in n searched moves, this times n / (n + 1) is carried over to the others.
const CARRY: f32 = 0.8;

/// A move, with each seat's share of the win after it.
pub(super) struct ScoredMove {
    pub(super) oriented: &'static OrientedTile,
    pub(super) holding: Holding,
    /// Whether the mover stays in.
    pub(super) safe: bool,
    /// Whether there is anything below the move to search.
    pub(super) open: bool,
    /// The network's guess, and what the search makes of it.
    pub(super) guess: Shares,
    pub(super) shares: Shares,
    /// The policy's guess, as in [`Choice`].
    pub(super) odds: f32,
    /// The position after the move, once it has been searched.
    pub(super) below: Option<Box<Node>>,
}

/// How far a position has been searched.
#[derive(Default)]
pub(super) struct Node {
    pub(super) effort: f32,
    /// Whether every line has been followed to its end, so that more effort would change nothing.
    pub(super) is_settled: bool,
    pub(super) list: Option<MoveList>,
}

impl Node {
    pub(super) fn forget_moves(&mut self) {
        self.list = None;
    }
}

impl ScoredMove {
    /// The kinds that can make the move.
    fn kinds(&self) -> Kinds {
        match self.holding {
            Holding::Known => Kinds::of(&[self.oriented.kind]),
            Holding::Unseen(kinds) => kinds,
        }
    }

    pub(super) fn needs_search(&self) -> bool {
        self.open && self.below.as_ref().is_none_or(|node| !node.is_settled)
    }

    /// Frees the parts of the tree below that have had less than this effort.
    pub(super) fn forget_below(&mut self, effort: f32) {
        let Some(node) = &mut self.below else { return };
        if node.effort < effort {
            node.forget_moves();
        }
        for scored in node.list.iter_mut().flat_map(|list| &mut list.moves) {
            scored.forget_below(effort);
        }
    }
}

pub(super) struct MoveList {
    pub(super) mover: usize,
    /// The moves that have been evaluated.
    pub(super) moves: Vec<ScoredMove>,
    /// The safe moves that only the policy has looked at.
    pub(super) waiting: Vec<Choice>,
}

#[inline(always)]
pub(super) fn add(sum: &mut Shares, weight: f32, shares: &Shares) {
    for (sum, share) in sum.iter_mut().zip(shares) {
        *sum += weight * share;
    }
}

impl MoveList {
    /// How many positions have been looked at. Making the list counts as one.
    pub(super) fn cost(&self) -> usize {
        1 + self.moves.len()
    }

    /// Whether every line has been followed to its end.
    pub(super) fn is_settled(&self) -> bool {
        self.waiting.is_empty() && !self.moves.iter().any(ScoredMove::needs_search)
    }

    /// Lets the moves that have not been searched learn from those that have. Sibling positions are alike, so
    /// some of the network's error in one is likely to be in the rest.
    pub(super) fn spread_findings(&mut self) {
        let mut error = [0.0; MAX_SEATS];
        let (mut total_effort, mut searched) = (0.0, 0.0);
        for scored in &self.moves {
            if let Some(node) = &scored.below {
                add(&mut error, node.effort, &scored.shares);
                add(&mut error, -node.effort, &scored.guess);
                total_effort += node.effort;
                searched += 1.0;
            }
        }
        if searched == 0.0 {
            return;
        }
        let carry = CARRY * searched / (searched + 1.0) / total_effort;
        for scored in self.moves.iter_mut().filter(|scored| scored.open && scored.below.is_none()) {
            for ((share, guess), error) in scored.shares.iter_mut().zip(scored.guess).zip(error) {
                *share = if guess > 0.0 { (guess + carry * error).clamp(0.0, 1.0) } else { 0.0 };
            }
        }
    }

    /// The moves that need search, each with its claim to effort, the greatest first. A claim is in step with the chance that the
    /// move is played, and with how open the game then is. The values may be a little wrong, so a close second
    /// best has a claim too, but less as `focus` falls.
    pub(super) fn claims(
        &self,
        position: &Position,
        focus: f32,
    ) -> ArrayVec<(usize, f32), MOST_MOVES> {
        let Expectation { shares, goes_out, .. } = expectation(self, position);
        let baseline = shares[self.mover];
        let noise = VALUE_NOISE * focus * 2.0 * spread(baseline, 1e-6);
        // For each kind, the appeal of its best move.
        let mut best = [0.0_f32; KINDS];
        let mut claims = ArrayVec::new();
        for (index, scored) in self.moves.iter().enumerate() {
            let appeal = ((scored.shares[self.mover] - baseline) / noise).clamp(-20.0, 20.0).exp();
            for kind in scored.kinds().iter() {
                best[kind.index()] = best[kind.index()].max(appeal);
            }
            if scored.needs_search() {
                claims.push((index, appeal));
            }
        }
        let skill = position.skill[self.mover];
        let fatal_moves = self.moves.iter().filter(|scored| !scored.safe).count();
        for (index, claim) in &mut claims {
            let (scored, appeal) = (&self.moves[*index], *claim);
            let chance = if scored.safe {
                let kinds = scored.kinds();
                let chosen: f32 =
                    kinds.iter().map(|kind| appeal / (1.0 + best[kind.index()])).sum();
                let chosen = skill * chosen / kinds.len() as f32 + (1.0 - skill) * CARELESS;
                position.expected_copies(scored.holding) * chosen
            } else {
                goes_out / fatal_moves as f32
            };
            *claim = chance.clamp(1e-9, 1.0) * spread(scored.shares[position.me], 1e-3);
        }
        claims.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        claims
    }
}

/// The standard deviation of a win that has this `chance`, with a `floor` added to the variance.
fn spread(chance: f32, floor: f32) -> f32 {
    ((chance * (1.0 - chance)).max(0.0) + floor).sqrt()
}
