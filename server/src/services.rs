//! What the server needs from its host.

use std::sync::Arc;
use std::time::Duration;

use turnstone_protocol::Record;

use crate::{Feed, Tls};

/// The parts that the host supplies.
#[derive(Clone)]
#[non_exhaustive]
pub struct Services {
    /// The house bots.
    pub house: Arc<dyn House>,
    /// Where finished matches go.
    pub archive: Option<Arc<dyn Archive>>,
    /// Who watches live matches.
    pub audience: Option<Arc<dyn Audience>>,
    /// If set, both ports speak TLS and nothing else.
    pub tls: Option<Tls>,
    /// The zips that the web port offers, by file name.
    pub starters: Vec<(String, Vec<u8>)>,
}

impl Services {
    /// These house bots, and nothing else.
    pub fn new(house: Arc<dyn House>) -> Self {
        Self { house, archive: None, audience: None, tls: None, starters: Vec::new() }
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

/// Keeps finished matches.
pub trait Archive: Send + Sync {
    /// Keeps a record, on a thread where it may block. No `end` is sent until this returns.
    fn keep(&self, record: &Record) -> std::io::Result<()>;
}

/// Watches live matches.
pub trait Audience: Send + Sync {
    /// Is given each match's feed as it begins. It must not block.
    fn opened(&self, feed: Feed);
}
