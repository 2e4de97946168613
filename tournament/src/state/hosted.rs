//! How the entries of a hosted tournament change its programs.

use std::collections::HashMap;
use std::sync::Arc;

use turnstone_protocol::names::fold;
use turnstone_protocol::work::Program;

use super::{Slot, TournamentState};
use crate::entrants::is_same_person;
use crate::programs::Version;
use crate::{Build, Content, Entrant, HandIn, Programs, TournamentConfig};

impl TournamentState {
    pub(super) fn add_versions(&mut self, hand_ins: &[(usize, HandIn)], library: Option<&String>) {
        let programs = Arc::make_mut(&mut self.programs);
        if library.is_some() && library != programs.library.as_ref() {
            programs.library = library.cloned();
            programs.builds.clear();
        }
        for (entrant, hand_in) in hand_ins {
            let version = Version { hand_in: hand_in.clone(), added: self.version };
            programs.versions.entry(*entrant).or_default().push(version);
        }
    }

    /// Before an edit takes effect: those who stay keep their versions, which are built again if
    /// the terms of a build or a trial change.
    pub(super) fn carry_over_programs(&mut self, rules: &TournamentConfig, entrants: &[Entrant]) {
        let programs = Arc::make_mut(&mut self.programs);
        if rules.hosted != self.rules.hosted || rules.phases != self.rules.phases {
            programs.builds.clear();
        }
        if rules.hosted.as_ref().is_none_or(|hosted| hosted.library.is_none()) {
            programs.library = None;
        }
        let places: HashMap<String, usize> =
            entrants.iter().enumerate().map(|(place, one)| (fold(&one.name), place)).collect();
        for (old, versions) in std::mem::take(&mut programs.versions) {
            let old = &self.entrants[old];
            let place =
                places.get(&fold(&old.name)).filter(|&&new| is_same_person(old, &entrants[new]));
            programs.versions.extend(place.map(|&place| (place, versions)));
        }
    }

    /// For a forecast: every hand-in is ready to play, and if there are none, everyone has one.
    pub(crate) fn suppose_all_are_built(&mut self) {
        if self.rules.is_hosted() && self.programs.versions.is_empty() {
            let hand_in = HandIn { content: Content::Files(String::new()), is_late: false };
            let everyone: Vec<_> =
                (0..self.entrants.len()).map(|one| (one, hand_in.clone())).collect();
            self.add_versions(&everyone, None);
        }
        let Programs { versions, builds, .. } = Arc::make_mut(&mut self.programs);
        for hash in versions.values().flatten().filter_map(Version::hash) {
            builds.insert(
                hash.to_owned(),
                Build { language: String::new(), result: Ok(Program::default()) },
            );
        }
    }

    pub(super) fn flag(&mut self, entrant: usize, reason: &str) {
        Arc::make_mut(&mut self.programs).flagged.insert(entrant, reason.to_owned());
        let its_own = |&number: &usize| self.fixtures[number].seats.contains(&entrant);
        for number in self.pending_fixtures().filter(its_own).collect::<Vec<_>>() {
            self.set(number, Slot::Unplayed, true);
        }
    }
}
