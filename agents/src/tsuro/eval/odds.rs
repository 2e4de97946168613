//! The chance that a hand has a tile of some kinds, in the rough steps that the facts use.

use std::sync::LazyLock;

use turnstone_sdk::tsuro::HAND;

use crate::tsuro::fast::{KINDS, Kinds};
use crate::tsuro::position::{Position, hands};

/// A chance is put in one of these bands: none, seven between, and certain.
pub(super) const CHANCES: usize = 9;

#[derive(Clone, Copy)]
#[repr(align(4))]
pub(super) struct Chance {
    /// Below [`CHANCES`].
    pub(super) band: u8,
    /// From 0 for under 45% to 3 for certain.
    pub(super) sureness: u8,
    pub(super) is_likely: bool,
}

impl Chance {
    fn new(chance: f32) -> Self {
        let steps = |edges: &[f32]| edges.iter().filter(|&&edge| chance > edge).count() as u8;
        Self {
            band: steps(&[0.001, 0.15, 0.35, 0.55, 0.75, 0.9, 0.97, 0.999]),
            sureness: steps(&[0.45, 0.75, 0.999]),
            is_likely: chance > 0.6,
        }
    }
}

/// The entry of a row of [`TABLE`] for a tile that is known to be in the hand.
const CERTAIN: usize = 63;

/// The chance of holding a wanted tile: by the tiles hidden, the kinds unseen, and how many of those are not wanted.
static TABLE: LazyLock<Vec<[[Chance; CERTAIN + 1]; KINDS + 1]>> = LazyLock::new(|| {
    let row = |hidden, unseen| {
        std::array::from_fn(|unwanted| match unwanted {
            CERTAIN => Chance::new(1.0),
            _ => Chance::new(1.0 - hands(unwanted, hidden) * (1.0 / hands(unseen, hidden))),
        })
    };
    (0..=HAND).map(|hidden| std::array::from_fn(|unseen| row(hidden, unseen))).collect()
});

/// One seat's hand, as far as it is known. Copies of a kind count once.
pub(super) struct HandOdds {
    known: Kinds,
    pub(super) hidden: usize,
    pub(super) unseen: Kinds,
    chances: &'static [Chance; CERTAIN + 1],
}

impl HandOdds {
    #[inline(always)]
    pub(super) fn new(position: &Position, seat: usize) -> Self {
        let known = Kinds::of(position.known(seat));
        let unseen = position.state.unseen;
        let hidden = position.hidden(seat).min(unseen.len());
        Self { known, hidden, unseen, chances: &TABLE[hidden][unseen.len()] }
    }

    /// The chance that a hidden tile is one of `wanted`.
    #[inline(always)]
    pub(super) fn hidden_chance(&self, wanted: Kinds) -> Chance {
        self.chances[(self.unseen & !wanted).len() % (CERTAIN + 1)]
    }

    #[inline(always)]
    pub(super) fn chance(&self, wanted: Kinds) -> Chance {
        let certain = CERTAIN * usize::from(!(self.known & wanted).is_empty());
        self.chances[((self.unseen & !wanted).len() | certain) % (CERTAIN + 1)]
    }
}
