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
    /// The ladder as the staff see it, but under aliases.
    pub(super) fn ladder_rows(&self) -> Result<Vec<LadderRow>, ApiError> {
        self.ladder_of(&self.tournament)
    }

    pub(crate) fn public_ladder(&self) -> Result<Vec<LadderRow>, ApiError> {
        self.ladder_of(&self.tournament.for_the_public())
    }

    fn ladder_of(&self, tournament: &TournamentState) -> Result<Vec<LadderRow>, ApiError> {
        let rules = &tournament.rules;
        let lacks = || ApiError::NotFound(format!("{} has no ladder", rules.name));
        rules.ladder().ok_or_else(lacks)?;
        Ok(tournament.ladder_rows(&self.ratings))
    }

    pub(super) fn own_report(&self, entrant: usize) -> OwnReport {
        self.tournament.own_report(entrant, &self.ratings, &self.queue, now_ms())
    }
}
