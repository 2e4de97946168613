//! Where deals, seatings and schedules get their random numbers.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rand::SeedableRng;
use rand_chacha::ChaCha20Rng;

/// Makes random number generators. Clones never give the same generator twice.
#[derive(Clone)]
pub(crate) struct RngSource {
    simulation_seed: Option<u64>,
    next_stream: Arc<AtomicU64>,
}

impl RngSource {
    /// With a seed, every run gives the same generators. Without one, the system seeds each.
    pub(crate) fn new(simulation_seed: Option<u64>) -> Self {
        Self { simulation_seed, next_stream: Arc::default() }
    }

    pub(crate) fn next_rng(&self) -> ChaCha20Rng {
        let Some(seed) = self.simulation_seed else { return rand::make_rng() };
        let mut rng = ChaCha20Rng::seed_from_u64(seed);
        rng.set_stream(self.next_stream.fetch_add(1, Relaxed));
        rng
    }
}
