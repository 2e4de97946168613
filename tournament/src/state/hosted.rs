//! How the entries of a hosted tournament change its programs, its deadlines and its ladder.

use std::collections::HashMap;
use std::sync::Arc;

use turnstone_protocol::names::fold;
use turnstone_protocol::work::Program;

use super::{Slot, TournamentState};
use crate::entrants::is_same_person;
use crate::programs::{Extension, Origin, Version};
use crate::{Build, Content, Download, Entrant, HandIn, Programs, TournamentConfig, UploadTerms};

impl TournamentState {
    pub(super) fn add_versions(
        &mut self,
        hand_ins: &[(usize, HandIn)],
        library: Option<&String>,
        download: Option<&Download>,
        at_ms: u64,
    ) {
        let programs = Arc::make_mut(&mut self.programs);
        if library.is_some() && library != programs.library.as_ref() {
            programs.library = library.cloned();
            programs.builds.clear();
        }
        programs.downloads.extend(download.map(|one| (one.name.clone(), one.clone())));
        for (entrant, hand_in) in hand_ins {
            let origin = download.map_or(Origin::Staff, |one| Origin::Download(one.name.clone()));
            let known = download.and_then(|_| programs.first_import_of(*entrant, &hand_in.content));
            match known {
                Some(place) => {
                    programs.versions.entry(*entrant).or_default()[place].hand_in = hand_in.clone()
                }
                None => programs.add(*entrant, hand_in.clone(), self.version, at_ms, origin),
            }
        }
    }

    pub(super) fn add_upload(&mut self, entrant: usize, hash: &str, received_ms: u64) {
        let hand_in = HandIn::new(Content::Files(hash.to_owned()));
        let programs = Arc::make_mut(&mut self.programs);
        programs.add(entrant, hand_in, self.version, received_ms, Origin::Upload);
        self.upload_count += 1;
    }

    /// With `None`, the entrant has the class's deadline.
    pub(super) fn set_extension(&mut self, entrant: usize, extension: Option<Extension>) {
        let extensions = &mut Arc::make_mut(&mut self.programs).extensions;
        extensions.remove(&entrant);
        extensions.extend(extension.map(|extension| (entrant, extension)));
    }

    /// Before an edit takes effect: those who stay keep their extensions, and their versions, which are built again if
    /// the terms of a build or a trial change.
    pub(super) fn carry_over_programs(&mut self, rules: &TournamentConfig, entrants: &[Entrant]) {
        let programs = Arc::make_mut(&mut self.programs);
        let terms = |rules: &TournamentConfig| {
            rules.hosted.as_ref().map(|one| (one.limits(), one.agent_defaults()))
        };
        if terms(rules) != terms(&self.rules) || rules.phases != self.rules.phases {
            programs.builds.clear();
        }
        if rules.hosted.as_ref().is_none_or(|hosted| hosted.library.is_none()) {
            programs.library = None;
        }
        let places: HashMap<String, usize> =
            entrants.iter().enumerate().map(|(place, one)| (fold(&one.name), place)).collect();
        let new_place = |old: usize| {
            let old = &self.entrants[old];
            places.get(&fold(&old.name)).copied().filter(|&new| is_same_person(old, &entrants[new]))
        };
        for (old, versions) in std::mem::take(&mut programs.versions) {
            programs.versions.extend(new_place(old).map(|place| (place, versions)));
        }
        for (old, extension) in std::mem::take(&mut programs.extensions) {
            programs.extensions.extend(new_place(old).map(|place| (place, extension)));
        }
    }

    /// For a forecast: every hand-in is ready to play, and if they are yet to come, everyone has one.
    pub(crate) fn suppose_all_are_built(&mut self) {
        let are_to_come = self.programs.versions.is_empty() || self.rules.upload_terms().is_some();
        if self.rules.is_hosted() && are_to_come {
            let hand_in = HandIn::new(Content::Files(String::new()));
            let everyone: Vec<_> =
                (0..self.entrants.len()).map(|one| (one, hand_in.clone())).collect();
            self.add_versions(&everyone, None, None, 0);
        }
        let Programs { versions, builds, .. } = Arc::make_mut(&mut self.programs);
        for hash in versions.values().flatten().filter_map(Version::hash) {
            builds.insert(
                hash.to_owned(),
                Build { language: String::new(), result: Ok(Program::default()) },
            );
        }
    }

    /// Until a phase is scheduled, a new deadline opens uploads again.
    pub(super) fn change_upload_terms(&mut self, terms: UploadTerms) {
        self.rules.set_upload_terms(terms);
        self.are_uploads_closed &= self.has_grading_begun();
    }

    pub(super) fn set_allow_busy(&mut self, allow_busy: bool) {
        self.rules.hosted.get_or_insert_default().allow_busy = allow_busy;
    }

    pub(super) fn set_ladder_match_void(&mut self, match_id: &str, is_void: bool) {
        Arc::make_mut(&mut self.ladder).set_void(match_id, is_void);
        let voided = Arc::make_mut(&mut self.voided);
        if is_void {
            voided.insert(match_id.to_owned());
        } else {
            voided.remove(match_id);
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
