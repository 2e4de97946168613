//! `import`, `extend` and `rematch --all`: new hand-ins, and the appeal that plays one of them.

use std::collections::{BTreeMap, HashSet};

use rand::Rng;

use crate::errors::ActionError;
use crate::schedule::{league, number_deals};
use crate::{Deadline, Entry, Fixture, Format, HandIn, Stage, TournamentState};

impl TournamentState {
    /// A hand-in that is the entrant's newest already changes nothing.
    pub(super) fn import(
        &self,
        named: Vec<(String, HandIn)>,
        library: Option<String>,
    ) -> Result<Vec<Entry>, ActionError> {
        if !self.rules.is_hosted() {
            return Err(ActionError::NotHosted("`import`"));
        }
        let library = library.filter(|new| self.programs.library.as_ref() != Some(new));
        if library.is_some() && self.has_begun() {
            return Err(ActionError::LibraryChanged);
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
            if self.programs.versions(entrant).last().is_none_or(|newest| newest.hand_in != hand_in)
            {
                hand_ins.push((entrant, hand_in));
            }
        }
        let is_new = !hand_ins.is_empty() || library.is_some();
        Ok(Vec::from_iter(is_new.then_some(Entry::Imported { hand_ins, library })))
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

    /// Plays all of an entrant's matches again, a knockout's aside, for its own score alone. In a league that it
    /// missed, it gets a make-up.
    pub(crate) fn appeal(
        &self,
        name: &str,
        reason: &str,
        rng: &mut dyn Rng,
    ) -> Result<Entry, ActionError> {
        if !self.rules.is_hosted() {
            return Err(ActionError::NotHosted("--all"));
        }
        let entrant = self.find(name)?;
        let name = self.entrants[entrant].name.clone();
        if !self.has_program(entrant) {
            let why = self.programs.submission(entrant, &name).detail;
            return Err(ActionError::NoProgram { name, why });
        }
        let is_its_own = |number: &&usize| self.fixtures[**number].only_for == Some(entrant);
        match self.waiting.iter().filter(is_its_own).count() {
            0 => {}
            waiting => return Err(ActionError::AlreadyWaiting(waiting)),
        }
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
            return Err(ActionError::NothingToAppeal(name));
        }
        let stage = |phase| Stage { phase, field: vec![entrant], ..Stage::default() };
        Ok(Entry::MadeUp {
            stages: by_phase
                .into_iter()
                .map(|(phase, fixtures)| (stage(phase), fixtures))
                .collect(),
            replaced: Vec::new(),
            reason: format!("an appeal. {reason}").trim_end_matches([' ', '.']).to_owned(),
        })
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
        let able: Vec<usize> =
            (0..self.entrants.len()).filter(|&one| self.may_play(one, first.phase)).collect();
        if able.len() < config.seats() {
            return Err(ActionError::TooFewToMakeUp { needed: config.seats(), count: able.len() });
        }
        let stage = Stage { field: vec![entrant], ..first.clone() };
        Ok(league::make_up(config, &stage, &able, self.league_games(first), true, rng))
    }
}
