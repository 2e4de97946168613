//! The network, which is the same for each seat:
//!
//! 1. Each of the seat's facts has a row of 64 weights. Their sum, less its negative part, is the
//!    seat's *summary*.
//! 2. Its summary and its rival's go through a layer of 32, and then to one number, its strength.
//! 3. A softmax over the strengths of the seats that are in gives their shares of the win.

use std::sync::{Arc, LazyLock};

use multiversion::multiversion;
use turnstone_sdk::rand::Rng;
use turnstone_sdk::tsuro::MAX_SEATS;

use super::facts::{FactList, Facts, NO_FACTS};
use super::features::{FEATURES, describe};
use super::reachability::Reachability;
use super::weights::{self, SMALL_UNIT, SmallRow, WeightsError, small_rows};
use crate::bits::bits;
use crate::tsuro::position::{Position, Shares};

type Row = weights::Row<WIDTH>;
type Weights = weights::Weights<WIDTH>;

pub struct Network {
    weights: Weights,
    fact_rows: Vec<SmallRow<WIDTH>>,
}

/// What one evaluation worked out, which training needs, and which the next one writes over.
pub struct Activations {
    reachability: Reachability,
    seats: [SeatActivations; MAX_SEATS],
}

struct SeatActivations {
    facts: FactList,
    fact_count: usize,
    rival: usize,
    summary: Row,
    mixed: Row,
    /// The second layer, lined up with its weights in the last row.
    second: Row,
}

impl Default for Activations {
    fn default() -> Self {
        let seats = std::array::from_fn(|_| SeatActivations {
            facts: NO_FACTS,
            fact_count: 0,
            rival: 0,
            summary: Row::ZERO,
            mixed: Row::ZERO,
            second: Row::ZERO,
        });
        Self { reachability: Reachability::new(), seats }
    }
}

impl SeatActivations {
    #[inline(always)]
    fn facts(&self) -> impl Iterator<Item = usize> {
        self.facts[..self.fact_count].iter().map(|&fact| fact.into())
    }
}

impl Network {
    pub fn new(weights: Weights) -> Self {
        let fact_rows = small_rows(&weights.0[..MIXING]);
        Self { weights, fact_rows }
    }

    pub fn into_weights(self) -> Weights {
        self.weights
    }

    /// The weights that come with the crate.
    pub fn trained() -> Arc<Self> {
        static TRAINED: LazyLock<Arc<Network>> = LazyLock::new(|| {
            Arc::new(Network::from_bytes(include_bytes!("weights.bin")).expect("the weights fit"))
        });
        Arc::clone(&TRAINED)
    }

