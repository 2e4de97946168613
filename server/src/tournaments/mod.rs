//! Running tournaments. Each has a director: a task that owns its state and starts its matches.

mod absence;
mod admin;
mod command;
mod director;
mod host_faults;
mod hosted;
mod jobs;
mod ladder;
mod live;
mod match_requests;
mod result_queue;
mod student;

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;
use turnstone_agents::Catalog;

use crate::lobby::Lobbies;
use crate::matches::MatchRunner;
use crate::runtime::{LowPriorityPool, RngSource, Shutdown};
use crate::session::SessionRegistry;
use crate::store::Store;
use crate::workers::WorkerPool;
pub use admin::Admin;
pub use command::ApiError;
pub(crate) use command::{Overview, View};
use student::Receipts;
pub(crate) use student::Student;

pub(crate) struct DirectorContext {
    pub(crate) lobbies: Arc<Lobbies>,
    pub(crate) sessions: Arc<SessionRegistry>,
    pub(crate) runner: Arc<MatchRunner>,
    pub(crate) workers: Arc<WorkerPool>,
    pub(crate) store: Store,
    pub(crate) catalog: Arc<Catalog>,
    /// Draws up schedules and exports.
    pub(crate) schedule_pool: LowPriorityPool,
    /// Fits the ladders' ratings.
    pub(crate) rating_pool: LowPriorityPool,
    pub(crate) receipts: Receipts,
    /// Held while an upload is unpacked and stored, so that only one is in memory, and they keep their order.
    pub(crate) upload_turn: tokio::sync::Mutex<()>,
    pub(crate) rngs: RngSource,
    pub(crate) shutdown: Shutdown,
}

#[derive(Clone, Copy, Default)]
struct Stopwatch {
    /// The time up to `running_since`.
    earlier: Duration,
    running_since: Option<Instant>,
}

impl Stopwatch {
    fn stopped_at(elapsed: Duration) -> Self {
        Self { earlier: elapsed, running_since: None }
    }

    fn is_running(&self) -> bool {
        self.running_since.is_some()
    }

    fn set_running(&mut self, is_running: bool) {
        if is_running != self.is_running() {
            self.earlier = self.elapsed();
            self.running_since = is_running.then(Instant::now);
        }
    }

    fn elapsed(&self) -> Duration {
        self.earlier + self.running_since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    /// Whether it has been started, and shows `time` or more.
    fn has_reached(&self, time: Duration) -> bool {
        (self.is_running() || !self.earlier.is_zero()) && self.elapsed() >= time
    }

    /// When it will show `time`, or did, if it is running.
    fn reaches(&self, time: Duration) -> Option<Instant> {
        self.running_since.map(|since| since + time.saturating_sub(self.earlier))
    }
}
