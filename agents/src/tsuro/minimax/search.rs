//! Expectiminimax, with max^n in place of min, and effort in place of depth.
//!
//! A node is given an *effort*: how many positions may be evaluated at it and below. It evaluates the mover's
//! moves, shares out what is left among them by the chance that each is played, and takes the expected
//! result of the mover's choice. So likely lines go deep, and the rest keep the network's guess.
//!
//! The tree is kept. When a node is given more effort, it shares that out by what it has found so far.

use rayon_core::ThreadPool;
use turnstone_sdk::Budget;
use turnstone_sdk::tsuro::HAND;

use super::expand::Expander;
use super::move_list::{MoveList, Node, ScoredMove};
use crate::tsuro::position::Position;

/// A node with less effort than this is not worth opening.
const MIN_EFFORT: f32 = 12.0;
/// A node is searched again when its effort has grown by this factor.
const REVISIT: f32 = 1.3;
/// A node tries `WIDTH_FACTOR * effort^WIDTH_POWER` unseen tiles, and at least a hand of them.
const WIDTH_FACTOR: f32 = 0.85;
const WIDTH_POWER: f32 = 0.46;
/// Beside a sample of the tiles, the network's guess counts as this many of them for each hidden one.
const GUESS_WEIGHT: f32 = 0.8;

/// Less effort than this is not worth handing to another thread.
const MIN_SHARED_EFFORT: f32 = 20.0;

/// A move to search below, and its effort.
type Task<'a> = (&'a mut ScoredMove, f32);

/// One thread's search.
#[derive(Clone)]
pub(super) struct Search<'a> {
    pub(super) expander: Expander<'a>,
    budget: &'a Budget,
    /// `None` for a search on one thread.
    threads: Option<&'a ThreadPool>,
    /// A node with less effort than this keeps its value, but not its moves. This bounds the tree's memory.
    pub(super) kept_effort: f32,
    pub(super) depth: usize,
    is_stopped: bool,
}

impl<'a> Search<'a> {
    pub(super) fn new(
        expander: Expander<'a>,
        budget: &'a Budget,
        threads: Option<&'a ThreadPool>,
    ) -> Self {
        Self { expander, budget, threads, kept_effort: 0.0, depth: 1, is_stopped: false }
    }

    /// Does the tasks, which are all moves of `position`. With threads, half of them are offered to whichever is idle.
    pub(super) fn improve_all(
        &mut self,
        position: &mut Position,
        tasks: &mut [Task<'_>],
        ply: usize,
    ) {
        let half = tasks.len() / 2;
        let is_worth_offering =
            || tasks[half..].iter().map(|(_, effort)| effort).sum::<f32>() >= MIN_SHARED_EFFORT;
        match self.threads {
            Some(threads) if half > 0 && is_worth_offering() => {
                let (own, offered) = tasks.split_at_mut(half);
                let (mut helper, mut copy) = (self.clone(), position.clone());
                threads.join(
                    || self.improve_all(position, own, ply),
                    || helper.improve_all(&mut copy, offered, ply),
                );
                self.depth = self.depth.max(helper.depth);
                self.is_stopped |= helper.is_stopped;
            }
            _ => {
                for (scored, effort) in tasks {
                    self.improve(position, scored, *effort, ply);
                }
            }
        }
    }

    /// Searches below a move of `position`, and gives it a better value. It can be cut short at any time.
    fn improve(
        &mut self,
        position: &mut Position,
        scored: &mut ScoredMove,
        effort: f32,
        ply: usize,
    ) {
        if self.is_stopped {
            return;
        }
        if scored.below.as_ref().is_none_or(|node| effort >= REVISIT * node.effort) {
            self.depth = self.depth.max(ply + 1);
            position.after(scored.oriented, |next| self.visit(next, scored, effort, ply));
        }
    }

    /// `position` is the one after the move.
    fn visit(&mut self, position: &mut Position, scored: &mut ScoredMove, effort: f32, ply: usize) {
        let node = scored.below.get_or_insert_default();
        let evaluated_before = node.list.as_ref().map_or(0, MoveList::evaluated);
        let mut list = node.list.take().unwrap_or_else(|| self.expander.known_moves(position));
        let width = (WIDTH_FACTOR * focus(position) * effort.powf(WIDTH_POWER)) as usize;
        let width = width.max(HAND).max(node.width);
        self.expander.add_unseen(position, node.width..width, ply, &mut list);
        let evaluated = list.evaluated();
        self.is_stopped = self.budget.spend((evaluated - evaluated_before) as u64);
        self.deepen(position, effort - evaluated as f32, &mut list, ply);
        // A node that was listed afresh and then cut short knows less than it did.
        if self.is_stopped && evaluated_before == 0 && node.effort > 0.0 {
            return;
        }

        let has_every_tile = list.hidden == 0 || width >= position.state.unseen.len();
        // A small sample of the tiles is noisy, so the guess keeps some of its weight.
        let doubt = if has_every_tile { 0.0 } else { GUESS_WEIGHT * list.hidden as f32 };
        let guess_share = doubt / (doubt + width as f32);
        let found = list.expectation();
        scored.shares = std::array::from_fn(|seat| {
            found[seat] + guess_share * (scored.guess[seat] - found[seat])
        });

        let is_settled = has_every_tile && !list.moves.iter().any(ScoredMove::needs_search);
        **node = Node { effort, is_settled, width, list: Some(list) };
        if is_settled || effort < self.kept_effort {
            node.forget_moves();
        }
    }

    /// Searches below the likeliest moves, for as many as `effort` will stretch to.
    fn deepen(&mut self, position: &mut Position, effort: f32, list: &mut MoveList, ply: usize) {
        list.spread_findings();
        if effort < MIN_EFFORT {
            return;
        }
        let efforts = share_out(effort, list.likeliest(focus(position)));
        let mut moves: Vec<_> = list.moves.iter_mut().map(Some).collect();
        let tasks = efforts.filter_map(|(index, effort)| Some((moves[index].take()?, effort)));
        self.improve_all(position, &mut tasks.collect::<Vec<_>>(), ply + 1);
        list.spread_findings();
    }
}

/// Turns the weights of moves, likeliest first, into efforts. It leaves out those that would get too little.
fn share_out(effort: f32, mut weights: Vec<(usize, f32)>) -> impl Iterator<Item = (usize, f32)> {
    let mut total = 0.0;
    weights.retain(|&(_, weight)| {
        let fits = weight > 0.0 && effort * weight >= MIN_EFFORT * (total + weight);
        total += if fits { weight } else { 0.0 };
        fits
    });
    weights.into_iter().map(move |(index, weight)| (index, effort * weight / total))
}

/// How wide the search is: 1 for two seats, and less for more. A line must then be longer to come
/// round to my next turn, so the search must be narrower.
fn focus(position: &Position) -> f32 {
    (2.0 / position.state.round.alive.len() as f32).sqrt()
}
