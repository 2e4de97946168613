//! A zero must be earned. A student whose grade may have another cause is held, until a person has looked.

use std::collections::BTreeMap;

use turnstone_protocol::counted;
use turnstone_protocol::work::cause_of;

use super::has_no_submission;
use crate::config::rubric::Kind;
use crate::results::{self, Batch, Results};
use crate::{EntrantId, Format, HeldFor, PhaseId, ProgramState, Status, TournamentState, play};

/// A cause for which an entrant is held, with the facts of its case.
#[derive(Clone)]
pub(super) struct Doubt {
    pub(super) cause: HeldFor,
    facts: String,
}

impl Doubt {
    pub(super) fn new(cause: HeldFor, facts: impl Into<String>) -> Self {
        Self { cause, facts: facts.into() }
    }

    /// The cause, with its facts.
    pub(super) fn finding(&self) -> String {
        match self.facts.as_str() {
            "" => self.cause.summary().to_owned(),
            facts => format!("{} ({facts})", self.cause.summary()),
        }
    }

    /// Why the student is held, and which commands to give next.
    pub(super) fn reason(&self) -> String {
        let confirm = if self.cause.can_be_confirmed() { ", or `confirm` the grade" } else { "" };
        format!("{}; {}{confirm}", self.finding(), self.cause.remedy())
    }
}

/// Finds the doubts about each entrant's computed grade.
pub(super) struct Doubts<'a> {
    tournament: &'a TournamentState,
    /// Each graded phase, with every entrant's results in it.
    graded: &'a BTreeMap<PhaseId, Vec<Results>>,
    /// For each graded phase, the matches that each entrant's grade goes by.
    batches: BTreeMap<PhaseId, Vec<Vec<&'a Batch>>>,
    /// The names of the first few unassigned submissions.
    unassigned: String,
    /// For each entrant, a release that it met and most of the class did not.
    other_releases: Vec<Option<&'a str>>,
}

impl<'a> Doubts<'a> {
    pub(super) fn new(
        tournament: &'a TournamentState,
        graded: &'a BTreeMap<PhaseId, Vec<Results>>,
    ) -> Self {
        let unassigned = tournament.programs.unassigned();
        let mut sources: Vec<&str> =
            unassigned.iter().take(3).map(|stray| &*stray.source).collect();
        sources.extend((unassigned.len() > 3).then_some("and more"));
        let mut other_releases = vec![None; tournament.entrants.len()];
        for &phase in graded.keys() {
            let usual = play::usual_release(tournament, phase);
            for (number, fixture, outcome) in tournament.schedule.results_of(phase) {
                let met = play::release_met(tournament, fixture, outcome);
                if met.is_some() && usual.is_some() && met != usual {
                    for &entrant in &fixture.seats {
                        if tournament.schedule.counts(number, entrant) {
                            other_releases[entrant] = met;
                        }
                    }
                }
            }
        }
        let batches = graded
            .iter()
            .map(|(&phase, all)| (phase, results::graded_batches(tournament, phase, all)));
        Self {
            tournament,
            graded,
            batches: batches.collect(),
            unassigned: sources.join(", "),
            other_releases,
        }
    }

    pub(super) fn about(&self, entrant: EntrantId) -> Vec<Doubt> {
        let tournament = self.tournament;
        // The staff have decided that grade.
        if tournament.entrants[entrant].status == Status::Disqualified {
            return Vec::new();
        }
        let left_team = tournament.entrants[entrant].withdrawn_from.as_ref();
        if let Some(team) = left_team.filter(|_| !tournament.is_active(entrant)) {
            return vec![Doubt::new(HeldFor::WithdrawnFromTeam, team)];
        }
        if has_no_submission(tournament, entrant) {
            return Vec::from_iter(self.about_missing_submission(entrant));
        }
        let mut doubts = self.about_submission(entrant);
        if tournament.has_program(entrant) {
            doubts.extend(self.about_matches(entrant));
        }
        doubts
    }

    fn about_missing_submission(&self, entrant: EntrantId) -> Option<Doubt> {
        if self.tournament.entrants[entrant].has_moved_author {
            Some(Doubt::new(HeldFor::ChangedTeam, ""))
        } else if self.tournament.programs.is_by_group() {
            Some(Doubt::new(HeldFor::GroupDownload, ""))
        } else {
            (!self.unassigned.is_empty())
                .then(|| Doubt::new(HeldFor::UnassignedSubmission, &self.unassigned))
        }
    }

