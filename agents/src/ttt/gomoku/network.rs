//! The network that plays five in a row, and its weights.
//!
//! Each of an empty cell's lines has a learned row of numbers. A cell's rows are added and clipped, so
//! a cell can stand for threats that cross. The cells are added up, and one hidden layer gives the
//! mover's chance of winning, and a row by which to score each cell as a move.
//!
//! A row has two halves. The first speaks for one side and the second for the other, so the other
//! side's lines are added with their halves swapped.
//!
//! In play, cells are in small integers, and only those that a move has changed are worked out again.

use std::sync::{Arc, LazyLock};

use multiversion::multiversion;

use super::line::{LINES, Line, REACH};
use super::position::{Cell, Position};
use crate::ttt::lookahead::SPREAD;

/// What stands for 1 in a cell's numbers, and in the policy's.
const CELL_ONE: f32 = 128.0;
const POLICY_ONE: f32 = 512.0;
/// No evaluation is further from 0 than this.
const MOST_SCORE: f32 = 4000.0;

/// A row in small integers, with x's half first.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct CellRow([i16; WIDTH]);

impl CellRow {
    const ZERO: Self = Self([0; WIDTH]);

    fn of(row: &Row) -> Self {
        Self(row.map(|weight| (weight * CELL_ONE).round() as i16))
    }
}

pub struct Network {
    weights: Weights,
    /// For each side and line.
    lines: [Box<[CellRow; LINES]>; 2],
    cell_bias: CellRow,
}

impl Network {
    pub fn trained() -> Arc<Self> {
        static TRAINED: LazyLock<Arc<Network>> = LazyLock::new(|| {
            Arc::new(
                Network::from_bytes(include_bytes!("weights.bin"))
                    .expect("they are this network's"),
            )
        });
        Arc::clone(&TRAINED)
    }

    pub(crate) fn from_bytes(bytes: &[u8]) -> Result<Self, &'static str> {
        Weights::from_bytes(bytes)
            .map(Self::new)
            .ok_or("the file does not contain weights for `threat`")
    }

    pub fn new(weights: Weights) -> Self {
        let mut lines = [(); 2].map(|()| Box::new([CellRow::ZERO; LINES]));
        for line in Line::all() {
            if let Some(row) = ROW_OF[line.index()] {
                let row = weights.lines[usize::from(row)];
                lines[0][line.index()] = CellRow::of(&row);
                lines[1][line.index()] = CellRow::of(&swapped(row));
            }
        }
        let cell_bias = CellRow::of(&std::array::from_fn(|at| weights.cell_bias[at % HALF]));
        Self { weights, lines, cell_bias }
    }
}

/// The network's state for one [`Position`], which it catches up with when it is asked.
pub(super) struct Evaluator {
    network: Arc<Network>,
    /// Each cell's clipped row, and the sum of those.
    cells: Vec<CellRow>,
    sum: [i32; WIDTH],
    /// The marks that the rows are for.
    played: Vec<Cell>,
    /// Room to list the cells whose rows are out of date, each once.
    stale: Vec<Cell>,
    is_listed: Vec<bool>,
}

impl Evaluator {
    /// `position` must not have been evaluated before.
    pub(super) fn new(network: Arc<Network>, position: &Position) -> Self {
        let count = position.cells.len();
        Self {
            network,
            cells: vec![CellRow::ZERO; count],
            sum: [0; WIDTH],
            played: Vec::new(),
            stale: vec![0; count + 1],
            is_listed: vec![false; count],
        }
    }

    /// Lists the cells in sight of each mark that has come or gone, and gives their count.
    #[inline(always)]
    fn list_stale(&mut self, position: &mut Position) -> usize {
        let unchanged = position.take_unchanged();
        let mut count = 0;
        // With no branch, which the processor would often guess wrong.
        let mut list = |cell: Cell, matters: bool| {
            self.stale[count] = cell;
            count += usize::from(matters & !self.is_listed[cell]);
            self.is_listed[cell] |= matters;
        };
        self.played.extend_from_slice(&position.played[unchanged..]);
        for mark in self.played.drain(unchanged..) {
            list(mark, true);
            for step in position.steps {
                for steps in 1..=REACH {
                    for cell in [mark + steps * step, mark - steps * step] {
                        list(cell, position.cells[cell].is_empty);
                    }
                }
            }
        }
        self.played.extend_from_slice(&position.played[unchanged..]);
        count
    }

