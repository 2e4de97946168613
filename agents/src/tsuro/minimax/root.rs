//! The top of the search, which makes it anytime: rounds of growing effort over the moves that are
//! still in contention.

use turnstone_sdk::rand::{Rng, SeedableRng, rngs::Xoshiro256PlusPlus};
use turnstone_sdk::{Analysis, Budget};

use super::move_list::ScoredMove;

use super::odds::Holding;

use super::search::{MIN_EFFORT, Search};
use crate::tsuro::eval::Network;
use crate::tsuro::fast::OrientedTile;
use crate::tsuro::position::Position;

/// Each move's effort in the first round.
const FIRST_EFFORT: f32 = 32.0;
/// How many times greater the effort is in each round than in the last.
const GROWTH: f32 = 10.0;
/// Only a tiny tree gets through a round of this effort. What it still leaves out is too unlikely to matter.
const MAX_EFFORT: f32 = 1e12;
/// Scales how far behind the best a move can be and stay in contention.
const MARGIN: f32 = 1.75;
/// When the leader falls, the moves that were left out fall with it, but by no more than this, so
/// that they are looked at again.
const MAX_DROP: f32 = 0.05;

pub(crate) struct Root<'a> {
    pub(super) network: &'a Network,

    pub(super) budget: &'a Budget,
    pub(super) threads: usize,
}

struct Candidate {
    scored: ScoredMove,
    value: f32,
    /// How much evidence is behind the value.
    weight: f32,
}

/// What one search made of each contender.
struct RoundResult {
    values: Vec<f32>,
    depth: usize,
    guessed: bool,
}

impl<'a> Root<'a> {
    /// The search on one thread.
    pub(crate) fn plain(network: &'a Network, budget: &'a Budget) -> Self {
        Self { network, budget, threads: 1 }
    }

    /// Weighs the mover's moves until the budget is spent or the choice is clear.
    /// `propose` is given the best move after each round.
    pub(crate) fn analyse(
        &self,
        position: &mut Position,
        rng: &mut impl Rng,
        mut propose: impl FnMut(&'static OrientedTile),
    ) -> Analysis<&'static OrientedTile> {
        let (mut moves, repeats) = self.first_look(position, rng);
        let mut effort = FIRST_EFFORT;
        let mut depth = 1;
        let mut exhausted = false;
        let mut finished = false;
        // The share of the budget that one unit of effort has been seen to cost.
        let mut unit_cost = 0.0;
        loop {
            moves.sort_by(|a, b| {
                b.value.total_cmp(&a.value).then(b.scored.safe.cmp(&a.scored.safe))
            });
            propose(moves[0].scored.oriented);
            // Once the contenders are searched to the end, the rest of the budget goes to all the moves.
            let contenders = contenders(&moves, if exhausted { 0.0 } else { effort });
            let spent = self.budget.share_spent() as f32;
            let affordable = 0.85 * (1.0 - spent) / (unit_cost * contenders.len() as f32);
            // If this round would leave too little for a greater one, it takes all that is left.
            if affordable < 3.0 * effort {
                effort = affordable;
            }
            if finished || spent >= 1.0 || effort < MIN_EFFORT || !has_a_choice(&moves) {
                break;
            }
            let scored_moves: Vec<&ScoredMove> =
                contenders.iter().map(|&index| &moves[index].scored).collect();
            let Some(result) = self.round(position, &scored_moves, effort, rng) else { break };

            unit_cost =
                (self.budget.share_spent() as f32 - spent) / (effort * scored_moves.len() as f32);
            let open = moves.iter().filter(|candidate| candidate.scored.open).count();
            finished = !result.guessed && contenders.len() == open || effort > MAX_EFFORT;
            exhausted = !result.guessed;
            depth = depth.max(result.depth);
            update(&mut moves, &contenders, &result, effort);
            effort *= GROWTH;
        }
        let mut values = Vec::new();
        for Candidate { scored, value, .. } in &moves {
            let is_same = |other: &&ScoredMove| {
                (other.oriented.kind, other.effect) == (scored.oriented.kind, scored.effect)
            };
            values.extend(
                [scored]
                    .into_iter()
                    .chain(repeats.iter().filter(is_same))
                    .map(|same| (same.oriented, f64::from(*value))),
            );
        }
        Analysis::new(values, depth, self.budget.nodes_spent())
    }