    fn about_submission(&self, entrant: EntrantId) -> Vec<Doubt> {
        let programs = &self.tournament.programs;
        let mut doubts = Vec::new();
        // A student whose upload fails is told at once, and knows that the earlier version stays in play.
        let failed = programs.versions(entrant).last().filter(|newest| {
            programs.state_of(newest) == ProgramState::Failed
                && !(newest.is_upload() && programs.has_program(entrant))
        });
        if let Some(why) = failed.and_then(|version| programs.failure(version)) {
            doubts.push(Doubt::new(HeldFor::CannotPlay, cause_of(why)));
        }
        let in_play = programs.in_play(entrant);
        if let Some(path) = in_play.and_then(|(_, program)| program.turnstone_file.as_ref()) {
            doubts.push(Doubt::new(HeldFor::TurnstoneFile, path));
        }
        let has_positions =
            |&phase: &PhaseId| self.tournament.config.phases[phase].format == Format::Positions;
        if in_play.is_some_and(|(_, program)| program.ignores_positions)
            && self.graded.keys().any(has_positions)
        {
            doubts.push(Doubt::new(HeldFor::IgnoresPositions, ""));
        }
        if play::has_unplayed_version(self.tournament, entrant) {
            let obstacle = play::check_releases(self.tournament).err();
            let facts = obstacle.map(|why| why.to_string()).unwrap_or_default();
            doubts.push(Doubt::new(HeldFor::UnplayedVersion, facts));
        }
        doubts
    }

    fn about_matches(&self, entrant: EntrantId) -> Vec<Doubt> {
        let own = self.batches.values().flat_map(|all| &all[entrant]);
        let played: usize = own.clone().map(|batch| batch.really_played).sum();
        let forfeited: usize = own.map(|batch| batch.forfeited).sum();
        let mut doubts = Vec::new();
        if played > 0 && forfeited == played {
            doubts.push(Doubt::new(HeldFor::ForfeitedAll, counted(played, "match")));
        }
        doubts.extend(self.graded.keys().filter_map(|&phase| self.about_phase(entrant, phase)));
        doubts
            .extend(self.other_releases[entrant].map(|met| Doubt::new(HeldFor::OtherRelease, met)));
        doubts
    }

    fn about_phase(&self, entrant: EntrantId, phase: PhaseId) -> Option<Doubt> {
        let tournament = self.tournament;
        let config = &tournament.config.phases[phase];
        let is_knockout = config.format == Format::Knockout;
        let batches = &self.batches[&phase][entrant];
        let scheduled: usize = batches.iter().map(|batch| batch.scheduled()).sum();
        let really_played: usize = batches.iter().map(|batch| batch.really_played).sum();
        if scheduled == 0
            && (is_knockout || config.top.is_some())
            && tournament.schedule.phase() >= Some(phase)
        {
            let came_late =
                tournament.config.is_hosted() && play::class_version(tournament, entrant).is_none();
            return came_late.then(|| {
                Doubt::new(HeldFor::MissedClosedPhase, format!("phase {}", phase.number()))
            });
        }

        let needs_matches = !is_knockout
            || tournament.config.rubric().kinds_in(phase).any(Kind::needs_real_matches);
        let facts = format!("{really_played} of {scheduled} in phase {}", phase.number());
        (scheduled == 0 || (needs_matches && 2 * really_played < scheduled))
            .then(|| Doubt::new(HeldFor::TooFewPlayed, facts))
            .or_else(|| self.about_early_stop(entrant, phase))
    }

    /// A few absences can settle an adaptive phase against a student, who then has no later games to show otherwise.
    fn about_early_stop(&self, entrant: EntrantId, phase: PhaseId) -> Option<Doubt> {
        let (tournament, number) = (self.tournament, phase.number());
        let later = &self.batches[&phase][entrant][1..];
        let facts = if let Some(missed) =
            later.iter().find(|batch| 2 * batch.absent > batch.scheduled())
        {
            format!("{} of {} that phase {number} added", missed.really_played, missed.scheduled())
        } else if tournament.is_adaptive(phase)
            && !tournament.is_active(entrant)
            && results::evidence_for_means(tournament, phase, &self.graded[&phase][entrant])
                .stop
                .is_none()
        {
            format!("the student was withdrawn before phase {number} had decided the grade")
        } else {
            return None;
        };
        Some(Doubt::new(HeldFor::TooFewPlayed, facts))
    }
}
