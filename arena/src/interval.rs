//! The 95% interval of a mean score.

/// The normal quantile that leaves 2.5% on each side.
const Z: f64 = 1.959_964;

/// The interval for the mean of `samples`, each of which is 0 to 1.
///
/// This is Agresti and Coull's interval, for scores that may be fractions: about two wins and two
/// losses are added before the variance is taken. So it keeps a width when every sample is the same.
pub(crate) fn interval(samples: &[f64]) -> (f64, f64) {
    let added = Z * Z / 2.0;
    let count = samples.len() as f64 + 2.0 * added;
    let mean = (samples.iter().sum::<f64>() + added) / count;
    let mean_square = (samples.iter().map(|sample| sample * sample).sum::<f64>() + added) / count;
    let margin = Z * ((mean_square - mean * mean) / count).sqrt();
    ((mean - margin).max(0.0), (mean + margin).min(1.0))
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;

    #[test]
    fn equal_samples_keep_a_width() {
        let rounded = |score| <[f64; 2]>::from(interval(&[score; 10])).map(|x| (100.0 * x).round());
        assert_eq!(rounded(1.0), [68.0, 100.0]);
        assert_eq!(rounded(0.0), [0.0, 32.0]);
        assert_eq!(rounded(0.5), [36.0, 64.0]);
    }

    #[test]
    fn it_holds_the_true_mean_about_19_times_in_20() {
        let rng = &mut StdRng::seed_from_u64(1);
        for truth in [0.1, 0.5, 0.97] {
            let holds = |_: &i32| {
                let samples: Vec<f64> = (0..200).map(|_| rng.random_bool(truth).into()).collect();
                let (low, high) = interval(&samples);
                (low..=high).contains(&truth)
            };
            let held = (0..1000).filter(holds).count();
            assert!((930..=985).contains(&held), "{truth}: {held} of 1000");
        }
    }
}
