//! The network, which is the same for each seat:
//!
//! 1. Each of the seat's facts has a row of 128 weights, and the rows are summed.
//! 2. The sums make 64 pairs of an *amount* and a *gate*, and their products are the seat's *summary*. A
//!    product lets one fact say how much another matters.
//! 3. Its summary, those of its two nearest rivals and the mean of the whole table go through a layer of 32, and
//!    then to one number, its strength.
//! 4. A softmax over the strengths of the seats that are in gives their shares of the win.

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

const WIDTH: usize = 128;
const PAIRS: usize = WIDTH / 2;
/// After a row for each fact comes a row for each number of a summary. It has four parts, which feed the second layer of the
/// seat itself, of any seat whose first rival this is, of any whose second rival it is, and of the whole table.
const MIXING: usize = FEATURES;
const PARTS: usize = 4;
const TABLE: usize = PARTS - 1;
const PART: usize = WIDTH / PARTS;
/// The last row has the second layer's biases in its first part, and its weights in the strength in the next.
const TOP: usize = MIXING + PAIRS;

type Row = weights::Row<WIDTH>;
type Summary = weights::Row<PAIRS>;
type Part = weights::Row<PART>;
type Weights = weights::Weights<WIDTH>;

impl Row {
    #[inline(always)]
    fn parts(&self) -> [Part; PARTS] {
        std::array::from_fn(|part| weights::Row(self.0.as_chunks().0[part]))
    }

    #[inline(always)]
    fn from_parts(parts: [Part; PARTS]) -> Self {
        let mut row = Self::ZERO;
        row.0.as_chunks_mut().0.copy_from_slice(&parts.map(|part| part.0));
        row
    }
}

#[derive(Clone)]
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
    rivals: [usize; 2],
    /// In units of [`SMALL_UNIT`]. An amount is not negative, and a gate is from 0 to 1.
    amounts: [i16; PAIRS],
    gates: [i16; PAIRS],
    summary: Summary,
    mixed: Row,
    second: Part,
}

impl Default for Activations {
    fn default() -> Self {
        let seats = std::array::from_fn(|_| SeatActivations {
            facts: NO_FACTS,
            fact_count: 0,
            rivals: [0; 2],
            amounts: [0; PAIRS],
            gates: [0; PAIRS],
            summary: Summary::ZERO,
            mixed: Row::ZERO,
            second: Part::ZERO,
        });
        Self { reachability: Reachability::new(), seats }
    }
}

impl SeatActivations {
    #[inline(always)]
    fn facts(&self) -> impl Iterator<Item = usize> {
        self.facts[..self.fact_count].iter().map(|&fact| fact.into())
    }

    /// The seats that feed the second layer of this one, which is the `order`-th to move.
    #[inline(always)]
    fn sources(&self, order: usize) -> [usize; TABLE] {
        [order, self.rivals[0], self.rivals[1]]
    }

    /// Works out all that depends on this seat's facts alone.
    #[inline(always)]
    fn summarise(&mut self, network: &Network) {
        let mut sums = SmallRow::ZERO;
        for fact in self.facts() {
            sums.add(&network.fact_rows[fact]);
        }
        const ONE: i16 = (1.0 / SMALL_UNIT) as i16;
        let mut summary = Summary::ZERO;
        for index in 0..PAIRS {
            self.amounts[index] = sums.0[index].max(0);
            self.gates[index] = sums.0[PAIRS + index].clamp(0, ONE);
        }
        for index in 0..PAIRS {
            let product = i32::from(self.amounts[index]) * i32::from(self.gates[index]);
            summary.0[index] = product as f32 * (SMALL_UNIT * SMALL_UNIT);
        }
        self.summary = summary;
        let mut mixed = Row::ZERO;
        for index in bits(self.summary.positive()) {
            mixed.add(self.summary.0[index], &network.weights.0[MIXING + index]);
        }
        self.mixed = mixed;
    }
}

impl Network {
    pub fn new(weights: Weights) -> Self {
        let fact_rows = small_rows(&weights.0[..MIXING]);
        Self { weights, fact_rows }
    }

    pub fn weights(&self) -> &Weights {
        &self.weights
    }

    /// Lets a step of training change the weights.
    pub fn change(&mut self, step: impl FnOnce(&mut Weights)) {
        step(&mut self.weights);
        self.fact_rows = small_rows(&self.weights.0[..MIXING]);
    }

    /// The weights that come with the crate.
    pub fn trained() -> Arc<Self> {
        static TRAINED: LazyLock<Arc<Network>> = LazyLock::new(|| {
            Arc::new(Network::from_bytes(include_bytes!("weights.bin")).expect("the weights fit"))
        });
        Arc::clone(&TRAINED)
    }

