//! The 35 kinds of tile, and their orientations.

use std::ops::{BitAnd, BitOr, Not};
use std::sync::LazyLock;

use arrayvec::ArrayVec;
use turnstone_sdk::Game;
use turnstone_sdk::rand::{SeedableRng, rngs::StdRng};
use turnstone_sdk::tsuro::{HAND, Move, Paths, Port, Setup, Tile, TileId, Tsuro};

use crate::bits::bits;

pub const KINDS: usize = 35;

pub(crate) type Hand = ArrayVec<Kind, HAND>;

/// A pattern of paths, however it is turned. A large deck has several tiles of one kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kind(u8);

/// A kind in one rotation.
#[derive(Debug)]
pub struct OrientedTile {
    pub(crate) kind: Kind,
    rotation: u8,
    /// For each port, the port that it is joined to.
    pub(super) exits: [u8; 8],
    /// The two ports of each path.
    pub(super) paths: [[u8; 2]; 4],
}

struct Catalogue {
    /// Sorted, so that a kind's number is the same in every match.
    patterns: Vec<Paths>,
    orientations: [[OrientedTile; 4]; KINDS],
    distinct: [u8; KINDS],
    /// The orientations that do not repeat an earlier rotation.
    different: OrientedTileSet,
    joining: [[OrientedTileSet; 8]; 8],
    joining_kinds: [[Kinds; 8]; 8],
}

static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(|| {
    // The deck for 6 by 6 is one tile of each kind.
    let setup = Tsuro::set_up(&[("size", 6)].into(), &mut StdRng::seed_from_u64(0));
    let deck = setup.deck;
    let mut patterns: Vec<Paths> = deck.iter().map(|tile| tile.paths.canonical()).collect();
    patterns.sort();
    let oriented =
        |kind: usize, rotation| OrientedTile::new(Kind::new(kind), patterns[kind], rotation);
    let orientations =
        std::array::from_fn(|kind| [0, 1, 2, 3].map(|rotation| oriented(kind, rotation)));
    let mut joining = [[OrientedTileSet::NONE; 8]; 8];
    for oriented in orientations.as_flattened() {
        for (port, &exit) in oriented.exits.iter().enumerate() {
            joining[port][usize::from(exit)].0[usize::from(oriented.rotation)] |=
                1 << oriented.kind.0;
        }
    }
    let distinct: [u8; KINDS] = std::array::from_fn(|kind| patterns[kind].distinct_rotations());
    let different =
        OrientedTileSet([0, 1, 2, 3].map(|rotation| {
            (0..KINDS).map(|kind| u64::from(rotation < distinct[kind]) << kind).sum()
        }));
    let joining_kinds = joining.map(|sets| sets.map(OrientedTileSet::kinds));
    Catalogue { patterns, orientations, distinct, different, joining, joining_kinds }
});

impl Kind {
    pub const fn new(index: usize) -> Self {
        Self(index as u8)
    }

    pub(crate) const fn index(self) -> usize {
        self.0 as usize
    }

    /// All four rotations.
    pub(crate) fn rotations(self) -> &'static [OrientedTile; 4] {
        &CATALOGUE.orientations[self.index()]
    }

    /// The rotations that differ: one, two or four.
    pub fn orientations(self) -> &'static [OrientedTile] {
        &self.rotations()[..usize::from(CATALOGUE.distinct[self.index()])]
    }
}

impl PartialEq for OrientedTile {
    fn eq(&self, other: &Self) -> bool {
        self.exits == other.exits
    }
}

impl OrientedTile {
    fn new(kind: Kind, pattern: Paths, rotation: u8) -> Self {
        let turned = pattern.rotated(rotation);
        let mut exits = [0; 8];
        for port in Port::all() {
            exits[port.index()] = turned.exit(port).index() as u8;
        }
        let mut paths = (0..).zip(exits).filter(|(port, exit)| port < exit).map(<[u8; 2]>::from);
        let paths = std::array::from_fn(|_| paths.next().expect("a tile has four paths"));
        Self { kind, rotation, exits, paths }
    }

    /// The oriented tile that has these paths.
    pub(crate) fn of(paths: Paths) -> &'static Self {
        let kind =
            CATALOGUE.patterns.binary_search(&paths.canonical()).expect("there are 35 kinds");
        let fits =
            |oriented: &&OrientedTile| CATALOGUE.patterns[kind].rotated(oriented.rotation) == paths;
        Kind::new(kind).orientations().iter().find(fits).expect("some rotation fits")
    }
}

