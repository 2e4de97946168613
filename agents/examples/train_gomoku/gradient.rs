//! The network in floating point, forward and backward, for one position.

use multiversion::multiversion;
use turnstone_agents::internals::gomoku::{
    CLIP, Cell, HALF, HIDDEN, Position, ROW_OF, Row, SUM_SCALE, Situation, WIDTH, Weights,
    add_scaled, dot, swapped,
};

use crate::opening::SIZE;
use crate::self_play::Sample;

/// The policy's loss counts for this much beside the value's.
const POLICY_SHARE: f32 = 0.1;

/// The cross-entropy of the value, less that of a perfect one, and of the policy.
pub(crate) type Losses = [f32; 2];

/// An empty cell that has a mark in sight, or is a move.
struct ActiveCell {
    cell: Cell,
    /// The rows of its lines, for each direction: the mover's, and the other side's.
    rows: [[Option<u16>; 2]; 4],
    clipped: Row,
    /// If it is one of the moves, its score by the policy.
    promise: Option<f32>,
}

#[inline(always)]
fn active_cells(weights: &Weights, position: &Position) -> Vec<ActiveCell> {
    let mut moves = Vec::new();
    match position.situation() {
        Situation::Threatened => position.add_defences(&mut moves),
        _ => moves.extend(position.near_cells()),
    }
    let mut is_move = vec![false; position.cells.len()];
    for cell in moves {
        is_move[cell] = true;
    }
    let row_of = &*ROW_OF;
    let sides = [position.mover, position.mover.other()];
    let mut active = Vec::with_capacity(SIZE * SIZE);
    for (cell, state) in position.cells.iter().enumerate().filter(|(_, state)| state.is_empty) {
        let rows = state.lines.map(|lines| sides.map(|side| row_of[lines[side as usize].index()]));
        if !is_move[cell] && rows.as_flattened().iter().all(Option::is_none) {
            continue;
        }
        let mut sums = [[0.0; WIDTH]; 2];
        for pair in rows {
            for (sum, row) in sums.iter_mut().zip(pair) {
                if let Some(row) = row {
                    add_scaled(sum, &weights.lines[usize::from(row)], 1.0);
                }
            }
        }
        let mut clipped = swapped(sums[1]);
        for at in 0..WIDTH {
            clipped[at] =
                (clipped[at] + sums[0][at] + weights.cell_bias[at % HALF]).clamp(0.0, CLIP);
        }
        active.push(ActiveCell { cell, rows, clipped, promise: is_move[cell].then_some(0.0) });
    }
    active
}

/// Adds the slope of the losses for one sample to `gradient`.
#[multiversion(targets("x86_64+avx2"))]
pub(crate) fn add_gradient(
    weights: &Weights,
    sample: &Sample,
    gradient: &mut Weights,
    losses: &mut Losses,
) {
    let mut position = Position::new(SIZE);
    for &cell in &sample.game[..sample.marks] {
        position.place(cell);
    }
    let mut cells = active_cells(weights, &position);
    let mut input = [0.0; WIDTH];
    for cell in &cells {
        add_scaled(&mut input, &cell.clipped, SUM_SCALE);
    }
    let hidden = weights.hidden_layer(&input);
    let guess = (1.0 / (1.0 + (-weights.log_odds(&hidden)).exp())).clamp(1e-6, 1.0 - 1e-6);
    let divergence = |truth: f32, guess: f32| truth * (truth.max(1e-6) / guess).ln();
    losses[0] += divergence(sample.target, guess) + divergence(1.0 - sample.target, 1.0 - guess);
    let value_slope = guess - sample.target;

    // A softmax over the moves. In a lost position the move that was played teaches nothing.
    let policy = weights.policy_row(&hidden);
    let played = sample.game[sample.marks];
    let share = if sample.target > 0.01 { POLICY_SHARE } else { 0.0 };
    let mut highest = f32::MIN;
    for ActiveCell { clipped, promise, .. } in &mut cells {
        if let Some(promise) = promise {
            *promise = dot(&policy, clipped);
            highest = highest.max(*promise);
        }
    }
    let mut total = 0.0;
    for promise in cells.iter_mut().filter_map(|cell| cell.promise.as_mut()) {
        *promise = (*promise - highest).max(-20.0).exp();
        total += *promise;
    }
    let move_slope = |cell: &ActiveCell| {
        cell.promise.map_or(0.0, |odds| share * (odds / total - f32::from(cell.cell == played)))
    };
    let mut policy_slopes = [0.0; WIDTH];
    for cell in &cells {
        add_scaled(&mut policy_slopes, &cell.clipped, move_slope(cell));
        losses[1] -=
            cell.promise.filter(|_| cell.cell == played).map_or(0.0, |odds| (odds / total).ln());
    }

    add_scaled(&mut gradient.value, &hidden, value_slope);
    gradient.value_bias[0] += value_slope;
    add_scaled(&mut gradient.policy_bias, &policy_slopes, 1.0);
    let mut hidden_slopes = [0.0; HIDDEN];
    for unit in (0..HIDDEN).filter(|&unit| hidden[unit] > 0.0) {
        add_scaled(&mut gradient.policy[unit], &policy_slopes, hidden[unit]);
        hidden_slopes[unit] =
            value_slope * weights.value[unit] + dot(&policy_slopes, &weights.policy[unit]);
    }
    add_scaled(&mut gradient.hidden_bias, &hidden_slopes, 1.0);
    let mut sum_slopes = [0.0; WIDTH];
    for at in 0..WIDTH {
        add_scaled(&mut gradient.hidden[at], &hidden_slopes, input[at]);
        sum_slopes[at] = SUM_SCALE * dot(&hidden_slopes, &weights.hidden[at]);
    }

    let mut bias_slopes = [0.0; WIDTH];
    for cell in &cells {
        let mut slopes = sum_slopes;
        add_scaled(&mut slopes, &policy, move_slope(cell));
        for (slope, &number) in slopes.iter_mut().zip(&cell.clipped) {
            *slope = if (number > 0.0) & (number < CLIP) { *slope } else { 0.0 };
        }
        add_scaled(&mut bias_slopes, &slopes, 1.0);
        let by_side = [slopes, swapped(slopes)];
        for pair in cell.rows {
            for (slopes, row) in by_side.iter().zip(pair) {
                if let Some(row) = row {
                    add_scaled(&mut gradient.lines[usize::from(row)], slopes, 1.0);
                }
            }
        }
    }
    for half in bias_slopes.as_chunks().0 {
        add_scaled(&mut gradient.cell_bias, half, 1.0);
    }
}
