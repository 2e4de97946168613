//! What the server needs from its host.

use std::sync::Arc;
use std::time::Duration;

use turnstone_protocol::{Record, Seat};

use crate::{Feed, Store, Tls};

/// The parts that the host supplies.
#[derive(Clone)]
#[non_exhaustive]
pub struct Services {
    /// The house bots.
    pub house: Arc<dyn House>,
    /// Where matches and tournaments are kept.
    pub store: Store,
    /// The token of the admin API, which is closed without one.
    pub admin_token: Option<String>,
    /// What the button on a replay asks.
    pub reviewer: Option<Arc<dyn Reviewer>>,
    #[doc(hidden)]
    pub feed_observer: Option<Arc<dyn FeedObserver>>,
    /// For tests on a simulated clock: no thread is used, and every deal and schedule comes from this seed.
    #[doc(hidden)]
    pub simulation: Option<u64>,
    /// If set, both ports speak TLS and nothing else.
    pub tls: Option<Tls>,
    /// The zips that the web port offers, by file name.
    pub starters: Vec<(String, Vec<u8>)>,
}

impl Services {
    /// These house bots, this store, and nothing else.
    pub fn new(house: Arc<dyn House>, store: Store) -> Self {
        Self {
            house,
            store,
            admin_token: None,
            reviewer: None,
            feed_observer: None,
            simulation: None,
            tls: None,
            starters: Vec::new(),
        }
    }
}

/// Supplies house bots.
pub trait House: Send + Sync {
    /// The bots that play `game`.
    fn bots(&self, game: &str) -> Vec<String>;

    /// One of [`House::bots`], for one match. It should answer each request within about `think`.
    fn hire(&self, name: &str, think: Duration, seed: u64) -> Option<Box<dyn Bot>>;
}

/// A house bot. It gets the lines that an agent would, on a thread where it may block.
pub trait Bot: Send {
    /// Takes a line, and gives the reply if the line is a request. An error voids the match.
    fn hear(&mut self, line: &str) -> Result<Option<String>, String>;
}

/// Judges the moves of a finished match.
pub trait Reviewer: Send + Sync {
    /// Gives one seat's review as JSON, in a bounded time, on a thread where it may block.
    fn review(&self, record: &Record, seat: Seat) -> Result<String, String>;
}

/// Watches every match, for tests.
#[doc(hidden)]
pub trait FeedObserver: Send + Sync {
    /// Is given each match's feed as it begins. It must not block.
    fn opened(&self, feed: Feed);
}