/// A set of kinds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Kinds(pub(crate) u64);

impl Kinds {
    pub(crate) fn of(kinds: &[Kind]) -> Self {
        Self(kinds.iter().fold(0, |set, kind| set | 1 << kind.0))
    }

    /// For each port, the kinds that can be turned to join it to `port`.
    #[inline(always)]
    pub(crate) fn joining(port: usize) -> &'static [Self; 8] {
        &CATALOGUE.joining_kinds[port]
    }

    pub(crate) fn has(self, kind: Kind) -> bool {
        self.0 >> kind.0 & 1 == 1
    }

    #[inline(always)]
    pub(crate) fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    pub(crate) fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub(crate) fn iter(self) -> impl Iterator<Item = Kind> {
        bits(self.0).map(Kind::new)
    }
}

impl BitAnd for Kinds {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for Kinds {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Not for Kinds {
    type Output = Self;
    fn not(self) -> Self {
        Self(self.0 ^ ((1 << KINDS) - 1))
    }
}

/// A set of oriented tiles: for each rotation, a set of kinds. So one operation asks of every tile at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct OrientedTileSet([u64; 4]);

impl OrientedTileSet {
    pub(crate) const NONE: Self = Self([0; 4]);
    pub(crate) const ALL: Self = Self([(1 << KINDS) - 1; 4]);

    /// For each port, the orientations that join it to `port`.
    pub(super) fn joining(port: usize) -> &'static [Self; 8] {
        &CATALOGUE.joining[port]
    }

    /// Every rotation of these kinds.
    pub(crate) fn of(kinds: Kinds) -> Self {
        Self([kinds.0; 4])
    }

    /// Shows `take` each of its orientations that differ. For each rotation, the kinds begin at the `first` and wrap round.
    #[inline(always)]
    pub(crate) fn for_each(self, first: usize, mut take: impl FnMut(&'static OrientedTile)) {
        let catalogue = &*CATALOGUE;
        for (rotation, kinds) in (self & catalogue.different).0.into_iter().enumerate() {
            for after in bits(kinds.rotate_right(first as u32)) {
                take(&catalogue.orientations[(first + after) % 64][rotation]);
            }
        }
    }

    pub(crate) fn has(self, oriented: &OrientedTile) -> bool {
        Kinds(self.0[usize::from(oriented.rotation)]).has(oriented.kind)
    }

    /// The kinds that have a rotation in this set.
    pub(crate) fn kinds(self) -> Kinds {
        Kinds(self.0[0] | self.0[1] | self.0[2] | self.0[3])
    }
}

impl BitAnd for OrientedTileSet {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        Self(std::array::from_fn(|rotation| self.0[rotation] & other.0[rotation]))
    }
}

impl BitOr for OrientedTileSet {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self(std::array::from_fn(|rotation| self.0[rotation] | other.0[rotation]))
    }
}

impl Not for OrientedTileSet {
    type Output = Self;
    fn not(self) -> Self {
        Self(self.0.map(|kinds| !kinds)) & Self::ALL
    }
}

/// Turns a match's tile ids into kinds and oriented tiles, and back.
#[derive(Clone, Debug)]
pub struct Deck(Vec<&'static OrientedTile>);

impl Deck {
    pub fn new(setup: &Setup) -> Self {
        Self(setup.deck.iter().map(|tile| OrientedTile::of(tile.paths)).collect())
    }

    pub(crate) fn kind(&self, tile: TileId) -> Kind {
        self.0[tile.index()].kind
    }

    pub(crate) fn oriented(&self, choice: Move) -> &'static OrientedTile {
        let OrientedTile { kind, rotation, .. } = self.0[choice.tile.index()];
        &kind.orientations()[usize::from(rotation + choice.rotation) % kind.orientations().len()]
    }

    /// The move that lays `oriented` from `hand`.
    pub(crate) fn choice(&self, hand: &[Tile], oriented: &OrientedTile) -> Move {
        let rotations = |tile: &Tile| [0, 1, 2, 3].map(|rotation| Move { tile: tile.id, rotation });
        let fits = |&choice: &Move| self.oriented(choice) == oriented;
        hand.iter().flat_map(rotations).find(fits).expect("the hand has a tile of this kind")
    }
}
