//! A tournament's state, which is built by applying its journal's entries in order.
//!
//! The state is made of parts: the entrants, the schedule, the programs, the ladder, the show and the staff's
//! grades. Each part owns its fields. Only `journal.rs` changes a state, and it also defines how each change is
//! undone. Other modules compute the standings, the grades and the next step from the state.

mod changed_settings;
mod edit;
mod entrant_list;
mod journal;
mod ladder;
pub mod late;
mod schedule;
pub mod show;
mod staff_grades;
mod teams;
mod undo;
mod uploads;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use turnstone_protocol::work::HostTools;

pub(crate) use self::changed_settings::changed_settings;
pub(crate) use self::edit::Reconfiguration;
pub use self::entrant_list::Entrants;
pub(crate) use self::entrant_list::Holder;
pub use self::journal::*;
pub use self::ladder::{HeadToHead, Ladder};
pub use self::schedule::Schedule;
use self::show::Show;
pub use self::staff_grades::*;
pub(crate) use self::teams::Move;
pub(crate) use self::undo::*;
use crate::config::rubric::Kind;
use crate::config::steps::{Quota, Steps};
use crate::{
    EntrantId, Fixture, FixtureId, JournalError, PhaseId, Programs, StaffMember, Stage, Status,
    TournamentConfig,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Waiting,
    Running,
    Paused,
    Finished,
}

display_as_in_json!(State);

/// A tournament after some of its entries. The large parts are shared, so that a copy for a reader is cheap.
#[derive(Clone, Debug)]
pub struct TournamentState {
    pub config: TournamentConfig,
    pub entrants: Entrants,
    pub schedule: Schedule,
    pub programs: Arc<Programs>,
    pub ladder: Arc<Ladder>,
    pub(crate) show: Show,
    pub(crate) staff_grades: StaffGrades,
    pub state: State,
    /// Why the tournament is paused.
    pub(crate) reason: Option<String>,
    /// Whether it was started with only those who were connected.
    pub(crate) present_only: bool,
    /// As in [`crate::Entry::Created`].
    pub(crate) hosted_grace_ms: Option<u64>,
    /// As in [`crate::Entry::Created`].
    adapts: bool,
    /// How many matches have been lost through the host's fault.
    pub host_faults: usize,
    /// Whether any result may have met the built-in agents of another release than this one.
    pub(crate) has_met_other_release: bool,
    pub is_deleted: bool,
    pub is_purged: bool,
    /// The actions that `undo` can take back, oldest first.
    history: Arc<Vec<PastAction>>,
    /// What was done, other than playing: when, and in words.
    pub log: Arc<Vec<(u64, String)>>,
    /// Who did each of those, by its place there. The server's, the students' and older releases' have nobody.
    pub(crate) signatures: Arc<BTreeMap<usize, StaffMember>>,
    /// How many entries have been applied.
    pub version: usize,
}

impl TournamentState {
    pub(crate) fn new(config: TournamentConfig) -> Self {
        Self {
            config,
            entrants: Entrants::default(),
            schedule: Schedule::default(),
            programs: Arc::default(),
            ladder: Arc::default(),
            show: Show::default(),
            staff_grades: StaffGrades::default(),
            state: State::Waiting,
            reason: None,
            present_only: false,
            hosted_grace_ms: None,
            adapts: false,
            host_faults: 0,
            has_met_other_release: false,
            is_deleted: false,
            is_purged: false,
            history: Arc::default(),
            log: Arc::default(),
            signatures: Arc::default(),
            version: 0,
        }
    }

    /// Builds the state from a whole journal.
    pub fn open(journal: &[JournalEntry]) -> Result<Self, JournalError> {
        let Some(Entry::Created { rules, .. }) = journal.first().map(|dated| &dated.entry) else {
            return Err(JournalError::NoCreation);
        };
        let mut tournament = Self::new(TournamentConfig::from_stored(rules));
        for (number, dated) in (1..).zip(journal) {
            if !tournament.fits(&dated.entry) {
                return Err(JournalError::Inconsistent(number));
            }
            tournament.apply(dated);
        }
        Ok(tournament)
    }

    /// A copy with these entries applied.
    pub fn after(&self, entries: &[Entry]) -> Self {
        let mut after = self.clone();
        for entry in entries {
            after.apply(&JournalEntry { at_ms: 0, entry: entry.clone() });
        }
        after
    }

