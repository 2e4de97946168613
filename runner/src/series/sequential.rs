//! Decides which of two agents is stronger, looking after every deal.
//!
//! A usual interval is wrong when one stops as soon as it looks good. So each claim about the first
//! agent's true score is tested by an e-process: a wealth that starts at 1 and is bet against the
//! claim on each deal. If the claim is true the bets are at best fair, and by Ville's inequality the
//! chance that the wealth *ever* reaches 40 is at most 1 in 40.
//! This asks nothing of how the scores are spread.

use serde::Serialize;

/// Each agent is wrongly called stronger at most one time in this many.
const SURE_OF_STRONGER: f64 = 40.0;
/// Agents that differ by the margin or more are called even at most one time in this many.
const SURE_OF_EVEN: f64 = 20.0;
/// The best stake depends on the gap, which is not known, so the wealth is split among these.
const STAKES: [f64; 6] = [0.03, 0.08, 0.18, 0.35, 0.6, 0.9];

/// What the sequential test found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    /// The first agent is stronger.
    First,
    /// The second is.
    Second,
    /// Each one's true score is within the margin of a half.
    Even,
    /// The games ran out first.
    Undecided,
}

/// Bets that a score from 0 to 1 is, in the mean, above `par`.
struct EProcess {
    par: f64,
    /// The logarithm of the wealth for each stake.
    log_wealths: [f64; STAKES.len()],
    peak_wealth: f64,
}

impl EProcess {
    fn new(par: f64) -> Self {
        Self { par, log_wealths: [0.0; STAKES.len()], peak_wealth: 1.0 }
    }

    fn bet(&mut self, score: f64) {
        for (log_wealth, stake) in self.log_wealths.iter_mut().zip(STAKES) {
            *log_wealth += (stake * (score / self.par - 1.0)).ln_1p();
        }
        let total = self.log_wealths.iter().map(|log_wealth| log_wealth.exp()).sum::<f64>()
            / STAKES.len() as f64;
        self.peak_wealth = self.peak_wealth.max(total);
    }
}

pub(super) struct SequentialTest {
    /// For each agent: that it scores over a half, and that it is not behind by the margin.
    processes: [[EProcess; 2]; 2],
}

impl SequentialTest {
    /// `margin` is a share of the win, under a half.
    pub(super) fn new(margin: f64) -> Self {
        Self { processes: [(); 2].map(|()| [EProcess::new(0.5), EProcess::new(0.5 - margin)]) }
    }

    /// Takes the first agent's mean score on one more deal.
    pub(super) fn add(&mut self, score: f64) -> Decision {
        for (processes, score) in self.processes.iter_mut().zip([score, 1.0 - score]) {
            for process in processes {
                process.bet(score);
            }
        }
        let [[first_ahead, first_level], [second_ahead, second_level]] = &self.processes;
        if first_ahead.peak_wealth >= SURE_OF_STRONGER {
            Decision::First
        } else if second_ahead.peak_wealth >= SURE_OF_STRONGER {
            Decision::Second
        } else if first_level.peak_wealth.min(second_level.peak_wealth) >= SURE_OF_EVEN {
            Decision::Even
        } else {
            Decision::Undecided
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::Decision::*;
    use super::*;

    /// The decision, and how many games it took.
    fn run(mut deal: impl FnMut() -> f64) -> (Decision, usize) {
        let mut test = SequentialTest::new(0.05);
        (1..).map(|deals| (test.add(deal()), 2 * deals)).find(|run| run.0 != Undecided).unwrap()
    }

    #[test]
    fn it_ends_when_every_deal_is_the_same() {
        assert_eq!(run(|| 1.0), (First, 18));
        assert_eq!(run(|| 0.0), (Second, 18));
        assert_eq!(run(|| 0.5), (Even, 94));
    }

    /// With `--nocapture` this prints the table in `docs/students/reference/matches.md`.
    #[test]
    fn it_keeps_its_error_rates() {
        let rng = &mut StdRng::seed_from_u64(1);
        for truth in [0.5, 0.55, 0.6, 0.75] {
            let mut deal = || (0..2).filter(|_| rng.random_bool(truth)).count() as f64 / 2.0;
            let mut runs: Vec<_> = (0..1000).map(|_| run(&mut deal)).collect();
            runs.sort_by_key(|run| run.1);
            let [first, second, even] = [First, Second, Even]
                .map(|decision| runs.iter().filter(|run| run.0 == decision).count());
            println!(
                "{truth}: {first} first, {second} second, {even} even; median {}",
                runs[500].1
            );
            assert!(second <= 25 && if truth == 0.5 { first <= 25 } else { even <= 50 }, "{truth}");
        }
    }
}
