//! The server's own figures.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use serde_json::{Value, json};
use turnstone_protocol::{Fault, Record};

/// Delays are counted in this many bands for each doubling, so a percentile is within 9%.
const BANDS_PER_DOUBLING: f64 = 8.0;
const BANDS: usize = 256;

/// How many there are of something now.
#[derive(Default)]
pub(crate) struct Gauge(Arc<AtomicUsize>);

/// Counts as one until it is dropped.
pub(crate) struct GaugeGuard(Arc<AtomicUsize>);

impl Gauge {
    pub(crate) fn add(&self) -> GaugeGuard {
        self.0.fetch_add(1, Relaxed);
        GaugeGuard(Arc::clone(&self.0))
    }

    pub(crate) fn get(&self) -> usize {
        self.0.load(Relaxed)
    }
}

impl Drop for GaugeGuard {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

#[derive(Default)]
pub(crate) struct Metrics {
    /// Agents' connections that have been welcomed.
    pub(crate) connections: Gauge,
    pub(crate) bots: Gauge,
    /// The matches that are worth waiting for: all but the demo's.
    pub(crate) active_matches: Gauge,
    pub(crate) finished: AtomicU64,
    pub(crate) void: AtomicU64,
    pub(crate) refused: AtomicU64,
    faults: Mutex<BTreeMap<Fault, u64>>,
    pub(crate) latency: LatencyHistogram,
}

pub(crate) struct LatencyHistogram([AtomicU64; BANDS]);

impl Metrics {
    pub(crate) fn count(&self, record: &Record) {
        self.finished.fetch_add(1, Relaxed);
        for fault in record.results.iter().filter_map(|result| result.fault) {
            *self
                .faults
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .entry(fault)
                .or_default() += 1;
        }
    }

    pub(crate) fn faults(&self) -> BTreeMap<Fault, u64> {
        self.faults.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

impl Default for LatencyHistogram {
    fn default() -> Self {
        Self(std::array::from_fn(|_| AtomicU64::new(0)))
    }
}

impl LatencyHistogram {
    pub(crate) fn add(&self, delay: Duration) {
        let band = (BANDS_PER_DOUBLING * (delay.as_secs_f64() * 1e6).log2()).ceil() as usize;
        self.0[band.min(BANDS - 1)].fetch_add(1, Relaxed);
    }

    /// Each figure is the top of its band, in milliseconds.
    pub(crate) fn summary(&self) -> Value {
        let counts = self.0.each_ref().map(|count| count.load(Relaxed));
        let total: u64 = counts.iter().sum();
        let at = |share: f64| {
            let mut running = (0..BANDS).map(|band| counts[..=band].iter().sum::<u64>());
            let band = running.position(|sum| sum > 0 && sum as f64 >= share * total as f64)?;
            Some((band as f64 / BANDS_PER_DOUBLING).exp2().round() / 1000.0)
        };
        json!({"count": total, "p50": at(0.5), "p99": at(0.99), "max": at(1.0)})
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_within_a_band_and_never_too_low() {
        let delays = LatencyHistogram::default();
        assert_eq!(delays.summary()["p50"], Value::Null);
        (0..=1000).for_each(|ms| delays.add(Duration::from_millis(ms)));
        for (name, truth) in [("p50", 500.0), ("p99", 990.0), ("max", 1000.0)] {
            assert!((truth..1.091 * truth).contains(&delays.summary()[name].as_f64().unwrap()));
        }
    }
}
