//! What anyone may know of the running matches.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::watch;
use tokio::time::Instant;
use turnstone_protocol::{Line, Plan};

use crate::web::RenderedFeed;

/// A match's public lines so far, and when the last came.
#[derive(Debug)]
pub(crate) struct Lines {
    pub(crate) all: Vec<Line>,
    pub(crate) latest: Instant,
}

/// What anyone may know of a running match, as JSON lines: `start`, the events, who has the `turn`, and `end`.
///
/// Each clone reads on from its own place, and a slow reader holds nobody up.
#[doc(hidden)]
#[derive(Clone)]
pub struct Feed {
    pub(crate) info: Arc<LiveMatchInfo>,
    pub(crate) lines: watch::Receiver<Lines>,
    read: usize,
}

/// What is on: the part of a plan that is no secret.
pub(crate) struct LiveMatchInfo {
    pub(crate) match_id: String,
    pub(crate) lobby: String,
    pub(crate) game: String,
    pub(crate) players: Vec<String>,
    pub(crate) started_ms: u64,
    /// The lines as pictures, drawn once for all spectators, and only if there are any.
    pub(crate) show: Mutex<RenderedFeed>,
}

/// The running matches, by id.
#[derive(Default)]
pub(crate) struct Feeds(Mutex<BTreeMap<String, Feed>>);

/// Writes a match's feed, and takes it off the list when it is dropped.
pub(crate) struct Publisher<'a> {
    feeds: &'a Feeds,
    lines: watch::Sender<Lines>,
    feed: Feed,
}

impl Feeds {
    fn lock(&self) -> MutexGuard<'_, BTreeMap<String, Feed>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn open(&self, plan: &Plan) -> Publisher<'_> {
        let (sender, lines) = watch::channel(Lines { all: Vec::new(), latest: Instant::now() });
        let info = LiveMatchInfo {
            match_id: plan.match_id.clone(),
            lobby: plan.lobby.clone().unwrap_or_default(),
            game: plan.terms.game.clone(),
            players: plan.names(),
            started_ms: plan.started_ms,
            show: Mutex::default(),
        };
        let feed = Feed { info: Arc::new(info), lines, read: 0 };
        self.lock().insert(plan.match_id.clone(), feed.clone());
        Publisher { feeds: self, lines: sender, feed }
    }

    pub(crate) fn get(&self, match_id: &str) -> Option<Feed> {
        self.lock().get(match_id).cloned()
    }

    pub(crate) fn len(&self) -> usize {
        self.lock().len()
    }

    /// Oldest first.
    pub(crate) fn live(&self) -> Vec<Arc<LiveMatchInfo>> {
        let mut bills: Vec<_> = self.lock().values().map(|feed| Arc::clone(&feed.info)).collect();
        bills.sort_by_key(|info| info.started_ms);
        bills
    }
}

impl Publisher<'_> {
    pub(crate) fn reader(&self) -> Feed {
        self.feed.clone()
    }

    pub(crate) fn publish(&self, fresh: impl IntoIterator<Item = Line>) {
        self.lines.send_if_modified(|lines| {
            lines.all.extend(fresh);
            lines.latest = Instant::now();
            // With only this and the list holding the feed, there is nobody to wake.
            self.lines.receiver_count() > 2
        });
    }
}

impl Drop for Publisher<'_> {
    fn drop(&mut self) {
        self.feeds.lock().remove(&self.feed.info.match_id);
    }
}

impl Feed {
    pub fn match_id(&self) -> &str {
        &self.info.match_id
    }

    pub fn lobby(&self) -> &str {
        &self.info.lobby
    }

    /// The next line; `None` after the last. A match that is voided has no `end`.
    pub async fn next(&mut self) -> Option<Line> {
        let place = self.read;
        let line =
            self.lines.wait_for(|lines| lines.all.len() > place).await.ok()?.all[place].clone();
        self.read += 1;
        Some(line)
    }
}
