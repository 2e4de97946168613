//! The moves that a seat might make, as far as the viewer knows its hand.

use arrayvec::ArrayVec;
use multiversion::multiversion;

use super::fast::{Effects, KINDS, Kinds, Likeness, OrientedTile, OrientedTileSet};
use super::position::Position;

/// While more kinds than this are unseen, it matters little which of them is used up, or by which port a path enters a cell.
const FEW_KINDS: usize = 7;

/// How a move might be in a hand.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Holding {
    /// The hand is known to have its tile.
    Known,
    /// The hand has it if it has any of these unseen kinds.
    Unseen(Kinds),
}

/// A move, which stands for all that have the same effect.
#[derive(Clone, Copy, Debug)]
pub struct Choice {
    pub oriented: &'static OrientedTile,
    pub(crate) holding: Holding,
    /// As in [`Effects::exits`].
    pub(crate) exits: [u8; 8],
    /// The policy's guess at the mover's odds of winning after it, relative to its other choices.
    pub odds: f32,
    /// In step with the chance that it is played, by that guess.
    pub(crate) weight: f32,
}

impl Choice {
    /// A move that the mover is sure to have, and that the policy is not to judge.
    pub(crate) fn known(oriented: &'static OrientedTile) -> Self {
        Self { oriented, holding: Holding::Known, exits: [0; 8], odds: 1.0, weight: 0.0 }
    }
}

impl Position {
    /// The different moves that would keep the mover in.
    pub fn safe_choices(&self) -> Vec<Choice> {
        self.choices(self.board.safe_tiles(self.mover()))
    }

    /// The different moves that the mover might make with the oriented tiles `among`.
    pub(crate) fn choices(&self, among: OrientedTileSet) -> Vec<Choice> {
        choices(self, among)
    }

    /// How many of the mover's tiles can be expected to make a move that is held so.
    #[inline(always)]
    pub(crate) fn expected_copies(&self, holding: Holding) -> f32 {
        let Holding::Unseen(kinds) = holding else { return 1.0 };
        (self.hidden(self.mover()) * self.unseen_among(kinds)) as f32
            / self.state.unseen_tiles as f32
    }

    /// The kinds that the mover is known to hold, and the others that it might hold.
    #[inline(always)]
    pub(crate) fn possible_kinds(&self) -> (Kinds, Kinds) {
        let known = Kinds::of(self.known(self.mover()));
        let unseen =
            if self.hidden(self.mover()) > 0 { self.state.unseen } else { Kinds::default() };
        (known, unseen & !known)
    }
}

#[multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt"))]
fn choices(position: &Position, among: OrientedTileSet) -> Vec<Choice> {
    let (known, unseen) = position.possible_kinds();
    let is_late = position.state.unseen.len() <= FEW_KINDS;
    let likeness = if is_late { Likeness::Paths } else { Likeness::Cells };
    let effects = Effects::new(&position.board, position.mover(), likeness);
    let entry = position.board.stone(position.mover()).port();
    let mut choices: Vec<Choice> = Vec::with_capacity(24);
    let mut seen = Seen::new();
    // The first tile with an effect is the one that the search lays. Always laying the same kinds would leave an odd pile.
    let first = position.tiles_left() * 22 % KINDS;
    (among & OrientedTileSet::of(known | unseen)).for_each(
        first,
        #[inline(always)]
        |oriented| {
            let (kind, exits) = (oriented.kind, effects.exits(oriented));
            let kinds = Kinds::of(&[kind]);
            // It matters which known tile is used up, and at which port the others must then fit.
            let is_apart = is_late | known.has(kind);
            let detail =
                u16::from(is_apart) * (8 * (1 + kind.index() as u16) + u16::from(exits[entry]));
            if let Some(place) = seen.find_or_add((effects.key(exits), detail)) {
                if let Holding::Unseen(others) = &mut choices[place].holding {
                    *others = *others | kinds;
                }
            } else {
                let holding = if known.has(kind) { Holding::Known } else { Holding::Unseen(kinds) };
                choices.push(Choice { holding, exits, ..Choice::known(oriented) });
            }
        },
    );
    choices
}

/// A small hash table that numbers its keys in the order in which they come. There are 105 oriented tiles, so it never fills.
struct Seen {
    keys: ArrayVec<(u64, u16), 105>,
    /// One more than the number of the key in each slot, or 0.
    slots: [u8; 256],
}

impl Seen {
    #[inline(always)]
    fn new() -> Self {
        Self { keys: ArrayVec::new(), slots: [0; 256] }
    }

    #[inline(always)]
    fn find_or_add(&mut self, key: (u64, u16)) -> Option<usize> {
        let mixed =
            (key.0 ^ key.0 >> 29).wrapping_add(key.1.into()).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mut slot = (mixed >> 56) as u8;
        while let Some(place) = usize::from(self.slots[usize::from(slot)]).checked_sub(1) {
            if self.keys[place] == key {
                return Some(place);
            }
            slot = slot.wrapping_add(1);
        }
        self.keys.push(key);
        self.slots[usize::from(slot)] = self.keys.len() as u8;
        None
    }
}
