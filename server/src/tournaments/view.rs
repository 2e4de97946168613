//! A tournament at one moment, with what only its director knows.

use std::sync::Arc;

use turnstone_tournament::{BuildQueue, LadderRatings, LadderRow, OwnReport, TournamentState};

use super::ApiError;
use crate::runtime::now_ms;

/// It costs nothing to get. But while it is held, the director must copy whatever it changes, so
/// drop it before any long wait.
pub(crate) struct View {
    pub(crate) tournament: Arc<TournamentState>,
    pub(crate) ratings: Arc<LadderRatings>,
    pub(super) queue: BuildQueue,
}

impl View {
    /// The ladder, under aliases.
    pub(crate) fn ladder_rows(&self) -> Result<Vec<LadderRow>, ApiError> {
        let rules = &self.tournament.rules;
        let lacks = || ApiError::NotFound(format!("{} has no ladder", rules.name));
        rules.ladder().ok_or_else(lacks)?;
        Ok(self.tournament.ladder_rows(&self.ratings))
    }

    pub(super) fn own_report(&self, entrant: usize) -> OwnReport {
        self.tournament.own_report(entrant, &self.ratings, &self.queue, now_ms())
    }
}
