//! The top of the search, which makes it anytime: rounds of growing effort over the moves that are
//! still in contention.

use turnstone_sdk::rand::{Rng, SeedableRng, rngs::Xoshiro256PlusPlus};
use turnstone_sdk::{Analysis, Budget};

use super::menu::Item;
use super::odds::Holding;
use super::playouts::Opinion;
use super::search::{EVEN_ODDS, LEAST_EFFORT, Odds, Search};
use crate::tsuro::eval::Network;
use crate::tsuro::fast::{Deal, Way};
use crate::tsuro::position::Position;

/// Each move's effort in the first round.
const FIRST_EFFORT: f32 = 32.0;
/// How many times greater it is in each round than in the last.
const GROWTH: f32 = 6.0;
/// Only a tiny tree gets through a round of this effort. What it still leaves out is too unlikely to matter.
const MOST_EFFORT: f32 = 1e12;
/// Scales how far behind the best a move can be and stay in contention.
const MARGIN: f32 = 2.0;
/// When the leader falls, the moves that were left out fall with it, but by no more than this, so
/// that they are looked at again.
const MOST_DROP: f32 = 0.05;

pub(crate) struct Root<'a> {
    pub(super) network: &'a Network,
    pub(super) odds: &'a Odds,
    pub(super) budget: &'a Budget,
    pub(super) threads: usize,
    /// The same position for playouts, if they are wanted.
    pub(super) playouts: Option<&'a Deal>,
}

struct Candidate {
    item: Item,
    value: f32,
    /// How much evidence is behind the value.
    weight: f32,
}

/// What one search made of each contender.
struct Finding {
    values: Vec<f32>,
    depth: usize,
    guessed: bool,
}

impl<'a> Root<'a> {
    /// The search alone: one thread, no playouts, and nothing known of the other hands.
    pub(crate) fn plain(network: &'a Network, budget: &'a Budget) -> Self {
        Self { network, odds: &EVEN_ODDS, budget, threads: 1, playouts: None }
    }

    /// Weighs the mover's moves until the budget is spent or the choice is clear.
    /// `propose` is given the best move after each round.
    pub(crate) fn analyse(
        &self,
        position: &mut Position,
        rng: &mut impl Rng,
        mut propose: impl FnMut(&'static Way),
    ) -> Analysis<&'static Way> {
        let (mut moves, opinion) = self.first_look(position, rng);
        let (mut effort, mut depth, mut exhausted, mut finished) = (FIRST_EFFORT, 1, false, false);
        // The share of the budget that one unit of effort has been seen to cost.
        let mut price = 0.0;
        loop {
            moves.sort_by(|a, b| b.value.total_cmp(&a.value).then(b.item.safe.cmp(&a.item.safe)));
            propose(moves[0].item.way);
            // Once the contenders are searched to the end, the rest of the budget goes to all the moves.
            let contenders = contenders(&moves, if exhausted { 0.0 } else { effort });
            let spent = self.budget.share_spent() as f32;
            let affordable = 0.85 * (1.0 - spent) / (price * contenders.len() as f32);
            // If this round would leave too little for a greater one, it takes all that is left.
            effort = if affordable < 3.0 * effort { affordable } else { effort };
            if finished || spent >= 1.0 || effort < LEAST_EFFORT || !has_a_choice(&moves) {
                break;
            }
            let items: Vec<&Item> = contenders.iter().map(|&index| &moves[index].item).collect();
            let Some(mut finding) = self.round(position, &items, effort, rng) else { break };
            for (value, item) in finding.values.iter_mut().zip(&items).filter(|_| finding.guessed) {
                *value = opinion.blend(item.way, *value);
            }
            price = (self.budget.share_spent() as f32 - spent) / (effort * items.len() as f32);
            let open = moves.iter().filter(|candidate| candidate.item.open).count();
            finished = !finding.guessed && contenders.len() == open || effort > MOST_EFFORT;
            exhausted = !finding.guessed;
            depth = depth.max(finding.depth);
            update(&mut moves, &contenders, &finding, effort);
            effort *= GROWTH;
        }
        let values = moves.iter().map(|candidate| (candidate.item.way, candidate.value.into()));
        Analysis::new(values.collect(), depth, self.budget.nodes_spent())
    }