    pub fn untrained(rng: &mut impl Rng) -> Self {
        Self::new(Weights::random(FEATURES, WIDTH + 1, rng))
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, WeightsError> {
        Weights::from_bytes(bytes, TOP + 1).map(Self::new)
    }

    /// Each seat's share of the win: exact if the game is over, and else the network's guess.
    pub fn evaluate(&self, position: &mut Position, activations: &mut Activations) -> Shares {
        match position.state.round.winners {
            Some(winners) => winners.shares(),
            None => forward(self, position, activations),
        }
    }

    /// Adds to `gradient` the slope of the cross-entropy between `target` and the `guess` that
    /// [`Network::evaluate`] has just made of this position.
    pub fn add_gradient(
        &self,
        position: &Position,
        activations: &Activations,
        guess: &Shares,
        target: &Shares,
        gradient: &mut Weights,
    ) {
        let seats = position.state.round.alive.from(position.mover());
        let errors: Vec<f32> = seats.map(|seat| guess[seat] - target[seat]).collect();
        backward(&self.weights, &activations.seats[..errors.len()], &errors, gradient);
    }
}

// These are compiled twice, and a processor with wide vectors picks the fast copy when it runs.
// The arithmetic is the same in both, and so are the results.

#[multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt"))]
fn forward(network: &Network, position: &mut Position, activations: &mut Activations) -> Shares {
    position.window.refresh(&position.board, position.state.open);
    let Activations { reachability, seats } = activations;
    reachability.measure(position);
    let seats = &mut seats[..reachability.stones().len()];
    for (order, seat) in seats.iter_mut().enumerate() {
        let mut facts = Facts::new(&mut seat.facts);
        seat.rival = describe(position, reachability, order, &mut facts);
        seat.fact_count = facts.len();
    }
    for seat in seats.iter_mut() {
        let mut sums = SmallRow::ZERO;
        for fact in seat.facts() {
            sums.add(&network.fact_rows[fact]);
        }
        for (number, sum) in seat.summary.0.iter_mut().zip(sums.0) {
            *number = f32::from(sum) * SMALL_UNIT;
        }
        let mut mixed = Row::ZERO;
        for index in bits(seat.summary.positive()) {
            mixed.add(seat.summary.0[index], &network.weights.0[MIXING + index]);
        }
        seat.mixed = mixed;
    }
    let top = &network.weights.0[TOP];
    let mut shares = [0.0; MAX_SEATS];
    let mut total = 0.0;
    for (order, stone) in reachability.stones().iter().enumerate() {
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
fn backward(weights: &Weights, seats: &[SeatActivations], errors: &[f32], gradient: &mut Weights) {
    let mut mixed_slopes = [Row::ZERO; MAX_SEATS];
    for (order, (seat, &error)) in seats.iter().zip(errors).enumerate() {
        gradient.0[TOP].add(error, &seat.second);
        for index in 0..HALF {
            let active = f32::from(seat.second.0[HALF + index] > 0.0);
            let slope = active * error * weights.0[TOP].0[HALF + index];
            gradient.0[TOP].0[index] += slope;
            mixed_slopes[order].0[index] += slope;
            mixed_slopes[seat.rival].0[HALF + index] += slope;
        }
    }
    for (seat, mixed_slope) in seats.iter().zip(&mixed_slopes) {
        let mut summary_slope = Row::ZERO;
        for index in bits(seat.summary.positive()) {
            gradient.0[MIXING + index].add(seat.summary.0[index], mixed_slope);
            summary_slope.0[index] = mixed_slope.dot(&weights.0[MIXING + index]);
        }
        for fact in seat.facts() {
            gradient.0[fact].add(1.0, &summary_slope);
        }
    }
}

pub(super) const WIDTH: usize = 64;
pub(super) const HALF: usize = WIDTH / 2;
/// After a row for each fact comes a row for each number of a summary. Its first half feeds the
/// seat's own second layer, and its other half that of any seat whose rival this is.
const MIXING: usize = FEATURES;
/// The last row has the second layer's biases, and then its weights in the strength.
const TOP: usize = MIXING + WIDTH;

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tsuro::fast::tests::random_game;
    use crate::tsuro::fast::{Deal, Deck};
    use turnstone_sdk::Game;
    use turnstone_sdk::rand::SeedableRng;
    use turnstone_sdk::rand::rngs::StdRng;

    #[test]
    fn the_gradient_is_the_slope_of_the_loss() {
        let (setup, turns) = random_game(6, 3, 1);
        let game = &turns[5].before;
        let seat = turns[5].seat;
        let deal = Deal::from_view(&Deck::new(&setup), &game.view(seat), seat.index());
        let mut position = Position::new(&deal, seat.index(), 2, [0.5; MAX_SEATS]);
        let network = Network::untrained(&mut StdRng::seed_from_u64(1));
        let mut gradient = Weights::zero(TOP + 1);
        let activations = &mut Activations::default();
        let mut target = [0.0; MAX_SEATS];
        target[seat.index()] = 1.0;
        let guess = network.evaluate(&mut position, activations);
        network.add_gradient(&position, activations, &guess, &target, &mut gradient);
        let mut checked = 0;
        let facts: Vec<usize> = activations.seats[0].facts().chain([0]).collect();
        for (row, at) in facts.into_iter().chain(MIXING..=TOP).flat_map(|row| [(row, 3), (row, 40)])
        {
            let [below, above] = [-SMALL_UNIT, SMALL_UNIT].map(|nudge| {
                let mut weights = network.weights.clone();
                weights.0[row].0[at] += nudge;
                -Network::new(weights).evaluate(&mut position, activations)[seat.index()].ln()
            });
            let slope = gradient.0[row].0[at];
            assert!(
                ((above - below) / (2.0 * SMALL_UNIT) - slope).abs() < 2e-3,
                "row {row}: {slope}"
            );
            checked += usize::from(slope.abs() > 5e-3);
        }
        assert!(checked > 30, "{checked}");
    }

    #[test]
    fn weights_read_back_as_written() {
        let bytes = include_bytes!("weights.bin");
        assert_eq!(Weights::from_bytes(bytes, TOP + 1).unwrap().to_bytes(), bytes);
        assert!(
            Weights::from_bytes(&bytes[1..], TOP + 1).unwrap_err().to_string().contains("bytes")
        );
    }
}