    /// Each move with the network's guess, and the moves that only repeat one of those.
    fn first_look(
        &self,
        position: &mut Position,
        rng: &mut impl Rng,
    ) -> (Vec<Candidate>, Vec<ScoredMove>) {
        let me = position.me;
        let mut search = Search::new(self.network, self.budget, rng);
        let mut scored_moves = Vec::new();
        for oriented in position.known_moves() {
            search.add_move(position, oriented, Holding::Known, &mut scored_moves);
        }
        let repeats = scored_moves.extract_if(.., |scored| scored.same_as.is_some()).collect();
        self.budget.spend(scored_moves.len() as u64);
        let candidate =
            |scored: ScoredMove| Candidate { value: scored.shares[me], weight: 0.0, scored };
        (scored_moves.into_iter().map(candidate).collect(), repeats)
    }

    /// Each thread searches every contender with its own sample of the tiles, and they are averaged.
    fn round(
        &self,
        position: &Position,
        scored_moves: &[&ScoredMove],
        effort: f32,
        rng: &mut impl Rng,
    ) -> Option<RoundResult> {
        let search = |mut rng: Xoshiro256PlusPlus| {
            let mut search = Search::new(self.network, self.budget, &mut rng);
            let mut position = position.clone();
            let value = |scored: &&ScoredMove| {
                position.after(scored.oriented, |next| {
                    Some(search.value(next, &scored.shares, effort, 1)?[next.me])
                })
            };
            let values = scored_moves.iter().map(value).collect::<Option<_>>()?;
            Some(RoundResult { values, depth: search.depth, guessed: search.guessed })
        };
        let results: Vec<RoundResult> = std::thread::scope(|scope| {
            let helper = |_| {
                let rng = Xoshiro256PlusPlus::from_rng(rng);
                // If the system has no thread to spare, the search goes on with fewer.
                std::thread::Builder::new().spawn_scoped(scope, move || search(rng)).ok()
            };
            let helpers: Vec<_> = (1..self.threads).filter_map(helper).collect();
            let own = search(Xoshiro256PlusPlus::from_rng(rng));
            helpers.into_iter().filter_map(|helper| helper.join().ok()?).chain(own).collect()
        });
        let mean =
            |index| results.iter().map(|one| one.values[index]).sum::<f32>() / results.len() as f32;
        Some(RoundResult {
            depth: results.iter().map(|one| one.depth).max()?,
            values: (0..scored_moves.len()).map(mean).collect(),
            guessed: results.iter().any(|one| one.guessed),
        })
    }
}

/// Whether more search could change the move: none wins outright, and two or more do not lose at once.
fn has_a_choice(moves: &[Candidate]) -> bool {
    let hopeful = moves.iter().filter(|candidate| candidate.scored.open || candidate.value > 0.0);
    let won = !moves[0].scored.open && moves[0].value == 1.0;
    !won && hopeful.count() > 1 && moves.iter().any(|candidate| candidate.scored.open)
}

/// The open moves that are close enough to the best for a search of this effort to be likely to
/// change the order. There are at least two, if two are open.
fn contenders(moves: &[Candidate], effort: f32) -> Vec<usize> {
    let best = moves[0].value;
    let margin = MARGIN * (best * (1.0 - best)).max(1e-4).sqrt() / effort.powf(0.3);
    let open = (0..moves.len()).filter(|&index| moves[index].scored.open).enumerate();
    let close = open.filter(|&(rank, index)| rank < 2 || moves[index].value > best - margin);
    close.map(|(_, index)| index).collect()
}

/// Averages a round into the values, by its effort. A round that guessed at nothing replaces them.
fn update(moves: &mut [Candidate], contenders: &[usize], result: &RoundResult, effort: f32) {
    let before = moves[contenders[0]].value;
    for (&index, &found) in contenders.iter().zip(&result.values) {
        let Candidate { value, weight: earlier, .. } = &mut moves[index];
        *earlier = effort + if result.guessed { *earlier } else { 0.0 };
        *value += (found - *value) * effort / *earlier;
    }
    // The moves that were left out keep their distance from the leader.
    let top = contenders.iter().map(|&index| moves[index].value).fold(0.0, f32::max);
    let shift = (top - before).max(-MAX_DROP);
    for (index, candidate) in moves.iter_mut().enumerate() {
        if candidate.scored.open && !contenders.contains(&index) {
            candidate.value = (candidate.value + shift).clamp(0.0, 1.0);
        }
    }
}
