//! Everyone in a phase meets the built-in agents of one release, since they change between releases.

use std::collections::BTreeMap;

use turnstone_protocol::RELEASE;

use crate::errors::ActionError;
use crate::{Entry, Fixture, Format, Outcome, TournamentState};

/// The only release whose records do not name it.
const FIRST_RELEASE: &str = "turnstone 0.1.0";

impl TournamentState {
    /// Whether a student meets a built-in agent in this fixture, in a gauntlet or a graded league.
    fn meets_built_in(&self, fixture: &Fixture) -> bool {
        let must_be_even = match self.rules.phases[fixture.phase].format {
            Format::Gauntlet => true,
            Format::League => self.rules.is_graded(fixture.phase),
            Format::Knockout | Format::Ladder => false,
        };
        must_be_even
            && fixture.seats.iter().any(|&entrant| self.is_built_in(entrant))
            && fixture.seats.iter().any(|&entrant| self.entrants[entrant].bot().is_none())
    }

    /// The release of the built-in agents that a student met in this result, if it met any.
    pub(crate) fn release_met<'a>(
        &self,
        fixture: &Fixture,
        outcome: &'a Outcome,
    ) -> Option<&'a str> {
        self.meets_built_in(fixture)
            .then(|| outcome.built_in_release.as_deref().unwrap_or(FIRST_RELEASE))
    }

    /// The release that most of a phase's results met, apart from those that are to be played again.
    pub(crate) fn usual_release(&self, phase: usize) -> Option<&str> {
        let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
        for (number, fixture, outcome) in self.results().filter(|one| one.1.phase == phase) {
            if let Some(release) =
                self.release_met(fixture, outcome).filter(|_| !self.waits(number))
            {
                *counts.entry(release).or_default() += 1;
            }
        }
        counts.into_iter().max_by_key(|&(_, count)| count).map(|(release, _)| release)
    }

    /// The results of a phase that met another release than this one, and are not yet to be played again.
    fn outdated_matches(&self, phase: usize) -> Vec<(usize, String)> {
        let mut matches = Vec::new();
        for (number, fixture, outcome) in self.results().filter(|one| one.1.phase == phase) {
            let release = self.release_met(fixture, outcome);
            if release.is_some_and(|release| release != RELEASE) && !self.waits(number) {
                matches.push((number, outcome.match_id.clone()));
            }
        }
        matches
    }

    /// After an upgrade, the entry that has a phase played again, if the upgrade came in the middle of it.
    pub fn replays_after_upgrade(&self) -> Option<Entry> {
        if !self.has_met_other_release {
            return None;
        }
        let extra_games = self.waiting.iter().filter(|&&one| self.fixtures[one].extends.is_some());
        let unplayed = self.pending_fixtures().chain(extra_games.copied()).next()?;
        let matches = self.outdated_matches(self.fixtures[unplayed].phase);
        let reason = format!("the built-in agents are now those of {RELEASE}");
        (!matches.is_empty()).then_some(Entry::ReplayOrdered { matches, reason, by_server: true })
    }

    /// `regrade`: has every match played again that met the built-in agents of another release.
    pub(crate) fn regrade(&self) -> Result<Entry, ActionError> {
        let phases = 0..self.rules.phases.len();
        let matches: Vec<_> = phases.flat_map(|phase| self.outdated_matches(phase)).collect();
        if matches.is_empty() {
            return Err(ActionError::NothingToRegrade);
        }
        let reason = format!("a regrade against the built-in agents of {RELEASE}");
        Ok(Entry::ReplayOrdered { matches, reason, by_server: false })
    }

    /// Refuses to add matches to a phase whose other matches met the built-in agents of another release.
    pub(crate) fn check_same_release(&self, entry: &Entry) -> Result<(), ActionError> {
        let fixtures: Vec<&Fixture> = match entry {
            Entry::MadeUp { stages, .. } => stages.iter().flat_map(|(_, own)| own).collect(),
            Entry::ReplayOrdered { matches, .. } => {
                matches.iter().map(|&(number, _)| &self.fixtures[number]).collect()
            }
            _ => Vec::new(),
        };
        let meeting = fixtures.into_iter().filter(|fixture| self.meets_built_in(fixture));
        let mut phases: Vec<usize> = meeting.map(|fixture| fixture.phase).collect();
        phases.dedup();
        phases.into_iter().try_for_each(|phase| self.check_release_of(phase))
    }

    /// Whether new matches need the old release, or else a regrade of all.
    pub fn needs_regrade(&self) -> bool {
        self.check_releases().is_err()
    }

    pub(crate) fn check_releases(&self) -> Result<(), ActionError> {
        (0..self.rules.phases.len()).try_for_each(|phase| self.check_release_of(phase))
    }

    fn check_release_of(&self, phase: usize) -> Result<(), ActionError> {
        match self.usual_release(phase) {
            Some(release) if release != RELEASE => {
                Err(ActionError::OtherRelease(release.to_owned()))
            }
            _ => Ok(()),
        }
    }
}
