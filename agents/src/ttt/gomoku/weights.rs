//! The network's weights, and the layers that follow the sum over the cells.
//!
//! Each of an empty cell's lines has a learned row of numbers. A cell's rows are added and clipped, so
//! a cell can stand for threats that cross. The cells are added up, and one hidden layer gives the
//! mover's chance of winning, and a row by which to score each cell as a move.
//!
//! A row has two halves. The first speaks for one side and the second for the other, so the other
//! side's lines are added with their halves swapped.

use std::sync::LazyLock;

use super::line::{LINES, Line};

pub const HALF: usize = 32;
pub const WIDTH: usize = 2 * HALF;
pub const HIDDEN: usize = 32;
/// A cell's numbers are clipped to 0 and this.
pub const CLIP: f32 = 4.0;
/// The sum over the cells is scaled by this.
pub const SUM_SCALE: f32 = 1.0 / 16.0;
/// In a file, each weight is two bytes, and this stands for 1.
const FILE_ONE: f32 = 2048.0;

pub type Row = [f32; WIDTH];

/// For each line, the index of its row. A line shares one with its mirror image, and one with no mark has none.
pub static ROW_OF: LazyLock<[Option<u16>; LINES]> = LazyLock::new(|| {
    let mut rows = [None; LINES];
    let distinct =
        Line::all().filter(|line| line.has_marks() && line.index() <= line.mirrored().index());
    for (row, line) in (0..).zip(distinct) {
        rows[line.index()] = Some(row);
        rows[line.mirrored().index()] = Some(row);
    }
    rows
});

#[derive(Clone)]
pub struct Weights {
    pub lines: Vec<Row>,
    /// It is never above 0, so a cell with no mark in sight adds nothing, and the board's size does not matter.
    pub cell_bias: [f32; HALF],
    pub hidden: Vec<[f32; HIDDEN]>,
    pub hidden_bias: [f32; HIDDEN],
    pub value: [f32; HIDDEN],
    pub value_bias: [f32; 1],
    pub policy: Vec<Row>,
    pub policy_bias: Row,
}

impl Weights {
    pub fn zero() -> Self {
        let rows = ROW_OF.iter().flatten().max().map_or(0, |&last| usize::from(last) + 1);
        Self {
            lines: vec![[0.0; WIDTH]; rows],
            cell_bias: [0.0; HALF],
            hidden: vec![[0.0; HIDDEN]; WIDTH],
            hidden_bias: [0.0; HIDDEN],
            value: [0.0; HIDDEN],
            value_bias: [0.0],
            policy: vec![[0.0; WIDTH]; HIDDEN],
            policy_bias: [0.0; WIDTH],
        }
    }

    pub fn parts_mut(&mut self) -> [&mut [f32]; 8] {
        [
            self.lines.as_flattened_mut(),
            &mut self.cell_bias,
            self.hidden.as_flattened_mut(),
            &mut self.hidden_bias,
            &mut self.value,
            &mut self.value_bias,
            self.policy.as_flattened_mut(),
            &mut self.policy_bias,
        ]
    }

    /// `None` if there are not two bytes for each weight.
    pub(super) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let mut weights = Self::zero();
        let mut pairs = bytes.chunks(2);
        for weight in weights.parts_mut().into_iter().flatten() {
            *weight = f32::from(i16::from_le_bytes(pairs.next()?.try_into().ok()?)) / FILE_ONE;
        }
        pairs.next().is_none().then_some(weights)
    }

    pub fn into_bytes(mut self) -> Vec<u8> {
        let in_file = |weight: &mut f32| ((*weight * FILE_ONE).round() as i16).to_le_bytes();
        self.parts_mut().into_iter().flatten().flat_map(in_file).collect()
    }

    /// The hidden layer, from the scaled sum over the cells, with the mover's half first.
    #[inline(always)]
    pub fn hidden_layer(&self, input: &Row) -> [f32; HIDDEN] {
        let mut hidden = self.hidden_bias;
        for (weights, &number) in self.hidden.iter().zip(input) {
            add_scaled(&mut hidden, weights, number);
        }
        for number in &mut hidden {
            *number = if *number > 0.0 { *number } else { 0.0 };
        }
        hidden
    }

    /// The logarithm of the odds that the mover wins.
    #[inline(always)]
    pub fn log_odds(&self, hidden: &[f32; HIDDEN]) -> f32 {
        dot(hidden, &self.value) + self.value_bias[0]
    }

    /// The row whose product with a cell's says how good a move there looks.
    #[inline(always)]
    pub fn policy_row(&self, hidden: &[f32; HIDDEN]) -> Row {
        let mut row = self.policy_bias;
        for (weights, &number) in self.policy.iter().zip(hidden) {
            add_scaled(&mut row, weights, number);
        }
        row
    }
}

#[inline(always)]
pub fn add_scaled<const N: usize>(sum: &mut [f32; N], numbers: &[f32; N], scale: f32) {
    for (sum, number) in sum.iter_mut().zip(numbers) {
        *sum += number * scale;
    }
}

/// It keeps eight sums, which a processor can add to at once.
#[inline(always)]
pub fn dot<const N: usize>(one: &[f32; N], other: &[f32; N]) -> f32 {
    let mut sums = [0.0; 8];
    for (one, other) in one.as_chunks::<8>().0.iter().zip(other.as_chunks::<8>().0) {
        for lane in 0..8 {
            sums[lane] += one[lane] * other[lane];
        }
    }
    sums.iter().sum()
}

/// A row as the other side sees it.
#[inline(always)]
pub fn swapped<T: Copy>(mut row: [T; WIDTH]) -> [T; WIDTH] {
    let (first, second) = row.split_at_mut(HALF);
    first.swap_with_slice(second);
    row
}
