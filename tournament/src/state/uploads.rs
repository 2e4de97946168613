//! Students' own uploads: whose are taken, until when, and what happens when a deadline passes.

use super::late;
use crate::config::phase::DAY_MS;
use crate::errors::{ActionError, UploadError, require};
use crate::{
    Deadline, EntrantId, Entry, LatePenalty, ProgramState, State, Status, TournamentState,
    UploadTerms, Version,
};

/// How many uploads in a day are free, because they failed or went back to an earlier version.
const MOST_FREE_UPLOADS: usize = 100;

impl TournamentState {
    /// The class's deadline, until it has taken effect. No phase is scheduled before then.
    pub fn open_deadline(&self) -> Option<Deadline> {
        Some(self.config.upload_terms()?.until).filter(|_| !self.programs.are_uploads_closed())
    }

    /// The entrants whose later deadlines have yet to take effect.
    pub fn open_extensions(&self) -> impl Iterator<Item = (EntrantId, Deadline)> {
        let usual = self.config.upload_terms().map(|terms| terms.until);
        let open = self.programs.extensions().iter().filter(move |&(&entrant, extension)| {
            // An extension may move only `due`, and then nothing waits for it.
            let takes_uploads = usual.is_some_and(|usual| extension.until > usual);
            takes_uploads && !extension.has_ended && !self.is_purged && self.is_active(entrant)
        });
        open.map(|(&entrant, extension)| (entrant, extension.until))
    }

    pub(crate) fn deadline_of(&self, entrant: EntrantId, terms: UploadTerms) -> Deadline {
        let extension = self.programs.extensions().get(&entrant);
        extension.map_or(terms.until, |extension| extension.until.max(terms.until))
    }

    /// Once the graded phases have begun, the class's deadline stays as it is.
    pub(super) fn check_deadline_may_move(&self, until: Deadline) -> Result<(), ActionError> {
        let is_same = self.config.upload_terms().is_some_and(|terms| terms.until == until);
        require!(
            is_same || !self.has_grading_begun(),
            "uploads have closed and the tournament has continued, so `uploads_until` cannot \
             change; use `extend` for one student, or `edit --reopen` for the whole class"
        );
        Ok(())
    }

    /// A date that is mistyped into the past would end the assignment for good.
    pub(crate) fn check_new_deadline(
        &self,
        until: Deadline,
        now_ms: u64,
    ) -> Result<(), ActionError> {
        let mut versions = self.programs.authors().flat_map(|id| self.programs.versions(id));
        self.check_deadline_may_move(until)?;
        require!(
            !versions.any(|version| version.is_upload() && until.has_passed(version.received_ms)),
            "`uploads_until` cannot be {until}, since there are uploads from after then; check its date"
        );
        if self.state == State::Waiting {
            Ok(())
        } else {
            self.check_anyone_can_play(until, now_ms)
        }
    }

    /// Refuses a deadline that has passed, unless a student has submitted.
    pub(crate) fn check_anyone_can_play(
        &self,
        until: Deadline,
        now_ms: u64,
    ) -> Result<(), ActionError> {
        require!(
            !until.has_passed(now_ms) || self.programs.authors().any(|id| self.is_student(id)),
            "`uploads_until` is {until}, which has passed, and nobody has submitted; correct it, \
             and run `edit`"
        );
        Ok(())
    }

    /// Whether the entrant may submit at this time, its daily limit aside.
    pub fn check_is_open(
        &self,
        entrant: EntrantId,
        now_ms: u64,
    ) -> Result<UploadTerms, UploadError> {
        let terms = self.config.upload_terms().ok_or(UploadError::NotTaken)?;
        if self.entrants[entrant].status != Status::Active {
            return Err(UploadError::NotActive);
        }
        let deadline = self.deadline_of(entrant, terms);
        let is_extended = self.open_extensions().any(|(id, _)| id == entrant);
        if deadline.has_passed(now_ms) || (self.programs.are_uploads_closed() && !is_extended) {
            return Err(UploadError::TooLate(deadline));
        }
        Ok(terms)
    }

