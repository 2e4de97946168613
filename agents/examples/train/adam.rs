//! Kingma and Ba's optimiser, with weight decay.

use turnstone_agents::internals::tsuro::{Row, Weights};

const BETA_1: f32 = 0.9;
const BETA_2: f32 = 0.999;
/// Also damps the steps of facts that are so rare that their slopes are mostly noise.
const EPSILON: f32 = 1e-3;
const DECAY: f32 = 0.01;
/// Added to each slope, so that the means for a fact that never holds do not become subnormal and slow.
const MIN_SLOPE: f32 = 1e-12;

pub(crate) struct Adam {
    means: Weights,
    squares: Weights,
    steps: i32,
}

impl Adam {
    pub(crate) fn new() -> Self {
        Self { means: Weights::zero(), squares: Weights::zero(), steps: 0 }
    }

    /// Steps down the sum of the gradients, and sets them to zero.
    pub(crate) fn step<const N: usize>(
        &mut self,
        network: &mut Weights,
        mut gradients: [&mut Weights; N],
        rate: f32,
    ) {
        self.steps += 1;
        let bias_correction = (1.0 - BETA_2.powi(self.steps)).sqrt();
        let step_size = rate * bias_correction / (1.0 - BETA_1.powi(self.steps));
        for (row, Row(weights)) in network.0.iter_mut().enumerate() {
            let slopes =
                gradients.each_mut().map(|sum| std::mem::replace(&mut sum.0[row], Row::ZERO));
            let (means, squares) = (&mut self.means.0[row].0, &mut self.squares.0[row].0);
            for (at, weight) in weights.iter_mut().enumerate() {
                let slope = slopes.iter().fold(MIN_SLOPE, |sum, slope| sum + slope.0[at]);
                means[at] += (1.0 - BETA_1) * (slope - means[at]);
                squares[at] += (1.0 - BETA_2) * (slope * slope - squares[at]);
                *weight -=
                    step_size * means[at] / (squares[at].sqrt() + EPSILON) + rate * DECAY * *weight;
            }
        }
    }
}
