//! Plumbing that every other part uses: shutdown, timers, threads, random numbers and metrics.

mod metrics;
mod pool;
mod random;
mod shutdown;
mod timer;

pub(crate) use self::metrics::{GaugeGuard, LatencyRecorder, Metrics};
pub(crate) use self::pool::{LowPriorityPool, PoolError, PoolPermit, spawn_low_priority};
pub(crate) use self::random::RngSource;
pub(crate) use self::shutdown::Shutdown;
pub(crate) use self::timer::{LazyTimer, now_ms, simulate_wall_clock};