    /// Whether `entry` can come next. A new kind needs nothing here, since what it refers to is found
    /// by [`Entry::visit`].
    fn fits(&self, entry: &Entry) -> bool {
        // Most entries are results, so these are checked without a copy.
        if let Entry::Played { fixture, outcome, .. } = entry {
            return self.schedule.takes_result(*fixture, outcome);
        }
        self.has_all_parts_of(entry.clone()) && !self.would_break_apply(entry)
    }

    /// The few ways in which a damaged journal could make `apply` go wrong, although all its parts exist.
    fn would_break_apply(&self, entry: &Entry) -> bool {
        match entry {
            Entry::Overridden { entrant, member: Some(member), .. } => {
                *member >= self.entrants[*entrant].members.len()
            }
            Entry::ManualScoresSet { changes } => changes.iter().any(|(entrant, change)| {
                change.member >= Some(self.entrants[*entrant].members.len())
            }),
            Entry::RubricChanged { rubric } => rubric.check(self.config.phases.len()).is_err(),
            Entry::Reconfigured(edit) => {
                edit.rules.rubric().check(edit.rules.phases.len()).is_err()
                    || self
                        .schedule
                        .fixtures()
                        .iter()
                        .any(|fixture| fixture.phase.0 >= edit.rules.phases.len())
            }
            Entry::Moved(moved) => !moved.fits(self),
            Entry::Undone { .. } => self.check_undo().is_err(),
            Entry::Edited { .. } | Entry::Deleted => self.has_begun(),
            _ => false,
        }
    }

    /// Whether all that `entry` refers to exists, and its counts are small enough to add and multiply.
    fn has_all_parts_of(&self, mut entry: Entry) -> bool {
        let has_phase = |phase: PhaseId| phase.0 < self.config.phases.len();
        let is_small = |count: usize| u32::try_from(count).is_ok();
        let mut has_all = true;
        entry.visit(&mut |part| {
            has_all &= match part {
                Part::Entrant(entrant) => entrant.0 < self.entrants.len(),
                Part::Fixture(fixture) => self.schedule.has(fixture),
                Part::NewStage(stage) => {
                    has_phase(stage.phase)
                        && is_small(stage.round_games)
                        && stage.games.is_none_or(is_small)
                }
                Part::NewFixture(new) => {
                    has_phase(new.phase)
                        && is_small(new.round)
                        && new.tested_seat.is_none_or(|seat| seat < new.seats.len())
                }
                _ => true,
            }
        });
        has_all
    }

    pub(crate) fn programs_mut(&mut self) -> &mut Programs {
        Arc::make_mut(&mut self.programs)
    }

    /// What its jobs must run with: the file's `tools`, or else those that its builds have used, and their versions.
    pub fn tools(&self) -> HostTools {
        let used = self.programs.tools().clone();
        HostTools { folders: self.config.tools().cloned().or(used.folders), ..used }
    }

    /// Whether results may refer to its entrants and its phases, so that those can no longer be replaced.
    pub fn has_begun(&self) -> bool {
        self.schedule.phase().is_some()
            || !self.schedule.fixtures().is_empty()
            || (self.config.ladder().is_some() && self.state != State::Waiting)
    }

    /// Whether play has gone past the class's deadline, which then stays as it is.
    pub fn has_grading_begun(&self) -> bool {
        self.schedule.phase().is_some() || self.state == State::Finished
    }

    /// Whether a phase plays until its grades are settled.
    pub fn is_adaptive(&self, phase: PhaseId) -> bool {
        self.adapts && self.config.phases[phase].can_adapt() && self.config.is_graded(phase)
    }

    /// The games that every entrant of a league or a gauntlet is given when it begins. No edit changes them after that.
    pub(crate) fn quota(&self, phase: PhaseId) -> Quota {
        let config = &self.config.phases[phase];
        let adaptive_games = match self.schedule.first_stage(phase) {
            Some(stage) => stage.games,
            None => self.is_adaptive(phase).then(|| Steps::of(config).first),
        };
        Quota {
            games: adaptive_games.unwrap_or(config.games()),
            is_adaptive: adaptive_games.is_some(),
        }
    }

