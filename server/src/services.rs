//! Everything that the host passes to a new server, apart from its settings.

use std::path::PathBuf;
use std::sync::Arc;

use turnstone_agents::Catalog;
use turnstone_course::Assignment;

use crate::matches::FeedObserver;
use crate::net::Tls;
use crate::store::Store;
use crate::workers::LocalWorkers;

/// The parts that the host supplies.
#[derive(Clone)]

pub struct Services {
    /// The games, the house bots, and the judges that review matches.
    pub catalog: Arc<Catalog>,
    /// Where matches and tournaments are kept.
    pub store: Store,
    /// The token of the admin API, which is closed without one.
    pub admin_token: Option<String>,
    /// For tests: is given each match's feed as it begins. It must not block.
    pub feed_observer: Option<FeedObserver>,
    /// For tests on a simulated clock: no thread is used, and every deal and schedule comes from this seed.
    pub simulation: Option<u64>,
    /// If set, both ports speak TLS and nothing else.
    pub tls: Option<Tls>,
    /// Whether only this machine and its containers can reach the two ports, so that tokens need no TLS.
    pub has_private_ports: bool,
    /// If set, no tournament moves on by itself: nothing is built, played or scheduled, and no deadline passes.
    pub is_idle: bool,
    /// The zips that the web port offers, by file name.
    pub starters: Vec<(String, Vec<u8>)>,
    /// The file of the running program, which the web port offers.
    pub program: Option<PathBuf>,
    /// A folder whose files the web port offers too.
    pub downloads: Option<PathBuf>,
    /// The manual's files, each by its path in the repository. Its Markdown is trusted.
    pub manual: &'static [(&'static str, &'static [u8])],
    /// The workers that the server starts for hosted tournaments. By default there are none.
    pub workers: Option<LocalWorkers>,
    /// The token with which other workers connect. Without one, none can.
    pub worker_token: Option<String>,
    /// Says what the starter and other known agents would earn, for the console's check of a new assignment. It may block.
    pub calibrate: fn(&Assignment) -> Vec<String>,
}

impl Services {
    /// This catalog, this store, and nothing else.
    pub fn new(catalog: Catalog, store: Store) -> Self {
        Self {
            catalog: Arc::new(catalog),
            store,
            admin_token: None,
            feed_observer: None,
            simulation: None,
            tls: None,
            has_private_ports: false,
            is_idle: false,
            starters: Vec::new(),
            program: None,
            downloads: None,
            manual: &[],
            workers: None,
            worker_token: None,
            calibrate: |_| Vec::new(),
        }
    }
}
