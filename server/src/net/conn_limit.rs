//! Limits how many connections of one kind are open: those yet to say `hello`, or those on the web port.
//!
//! At the limit, the oldest connection is evicted. Refusing the newest instead would let a crowd of
//! idle sockets keep an entrant out.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

/// Hands out a limited number of permits. Clones share them.
#[derive(Clone)]
pub(crate) struct ConnectionLimiter(Arc<Inner>);

struct Inner {
    limit: usize,
    stopping: CancellationToken,
    permits: Mutex<Permits>,
}

#[derive(Default)]
struct Permits {
    next_number: u64,
    /// The `revoked` token of each permit that is held, by the permit's number, so oldest first.
    held: BTreeMap<u64, CancellationToken>,
}

/// One connection's right to stay open. Dropping it makes room for another.
pub(crate) struct ConnectionPermit {
    limiter: ConnectionLimiter,
    number: u64,
    /// Cancelled when the connection is evicted, or the server stops.
    pub(crate) revoked: CancellationToken,
}

impl ConnectionLimiter {
    pub(crate) fn new(limit: usize, stopping: &CancellationToken) -> Self {
        Self(Arc::new(Inner { limit, stopping: stopping.clone(), permits: Mutex::default() }))
    }

    pub(crate) fn len(&self) -> usize {
        self.0.permits.lock().held.len()
    }

    /// Gives a permit at once, evicting the oldest connection if there is no room.
    pub(crate) fn acquire(&self) -> ConnectionPermit {
        if self.len() >= self.0.limit {
            self.evict_oldest();
        }
        let revoked = self.0.stopping.child_token();
        let mut permits = self.0.permits.lock();
        let number = permits.next_number;
        permits.next_number += 1;
        permits.held.insert(number, revoked.clone());
        ConnectionPermit { limiter: self.clone(), number, revoked }
    }

    pub(crate) fn evict_oldest(&self) {
        let oldest = self.0.permits.lock().held.pop_first();
        if let Some((_, revoked)) = oldest {
            revoked.cancel();
        }
    }
}

impl Drop for ConnectionPermit {
    fn drop(&mut self) {
        self.limiter.0.permits.lock().held.remove(&self.number);
    }
}
