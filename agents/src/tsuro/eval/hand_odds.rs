//! The chance that a hand, partly hidden, has a tile that is wanted.

use crate::tsuro::fast::{KINDS, Kinds};
use crate::tsuro::position::Position;

/// A chance is put in one of these bands: none, seven between, and certain.
pub(super) const CHANCES: usize = 9;

#[inline(always)]
pub(super) fn band(chance: f32) -> usize {
    [0.001, 0.15, 0.35, 0.55, 0.75, 0.9, 0.97, 0.999].iter().filter(|&&edge| chance > edge).count()
}

/// One seat's hand, as far as it is known.
pub(super) struct HandOdds {
    known: Kinds,
    pub(super) hidden: usize,
    pub(super) unseen: Kinds,
    /// One over the number of hands that the hidden tiles could be, counted in order.
    per_hand: f32,
}

impl HandOdds {
    #[inline(always)]
    pub(super) fn new(position: &Position, seat: usize) -> Self {
        let known = Kinds::of(position.known(seat));
        let unseen = position.state.unseen;
        let hidden = position.hidden(seat).min(unseen.len());
        let per_hand = 1.0 / hands(unseen.len(), hidden);
        Self { known, hidden, unseen, per_hand }
    }

    /// The chance that a hidden tile is one of `wanted`. Copies of a kind count once.
    #[inline(always)]
    pub(super) fn hidden_chance(&self, wanted: Kinds) -> f32 {
        1.0 - hands(Kinds(self.unseen.0 & !wanted.0).len(), self.hidden) * self.per_hand
    }

    #[inline(always)]
    pub(super) fn chance(&self, wanted: Kinds) -> f32 {
        self.hidden_chance(wanted).max(f32::from(self.known.0 & wanted.0 != 0))
    }
}

/// The ways to draw `held` of `tiles`, in order.
#[inline(always)]
fn hands(tiles: usize, held: usize) -> f32 {
    static HANDS: [[f32; 4]; KINDS + 1] = {
        let mut table = [[0.0; 4]; KINDS + 1];
        let mut tiles = 0;
        while tiles <= KINDS {
            let n = tiles as f32;
            table[tiles] = [1.0, n, n * (n - 1.0), n * (n - 1.0) * (n - 2.0)];
            tiles += 1;
        }
        table
    };
    HANDS[tiles][held]
}
