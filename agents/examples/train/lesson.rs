//! What one thread has learned for one network since the last step.

use turnstone_agents::internals::tsuro::Weights;

/// A gradient and a loss, each summed over positions.
pub(crate) struct Lesson<const WIDTH: usize> {
    pub(crate) gradient: Weights<WIDTH>,
    loss: f64,
    positions: u64,
}

impl<const WIDTH: usize> Lesson<WIDTH> {
    pub(crate) fn new(weights: &Weights<WIDTH>) -> Self {
        Self { gradient: Weights::zero(weights.0.len()), loss: 0.0, positions: 0 }
    }

    /// Counts one position's loss.
    pub(crate) fn count(&mut self, loss: f32) {
        self.loss += f64::from(loss);
        self.positions += 1;
    }

    /// The mean loss since this was last called.
    pub(crate) fn take_loss(&mut self) -> f32 {
        (std::mem::take(&mut self.loss) / std::mem::take(&mut self.positions) as f64) as f32
    }
}
