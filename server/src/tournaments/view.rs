//! A tournament at one moment, with what only its director knows.

use std::sync::Arc;

use turnstone_tournament::{
    BuildQueue, EntrantId, LadderRatings, LadderRow, OwnReport, TournamentState, ladder, privacy,
    reports,
};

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
    /// The ladder as the staff see it, but under aliases.
    pub(super) fn ladder_rows(&self) -> Result<Vec<LadderRow>, ApiError> {
        self.ladder_of(&self.tournament)
    }

    pub(crate) fn public_ladder(&self) -> Result<Vec<LadderRow>, ApiError> {
        self.ladder_of(&privacy::for_the_public(&self.tournament))
    }

    fn ladder_of(&self, tournament: &TournamentState) -> Result<Vec<LadderRow>, ApiError> {
        let rules = &tournament.config;
        let lacks = || ApiError::NotFound(format!("{} has no ladder", rules.name));
        rules.ladder().ok_or_else(lacks)?;
        Ok(ladder::ladder_rows(tournament, &self.ratings))
    }

    pub(super) fn own_report(&self, entrant: EntrantId) -> OwnReport {
        reports::own_report(&self.tournament, entrant, &self.ratings, &self.queue, now_ms())
    }
}
