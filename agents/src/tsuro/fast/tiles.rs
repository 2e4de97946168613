//! The 35 kinds of tile, and the ways to lay them.

use std::ops::{BitAnd, BitOr, Not};
use std::sync::LazyLock;

use arrayvec::ArrayVec;
use turnstone_sdk::rand::{SeedableRng, rngs::StdRng};
use turnstone_sdk::tsuro::{HAND, Move, Paths, Port, Setup, Tile, TileId, Tsuro};
use turnstone_sdk::{Game, Params};

use crate::bits::bits;

pub(crate) const KINDS: usize = 35;

pub(crate) type Hand = ArrayVec<Kind, HAND>;

/// A pattern of paths, however it is turned. A large deck has several tiles of one kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Kind(u8);

/// A kind in one rotation.
#[derive(Debug)]
pub(crate) struct Way {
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
    ways: [[Way; 4]; KINDS],
    distinct: [u8; KINDS],
    joining: [[Ways; 8]; 8],
}

static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(|| {
    // The deck for 6 by 6 is one tile of each kind.
    let setup = Tsuro::arrange(Params::new(Some(6), None, None), &mut StdRng::seed_from_u64(0));
    let deck = setup.expect("6 by 6 is allowed").deck;
    let mut patterns: Vec<Paths> = deck.iter().map(|tile| tile.paths.canonical()).collect();
    patterns.sort();
    let way = |kind: usize, rotation| Way::new(Kind::new(kind), patterns[kind], rotation);
    let ways = std::array::from_fn(|kind| [0, 1, 2, 3].map(|rotation| way(kind, rotation)));
    let mut joining = [[Ways::NONE; 8]; 8];
    for way in ways.as_flattened() {
        for (port, &exit) in way.exits.iter().enumerate() {
            joining[port][usize::from(exit)].0[usize::from(way.rotation)] |= 1 << way.kind.0;
        }
    }
    let distinct = std::array::from_fn(|kind| patterns[kind].distinct_rotations());
    Catalogue { patterns, ways, distinct, joining }
});

impl Kind {
    pub(crate) const fn new(index: usize) -> Self {
        Self(index as u8)
    }

    pub(crate) const fn index(self) -> usize {
        self.0 as usize
    }

    /// All four rotations.
    pub(crate) fn rotations(self) -> &'static [Way; 4] {
        &CATALOGUE.ways[self.index()]
    }

    /// The rotations that differ: one, two or four.
    pub(crate) fn ways(self) -> &'static [Way] {
        &self.rotations()[..usize::from(CATALOGUE.distinct[self.index()])]
    }
}

impl PartialEq for Way {
    fn eq(&self, other: &Self) -> bool {
        self.exits == other.exits
    }
}

impl Way {
    fn new(kind: Kind, pattern: Paths, rotation: u8) -> Self {
        let turned = pattern.rotated(rotation);
        let mut exits = [0; 8];
        Port::all().for_each(|port| exits[port.index()] = turned.exit(port).index() as u8);
        let mut paths = (0..).zip(exits).filter(|(port, exit)| port < exit).map(<[u8; 2]>::from);
        let paths = std::array::from_fn(|_| paths.next().expect("a tile has four paths"));
        Self { kind, rotation, exits, paths }
    }

    /// The way that has these paths.
    pub(crate) fn of(paths: Paths) -> &'static Self {
        let kind =
            CATALOGUE.patterns.binary_search(&paths.canonical()).expect("there are 35 kinds");
        let fits = |way: &&Way| CATALOGUE.patterns[kind].rotated(way.rotation) == paths;
        Kind::new(kind).ways().iter().find(fits).expect("some rotation fits")
    }
}

/// A set of kinds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Kinds(pub(crate) u64);

impl Kinds {
    pub(crate) fn of(kinds: &[Kind]) -> Self {
        Self(kinds.iter().fold(0, |set, kind| set | 1 << kind.0))
    }

    pub(crate) fn has(self, kind: Kind) -> bool {
        self.0 >> kind.0 & 1 == 1
    }

    #[inline(always)]
    pub(crate) fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    pub(crate) fn iter(self) -> impl Iterator<Item = Kind> {
        bits(self.0).map(Kind::new)
    }
}

/// A set of ways: for each rotation, a set of kinds. So one operation asks of every tile at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Ways([u64; 4]);

impl Ways {
    pub(crate) const NONE: Self = Self([0; 4]);
    pub(crate) const ALL: Self = Self([(1 << KINDS) - 1; 4]);

    /// For each port, the ways that join it to `port`.
    pub(super) fn joining(port: usize) -> &'static [Self; 8] {
        &CATALOGUE.joining[port]
    }

    #[cfg(test)]
    pub(super) fn has(self, way: &Way) -> bool {
        Kinds(self.0[usize::from(way.rotation)]).has(way.kind)
    }

    /// The kinds that have a rotation in this set.
    pub(crate) fn kinds(self) -> Kinds {
        Kinds(self.0[0] | self.0[1] | self.0[2] | self.0[3])
    }
}

impl BitAnd for Ways {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        Self(std::array::from_fn(|rotation| self.0[rotation] & other.0[rotation]))
    }
}

impl BitOr for Ways {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self(std::array::from_fn(|rotation| self.0[rotation] | other.0[rotation]))
    }
}

impl Not for Ways {
    type Output = Self;
    fn not(self) -> Self {
        Self(self.0.map(|kinds| !kinds)) & Self::ALL
    }
}

/// Turns a match's tile ids into kinds and ways, and back.
#[derive(Clone, Debug)]
pub(crate) struct Deck(Vec<&'static Way>);

impl Deck {
    pub(crate) fn new(setup: &Setup) -> Self {
        Self(setup.deck.iter().map(|tile| Way::of(tile.paths)).collect())
    }

    pub(crate) fn kind(&self, tile: TileId) -> Kind {
        self.0[tile.index()].kind
    }

    pub(crate) fn way(&self, choice: Move) -> &'static Way {
        let Way { kind, rotation, .. } = self.0[choice.tile.index()];
        &kind.ways()[usize::from(rotation + choice.rotation) % kind.ways().len()]
    }

    /// The move that lays a tile of `hand` this way.
    pub(crate) fn choice(&self, hand: &[Tile], way: &Way) -> Move {
        let rotations = |tile: &Tile| [0, 1, 2, 3].map(|rotation| Move { tile: tile.id, rotation });
        let fits = |&choice: &Move| self.way(choice) == way;
        hand.iter().flat_map(rotations).find(fits).expect("the hand has a tile of this kind")
    }
}