    pub fn untrained(rng: &mut impl Rng) -> Self {
        Self::new(Weights::random(FEATURES, PAIRS + 1, rng))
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
    /// [`Network::evaluate`] has just made of this position. Gives that cross-entropy.
    pub fn add_gradient(
        &self,
        position: &Position,
        activations: &Activations,
        guess: &Shares,
        target: &Shares,
        gradient: &mut Weights,
    ) -> f32 {
        let round = &position.state.round;
        if round.winners.is_some() {
            return 0.0;
        }
        let errors: Vec<f32> =
            round.alive.from(round.mover()).map(|seat| guess[seat] - target[seat]).collect();
        backward(&self.weights, &activations.seats[..errors.len()], &errors, gradient);
        round.alive.iter().map(|seat| -target[seat] * guess[seat].max(1e-9).ln()).sum()
    }
}

// These are compiled several times, and a processor with wide vectors picks a fast copy when it runs.
// The arithmetic is the same in all, and so are the results.

#[multiversion(targets(
    "x86_64+avx512bw+avx512vl+bmi1+bmi2+popcnt",
    "x86_64+avx2+bmi1+bmi2+popcnt"
))]
fn forward(network: &Network, position: &mut Position, activations: &mut Activations) -> Shares {
    position.window.refresh(&position.board, position.state.open);
    let Activations { reachability, seats } = activations;
    reachability.measure(position);
    let seats = &mut seats[..reachability.stones().len()];
    for (order, seat) in seats.iter_mut().enumerate() {
        let mut facts = Facts::new(&mut seat.facts);
        seat.rivals = describe(position, reachability, order, &mut facts);
        seat.fact_count = facts.len();
    }
    let [biases, top, ..] = network.weights.0[TOP].parts();
    let mut table = Part::ZERO;
    for seat in seats.iter_mut() {
        seat.summarise(network);
        table.add(1.0, &seat.mixed.parts()[TABLE]);
    }
    let mut shares = [0.0; MAX_SEATS];
    let mut total = 0.0;
    for (order, stone) in reachability.stones().iter().enumerate() {
        let mut second = biases;
        second.add(1.0 / seats.len() as f32, &table);
        for (part, source) in seats[order].sources(order).into_iter().enumerate() {
            second.add(1.0, &seats[source].mixed.parts()[part]);
        }
        seats[order].second.0 = second.0.map(|number| number.max(0.0));
        shares[stone.seat] = seats[order].second.dot(&top).clamp(-30.0, 30.0).exp();
        total += shares[stone.seat];
    }
    shares.map(|share| share / total)
}

#[multiversion(targets(
    "x86_64+avx512bw+avx512vl+bmi1+bmi2+popcnt",
    "x86_64+avx2+bmi1+bmi2+popcnt"
))]
fn backward(weights: &Weights, seats: &[SeatActivations], errors: &[f32], gradient: &mut Weights) {
    let [_, top, ..] = weights.0[TOP].parts();
    let mut mixed_slopes = [[Part::ZERO; PARTS]; MAX_SEATS];
    let (mut bias_slope, mut top_slope) = (Part::ZERO, Part::ZERO);
    for (order, (seat, &error)) in seats.iter().zip(errors).enumerate() {
        let mut slope = Part::ZERO;
        for index in 0..PART {
            slope.0[index] = f32::from(seat.second.0[index] > 0.0) * top.0[index];
        }
        top_slope.add(error, &seat.second);
        bias_slope.add(error, &slope);
        for (part, source) in seat.sources(order).into_iter().enumerate() {
            mixed_slopes[source][part].add(error, &slope);
        }
    }
    gradient.0[TOP].add(1.0, &Row::from_parts([bias_slope, top_slope, Part::ZERO, Part::ZERO]));
    for (seat, mut mixed_slope) in seats.iter().zip(mixed_slopes) {
        mixed_slope[TABLE].add(1.0 / seats.len() as f32, &bias_slope);
        let mixed_slope = Row::from_parts(mixed_slope);
        let mut sum_slope = Row::ZERO;
        for index in bits(seat.summary.positive()) {
            gradient.0[MIXING + index].add(seat.summary.0[index], &mixed_slope);
            let slope = mixed_slope.dot(&weights.0[MIXING + index]);
            let [amount, gate] =
                [seat.amounts[index], seat.gates[index]].map(|small| f32::from(small) * SMALL_UNIT);
            sum_slope.0[index] = slope * gate;
            sum_slope.0[PAIRS + index] = slope * amount * f32::from(gate < 1.0);
        }
        for fact in seat.facts() {
            gradient.0[fact].add(1.0, &sum_slope);
        }
    }
}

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
        let loss = |shares: &Shares| -shares[seat.index()].ln();
        let mut checked = 0;
        let facts: Vec<usize> = activations.seats[0].facts().chain([0]).collect();
        for (row, at) in facts
            .into_iter()
            .chain(MIXING..=TOP)
            .flat_map(|row| [3, 40, 67, 104].map(|at| (row, at)))
        {
            let sides = [-SMALL_UNIT, SMALL_UNIT].map(|nudge| {
                let mut weights = network.weights.clone();
                weights.0[row].0[at] += nudge;
                let nudged = Network::new(weights).evaluate(&mut position, activations);
                (loss(&nudged) - loss(&guess)) / nudge
            });
            // The loss has a corner wherever a number is clamped, and one of the nudges may pass it.
            let slope = gradient.0[row].0[at];
            assert!(
                sides.iter().any(|side| (side - slope).abs() < 2e-3),
                "row {row}: {slope} is not in {sides:?}"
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
