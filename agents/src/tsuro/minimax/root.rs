//! The top of the search, which makes it anytime: rounds of growing effort over the moves that are
//! still in contention.

use arrayvec::ArrayVec;
use rayon_core::ThreadPool;
use turnstone_sdk::tsuro::HAND;
use turnstone_sdk::{Analysis, Budget};

use super::expander::Expander;
use super::move_list::ScoredMove;
use super::search::{MIN_EFFORT, Search};
use crate::tsuro::eval::{Network, Policy};
use crate::tsuro::fast::{Effects, Likeness, OrientedTile};
use crate::tsuro::position::{Position, Shares};

/// Each move's effort in the first round.
const FIRST_EFFORT: f32 = 32.0;
/// How many times greater the effort is in each round than in the last.
const GROWTH: f32 = 1.6;
/// Only a tiny tree gets through a round of this effort. What it still leaves out is too unlikely to matter.
const MAX_EFFORT: f32 = 1e12;
/// Scales how far behind the best a move can be and stay in contention.
const MARGIN: f32 = 1.4;
/// The tree keeps the moves of a node that has at least this share of a round's effort.
const KEPT_SHARE: f32 = 1e-3;

pub(super) struct Root<'a> {
    pub(super) network: &'a Network,
    pub(super) policy: Option<&'a Policy>,
    pub(super) budget: &'a Budget,
    pub(super) threads: Option<&'a ThreadPool>,
}

impl<'a> Root<'a> {
    /// The search on one thread.
    pub(super) fn plain(network: &'a Network, policy: &'a Policy, budget: &'a Budget) -> Self {
        Self { network, policy: Some(policy), budget, threads: None }
    }

    /// Each seat's share of the win after one move, which gets the whole budget.
    pub(super) fn shares_after(
        &self,
        position: &mut Position,
        oriented: &'static OrientedTile,
    ) -> Shares {
        let mut search =
            Search::new(Expander::new(self.network, self.policy), self.budget, self.threads);
        let mut moves = [search.expander.evaluate_known(position, oriented)];
        let mut effort = FIRST_EFFORT;
        while moves[0].needs_search() && !self.budget.is_spent() && effort < MAX_EFFORT {
            search.improve_all(position, &mut [(&mut moves[0], effort)], 1);
            effort *= GROWTH;
        }
        moves[0].shares
    }

    /// Weighs the mover's moves until the budget is spent or the choice is clear.
    /// `propose` is given the best move after each round.
    pub(super) fn analyse(
        &self,
        position: &mut Position,
        mut propose: impl FnMut(&'static OrientedTile),
    ) -> Analysis<&'static OrientedTile> {
        let me = position.me;
        let mut search =
            Search::new(Expander::new(self.network, self.policy), self.budget, self.threads);
        let different = position.different_moves().into_iter();
        let mut moves: Vec<ScoredMove> =
            different.map(|oriented| search.expander.evaluate_known(position, oriented)).collect();
        self.budget.spend(moves.len() as u64);
        let mut effort = FIRST_EFFORT;
        loop {
            moves.sort_by(|a, b| b.shares[me].total_cmp(&a.shares[me]).then(b.safe.cmp(&a.safe)));
            propose(moves[0].oriented);
            if self.budget.is_spent() || effort > MAX_EFFORT || !has_a_choice(&moves, me) {
                break;
            }
            search.kept_effort = KEPT_SHARE * effort;
            if search.kept_effort > MIN_EFFORT {
                for scored in &mut moves {
                    scored.forget_below(search.kept_effort);
                }
            }
            let tasks = contenders(&mut moves, me, effort).map(|scored| (scored, effort));
            search.improve_all(position, &mut tasks.collect::<Vec<_>>(), 1);
            effort *= GROWTH;
        }
        let effects = Effects::new(&position.board, me, Likeness::Paths);
        let mut values = Vec::new();
        for scored in &moves {
            let alike =
                position.known_moves().filter(|same| are_alike(&effects, same, scored.oriented));
            values.extend(alike.map(|same| (same, f64::from(scored.shares[me]))));
        }
        Analysis::new(values, search.depth, self.budget.nodes_spent())
    }
}

impl Position {
    /// The mover's moves with its known tiles, without those that are like an earlier one.
    pub fn different_moves(&self) -> ArrayVec<&'static OrientedTile, { 4 * HAND }> {
        let effects = Effects::new(&self.board, self.mover(), Likeness::Paths);
        let mut moves = ArrayVec::<&OrientedTile, _>::new();
        for oriented in self.known_moves() {
            if !moves.iter().any(|earlier| are_alike(&effects, earlier, oriented)) {
                moves.push(oriented);
            }
        }
        moves
    }
}

/// Whether two moves use the same tile and leave the same board.
fn are_alike(effects: &Effects, one: &OrientedTile, other: &OrientedTile) -> bool {
    one.kind == other.kind && effects.key(effects.exits(one)) == effects.key(effects.exits(other))
}

/// Whether more search could change the move: none is sure to win, and two or more do not lose at once.
fn has_a_choice(moves: &[ScoredMove], me: usize) -> bool {
    let hopeful = moves.iter().filter(|scored| scored.open || scored.shares[me] > 0.0);
    let won = !moves[0].needs_search() && moves[0].shares[me] == 1.0;
    !won && hopeful.count() > 1 && moves.iter().any(ScoredMove::needs_search)
}

/// The moves that are close enough to the best for a search of this effort to be likely to
/// change the order. There are at least two, if two need search.
fn contenders(
    moves: &mut [ScoredMove],
    me: usize,
    effort: f32,
) -> impl Iterator<Item = &mut ScoredMove> {
    let best = moves[0].shares[me];
    let margin = MARGIN * (best * (1.0 - best)).max(1e-4).sqrt() / effort.powf(0.3);
    let open = moves.iter_mut().filter(|scored| scored.needs_search()).enumerate();
    let close = open.filter(move |(rank, scored)| *rank < 2 || scored.shares[me] > best - margin);
    close.map(|(_, scored)| scored)
}
