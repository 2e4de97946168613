//! What a student may ask with its token: to submit, to go back to a version, to play a match, and to see its own.

use std::io::{Read, Seek};
use std::sync::Arc;

use parking_lot::Mutex;
use tempfile::SpooledTempFile;
use turnstone_course::{Packed, read_upload};
use turnstone_protocol::work::SeatLog;
use turnstone_protocol::{Record, Seat};
use turnstone_tournament::reports::{MatchRequest, OwnLadder};
use turnstone_tournament::{EntrantId, OwnReport, VersionDetails, VersionReport};

use super::admin::stopping;
use super::command::{Command, Upload};
use super::{Admin, ApiError, View};
use crate::runtime::now_ms;

/// An entrant that has shown its token.
#[derive(Clone)]
pub(crate) struct Student {
    admin: Admin,
    pub(crate) tournament: String,
    pub(crate) token_hash: String,
    pub(crate) entrant: EntrantId,
    /// As it was when the token was shown.
    pub(crate) report: OwnReport,
}

impl Admin {
    /// The entrant that holds the token with this hash, if one does.
    pub(crate) async fn student(
        &self,
        name: &str,
        token_hash: &str,
    ) -> Result<Option<Student>, ApiError> {
        let view = self.view(name).await?;
        Ok(view.tournament.entrants.holder_of(token_hash).map(|entrant| Student {
            admin: self.clone(),
            tournament: name.to_owned(),
            token_hash: token_hash.to_owned(),
            entrant,
            report: view.own_report(entrant),
        }))
    }
}

impl Student {
    pub(crate) async fn view(&self) -> Result<View, ApiError> {
        self.admin.view(&self.tournament).await
    }

    fn version(&self, number: usize) -> Result<&VersionReport, ApiError> {
        let found = self.report.versions.iter().find(|version| version.number == number);
        found.ok_or_else(|| ApiError::NotFound(format!("you have no version {number}")))
    }

    pub(crate) async fn details(&self, number: usize) -> Result<VersionDetails, ApiError> {
        let report = self.version(number)?.clone();
        let build_log =
            self.admin.context().store.build_log(&self.tournament, &report.hash).await?;
        let tournament = self.view().await?.tournament;
        let first = tournament
            .programs
            .versions(self.entrant)
            .iter()
            .find(|version| version.number == number);
        let notes = first.map(|version| version.submission.notes.clone()).unwrap_or_default();
        Ok(VersionDetails { report, build_log: notes + &build_log })
    }

    pub(crate) async fn zip(&self, number: usize) -> Result<Vec<u8>, ApiError> {
        self.admin.zip_of(&self.tournament, &self.version(number)?.hash).await
    }

    /// The student's seat in a match, and what its program wrote there, if it wrote anything or had a fault.
    pub(crate) async fn log_of(
        &self,
        record: &Record,
    ) -> Result<Option<(Seat, SeatLog)>, ApiError> {
        let store = &self.admin.context().store;
        let found = store.seat_log(&self.tournament, self.entrant, &record.match_id).await?;
        let (Some((version, log)), Some(hosted)) = (found, &record.hosted) else { return Ok(None) };
        let mut seats = record.players.iter().zip(&hosted.seats);
        let own =
            seats.position(|(name, usage)| *name == self.report.alias && usage.version == version);
        Ok(own.map(|seat| (Seat::new(seat), log)))
    }

    pub(crate) async fn ladder(&self) -> Result<OwnLadder, ApiError> {
        let view = self.view().await?;
        Ok(view.own_ladder(self.entrant, &view.public_ladder()?))
    }

    pub(crate) async fn ask_for_match(&self, opponent: String) -> Result<MatchRequest, ApiError> {
        let token_hash = self.token_hash.clone();
        let command = |reply| Command::AskForMatch { token_hash, opponent, reply };
        self.admin.ask(&self.tournament, command).await?
    }

