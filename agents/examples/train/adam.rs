//! Kingma and Ba's optimiser, with weight decay. `train_gomoku` uses this too.

const BETA_1: f32 = 0.9;
const BETA_2: f32 = 0.999;
/// Also damps the steps of weights that are used so rarely that their slopes are mostly noise.
const EPSILON: f32 = 1e-3;
const DECAY: f32 = 0.01;
/// Added to each slope, so that the means for a weight that is never used do not become subnormal and slow.
const MIN_SLOPE: f32 = 1e-12;

/// A network's weights, or a gradient of the same shape, as runs of numbers.
pub(crate) type Parts<'a> = Vec<&'a mut [f32]>;

#[derive(Default)]
pub(crate) struct Adam {
    /// For each part, the running means of its weights' slopes and of their squares.
    means: Vec<[Vec<f32>; 2]>,
    steps: i32,
}

impl Adam {
    /// Steps down the sum of the gradients, and sets them to zero.
    pub(crate) fn step(&mut self, network: Parts<'_>, gradients: &mut [Parts<'_>], rate: f32) {
        self.steps += 1;
        let bias_correction = (1.0 - BETA_2.powi(self.steps)).sqrt();
        let step_size = rate * bias_correction / (1.0 - BETA_1.powi(self.steps));
        self.means.resize(network.len(), Default::default());
        let mut slopes = Vec::new();
        for (part, (weights, [means, squares])) in
            network.into_iter().zip(&mut self.means).enumerate()
        {
            means.resize(weights.len(), 0.0);
            squares.resize(weights.len(), 0.0);
            slopes.clear();
            slopes.resize(weights.len(), MIN_SLOPE);
            for gradient in gradients.iter_mut() {
                for (sum, slope) in slopes.iter_mut().zip(gradient[part].iter_mut()) {
                    *sum += std::mem::take(slope);
                }
            }
            for ((weight, slope), (mean, square)) in
                weights.iter_mut().zip(&slopes).zip(means.iter_mut().zip(squares))
            {
                *mean += (1.0 - BETA_1) * (slope - *mean);
                *square += (1.0 - BETA_2) * (slope * slope - *square);
                *weight -= step_size * *mean / (square.sqrt() + EPSILON) + rate * DECAY * *weight;
            }
        }
    }
}