    /// The entry for an upload of the files with this hash; `None` if they are the newest already.
    pub fn upload(
        &self,
        entrant: EntrantId,
        hash: &str,
        notes: String,
        received_ms: u64,
    ) -> Result<Option<Entry>, UploadError> {
        let terms = self.check_is_open(entrant, received_ms)?;
        let versions = self.programs.versions(entrant);
        if versions.last().is_some_and(|newest| newest.hash() == Some(hash)) {
            return Ok(None);
        }
        let most = terms.per_day as usize;
        if versions.iter().all(|version| version.hash() != Some(hash)) {
            check_limit(&self.charged_uploads(entrant, received_ms), most, received_ms)?;
        }
        let all = times_in_last_day(versions.iter(), received_ms);
        check_limit(&all, most + MOST_FREE_UPLOADS, received_ms)?;
        Ok(Some(Entry::Uploaded { entrant, hash: hash.to_owned(), received_ms, notes }))
    }

    /// Refuses files that would cost more for lateness than the entrant's present version does, unless the
    /// student has accepted that percentage. One who has no version that can play has nothing to lose.
    pub fn check_late_cost(
        &self,
        entrant: EntrantId,
        hash: &str,
        received_ms: u64,
        accepted_percent: f64,
    ) -> Result<(), UploadError> {
        let penalty = match self.programs.version_with(entrant, hash) {
            Some(known) => late::penalty_of(self, entrant, known),
            None => late::penalty_at(self, entrant, received_ms),
        };
        let (Some(penalty), Some(present)) = (penalty, self.present_version(entrant)) else {
            return Ok(());
        };
        let present_percent = LatePenalty::percent_of(late::penalty_of(self, entrant, present));
        if penalty.percent > present_percent.max(accepted_percent) {
            return Err(UploadError::CostsMore { penalty, present: present.number });
        }
        Ok(())
    }

    /// The version that is in play, or else the one that is being built.
    fn present_version(&self, entrant: EntrantId) -> Option<&Version> {
        let in_play = self.programs.in_play(entrant).map(|(version, _)| version);
        in_play.or_else(|| self.programs.awaited_build(entrant))
    }

    /// When the uploads that count toward the entrant's daily limit came, oldest first.
    pub(crate) fn charged_uploads(&self, entrant: EntrantId, now_ms: u64) -> Vec<u64> {
        let has_not_failed =
            |version: &&Version| self.programs.state_of(version) != ProgramState::Failed;
        times_in_last_day(self.programs.distinct_versions(entrant).filter(has_not_failed), now_ms)
    }

    /// The entry for a deadline that has passed, if one has. Every upload that was received before
    /// `stored_until_ms` must be in the journal.
    pub fn close_due_uploads(&self, stored_until_ms: u64) -> Option<Entry> {
        if let Some(deadline) = self.open_deadline() {
            let is_due = self.state == State::Running && deadline.has_passed(stored_until_ms);
            return is_due.then_some(Entry::UploadsClosed);
        }
        let (entrant, _) =
            self.open_extensions().find(|(_, until)| until.has_passed(stored_until_ms))?;
        (self.state == State::Finished).then_some(Entry::ExtensionEnded { entrant })
    }
}

fn times_in_last_day<'a>(versions: impl Iterator<Item = &'a Version>, now_ms: u64) -> Vec<u64> {
    let uploads = versions.filter(|version| version.is_upload()).map(|version| version.received_ms);
    uploads.filter(|received_ms| received_ms + DAY_MS > now_ms).collect()
}

/// Refuses one more upload if `times`, which are oldest first, have reached `most`.
fn check_limit(times: &[u64], most: usize, now_ms: u64) -> Result<(), UploadError> {
    let Some(must_lapse) = times.len().checked_sub(most) else { return Ok(()) };
    let wait_minutes = (times[must_lapse] + DAY_MS - now_ms).div_ceil(60_000);
    Err(UploadError::TooMany { most, wait_minutes })
}
