//! `import`, `extend` and `rematch --all`: new hand-ins, and the appeal that plays one of them.

use std::collections::HashSet;

use rand::Rng;

use crate::errors::ActionError;
use crate::{Deadline, Download, Entry, HandIn, TournamentState, play};

/// A hand-in that the entrant has already changes nothing, unless a download has new marks for it.
pub(super) fn import(
    tournament: &TournamentState,
    named: Vec<(String, HandIn)>,
    library: Option<String>,
    download: Option<Download>,
) -> Result<Vec<Entry>, ActionError> {
    if !tournament.config.is_hosted() {
        return Err(ActionError::NotHosted("`import`"));
    }
    let library = library.filter(|new| tournament.programs.library() != Some(new));
    if library.is_some() && tournament.has_begun() {
        return Err(ActionError::LibraryChanged);
    }
    if let Some(download) = &download {
        tournament.config.rubric().check_late_penalty(download.lateness)?;
    }
    let mut seen = HashSet::new();
    let mut hand_ins = Vec::new();
    for (name, hand_in) in named {
        let entrant = tournament.entrants.find(&name)?;
        if tournament.is_built_in(entrant) {
            return Err(ActionError::BaselineTakesNoHandIn(name));
        }
        if !seen.insert(entrant) {
            return Err(ActionError::TwoHandIns(name));
        }
        let versions = tournament.programs.versions(entrant);
        let known = match &download {
            Some(_) => tournament.programs.first_import_of(entrant, &hand_in.content),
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
            .is_some_and(|new| tournament.programs.downloads().get(&new.name) != Some(new));
    Ok(Vec::from_iter(is_new.then_some(Entry::Imported { hand_ins, library, download })))
}

pub(super) fn extend(
    tournament: &TournamentState,
    name: &str,
    until: Deadline,
) -> Result<Entry, ActionError> {
    let terms = tournament.config.upload_terms().ok_or(ActionError::NoUploads)?;
    let entrant = tournament.entrants.find(name)?;
    if tournament.entrants[entrant].bot().is_some() {
        Err(ActionError::BaselineHasNoToken)
    } else if until <= terms.until {
        Err(ActionError::ExtensionTooEarly(terms.until))
    } else {
        Ok(Entry::Extended { entrant, until })
    }
}

/// `rematch --all`. It adds nothing if the server has just scheduled the same matches by itself.
pub(super) fn appeal(
    tournament: &TournamentState,
    name: &str,
    reason: &str,
    rng: &mut dyn Rng,
) -> Result<Option<Entry>, ActionError> {
    if !tournament.config.is_hosted() {
        return Err(ActionError::NotHosted("--all"));
    }
    let entrant = tournament.entrants.find(name)?;
    if !tournament.has_program(entrant) {
        let name = tournament.entrants[entrant].name.clone();
        let why = tournament.programs.submission(entrant, &name).detail;
        return Err(ActionError::NoProgram { name, why });
    }
    let newest_stage = tournament.schedule.stages().iter().rfind(|stage| stage.field == [entrant]);
    match tournament.schedule.own_waiting(entrant) {
        0 => {}
        _ if newest_stage.is_some_and(|stage| stage.for_version.is_some()) => return Ok(None),
        waiting => return Err(ActionError::AlreadyWaiting(waiting)),
    }
    Ok(Some(Entry::MadeUp {
        stages: play::appeal_stages(tournament, entrant, rng)?,
        replaced: Vec::new(),
        reason: format!("an appeal. {reason}").trim_end_matches([' ', '.']).to_owned(),
    }))
}
