//! A running match's tie to its tournament.

use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::{Instant, sleep};
use tracing::error;
use turnstone_protocol::Record;
use turnstone_tournament::{Entry, Outcome};

use super::{Command, dated};
use crate::hub::Hub;
use crate::store::Write;

const RETRY: Duration = Duration::from_secs(1);

pub(crate) struct FixtureHandle {
    pub(super) fixture: usize,
    pub(super) director: mpsc::Sender<Command>,
    /// When the match began, and how long its phase had then been running.
    pub(super) began: (Instant, Duration),
}

impl FixtureHandle {
    /// Stores the record and its result together, trying for as long as it takes.
    /// Returns false if the server stops first, so that the match will be played again.
    pub(crate) async fn settle(&self, hub: &Hub, record: &Record) -> bool {
        let elapsed_ms = (self.began.0.elapsed() + self.began.1).as_millis() as u64;
        let logged = dated(Entry::Played {
            fixture: self.fixture,
            outcome: Outcome::of(record),
            elapsed_ms,
        });
        let (write, mut has_told) = (Write::record(record, std::slice::from_ref(&logged)), false);
        while let Err(why) = hub.services.store.write(write.clone()).await {
            if !std::mem::replace(&mut has_told, true) {
                error!(%why, "cannot store the result, which waits until it can be");
                let _ = self.director.send(Command::Trouble(why.to_string())).await;
            }
            if hub.stop.token.run_until_cancelled(sleep(RETRY)).await.is_none() {
                return false;
            }
        }
        let _ = self.director.send(Command::Over(self.fixture, Some(logged))).await;
        true
    }

    /// The server broke, so the match must be played again.
    pub(crate) async fn cancel(&self) {
        let _ = self.director.send(Command::Over(self.fixture, None)).await;
    }
}
