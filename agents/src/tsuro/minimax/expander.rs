//! Lists a position's moves with the policy, and evaluates them with the network.

use multiversion::multiversion;

use super::move_list::{CARELESS, MoveList, ScoredMove};
use super::ranking::{MOST_MOVES, Ranking};
use crate::bits::wide_bits;
use crate::tsuro::choices::{Choice, Holding};
use crate::tsuro::eval::{Activations, Network, Policy};
use crate::tsuro::fast::{OrientedTile, OrientedTileSet};
use crate::tsuro::position::Position;

/// The policy may be wrong, so a move that is held has at least this chance of being the one to play.
const MIN_CHANCE: f32 = 0.01;

pub(super) struct Expander<'a> {
    network: &'a Network,
    /// With none, every move of a list is evaluated.
    policy: Option<&'a Policy>,
    activations: Activations,
}

impl Clone for Expander<'_> {
    fn clone(&self) -> Self {
        Self::new(self.network, self.policy)
    }
}

impl<'a> Expander<'a> {
    pub(super) fn new(network: &'a Network, policy: Option<&'a Policy>) -> Self {
        Self { network, policy, activations: Activations::default() }
    }

    /// The mover's moves with every tile that it might hold, all evaluated.
    pub(super) fn all_moves(&mut self, position: &mut Position) -> MoveList {
        self.list(position, MOST_MOVES)
    }

    /// The mover's moves with every tile that it might hold. If more than `width` are safe, those wait for [`Expander::widen`].
    pub(super) fn list(&mut self, position: &mut Position, width: usize) -> MoveList {
        let mut waiting = position.safe_choices();
        let mut moves = Vec::with_capacity(waiting.len().min(width) + 2);
        // The policy costs about as much as one evaluation.
        match self.policy.filter(|_| waiting.len() > width + 1) {
            Some(policy) => {
                policy.judge(position, &mut waiting);
                weigh(position, &mut waiting);
            }
            None => {
                for choice in std::mem::take(&mut waiting) {
                    moves.push(self.evaluate(position, &choice));
                }
            }
        }
        for choice in last_resorts(position) {
            moves.push(self.evaluate(position, &choice));
        }
        MoveList { mover: position.mover(), moves, waiting }
    }

    /// Evaluates the likeliest waiting moves that have the `least` weight, until `width` safe moves are evaluated.
    pub(super) fn widen(
        &mut self,
        position: &mut Position,
        list: &mut MoveList,
        width: usize,
        least: f32,
    ) {
        let wanted = width.saturating_sub(list.moves.iter().filter(|scored| scored.safe).count());
        if wanted == 0 || list.waiting.is_empty() {
            return;
        }
        let mut picked = likeliest(&list.waiting, wanted, least);
        for index in wide_bits(picked) {
            list.moves.push(self.evaluate(position, &list.waiting[index]));
        }
        while let Some(last) = picked.checked_ilog2() {
            list.waiting.swap_remove(last as usize);
            picked ^= 1 << last;
        }
    }

    pub(super) fn evaluate(&mut self, position: &mut Position, choice: &Choice) -> ScoredMove {
        let scored = self.evaluate_known(position, choice.oriented);
        ScoredMove { holding: choice.holding, odds: choice.odds, ..scored }
    }

    /// Evaluates a move that the mover is sure to have.
    pub(super) fn evaluate_known(
        &mut self,
        position: &mut Position,
        oriented: &'static OrientedTile,
    ) -> ScoredMove {
        let mover = position.mover();
        position.after(oriented, |next| {
            let guess = self.network.evaluate(next, &mut self.activations);
            let round = &next.state.round;
            ScoredMove {
                oriented,
                holding: Holding::Known,
                safe: round.alive.has(mover),
                open: round.winners.is_none() && round.alive.has(next.me),
                guess,
                shares: guess,
                odds: 1.0,
                below: None,
            }
        })
    }
}

/// The moves that put the mover out, but that it might make: those that tie, and those of a hand with no safe tile.
fn last_resorts(position: &Position) -> Vec<Choice> {
    let (board, mover) = (&position.board, position.mover());
    let safe = board.safe_tiles(mover);
    let (known, unseen) = position.possible_kinds();
    let can_be_trapped = (known & safe.kinds()).is_empty()
        && position.unseen_among(!safe.kinds()) >= position.hidden(mover);
    let alive = position.state.round.alive;
    let is_here = |seat: &usize| board.stone(*seat).cell() == board.stone(mover).cell();
    let stones_here = alive.iter().filter(is_here).count();
    if stones_here == 1 {
        // The mover takes nobody with it, so one move stands for all.
        let tile = (if known.is_empty() { unseen & !safe.kinds() } else { known }).iter().next();
        let only =
            tile.filter(|_| can_be_trapped).map(|kind| Choice::known(&kind.orientations()[0]));
        return only.into_iter().collect();
    }
    let mut moves =
        if can_be_trapped { OrientedTileSet::of(!safe.kinds()) } else { OrientedTileSet::NONE };
    if stones_here == alive.len() {
        // If all go out together, they tie.
        moves = moves | alive.iter().fold(!safe, |fatal, seat| fatal & !board.safe_tiles(seat));
    }
    position.choices(moves)
}

/// Gives each choice a weight: about the chance that the mover holds it and prefers it to the rest of its hand.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt"))]
fn weigh(position: &Position, choices: &mut [Choice]) {
    let skill = position.skill[position.mover()];
    let mut whole_hand = 0.0;
    for choice in choices.iter_mut() {
        choice.weight = position.expected_copies(choice.holding).min(1.0);
        whole_hand += choice.weight * choice.odds * choice.odds;
    }
    for choice in choices {
        let appeal = choice.odds * choice.odds;
        let chosen = appeal / (appeal * (1.0 - choice.weight) + whole_hand);
        choice.weight *= skill * chosen + (1.0 - skill) * CARELESS + MIN_CHANCE;
    }
}

/// The places of the `wanted` likeliest choices that have the `least` weight, a bit each. There is always one.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt"))]
fn likeliest(choices: &[Choice], wanted: usize, least: f32) -> u128 {
    let mut ranking = Ranking::new();
    for choice in choices {
        ranking.push(choice.weight);
    }
    let mut picked = 0;
    for _ in 0..wanted {
        match ranking.next() {
            Some((index, weight)) if picked == 0 || weight >= least => picked |= 1 << index,
            _ => break,
        }
    }
    picked
}
