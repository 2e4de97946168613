//! The policy: a first look at all of a position's moves, for about the price of one evaluation.
//!
//! Each fact about a move has a row of 32 weights. Their sum, less its negative part, is weighed to one number. That is
//! a guess at the log-odds of winning that the evaluation would give the mover, up to a constant for the position.

use std::sync::{Arc, LazyLock};

use multiversion::multiversion;
use turnstone_sdk::rand::Rng;

use super::outlook::{FEATURES, Outlook};
use super::weights::{Row, SMALL_UNIT, SmallRow, Weights, WeightsError, small_rows};
use crate::bits::bits;
use crate::tsuro::choices::Choice;
use crate::tsuro::position::Position;

const WIDTH: usize = 32;
/// After a row for each fact comes the row that weighs their sum.
const TOP: usize = FEATURES;

#[derive(Clone)]
pub struct Policy {
    weights: Weights<WIDTH>,
    rows: Vec<SmallRow<WIDTH>>,
}

impl Policy {
    pub fn new(weights: Weights<WIDTH>) -> Self {
        Self { rows: small_rows(&weights.0), weights }
    }

    pub fn weights(&self) -> &Weights<WIDTH> {
        &self.weights
    }

    /// Lets a step of training change the weights.
    pub fn change(&mut self, step: impl FnOnce(&mut Weights<WIDTH>)) {
        step(&mut self.weights);
        self.rows = small_rows(&self.weights.0);
    }

    /// The weights that come with the crate.
    pub fn trained() -> Arc<Self> {
        static TRAINED: LazyLock<Arc<Policy>> = LazyLock::new(|| {
            Arc::new(Policy::from_bytes(include_bytes!("policy.bin")).expect("the weights fit"))
        });
        Arc::clone(&TRAINED)
    }

    pub fn untrained(rng: &mut impl Rng) -> Self {
        Self::new(Weights::random(FEATURES, 1, rng))
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, WeightsError> {
        Weights::from_bytes(bytes, TOP + 1).map(Self::new)
    }

    /// Sets the `odds` of the position's safe `choices`.
    pub fn judge(&self, position: &mut Position, choices: &mut [Choice]) {
        forward(&self.rows[..=TOP], position, choices);
    }

    /// Adds to `gradient` the slope of a loss, from its `slopes` by the log-odds of the `choices`.
    pub fn add_gradient(
        &self,
        position: &mut Position,
        choices: &[Choice],
        slopes: &[f32],
        gradient: &mut Weights<WIDTH>,
    ) {
        backward(&self.weights, position, choices, slopes, gradient);
    }
}

#[multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt"))]
fn forward(rows: &[SmallRow<WIDTH>], position: &mut Position, choices: &mut [Choice]) {
    position.window.refresh(&position.board, position.state.open);
    let outlook = Outlook::new(position);
    let mut exit_sums = [SmallRow::ZERO; 8];
    for port in bits(outlook.live.into()) {
        for fact in outlook.exit_facts(port) {
            exit_sums[port].add(&rows[fact]);
        }
    }
    for choice in choices.iter_mut() {
        let mut sum = exit_sums[outlook.exit_of(choice)];
        outlook.move_facts(
            choice,
            #[inline(always)]
            |fact| sum.add(&rows[fact]),
        );
        let mut total = 0_i32;
        for (&number, &weight) in sum.0.iter().zip(&rows[TOP].0) {
            total = total.wrapping_add(i32::from(number.max(0)) * i32::from(weight));
        }
        choice.odds = total as f32 * SMALL_UNIT * SMALL_UNIT;
    }
    for choice in choices.iter_mut() {
        choice.odds = choice.odds.clamp(-12.0, 12.0).exp();
    }
}

#[multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt"))]
fn backward(
    weights: &Weights<WIDTH>,
    position: &mut Position,
    choices: &[Choice],
    slopes: &[f32],
    gradient: &mut Weights<WIDTH>,
) {
    position.window.refresh(&position.board, position.state.open);
    let outlook = Outlook::new(position);
    let mut facts = Vec::new();
    for (choice, &slope) in choices.iter().zip(slopes) {
        facts.clear();
        facts.extend(outlook.exit_facts(outlook.exit_of(choice)));
        outlook.move_facts(choice, |fact| facts.push(fact));
        let mut sum = Row::ZERO;
        for &fact in &facts {
            sum.add(1.0, &weights.0[fact]);
        }
        let (mut output, mut sum_slope) = (Row::ZERO, Row::ZERO);
        for at in 0..WIDTH {
            let active = f32::from(sum.0[at] > 0.0);
            output.0[at] = active * sum.0[at];
            sum_slope.0[at] = active * weights.0[TOP].0[at];
        }
        gradient.0[TOP].add(slope, &output);
        for &fact in &facts {
            gradient.0[fact].add(slope, &sum_slope);
        }
    }
}
