//! A version that comes under an extension or an appeal counts for its author alone.
//!
//! The class keeps meeting the version that it would have met anyway. Once the tournament has
//! finished, the late version plays its author's matches again, and any phase that its author missed.

use rand::Rng;

use crate::{Entry, Fixture, Format, ProgramState, State, Status, TournamentState, Version};

impl TournamentState {
    /// Whether a version came after graded play began, or after the class's deadline for uploads.
    fn came_late(&self, version: &Version) -> bool {
        let began = self.phase_starts.values().next();
        let deadline = self.rules.upload_terms().filter(|_| version.is_upload());
        began.is_some_and(|&began| version.added > began)
            || deadline.is_some_and(|terms| terms.until.has_passed(version.received_ms))
    }

    /// The version that an entrant's classmates meet: the newest ready one that did not come late.
    pub(crate) fn class_version(&self, entrant: usize) -> Option<&Version> {
        self.programs.versions(entrant).iter().rfind(|version| {
            !self.came_late(version) && self.programs.state_of(version) == ProgramState::Ready
        })
    }

    /// Whether an entrant may be scheduled in `phase` for matches that count for others too.
    pub(crate) fn may_meet_class(&self, entrant: usize, phase: usize) -> bool {
        let awaited = self.programs.awaited_build(entrant);
        self.may_play(entrant, phase)
            && (self.programs.versions(entrant).is_empty()
                || self.class_version(entrant).is_some()
                || awaited.is_some_and(|version| !self.came_late(version)))
    }

    /// The version with which an entrant takes its seat in a fixture.
    pub fn version_for(&self, fixture: &Fixture, entrant: usize) -> Option<&Version> {
        let newest = self.programs.in_play(entrant).map(|(version, _)| version);
        let chosen = match fixture.extends {
            _ if fixture.only_for != Some(entrant) => self.class_version(entrant),
            // Extra games add to a score, so the version that earned it plays them.
            Some(scored) => self.result(scored).and_then(|outcome| {
                let seat = self.fixtures[scored].seat_of(entrant)?;
                self.programs.version_with(entrant, outcome.seats[seat].version.as_deref()?)
            }),
            None => newest,
        };
        chosen.or(newest)
    }

    /// Whether the entrant's version in play, or one that may yet be, came late and has yet to earn its
    /// whole score. Files that have earned all of it get no second try, however they came back.
    pub fn has_unplayed_version(&self, entrant: usize) -> bool {
        let in_play = self.programs.in_play(entrant).map(|(version, _)| version);
        let newest = self.programs.awaited_build(entrant).or(in_play);
        newest
            .is_some_and(|version| self.came_late(version) && !self.is_scored_by(entrant, version))
    }

    /// Whether the entrant has a score, and this version has played all of it, a knockout's matches aside.
    fn is_scored_by(&self, entrant: usize, version: &Version) -> bool {
        let mut has_played = false;
        for (number, fixture, outcome) in self.results() {
            let Some(seat) = fixture.seat_of(entrant) else { continue };
            if self.counts(number, entrant)
                && self.rules.phases[fixture.phase].format != Format::Knockout
            {
                if outcome.seats[seat].version.as_deref() != version.hash() {
                    return false;
                }
                has_played = true;
            }
        }
        has_played
    }

    /// The entry that schedules the matches of the next late version, if one is due.
    pub fn late_version_matches(&self, rng: &mut dyn Rng) -> Option<Entry> {
        if self.state != State::Finished || self.is_purged {
            return None;
        }
        let mut due = self.programs.versions.keys().filter(|&&one| self.is_due_to_play(one));
        // If its matches cannot be played, the entrant is held, and the reason says why.
        due.find_map(|&entrant| {
            let mut stages = self.appeal_stages(entrant, rng).ok()?;
            for (stage, _) in &mut stages {
                stage.for_version = Some(self.programs.versions(entrant).len());
            }
            let reason = "it has a new version, which counts for it alone".to_owned();
            let entry = Entry::MadeUp { stages, replaced: Vec::new(), reason };
            self.check_same_release(&entry).is_ok().then_some(entry)
        })
    }

    fn is_due_to_play(&self, entrant: usize) -> bool {
        let versions = Some(self.programs.versions(entrant).len());
        self.entrants[entrant].status == Status::Active
            && self.entrants[entrant].bot().is_none()
            && self.programs.awaited_build(entrant).is_none()
            // Otherwise a student could upload again and again, until the deals were kind.
            && self.open_extensions().all(|(extended, _)| extended != entrant)
            && self.stages.iter().all(|one| one.for_version != versions || one.field != [entrant])
            && self.own_waiting(entrant) == 0
            && self.has_unplayed_version(entrant)
    }

    /// How many matches are waiting that count for this entrant alone.
    pub(crate) fn own_waiting(&self, entrant: usize) -> usize {
        self.waiting
            .iter()
            .filter(|&&number| self.fixtures[number].only_for == Some(entrant))
            .count()
    }
}
