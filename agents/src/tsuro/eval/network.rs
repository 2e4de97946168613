//! The network, which is the same for each seat:
//!
//! 1. Each of the seat's facts has a row of 64 weights. Their sum, less its negative part, is the
//!    seat's *summary*.
//! 2. Its summary and its rival's go through a layer of 32, and then to one number, its strength.
//! 3. A softmax over the strengths of the seats that are in gives their shares of the win.

use std::sync::{Arc, LazyLock};

use multiversion::multiversion;
use turnstone_sdk::rand::{Rng, RngExt};
use turnstone_sdk::tsuro::MAX_SEATS;

use super::features::{FEATURES, Facts, describe};
use super::reachability::Reachability;
use crate::bits::{bits, pack};
use crate::tsuro::position::{Position, Shares};

const WIDTH: usize = 64;
const HALF: usize = WIDTH / 2;
/// After a row for each fact comes a row for each number of a summary. Its first half feeds the
/// seat's own second layer, and its other half that of any seat whose rival this is.
const MIXING: usize = FEATURES;
/// The last row has the second layer's biases, and then its weights in the strength.
const TOP: usize = MIXING + WIDTH;
/// In a file a weight is a little-endian `i16`, in these units.
const UNIT: f32 = 1.0 / 4096.0;

/// A file of weights has the wrong length for this network.
#[derive(Debug, thiserror::Error)]
#[error("weights take {expected} bytes, and this has {found}")]
pub struct WeightsError {
    expected: usize,
    found: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(align(64))]
pub(crate) struct Row(pub(crate) [f32; WIDTH]);

impl Row {
    pub(crate) const ZERO: Self = Self([0.0; WIDTH]);

    #[inline(always)]
    fn add(&mut self, factor: f32, other: &Self) {
        for (sum, value) in self.0.iter_mut().zip(&other.0) {
            *sum += factor * value;
        }
    }

    #[inline(always)]
    fn dot(&self, other: &Self) -> f32 {
        // Eight sums side by side, as the compiler may not reorder one.
        let mut sums = [0.0; 8];
        for (ours, theirs) in self.0.as_chunks::<8>().0.iter().zip(other.0.as_chunks::<8>().0) {
            for lane in 0..8 {
                sums[lane] += ours[lane] * theirs[lane];
            }
        }
        sums.iter().sum()
    }

    #[inline(always)]
    fn positive(&self) -> u64 {
        let mut flags = [0; WIDTH];
        for (flag, &value) in flags.iter_mut().zip(&self.0) {
            *flag = u8::from(value > 0.0);
        }
        pack(&flags)
    }
}

/// The weights, or anything else of their shape, such as a gradient.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Network(pub(crate) Vec<Row>);

/// What one evaluation worked out, which training needs, and which the next one writes over.
pub(crate) struct Activations([SeatActivations; MAX_SEATS]);

struct SeatActivations {
    facts: Facts,
    rival: usize,
    summary: Row,
    mixed: Row,
    /// The second layer, lined up with its weights in the last row.
    second: Row,
}

impl Activations {
    pub(crate) fn new() -> Self {
        Self(std::array::from_fn(|_| SeatActivations {
            facts: Facts::NONE,
            rival: 0,
            summary: Row::ZERO,
            mixed: Row::ZERO,
            second: Row::ZERO,
        }))
    }
}

impl Network {
    pub(crate) fn zero() -> Self {
        Self(vec![Row::ZERO; TOP + 1])
    }

    pub(crate) fn untrained(rng: &mut impl Rng) -> Self {
        let mut network = Self::zero();
        for (index, row) in network.0.iter_mut().enumerate() {
            let spread = if index < MIXING { 0.05 } else { 0.15 };
            row.0.fill_with(|| rng.random_range(-spread..spread));
        }
        network
    }

    /// The weights that come with the crate.
    pub(crate) fn trained() -> Arc<Self> {
        static TRAINED: LazyLock<Arc<Network>> = LazyLock::new(|| {
            Arc::new(Network::from_bytes(include_bytes!("weights.bin")).expect("the weights fit"))
        });
        Arc::clone(&TRAINED)
    }

    pub(crate) fn from_bytes(bytes: &[u8]) -> Result<Self, WeightsError> {
        let mut network = Self::zero();
        let expected = 2 * WIDTH * network.0.len();
        if bytes.len() != expected {
            return Err(WeightsError { expected, found: bytes.len() });
        }
        let weights = network.0.iter_mut().flat_map(|row| &mut row.0);
        for (weight, &pair) in weights.zip(bytes.as_chunks().0) {
            *weight = f32::from(i16::from_le_bytes(pair)) * UNIT;
        }
        Ok(network)
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let weights = self.0.iter().flat_map(|row| row.0);
        weights.flat_map(|weight| ((weight / UNIT).round() as i16).to_le_bytes()).collect()
    }

    /// Each seat's share of the win: exact if the game is over, and else the network's guess.
    pub(crate) fn evaluate(&self, position: &Position, activations: &mut Activations) -> Shares {
        match position.state.round.winners {
            Some(winners) => winners.shares(),
            None => forward(self, position, activations),
        }
    }

