//! `import`, `extend` and `rematch --all`: new hand-ins, and the appeal that plays one of them.

use std::collections::{BTreeMap, HashSet};

use rand::Rng;

use crate::errors::ActionError;
use crate::schedule::{league, number_deals};
use crate::{Deadline, Download, Entry, Fixture, Format, HandIn, Stage, TournamentState};

impl TournamentState {
    /// A hand-in that the entrant has already changes nothing, unless a download has new marks for it.
    pub(super) fn import(
        &self,
        named: Vec<(String, HandIn)>,
        library: Option<String>,
        download: Option<Download>,
    ) -> Result<Vec<Entry>, ActionError> {
        if !self.rules.is_hosted() {
            return Err(ActionError::NotHosted("`import`"));
        }
        let library = library.filter(|new| self.programs.library.as_ref() != Some(new));
        if library.is_some() && self.has_begun() {
            return Err(ActionError::LibraryChanged);
        }
        if let Some(download) = &download {
            self.rules.rubric().check_late_penalty(download.lateness)?;
        }
        let mut seen = HashSet::new();
        let mut hand_ins = Vec::new();
        for (name, hand_in) in named {
            let entrant = self.find(&name)?;
            if self.is_built_in(entrant) {
                return Err(ActionError::BaselineTakesNoHandIn(name));
            }
            if !seen.insert(entrant) {
                return Err(ActionError::TwoHandIns(name));
            }
            let versions = self.programs.versions(entrant);
            let known = match &download {
                Some(_) => self.programs.first_import_of(entrant, &hand_in.content),
                None => versions.len().checked_sub(1),
            };
            if known.is_none_or(|place| versions[place].hand_in != hand_in) {
                hand_ins.push((entrant, hand_in));
            }
        }
        let is_new = !hand_ins.is_empty()
            || library.is_some()
            || download
                .as_ref()
                .is_some_and(|new| self.programs.downloads.get(&new.name) != Some(new));
        Ok(Vec::from_iter(is_new.then_some(Entry::Imported { hand_ins, library, download })))
    }

    pub(super) fn extend(&self, name: &str, until: Deadline) -> Result<Entry, ActionError> {
        let terms = self.rules.upload_terms().ok_or(ActionError::NoUploads)?;
        let entrant = self.find(name)?;
        if self.entrants[entrant].bot().is_some() {
            Err(ActionError::BaselineHasNoToken)
        } else if until <= terms.until {
            Err(ActionError::ExtensionTooEarly(terms.until))
        } else {
            Ok(Entry::Extended { entrant, until })
        }
    }

    /// `rematch --all`. It adds nothing if the server has just scheduled the same matches by itself.
    pub(super) fn appeal(
        &self,
        name: &str,
        reason: &str,
        rng: &mut dyn Rng,
    ) -> Result<Option<Entry>, ActionError> {
        if !self.rules.is_hosted() {
            return Err(ActionError::NotHosted("--all"));
        }
        let entrant = self.find(name)?;
        if !self.has_program(entrant) {
            let name = self.entrants[entrant].name.clone();
            let why = self.programs.submission(entrant, &name).detail;
            return Err(ActionError::NoProgram { name, why });
        }
        let newest_stage = self.stages.iter().rfind(|stage| stage.field == [entrant]);
        match self.own_waiting(entrant) {
            0 => {}
            _ if newest_stage.is_some_and(|stage| stage.for_version.is_some()) => return Ok(None),
            waiting => return Err(ActionError::AlreadyWaiting(waiting)),
        }
        Ok(Some(Entry::MadeUp {
            stages: self.appeal_stages(entrant, rng)?,
            replaced: Vec::new(),
            reason: format!("an appeal. {reason}").trim_end_matches([' ', '.']).to_owned(),
        }))
    }

    /// All of an entrant's matches again, a knockout's aside, for its own score alone. In a league that it
    /// missed, it gets a make-up.
    pub(crate) fn appeal_stages(
        &self,
        entrant: usize,
        rng: &mut dyn Rng,
    ) -> Result<Vec<(Stage, Vec<Fixture>)>, ActionError> {
        let mut by_phase: BTreeMap<usize, Vec<Fixture>> = BTreeMap::new();
        for (phase, first) in self.open_leagues() {
            if !self.in_phase(phase)[entrant] && self.may_play(entrant, phase) {
                if self.rules.phases[phase].format == Format::Gauntlet {
                    by_phase.insert(phase, self.missed_gauntlet(phase, &[entrant]));
                    continue;
                }
                let mut fixtures = self.missed_league(entrant, first, rng)?;
                let before: usize = by_phase.values().map(Vec::len).sum();
                number_deals(&mut fixtures, self.fixtures.len() + before);
                by_phase.insert(phase, fixtures);
            }
        }
        for (number, fixture, _) in self.results() {
            let is_knockout = self.rules.phases[fixture.phase].format == Format::Knockout;
            if !is_knockout && fixture.seats.contains(&entrant) && self.counts(number, entrant) {
                let replaces = fixture.replaces.or(Some(number));
                let again = Fixture { only_for: Some(entrant), replaces, ..fixture.clone() };
                by_phase.entry(fixture.phase).or_default().push(again);
            }
        }
        if by_phase.is_empty() {
            return Err(ActionError::NothingToAppeal(self.entrants[entrant].name.clone()));
        }
        let stage = |phase| Stage { phase, field: vec![entrant], ..Stage::default() };
        Ok(by_phase.into_iter().map(|(phase, fixtures)| (stage(phase), fixtures)).collect())
    }

    pub(super) fn check_references(&self) -> Result<(), ActionError> {
        for (index, entrant) in self.entrants.iter().enumerate() {
            if let Some(name) = entrant.bot().filter(|_| !self.has_program(index)) {
                let why = self.programs.submission(index, name).detail;
                return Err(ActionError::BrokenReference { name: name.to_owned(), why });
            }
        }
        Ok(())
    }

    fn missed_league(
        &self,
        entrant: usize,
        first: &Stage,
        rng: &mut dyn Rng,
    ) -> Result<Vec<Fixture>, ActionError> {
        let config = &self.rules.phases[first.phase];
        let able: Vec<usize> = (0..self.entrants.len())
            .filter(|&one| one == entrant || self.may_meet_class(one, first.phase))
            .collect();
        if able.len() < config.seats() {
            return Err(ActionError::TooFewToMakeUp { needed: config.seats(), count: able.len() });
        }
        let stage = Stage { field: vec![entrant], ..first.clone() };
        Ok(league::make_up(config, &stage, &able, self.league_games(first), true, rng))
    }
}
