//! What one side sees from a cell along one direction, and what a mark there would make.

use std::sync::LazyLock;

/// How far a five can reach from one of its cells.
pub(super) const REACH: usize = 4;
/// Every [`Line`] is below this.
pub(super) const LINES: usize = 1 << 10;

/// The cells behind and ahead of a cell, as far as they can matter to one side.
///
/// Each half is five bits: a bit for each cell, nearest first, that is set for an own mark, and then
/// one set bit where the half ends. It ends at the other side's mark, the border, or after four cells.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Line(u16);

/// Where a half is among a line's bits.
#[derive(Clone, Copy)]
pub(super) enum Half {
    Ahead = 0,
    Behind = 5,
}

impl Line {
    /// A line with no mark, and this many cells to the border on each side.
    pub(super) fn empty(behind: usize, ahead: usize) -> Self {
        Self(1 << behind.min(REACH) << Half::Behind as u16 | 1 << ahead.min(REACH))
    }

    pub(super) fn all() -> impl Iterator<Item = Self> {
        (1..32).flat_map(|behind| {
            (1..32).map(move |ahead| Self(behind << Half::Behind as u16 | ahead))
        })
    }

    pub fn index(self) -> usize {
        usize::from(self.0) % LINES
    }

    fn half(self, half: Half) -> u16 {
        self.0 >> half as u16 & 31
    }

    /// The same line, seen from its other end.
    pub(super) fn mirrored(self) -> Self {
        Self(self.half(Half::Ahead) << Half::Behind as u16 | self.half(Half::Behind))
    }

    pub(super) fn has_marks(self) -> bool {
        self.0.count_ones() > 2
    }

    /// After a mark with `gap` cells between it and this line's cell.
    #[inline(always)]
    pub(super) fn marked(self, half: Half, gap: usize, is_own: bool) -> Self {
        let is_in_sight = self.half(half) >> gap > 1;
        let beyond = if is_own { 0 } else { (31 >> gap << gap) << half as u16 };
        if is_in_sight { Self(self.0 & !beyond | 1 << gap << half as u16) } else { self }
    }

    /// The nine cells as bits, with this line's own cell as bit 4: those in sight, and those marked.
    fn cells(self) -> (u16, u16) {
        let (mut in_sight, mut marked) = (1 << REACH, 1 << REACH);
        for (half, sign) in [(Half::Behind, -1), (Half::Ahead, 1)] {
            for gap in 0..self.half(half).ilog2() {
                let place = REACH as i32 + sign * (gap as i32 + 1);
                in_sight |= 1 << place;
                marked |= (self.half(half) >> gap & 1) << place;
            }
        }
        (in_sight, marked)
    }
}

/// What a mark would make, as counts that add up over the four directions. A greater value is a
/// stronger threat. A *four* lacks one mark of a five. A *three* lacks two, and is *open* if one more
/// would make two fours.
pub(super) type Threats = u16;

pub(super) const THREE: Threats = 1;
pub(super) const OPEN_THREE: Threats = 1 << 4;
pub(super) const FOUR: Threats = 1 << 8;
/// Two fours, of which only one can be blocked.
pub(super) const FORK: Threats = 2 * FOUR;
pub(super) const FIVE: Threats = 1 << 12;

/// What a mark on a line's cell would make.
#[derive(Clone, Copy, Default)]
pub(super) struct Shape {
    pub(super) threats: Threats,
    /// The cells that would then complete a five, as nine bits with the line's own cell as bit 4.
    pub(super) gaps: u16,
}

pub(super) static SHAPES: LazyLock<[Shape; LINES]> = LazyLock::new(|| {
    let mut shapes = [Shape::default(); LINES];
    for line in Line::all() {
        shapes[line.index()] = shape_of(line);
    }
    shapes
});

fn shape_of(line: Line) -> Shape {
    let (in_sight, marked) = line.cells();
    let fives = || (0..=REACH).map(|start| 31_u16 << start).filter(|five| five & !in_sight == 0);
    let gaps_after = |marked: u16| {
        fives()
            .map(|five| five & !marked)
            .filter(|gaps| gaps.count_ones() == 1)
            .fold(0, |all, gap| all | gap)
    };
    let gaps = gaps_after(marked);
    let most_fours_next =
        (0..=2 * REACH).map(|place| gaps_after(marked | 1 << place).count_ones()).max();
    let threats = match (gaps.count_ones(), most_fours_next) {
        _ if fives().any(|five| five & !marked == 0) => FIVE,
        (2.., _) => FORK,
        (1, _) => FOUR,
        (_, Some(2..)) => OPEN_THREE,
        (_, Some(1)) => THREE,
        _ => 0,
    };
    Shape { threats, gaps }
}
