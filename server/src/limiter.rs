//! Room for connections of which nothing is known yet.
//!
//! When it is full, the one that has been there longest must go. Refusing the newest instead would
//! let a crowd of idle sockets keep an entrant out.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio_util::sync::CancellationToken;

#[derive(Clone)]
pub(crate) struct ConnectionLimiter(Arc<Inner>);

struct Inner {
    size: usize,
    stop: CancellationToken,
    /// How many have ever come, and those still here by their number.
    guests: Mutex<(u64, BTreeMap<u64, CancellationToken>)>,
}

/// One connection's place, until it is dropped.
pub(crate) struct ConnectionPermit {
    limiter: ConnectionLimiter,
    number: u64,
    /// Cancelled when the place is taken away, or the server stops.
    pub(crate) lost: CancellationToken,
}

impl ConnectionLimiter {
    pub(crate) fn new(size: usize, stop: &CancellationToken) -> Self {
        Self(Arc::new(Inner { size, stop: stop.clone(), guests: Mutex::default() }))
    }

    fn guests(&self) -> MutexGuard<'_, (u64, BTreeMap<u64, CancellationToken>)> {
        self.0.guests.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn len(&self) -> usize {
        self.guests().1.len()
    }

    pub(crate) fn enter(&self) -> ConnectionPermit {
        if self.len() >= self.0.size {
            self.evict_oldest();
        }
        let (lost, mut guests) = (self.0.stop.child_token(), self.guests());
        let number = guests.0;
        guests.0 += 1;
        guests.1.insert(number, lost.clone());
        ConnectionPermit { limiter: self.clone(), number, lost }
    }

    pub(crate) fn evict_oldest(&self) {
        let oldest = self.guests().1.pop_first();
        oldest.into_iter().for_each(|(_, lost)| lost.cancel());
    }
}

impl Drop for ConnectionPermit {
    fn drop(&mut self) {
        self.limiter.guests().1.remove(&self.number);
    }
}