    /// The games of that quota, in whole deals.
    pub(crate) fn first_games(&self, phase: PhaseId) -> usize {
        self.quota(phase).games.next_multiple_of(self.config.phases[phase].seats())
    }

    /// The last places that count in an adaptive phase: for a line of the rubric, or for the next phase's `top`.
    /// A playoff that has begun keeps its places while they serve the rubric, so that a new `top` changes no grade.
    pub(crate) fn playoff_places(&self, phase: PhaseId) -> Vec<usize> {
        if !self.is_adaptive(phase) {
            return Vec::new();
        }
        let rank = |kind| if let Kind::Rank(places) = kind { Some(places) } else { None };
        let mut places: BTreeSet<usize> =
            self.config.rubric().kinds_in(phase).filter_map(rank).collect();
        let mut rounds = self.schedule.playoff_rounds().iter().filter(|round| round.phase == phase);
        match rounds.find(|round| places.iter().all(|place| round.places.contains(place))) {
            Some(round) if !places.is_empty() => round.places.clone(),
            _ => {
                places.extend(self.config.phases.get(phase.next().0).and_then(|next| next.top));
                places.into_iter().collect()
            }
        }
    }

    /// Whether an adaptive phase waits for this match before it decides more. It does not for one that cannot be played,
    /// nor for a live one that has a result meanwhile, since its entrants may never come.
    pub(crate) fn is_awaited(&self, id: FixtureId) -> bool {
        let fixture = &self.schedule[id];
        self.schedule.is_pending(id)
            || (self.schedule.waits(id)
                && (self.config.is_hosted() || self.schedule.is_unplayed(id))
                && fixture.seats.iter().all(|&own| self.is_active(own) || !fixture.counts_for(own)))
    }

    /// For each entrant, whether it has been scheduled in `phase`.
    pub(crate) fn in_phase(&self, phase: PhaseId) -> Vec<bool> {
        let mut is_in = vec![false; self.entrants.len()];
        for &entrant in self.schedule.stages_of(phase).flat_map(|stage| &stage.field) {
            is_in[entrant] = true;
        }
        is_in
    }

    pub(crate) fn may_play(&self, entrant: EntrantId, phase: PhaseId) -> bool {
        self.is_active(entrant)
            && !self.entrants[entrant].sits_out.contains(&phase)
            && self.has_program(entrant)
            && !self.programs.flagged().contains_key(&entrant)
    }

    pub fn is_active(&self, entrant: EntrantId) -> bool {
        self.entrants[entrant].status == Status::Active
    }

    /// Whether the entrant is neither a built-in agent nor one of the staff's references.
    pub fn is_student(&self, entrant: EntrantId) -> bool {
        self.entrants[entrant].bot().is_none()
    }

    /// Whether the entrant is a student who can earn points.
    pub(crate) fn is_gradable(&self, entrant: EntrantId) -> bool {
        self.is_student(entrant) && self.entrants[entrant].status != Status::Disqualified
    }

    /// Whether the entrant has anything to play with. One that connects brings its own.
    pub(crate) fn has_program(&self, entrant: EntrantId) -> bool {
        !self.config.is_hosted() || self.is_built_in(entrant) || self.programs.has_program(entrant)
    }

    /// Whether a built-in agent plays for the entrant. One of the staff's references is named like one, but is a submission.
    pub(crate) fn is_built_in(&self, entrant: EntrantId) -> bool {
        self.entrants[entrant].bot().is_some_and(|name| !self.config.is_reference(name))
    }

    /// Whether the entrant is there only to fill the other seats of gauntlets.
    pub(crate) fn is_only_an_opponent(&self, entrant: EntrantId) -> bool {
        self.entrants[entrant].sits_out.len() == self.config.phases.len()
    }

    /// Whether this round of a knockout has all its field at one table.
    pub(crate) fn is_final(&self, round: &Stage) -> bool {
        round.field.len() <= self.config.phases[round.phase].seats()
    }

    /// The waiting matches that could be played if their entrants came, since none has been taken out.
    pub fn playable_waiting(&self) -> impl Iterator<Item = &Fixture> {
        let waiting = self.schedule.waiting_fixtures();
        waiting.filter(|fixture| fixture.contestants().iter().all(|&id| self.is_active(id)))
    }
}
