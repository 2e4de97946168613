//! What the patterns are worth.

use std::ops::{Add, Sub};
use std::sync::{Arc, LazyLock};

/// A cell's four shapes, three bits each.
pub(super) type Pattern = u16;

/// Shapes from an open four up end the game by force, so the search never asks what they are worth.
const SHAPES: usize = 6;

/// A weight for each two shapes that cross at a cell, the greater first. So a shape alone counts three
/// times with "nothing". In sixteenths of a point of the score.
type Weights = [[i32; SHAPES]; SHAPES];

/// For the side to move, and for the other. They were fitted to games of Gomoku that `threat` played against itself.
const FITTED: [Weights; 2] = [
    [
        [0, 0, 0, 0, 0, 0],
        [38, -93, 0, 0, 0, 0],
        [28, 135, 404, 0, 0, 0],
        [246, 42, 516, 123, 0, 0],
        [373, 605, 691, 682, 298, 0],
        [824, 1053, 2398, 1389, 157, 0],
    ],
    [
        [0, 0, 0, 0, 0, 0],
        [4, 62, 0, 0, 0, 0],
        [4, 188, 390, 0, 0, 0],
        [229, 233, 331, 5, 0, 0],
        [303, 403, 511, 166, -255, 0],
        [718, 1204, 1902, 1975, 4707, 0],
    ],
];

/// What a side's pattern is worth when it is to move, and when it is not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct PatternScore {
    pub(super) moving: i32,
    pub(super) waiting: i32,
}

impl Add for PatternScore {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self { moving: self.moving + other.moving, waiting: self.waiting + other.waiting }
    }
}

impl Sub for PatternScore {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self { moving: self.moving - other.moving, waiting: self.waiting - other.waiting }
    }
}

fn shapes(pattern: Pattern) -> [usize; 4] {
    [0, 3, 6, 9].map(|shift| usize::from(pattern >> shift & 7))
}

/// The six pairs of a pattern's shapes, as places in [`Weights`].
fn crossings(pattern: Pattern) -> [(usize, usize); 6] {
    let shapes = shapes(pattern).map(|shape| shape.min(SHAPES - 1));
    let pairs = [(0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (2, 3)];
    pairs.map(|(one, other)| (shapes[one].max(shapes[other]), shapes[one].min(shapes[other])))
}

/// Tables by pattern.
pub(super) struct PatternTables {
    scores: Vec<PatternScore>,
    urgencies: Vec<i16>,
}

impl PatternTables {
    pub(super) fn fitted() -> Arc<Self> {
        static TABLES: LazyLock<Arc<PatternTables>> =
            LazyLock::new(|| Arc::new(PatternTables::new(&FITTED)));
        Arc::clone(&TABLES)
    }

    fn new(weights: &[Weights; 2]) -> Self {
        let pattern_score = |pattern| {
            let [moving, waiting] = weights.map(|weights| {
                crossings(pattern).iter().map(|&(more, less)| weights[more][less]).sum()
            });
            PatternScore { moving, waiting }
        };
        Self {
            scores: (0..1 << 12).map(pattern_score).collect(),
            urgencies: (0..1 << 12).map(urgency).collect(),
        }
    }

    pub(super) fn of(&self, pattern: Pattern) -> PatternScore {
        self.scores[usize::from(pattern)]
    }

    pub(super) fn urgency(&self, pattern: Pattern) -> i32 {
        self.urgencies[usize::from(pattern)].into()
    }
}

/// How soon to try a cell: by its shapes, and more for each two that cross, as one move that makes
/// two threats is what wins.
fn urgency(pattern: Pattern) -> i16 {
    const ALONE: [i16; 8] = [0, 0, 2, 3, 8, 6, 60, 200];
    const FORCE: [i16; 8] = [0, 0, 2, 2, 6, 6, 7, 7];
    let shapes = shapes(pattern);
    let with_earlier = |at: usize| shapes[..at].iter().map(|&other| FORCE[other]).sum::<i16>();
    (0..4).map(|at| ALONE[shapes[at]] + FORCE[shapes[at]] * with_earlier(at)).sum()
}
