//! Expectiminimax, with max^n in place of min, and effort in place of depth.
//!
//! A node is given an *effort*: how many positions may be evaluated at it and below. It evaluates the mover's likeliest
//! moves, shares out what is left among them by the chance that each is played, and takes the expected
//! result of the mover's choice. So likely lines go deep, and the rest keep the network's guess, or the policy's.
//!
//! The tree is kept. When a node is given more effort, it shares that out by what it has found so far.

use rayon_core::ThreadPool;
use turnstone_sdk::Budget;

use super::expander::Expander;
use super::expectation::expectation;
use super::move_list::{MoveList, Node, ScoredMove};
use super::ranking::MOST_MOVES;
use crate::tsuro::position::Position;

/// A node with less effort than this is not worth opening.
pub(super) const MIN_EFFORT: f32 = 10.0;
/// A node is searched again when its effort has grown by this factor.
const REVISIT: f32 = 1.3;
/// A node evaluates this many moves for each square root of its effort.
const WIDTH: f32 = 1.3;
/// A node does not evaluate a move whose weight, times the node's effort, is less than this.
const MIN_WORTH: f32 = 0.05;
/// A small search is noisy, so the network's guess keeps this much of its weight, over the square root of the effort.
const SHALLOW_DOUBT: f32 = 0.3;
/// The guess also keeps this much of the chance that the move played is one that has not been evaluated.
const WAITING_DOUBT: f32 = 0.5;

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
        let width = (WIDTH * effort.sqrt()) as usize;
        let cost_before = node.list.as_ref().map_or(0, MoveList::cost);
        let mut list = node.list.take().unwrap_or_else(|| self.expander.list(position, width));
        self.expander.widen(position, &mut list, width, MIN_WORTH / effort);
        self.is_stopped = self.budget.spend((list.cost() - cost_before) as u64);
        self.deepen(position, effort - list.cost() as f32, &mut list, ply);
        // A node that was listed afresh and then cut short knows less than it did.
        if self.is_stopped && cost_before == 0 && node.effort > 0.0 {
            return;
        }

        let found = expectation(&list, position);
        let is_settled = list.is_settled();
        let doubt = SHALLOW_DOUBT / effort.sqrt() + WAITING_DOUBT * found.waiting;
        let doubt = if is_settled { 0.0 } else { doubt };
        scored.shares = std::array::from_fn(|seat| {
            found.shares[seat] + doubt * (scored.guess[seat] - found.shares[seat])
        });
        **node = Node { effort, is_settled, list: Some(list) };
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
        let efforts = share_out(effort, &list.claims(position, focus(position)));
        let tasks = list.moves.iter_mut().zip(efforts).filter(|&(_, effort)| effort > 0.0);
        self.improve_all(position, &mut tasks.collect::<Vec<_>>(), ply + 1);
        list.spread_findings();
    }
}

/// Turns the claims of moves, the greatest first, into each move's effort. It leaves out those that would get too little.
fn share_out(effort: f32, claims: &[(usize, f32)]) -> [f32; MOST_MOVES] {
    let (mut count, mut total) = (0, 0.0);
    for &(_, claim) in claims {
        if effort * claim < MIN_EFFORT * (total + claim) {
            break;
        }
        count += 1;
        total += claim;
    }
    let mut efforts = [0.0; MOST_MOVES];
    for &(index, claim) in &claims[..count] {
        efforts[index] = effort * claim / total;
    }
    efforts
}

/// How wide the search is: 1 for two seats, and less for more. A line must then be longer to come
/// round to my next turn, so the search must be narrower.
fn focus(position: &Position) -> f32 {
    (2.0 / position.state.round.alive.len() as f32).sqrt()
}