    /// Adds to `gradient` the slope of the cross-entropy between `target` and the `guess` that
    /// [`Network::evaluate`] has just made of this position.
    pub(crate) fn add_gradient(
        &self,
        position: &Position,
        activations: &Activations,
        guess: &Shares,
        target: &Shares,
        gradient: &mut Self,
    ) {
        let seats = position.state.round.alive.from(position.mover());
        let errors: Vec<f32> = seats.map(|seat| guess[seat] - target[seat]).collect();
        backward(self, &activations.0[..errors.len()], &errors, gradient);
    }
}

// `forward` and `backward` are compiled twice, and a processor with wide vectors picks the fast copy when it runs.
// The arithmetic is the same in both, and so are the results.

#[multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt"))]
fn forward(network: &Network, position: &Position, activations: &mut Activations) -> Shares {
    let mut reachability = Reachability::new();
    reachability.measure(position);
    let seats = &mut activations.0[..reachability.stones.len()];
    for (order, seat) in seats.iter_mut().enumerate() {
        seat.rival = describe(position, &reachability, order, &mut seat.facts);
    }
    for seat in seats.iter_mut() {
        let mut summary = Row::ZERO;
        for fact in seat.facts.iter() {
            summary.add(1.0, &network.0[fact]);
        }
        seat.summary = summary;
        let mut mixed = Row::ZERO;
        for index in bits(summary.positive()) {
            mixed.add(seat.summary.0[index], &network.0[MIXING + index]);
        }
        seat.mixed = mixed;
    }
    let top = &network.0[TOP];
    let mut shares = [0.0; MAX_SEATS];
    let mut total = 0.0;
    for (order, stone) in reachability.stones.iter().enumerate() {
        let (own, rival) = (&seats[order].mixed.0, &seats[seats[order].rival].mixed.0);
        let mut second = Row::ZERO;
        for index in 0..HALF {
            second.0[HALF + index] = (top.0[index] + own[index] + rival[HALF + index]).max(0.0);
        }
        seats[order].second = second;
        shares[stone.seat] = second.dot(top).clamp(-30.0, 30.0).exp();
        total += shares[stone.seat];
    }
    shares.map(|share| share / total)
}

#[multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt"))]
fn backward(network: &Network, seats: &[SeatActivations], errors: &[f32], gradient: &mut Network) {
    let mut mixed_slopes = [Row::ZERO; MAX_SEATS];
    for (order, (seat, &error)) in seats.iter().zip(errors).enumerate() {
        gradient.0[TOP].add(error, &seat.second);
        for index in 0..HALF {
            let active = f32::from(seat.second.0[HALF + index] > 0.0);
            let slope = active * error * network.0[TOP].0[HALF + index];
            gradient.0[TOP].0[index] += slope;
            mixed_slopes[order].0[index] += slope;
            mixed_slopes[seat.rival].0[HALF + index] += slope;
        }
    }
    for (seat, mixed_slope) in seats.iter().zip(&mixed_slopes) {
        let mut summary_slope = Row::ZERO;
        for index in bits(seat.summary.positive()) {
            gradient.0[MIXING + index].add(seat.summary.0[index], mixed_slope);
            summary_slope.0[index] = mixed_slope.dot(&network.0[MIXING + index]);
        }
        for fact in seat.facts.iter() {
            gradient.0[fact].add(1.0, &summary_slope);
        }
    }
}

#[cfg(test)]
mod tests {
    use turnstone_sdk::Game;
    use turnstone_sdk::rand::{SeedableRng, rngs::StdRng};

    use super::*;
    use crate::tsuro::fast::tests::random_game;
    use crate::tsuro::fast::{Deal, Deck};

    #[test]
    fn the_gradient_is_the_slope_of_the_loss() {
        let (setup, turns) = random_game(6, 3, 1);
        let game = &turns[5].before;
        let seat = turns[5].seat;
        let deal = Deal::from_view(&Deck::new(&setup), &game.view(seat), seat.index());
        let position = Position::new(&deal, seat.index(), 2, [0.5; MAX_SEATS]);
        let mut network = Network::untrained(&mut StdRng::seed_from_u64(1));
        let mut gradient = Network::zero();
        let activations = &mut Activations::new();
        let mut target = [0.0; MAX_SEATS];
        target[seat.index()] = 1.0;
        let guess = network.evaluate(&position, activations);
        network.add_gradient(&position, activations, &guess, &target, &mut gradient);
        let mut checked = 0;
        for (row, at) in (0..=TOP).flat_map(|row| [(row, 3), (row, 40)]) {
            let weight = network.0[row].0[at];
            let [below, above] = [-2e-4, 2e-4].map(|nudge| {
                network.0[row].0[at] = weight + nudge;
                -network.evaluate(&position, activations)[seat.index()].ln()
            });
            network.0[row].0[at] = weight;
            let slope = gradient.0[row].0[at];
            assert!(((above - below) / 4e-4 - slope).abs() < 2e-3, "row {row}: {slope}");
            checked += usize::from(slope.abs() > 5e-3);
        }
        assert!(checked > 30, "{checked}");
    }

    #[test]
    fn weights_read_back_as_written() {
        let bytes = Network::trained().to_bytes();
        assert_eq!(bytes, include_bytes!("weights.bin"));
        assert!(Network::from_bytes(&bytes[1..]).unwrap_err().to_string().contains("bytes"));
    }
}