    /// Each move with the network's guess, and what playouts make of it.
    fn first_look(&self, position: &mut Position, rng: &mut impl Rng) -> (Vec<Candidate>, Opinion) {
        let (me, mut search) =
            (position.me, Search::new(self.network, self.odds, self.budget, rng));
        let items: Vec<Item> =
            position.known_moves().map(|way| search.item(position, way, Holding::Known)).collect();
        self.budget.spend(items.len() as u64);
        let guesses: Vec<_> =
            items.iter().filter(|item| item.open).map(|item| (item.way, item.shares[me])).collect();
        let opinion = self
            .playouts
            .map(|seen| Opinion::of(seen, &guesses, self.budget, rng))
            .unwrap_or_default();
        let candidate = |item: Item| Candidate {
            value: opinion.blend(item.way, item.shares[me]),
            weight: 0.0,
            item,
        };
        (items.into_iter().map(candidate).collect(), opinion)
    }

    /// Each thread searches every contender with its own sample of the tiles, and they are averaged.
    fn round(
        &self,
        position: &Position,
        items: &[&Item],
        effort: f32,
        rng: &mut impl Rng,
    ) -> Option<Finding> {
        let search = |mut rng: Xoshiro256PlusPlus| {
            let mut search = Search::new(self.network, self.odds, self.budget, &mut rng);
            let mut position = position.clone();
            let value = |item: &&Item| {
                position.after(item.way, |next| {
                    Some(search.value(next, &item.shares, effort, 1)?[next.me])
                })
            };
            let values = items.iter().map(value).collect::<Option<_>>()?;
            Some(Finding { values, depth: search.depth, guessed: search.guessed })
        };
        let findings: Vec<Finding> = std::thread::scope(|scope| {
            let helper = |_| {
                let rng = Xoshiro256PlusPlus::from_rng(rng);
                scope.spawn(move || search(rng))
            };
            let helpers: Vec<_> = (1..self.threads).map(helper).collect();
            let own = search(Xoshiro256PlusPlus::from_rng(rng));
            helpers.into_iter().filter_map(|helper| helper.join().ok()?).chain(own).collect()
        });
        let mean = |index| {
            findings.iter().map(|one| one.values[index]).sum::<f32>() / findings.len() as f32
        };
        Some(Finding {
            depth: findings.iter().map(|one| one.depth).max()?,
            values: (0..items.len()).map(mean).collect(),
            guessed: findings.iter().any(|one| one.guessed),
        })
    }
}

/// Whether more search could change the move: none wins outright, and two or more do not lose at once.
fn has_a_choice(moves: &[Candidate]) -> bool {
    let hopeful = moves.iter().filter(|candidate| candidate.item.open || candidate.value > 0.0);
    let won = !moves[0].item.open && moves[0].value == 1.0;
    !won && hopeful.count() > 1 && moves.iter().any(|candidate| candidate.item.open)
}

/// The open moves that are close enough to the best for a search of this effort to be likely to
/// change the order. There are at least two, if two are open.
fn contenders(moves: &[Candidate], effort: f32) -> Vec<usize> {
    let best = moves[0].value;
    let margin = MARGIN * (best * (1.0 - best)).max(1e-4).sqrt() / effort.powf(0.3);
    let open = (0..moves.len()).filter(|&index| moves[index].item.open).enumerate();
    let close = open.filter(|&(rank, index)| rank < 2 || moves[index].value > best - margin);
    close.map(|(_, index)| index).collect()
}

/// Averages a round into the values, by its effort. A round that guessed at nothing replaces them.
fn update(moves: &mut [Candidate], contenders: &[usize], finding: &Finding, effort: f32) {
    let before = moves[contenders[0]].value;
    for (&index, &found) in contenders.iter().zip(&finding.values) {
        let Candidate { value, weight: earlier, .. } = &mut moves[index];
        *earlier = effort + if finding.guessed { *earlier } else { 0.0 };
        *value += (found - *value) * effort / *earlier;
    }
    // The moves that were left out keep their distance from the leader.
    let top = contenders.iter().map(|&index| moves[index].value).fold(0.0, f32::max);
    let shift = (top - before).max(-MOST_DROP);
    for (index, candidate) in moves.iter_mut().enumerate() {
        if candidate.item.open && !contenders.contains(&index) {
            candidate.value = (candidate.value + shift).clamp(0.0, 1.0);
        }
    }
}
