//! Estimates from random playouts, for a full table, where a search barely gets round to the next turn.
//!
//! Random safe playouts judge a move less well than the network does, but they see to the end of the
//! game and make other mistakes. So the two are blended.

use turnstone_sdk::Budget;
use turnstone_sdk::rand::{Rng, RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};

use crate::tsuro::fast::{Deal, OrientedTile};

/// With fewer seats in, the search sees far enough by itself.
const MIN_SEATS: usize = 4;
/// For each seat that is in beyond two, the share of the budget that playouts get.
const SHARE: f64 = 0.045;
/// For each seat that is in beyond two, the playouts' part in the blend.
const TRUST: f32 = 0.06;
/// With this many playouts for each move, playouts have half of [`TRUST`].
const HALF_TRUST_PLAYOUTS: f32 = 200.0;
const MAX_PLAYOUTS: u32 = 20_000;

#[derive(Default)]
pub(super) struct RolloutEstimate {
    /// The playouts' part in the blend.
    trust: f32,
    values: Vec<(&'static OrientedTile, f32)>,
}

impl RolloutEstimate {
    /// Plays out each of `guesses`, the mover's moves with the network's values.
    pub(super) fn of(
        seen: &Deal,
        guesses: &[(&'static OrientedTile, f32)],
        budget: &Budget,
        rng: &mut impl Rng,
    ) -> Self {
        let seats = seen.round.alive.len();
        let me = seen.round.mover();
        if seats < MIN_SEATS || guesses.len() < 2 {
            return Self::default();
        }
        let mut deal = seen.clone();
        let mut sums = vec![0.0; guesses.len()];
        let mut count = 0;
        while count < MAX_PLAYOUTS && budget.share_spent() < SHARE * (seats - 2) as f64 {
            let seed = rng.random();
            for (sum, (oriented, _)) in sums.iter_mut().zip(guesses) {
                // Every move meets the same hands.
                let rng = &mut Xoshiro256PlusPlus::seed_from_u64(seed);
                deal.sample(seen, rng);
                deal.play(oriented, rng);
                *sum += deal.playout(rng)[me];
            }
            count += 1;
            // In the time of one evaluation, a playout lays about 64 tiles.
            budget.spend((guesses.len() * (1 + seen.pile.len() / 64)) as u64);
        }
        // Only the differences between moves count: the network knows better how good the position is as a whole.
        let means = sums.iter().map(|sum| sum / count.max(1) as f32);
        let offset = (guesses.iter().map(|guess| guess.1).sum::<f32>()
            - means.clone().sum::<f32>())
            / guesses.len() as f32;
        Self {
            trust: TRUST * (seats - 2) as f32 * count as f32 / (count as f32 + HALF_TRUST_PLAYOUTS),
            values: guesses
                .iter()
                .zip(means)
                .map(|(guess, mean)| (guess.0, (mean + offset).clamp(0.0, 1.0)))
                .collect(),
        }
    }

    pub(super) fn blend(&self, oriented: &OrientedTile, value: f32) -> f32 {
        let own = self.values.iter().find(|&&(played, _)| played == oriented);
        own.map_or(value, |(_, own)| value + self.trust * (own - value))
    }
}
