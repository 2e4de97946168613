//! How a director takes students' uploads, and closes them at each deadline.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;
use turnstone_tournament::{BuildQueue, VersionReport, play};

use super::Director;
use crate::store::{HostedRow, StoreError};
use crate::tournaments::command::{ApiError, Upload};
use crate::tournaments::view::View;

/// While uploads are open nobody is watching, so a build that the host has failed is tried again this often.
const RETRY_INTERVAL: Duration = Duration::from_secs(300);

impl Director {
    pub(super) fn view(&self) -> View {
        View {
            tournament: Arc::clone(&self.tournament),
            ratings: Arc::clone(&self.ladder.ratings),
            queue: BuildQueue {
                workers: self.context.workers.worker_count(),
                delayed: self.hosted.faults.delayed_builds().cloned().collect(),
            },
        }
    }

    /// Whether the class's deadline, or anyone's extension, has yet to take effect.
    pub(super) fn takes_uploads(&self) -> bool {
        self.tournament.open_deadline().is_some()
            || self.tournament.open_extensions().next().is_some()
    }

    pub(super) async fn take_upload(
        &mut self,
        Upload { token_hash, hash, zip, receipt }: Upload,
    ) -> Result<VersionReport, ApiError> {
        let revoked = || ApiError::NotSignedIn("your token has just been replaced".to_owned());
        let entrant = self.tournament.entrants.holder_of(&token_hash).ok_or_else(revoked)?;
        if let Some(entry) = self.tournament.upload(entrant, &hash, receipt.received_ms)? {
            let files = zip.map(|zip| HostedRow::Files { hash: hash.clone(), zip });
            self.commit_with(vec![entry], Vec::from_iter(files)).await?;
        }
        let mut versions = self.view().own_report(entrant).versions.into_iter();
        Ok(versions.find(|version| version.hash == hash).expect("it has just been handed in"))
    }

    /// Lets a deadline take effect, if one is due. Returns whether one has.
    pub(super) async fn close_due_uploads(&mut self) -> Result<bool, StoreError> {
        if !self.takes_uploads() {
            return Ok(false);
        }
        let stored_until_ms = self.context.receipts.stored_until_ms();
        let Some(entry) = self.tournament.close_due_uploads(stored_until_ms) else {
            return Ok(false);
        };
        self.commit(vec![entry]).await?;
        // The ladder's matches that wait are of no more use, and delayed builds get a last try.
        self.restart_jobs();
        Ok(true)
    }

    pub(super) fn retry_delayed_builds(&mut self) {
        let is_due = self.hosted.last_retry.is_none_or(|last| last.elapsed() >= RETRY_INTERVAL);
        if is_due && self.takes_uploads() {
            self.hosted.faults = Default::default();
            self.hosted.last_retry = Some(Instant::now());
        }
    }

    /// Whether a version has come under an extension, and will play when that ends.
    pub(super) fn awaits_late_version(&self) -> bool {
        self.tournament
            .open_extensions()
            .any(|(entrant, _)| play::has_unplayed_version(&self.tournament, entrant))
    }
}