    #[inline(always)]
    fn catch_up(&mut self, position: &mut Position) {
        let count = self.list_stale(position);
        let Network { lines: [x_lines, o_lines], cell_bias, .. } = &*self.network;
        // The changes of this many cells cannot overflow a small integer.
        for cells in self.stale[..count].chunks(63) {
            let mut change = [0_i16; WIDTH];
            for &cell in cells {
                self.is_listed[cell] = false;
                let state = &position.cells[cell];
                let mut new = cell_bias.0;
                for [x_line, o_line] in state.lines {
                    let (x_row, o_row) = (&x_lines[x_line.index()].0, &o_lines[o_line.index()].0);
                    for at in 0..WIDTH {
                        new[at] = new[at].wrapping_add(x_row[at]).wrapping_add(o_row[at]);
                    }
                }
                let most = if state.is_empty { (CLIP * CELL_ONE) as i16 } else { 0 };
                let old = &mut self.cells[cell].0;
                for at in 0..WIDTH {
                    let clipped = new[at].max(0).min(most);
                    change[at] = change[at].wrapping_add(clipped.wrapping_sub(old[at]));
                    old[at] = clipped;
                }
            }
            add_widened(&mut self.sum, &change);
        }
    }

    #[inline(always)]
    fn hidden_layer(&mut self, position: &mut Position) -> [f32; HIDDEN] {
        self.catch_up(position);
        let mut input = [0.0; WIDTH];
        for (input, side) in input.as_chunks_mut::<HALF>().0.iter_mut().zip(sides(position)) {
            for (input, &sum) in input.iter_mut().zip(&self.sum.as_chunks::<HALF>().0[side]) {
                *input = sum as f32 * (SUM_SCALE / CELL_ONE);
            }
        }
        self.network.weights.hidden_layer(&input)
    }
}

#[inline(never)]
fn add_widened(sum: &mut [i32; WIDTH], change: &[i16; WIDTH]) {
    for (sum, &change) in sum.iter_mut().zip(change) {
        *sum += i32::from(change);
    }
}

/// Which half of a [`CellRow`] is the mover's, and which the other side's.
#[inline(always)]
fn sides(position: &Position) -> [usize; 2] {
    [position.mover as usize, position.mover.other() as usize]
}

// These are each compiled twice, and the one for wide vectors is used where the processor has them. Both give the same numbers.

/// How good the position is for the mover, on the scale of [`SPREAD`].
#[multiversion(targets("x86_64+avx2"))]
pub(super) fn evaluate(evaluator: &mut Evaluator, position: &mut Position) -> i32 {
    let hidden = evaluator.hidden_layer(position);
    (evaluator.network.weights.log_odds(&hidden) * SPREAD as f32).clamp(-MOST_SCORE, MOST_SCORE)
        as i32
}

/// Adds to `scored` each of `moves`, with the logarithm of its chance of being the best, less some constant.
#[multiversion(targets("x86_64+avx2"))]
pub(super) fn score_moves(
    evaluator: &mut Evaluator,
    position: &mut Position,
    moves: &[Cell],
    scored: &mut Vec<(Cell, f32)>,
) {
    let hidden = evaluator.hidden_layer(position);
    let row = evaluator.network.weights.policy_row(&hidden);
    let mut policy = [0; WIDTH];
    for (weights, side) in row.as_chunks::<HALF>().0.iter().zip(sides(position)) {
        for (small, weight) in policy.as_chunks_mut::<HALF>().0[side].iter_mut().zip(weights) {
            *small = (weight * POLICY_ONE) as i16;
        }
    }
    for &cell in moves {
        let mut product = 0_i32;
        for (&number, &weight) in evaluator.cells[cell].0.iter().zip(&policy) {
            product = product.wrapping_add(i32::from(number) * i32::from(weight));
        }
        scored.push((cell, product as f32 / (CELL_ONE * POLICY_ONE)));
    }
}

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
