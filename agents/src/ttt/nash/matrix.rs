//! Zero-sum games in which both sides choose at once, solved by linear programs.

use microlp::{ComparisonOp, OptimizationDirection, Problem, Variable};

/// Differences below this are the solver's rounding.
pub(super) const TOLERANCE: f64 = 1e-7;

/// My payoff for each of my choices, a row each, against each of the other side's.
pub(super) struct Matrix(pub(super) Vec<Vec<f64>>);

impl Matrix {
    /// What I can be sure of on average, with my best mix. `None` if the solver breaks down.
    pub(super) fn value(&self) -> Option<f64> {
        let worst = |row: &Vec<f64>| row.iter().copied().fold(f64::MAX, f64::min);
        let best = |col| self.0.iter().map(|row: &Vec<f64>| row[col]).fold(f64::MIN, f64::max);
        let floor = self.0.iter().map(worst).fold(f64::MIN, f64::max);
        // At a saddle point neither side needs to mix.
        if (0..self.0[0].len()).any(|col| best(col) <= floor + TOLERANCE) {
            return Some(floor);
        }
        let (problem, _) = self.program(|_| 0.0, (1.0, floor));
        Some(problem.solve().ok()?.into_solution().ok()?.objective())
    }

    /// The chance of each row in a mix that is sure of `value`. Of those, it is the one that does
    /// best against an opponent who picks at random.
    pub(super) fn strategy(&self, value: f64) -> Option<Vec<f64>> {
        let (problem, chances) = self.program(|row| row.iter().sum(), (0.0, value - TOLERANCE));
        let solution = problem.solve().ok()?.into_solution().ok()?;
        Some(chances.iter().map(|&chance| solution.var_value(chance).max(0.0)).collect())
    }

    /// Chances that add up to 1, and a payoff that they are sure of against every column.
    /// `gain` is what each chance adds to the objective, and `sure` is the payoff's gain and its least value.
    fn program(&self, gain: impl Fn(&[f64]) -> f64, sure: (f64, f64)) -> (Problem, Vec<Variable>) {
        let mut problem = Problem::new(OptimizationDirection::Maximize);
        let chances: Vec<Variable> =
            self.0.iter().map(|row| problem.add_var(gain(row), (0.0, 1.0))).collect();
        let payoff = problem.add_var(sure.0, (sure.1, f64::INFINITY));
        problem.add_constraint(chances.iter().map(|&chance| (chance, 1.0)), ComparisonOp::Eq, 1.0);
        for col in 0..self.0[0].len() {
            let terms = chances.iter().zip(&self.0).map(|(&chance, row)| (chance, row[col]));
            problem.add_constraint(terms.chain([(payoff, -1.0)]), ComparisonOp::Ge, 0.0);
        }
        (problem, chances)
    }
}

#[test]
fn a_game_with_no_saddle_point_is_mixed() {
    // Each column pays 1/7 against 3/7 of the first row and 4/7 of the second.
    let matrix = Matrix(vec![vec![3.0, -1.0], vec![-2.0, 1.0]]);
    let value = matrix.value().unwrap();
    assert!((value - 1.0 / 7.0).abs() < 1e-6);
    assert!((matrix.strategy(value).unwrap()[0] - 3.0 / 7.0).abs() < 1e-6);
}