    pub(crate) async fn allow_classmates(&self, is_allowed: bool) -> Result<(), ApiError> {
        let token_hash = self.token_hash.clone();
        let command = |reply| Command::AllowClassmates { token_hash, is_allowed, reply };
        self.admin.ask(&self.tournament, command).await?
    }

    /// Submits a file, which counts as received now. By the time this returns, it is safe from a crash.
    /// `guard` is kept for as long as the file is.
    pub(crate) async fn upload(
        self,
        file_name: String,
        file: SpooledTempFile,
        accept_late: f64,
        guard: impl Send + 'static,
    ) -> Result<VersionReport, ApiError> {
        let admin = self.admin.clone();
        let receipt = admin.context().receipts.issue();
        // This runs on a task of its own, so that a client that hangs up now has still submitted.
        let store = async move {
            let _guard = guard;
            let context = self.admin.context();
            let _turn = context.upload_turn.lock().await;
            let Packed { hash, zip, notes } =
                context.schedule_pool.run(move || pack(&file_name, file)).await??;
            self.submit(hash, Some(zip), notes, receipt, accept_late).await
        };
        admin.context().shutdown.spawn(store).await.map_err(stopping)?
    }

    /// Submits an earlier version again, so that it is the one that plays.
    pub(crate) async fn go_back_to(
        &self,
        number: usize,
        accept_late: f64,
    ) -> Result<VersionReport, ApiError> {
        let version = self.version(number)?;
        if version.verdict.is_some() {
            return Err(ApiError::Conflict(format!("version {number} failed, so it cannot play")));
        }
        let receipt = self.admin.context().receipts.issue();
        self.submit(version.hash.clone(), None, String::new(), receipt, accept_late).await
    }

    async fn submit(
        &self,
        hash: String,
        zip: Option<Vec<u8>>,
        notes: String,
        receipt: Receipt,
        accept_late: f64,
    ) -> Result<VersionReport, ApiError> {
        let upload =
            Upload { token_hash: self.token_hash.clone(), hash, zip, notes, receipt, accept_late };
        self.admin.ask(&self.tournament, |reply| Command::Upload(upload, reply)).await?
    }
}

fn pack(file_name: &str, mut file: SpooledTempFile) -> Result<Packed, ApiError> {
    let mut bytes = Vec::new();
    file.rewind().and_then(|()| file.read_to_end(&mut bytes)).map_err(ApiError::unavailable)?;
    let unreadable = |why| ApiError::Unreadable(format!("the upload was refused: {why}"));
    Ok(Packed::new(&read_upload(file_name, &bytes).map_err(unreadable)?))
}

/// The time of each upload that has been received and is yet to be stored. A deadline waits for them.
#[derive(Clone, Default)]
pub(crate) struct Receipts(Arc<Mutex<Vec<u64>>>);

/// Is kept from an upload's last byte until the upload is stored or refused.
pub(super) struct Receipt {
    pub(super) received_ms: u64,
    receipts: Receipts,
}

impl Receipts {
    pub(super) fn issue(&self) -> Receipt {
        let mut open = self.0.lock();
        let received_ms = now_ms();
        open.push(received_ms);
        Receipt { received_ms, receipts: self.clone() }
    }

    /// Every upload that was received before this time has been stored or refused.
    pub(super) fn stored_until_ms(&self) -> u64 {
        self.0.lock().iter().copied().fold(now_ms(), u64::min)
    }
}

impl Drop for Receipt {
    fn drop(&mut self) {
        let mut open = self.receipts.0.lock();
        if let Some(place) = open.iter().position(|&time| time == self.received_ms) {
            open.swap_remove(place);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn time_stands_still_at_the_oldest_open_receipt() {
        crate::runtime::simulate_wall_clock();
        let receipts = Receipts::default();
        let oldest = receipts.issue();
        let received_ms = oldest.received_ms;
        tokio::time::advance(std::time::Duration::from_secs(1)).await;
        drop(receipts.issue());
        assert_eq!(receipts.stored_until_ms(), received_ms);
        drop(oldest);
        assert!(receipts.stored_until_ms() > received_ms);
    }
}
