//! What to expect from a seat's choice among its moves, when its hand is hidden.

use multiversion::multiversion;
use turnstone_sdk::tsuro::MAX_SEATS;

use super::move_list::{MoveList, add};
use super::ranking::Ranking;
use crate::tsuro::choices::{Choice, Holding};
use crate::tsuro::fast::Kinds;
use crate::tsuro::position::{Position, Shares, hands};

#[derive(Default)]
pub(super) struct Expectation {
    pub(super) shares: Shares,
    /// The chance that the move is one that has not been evaluated.
    pub(super) waiting: f32,
    /// The chance that the move puts the mover out.
    pub(super) goes_out: f32,
}

/// The max^n step and the expectation step: the mover picks whichever move is best for itself, so
/// each move counts by the chance that it is the best that the mover holds.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt"))]
pub(super) fn expectation(list: &MoveList, position: &Position) -> Expectation {
    let MoveList { mover, moves, waiting } = list;
    let estimate = Estimate::new(list);
    // The waiting moves are numbered after the evaluated ones.
    let mut ranking = Ranking::new();
    for scored in moves {
        ranking.push(scored.shares[*mover]);
    }
    for choice in waiting {
        ranking.push(estimate.own_share(choice));
    }

    let skill = position.skill[*mover];
    let mut hand = BestHeld::new(position);
    let mut expected = Expectation::default();
    let mut won_by_waiting = 0.0;
    for (index, own_share) in &mut ranking {
        if let Some(scored) = moves.get(index) {
            let chance = hand.next(scored.holding);
            add(
                &mut expected.shares,
                if scored.safe { skill * chance } else { chance },
                &scored.shares,
            );
            expected.goes_out += if scored.safe { 0.0 } else { chance };
        } else {
            let chance = skill * hand.next(waiting[index - moves.len()].holding);
            expected.waiting += chance;
            won_by_waiting += chance * own_share;
        }
        if hand.has_one() {
            break;
        }
    }

    // A careless seat makes any of its safe moves.
    let safe = moves.iter().filter(|scored| scored.safe);
    if skill < 1.0 {
        let holdings = safe
            .clone()
            .map(|scored| scored.holding)
            .chain(waiting.iter().map(|choice| choice.holding));
        let total: f32 = holdings.map(|holding| position.expected_copies(holding)).sum();
        let per_copy = (1.0 - skill) * (1.0 - expected.goes_out) / total;
        for scored in safe {
            add(
                &mut expected.shares,
                per_copy * position.expected_copies(scored.holding),
                &scored.shares,
            );
        }
        for choice in waiting {
            let chance = per_copy * position.expected_copies(choice.holding);
            expected.waiting += chance;
            won_by_waiting += chance * estimate.own_share(choice);
        }
    }
    add(&mut expected.shares, expected.waiting - won_by_waiting, &estimate.others);
    expected.shares[*mover] += won_by_waiting;
    expected
}

/// What the evaluated moves of a list say of the waiting ones.
struct Estimate {
    /// Turns the policy's odds into the mover's real odds.
    factor: f32,
    /// How the other seats divide what the mover does not win.
    others: Shares,
}

impl Estimate {
    #[inline(always)]
    fn new(list: &MoveList) -> Self {
        /// Keeps the ratios finite when every evaluated move wins, or every one loses.
        const TINY: f32 = 1e-9;
        let (mut won, mut lost) = (TINY, TINY);
        let mut others = [0.0; MAX_SEATS];
        if !list.waiting.is_empty() {
            for scored in list.moves.iter().filter(|scored| scored.safe) {
                let (share, root) = (scored.shares[list.mover], scored.odds.sqrt());
                won += share / root;
                lost += (1.0 - share).max(0.0) * root;
                add(&mut others, 1.0, &scored.shares);
            }
        }
        others[list.mover] = 0.0;
        let total = others.iter().sum::<f32>().max(TINY);
        Self { factor: won / lost, others: others.map(|share| share / total) }
    }

    #[inline(always)]
    fn own_share(&self, choice: &Choice) -> f32 {
        let odds = self.factor * choice.odds;
        odds / (1.0 + odds)
    }
}

/// Goes down a list of moves, best first, and gives the chance that each is the best that the mover holds.
///
/// The mover has nothing better than a move when its h hidden tiles are all among the n that have made no better one.
/// That is so in C(n, h) of the C(N, h) hands, and each move's chance is the fall in that number. If each tile makes one
/// move, the i-th is the best with chance C(N-i, h-1) / C(N, h).
pub(super) struct BestHeld<'a> {
    position: &'a Position,
    hidden: usize,
    /// The kinds that have made no move yet, and how many tiles they are.
    kinds: Kinds,
    tiles: usize,
    per_hand: f32,
    nothing_better: f32,
}

impl<'a> BestHeld<'a> {
    #[inline(always)]
    pub(super) fn new(position: &'a Position) -> Self {
        let (hidden, tiles) = (position.hidden(position.mover()), position.state.unseen_tiles);
        let per_hand = 1.0 / hands(tiles, hidden);
        Self {
            position,
            hidden,
            kinds: position.state.unseen,
            tiles,
            per_hand,
            nothing_better: 1.0,
        }
    }

    #[inline(always)]
    pub(super) fn next(&mut self, holding: Holding) -> f32 {
        let before = self.nothing_better;
        self.nothing_better = match holding {
            Holding::Known => 0.0,
            Holding::Unseen(kinds) => {
                self.tiles -= self.position.unseen_among(self.kinds & kinds);
                self.kinds = self.kinds & !kinds;
                before.min(hands(self.tiles, self.hidden) * self.per_hand)
            }
        };
        before - self.nothing_better
    }

    /// Whether the mover is sure to hold one of the moves so far.
    #[inline(always)]
    pub(super) fn has_one(&self) -> bool {
        self.nothing_better == 0.0
    }
}
