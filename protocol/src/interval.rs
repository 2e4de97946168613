//! The 95% interval of a mean score.

/// The normal quantile that leaves 2.5% on each side.
pub const Z: f64 = 1.959_964;

/// The interval for the mean of `samples`, each of which is the mean score in `games` games.
///
/// This is Agresti and Coull's interval, for scores that may be fractions: about two good samples and
/// two bad ones are added before the variance is taken, so it keeps a width when every sample is the
/// same. They are two wins above and below the mean. In a duel, that is all won and all lost.
pub fn interval(samples: &[f64], games: usize) -> (f64, f64) {
    interval_with_repeats(samples, games, samples.len())
}

/// [`interval`], where only `distinct` of the samples are not repeats of another.
pub fn interval_with_repeats(samples: &[f64], games: usize, distinct: usize) -> (f64, f64) {
    let weight = distinct as f64 / samples.len().max(1) as f64;
    let added = Z * Z / 2.0;
    let swing = 2.0 / games as f64;
    let plain = samples.iter().sum::<f64>() / samples.len().max(1) as f64;
    let extremes = [plain - swing, plain + swing].map(|sample| (sample.clamp(0.0, 1.0), added));
    let weighted = samples.iter().map(|&sample| (sample, weight)).chain(extremes);
    let count = distinct as f64 + 2.0 * added;
    let moment =
        |power| weighted.clone().map(|(x, weight)| weight * x.powi(power)).sum::<f64>() / count;
    let margin = Z * ((moment(2) - moment(1).powi(2)) / count).sqrt();
    ((moment(1) - margin).max(0.0), (moment(1) + margin).min(1.0))
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;

    #[test]
    fn equal_samples_keep_a_width() {
        let rounded =
            |score| <[f64; 2]>::from(interval(&[score; 10], 2)).map(|x| (100.0 * x).round());
        assert_eq!(rounded(1.0), [68.0, 100.0]);
        assert_eq!(rounded(0.0), [0.0, 32.0]);
        assert_eq!(rounded(0.5), [36.0, 64.0]);
    }

    #[test]
    fn it_holds_the_true_mean_about_19_times_in_20() {
        let rng = &mut StdRng::seed_from_u64(1);
        for (truth, games) in [(0.1, 1), (0.5, 2), (0.97, 2), (0.15, 8)] {
            let holds = |_: &i32| {
                let deal =
                    |_| (0..games).filter(|_| rng.random_bool(truth)).count() as f64 / games as f64;
                let samples: Vec<f64> = (0..100).map(deal).collect();
                let (low, high) = interval(&samples, games);
                (low..=high).contains(&truth)
            };
            let held = (0..1000).filter(holds).count();
            assert!((930..=995).contains(&held), "{truth}: {held} of 1000");
        }
    }
}
