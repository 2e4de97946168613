//! A tournament's state, which is built by applying its journal's entries in order.

mod apply;
mod describe;
mod find;
mod history;
mod hosted;
mod ladder_results;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub(crate) use self::history::Before;
use self::history::PastAction;
pub use self::ladder_results::{HeadToHead, Ladder};

use crate::{
    Entrant, Entry, Fixture, HeldFor, JournalEntry, Outcome, Override, Programs, Stage, Status,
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

impl std::fmt::Display for State {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// What has become of a fixture.
#[derive(Clone, Debug)]
pub(crate) enum Slot {
    Unplayed,
    Played(Arc<Outcome>),
    Dropped,
}

/// How far the presenter has got.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum ShowPlace {
    #[default]
    NotBegun,
    At(usize),
    Ended,
}

/// How far the newest phase has got. A match that was voided has still been played.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct PhaseProgress {
    pub(crate) rounds: usize,
    pub(crate) seats: usize,
}

/// A total that the staff have set, for a whole entrant or for one member of a team.
#[derive(Clone, Debug)]
pub(crate) struct SetTotal {
    pub(crate) entrant: usize,
    pub(crate) member: Option<usize>,
    pub(crate) grade: Override,
    /// Whether the entrant was disqualified already when the total was set.
    pub(crate) was_disqualified: bool,
}

/// The staff have accepted a held entrant's computed grade.
#[derive(Clone, Debug)]
pub(crate) struct Confirmation {
    pub(crate) entrant: usize,
    pub(crate) causes: Vec<HeldFor>,
    /// How many versions the entrant had then. The confirmation lapses when another comes.
    pub(crate) versions: usize,
}

/// A tournament after some of its entries. The large fields are shared, so that a copy for a reader is cheap.
#[derive(Clone, Debug)]
pub struct TournamentState {
    pub rules: TournamentConfig,
    pub entrants: Arc<Vec<Entrant>>,
    pub programs: Arc<Programs>,
    pub ladder: Arc<Ladder>,
    /// Whether the class's deadline for uploads has taken effect.
    pub(crate) are_uploads_closed: bool,
    pub(crate) upload_count: usize,
    pub state: State,
    /// Why the tournament is paused.
    pub(crate) reason: Option<String>,
    pub stages: Vec<Stage>,
    pub fixtures: Arc<Vec<Fixture>>,
    pub(crate) slots: Vec<Slot>,
    /// The waiting matches: make-ups, and matches to be played again. Nobody forfeits one, and the
    /// tournament goes on and finishes without it. It is played whenever all its entrants are there.
    pub waiting: BTreeSet<usize>,
    /// The fixtures that `undo` has changed. A match that was under way then may still be stored.
    pub(crate) called_off: BTreeSet<usize>,
    /// For a fixture and an entrant, the fixtures of that entrant's appeals that take its place, in order.
    pub(crate) replacements: Arc<BTreeMap<(usize, usize), Vec<usize>>>,
    /// For each phase, how many entries the journal had when it began.
    pub(crate) phase_starts: BTreeMap<usize, usize>,
    /// How many matches have been lost through the host's fault.
    pub host_faults: usize,
    /// The ids of the stored matches that no longer count.
    pub voided: Arc<BTreeSet<String>>,
    /// For each phase that ran out of time, how many rounds it kept.
    pub(crate) cuts: BTreeMap<usize, usize>,
    /// How many fixtures have a result that counts.
    pub played: usize,
    /// How many fixtures are [pending](Self::is_pending).
    pub pending: usize,
    /// Whether any waiting match has been added since the last `start`.
    pub(crate) has_added_matches: bool,
    pub is_deleted: bool,
    pub is_purged: bool,
    pub(crate) show_place: ShowPlace,
    /// In a copy for the audience, who is in the first round that it lacks. That decides the ties that have been shown in full.
    pub(crate) unshown_field: Option<Vec<usize>>,
    /// Oldest first.
    pub(crate) overrides: Vec<SetTotal>,
    /// Oldest first.
    pub(crate) confirmations: Vec<Confirmation>,
    /// The folded names of the people who were entered by `add`, and not by the roster.
    pub(crate) added_names: Vec<String>,
    /// Whether any result has met the built-in agents of another release than this one.
    pub(crate) has_met_other_release: bool,
    /// As in [`Entry::Created`].
    pub(crate) hosted_grace_ms: Option<u64>,
    /// The actions that `undo` can take back, oldest first.
    pub(crate) history: Arc<Vec<PastAction>>,
    /// How long the newest phase had been running at its last result.
    pub elapsed_ms: u64,
    pub(crate) phase_progress: PhaseProgress,
    pub(crate) present_only: bool,
    /// What was done, other than playing: when, and in words.
    pub log: Arc<Vec<(u64, String)>>,
    /// How many entries have been applied.
    pub version: usize,
}

impl TournamentState {
    pub(crate) fn new(config: TournamentConfig) -> Self {
        Self {
            rules: config,
            entrants: Arc::default(),
            programs: Arc::default(),
            ladder: Arc::default(),
            are_uploads_closed: false,
            upload_count: 0,
            state: State::Waiting,
            reason: None,
            stages: Vec::new(),
            fixtures: Arc::default(),
            slots: Vec::new(),
            waiting: BTreeSet::new(),
            called_off: BTreeSet::new(),
            replacements: Arc::default(),
            phase_starts: BTreeMap::new(),
            host_faults: 0,
            voided: Arc::default(),
            cuts: BTreeMap::new(),
            played: 0,
            pending: 0,
            has_added_matches: false,
            is_deleted: false,
            is_purged: false,
            show_place: ShowPlace::NotBegun,
            unshown_field: None,
            overrides: Vec::new(),
            confirmations: Vec::new(),
            added_names: Vec::new(),
            has_met_other_release: false,
            hosted_grace_ms: None,
            history: Arc::default(),
            elapsed_ms: 0,
            phase_progress: PhaseProgress::default(),
            present_only: false,
            log: Arc::default(),
            version: 0,
        }
    }

    /// A copy with these entries applied.
    pub fn after(&self, entries: &[Entry]) -> Self {
        let mut after = self.clone();
        for entry in entries {
            after.apply(&JournalEntry { at_ms: 0, entry: entry.clone() });
        }
        after
    }

    /// Whether results may refer to its entrants and its phases, so that those can no longer be replaced.
    pub fn has_begun(&self) -> bool {
        !self.stages.is_empty() || (self.rules.ladder().is_some() && self.state != State::Waiting)
    }

    /// Whether play has gone past the class's deadline, which then stays as it is.
    pub(crate) fn has_grading_begun(&self) -> bool {
        !self.stages.is_empty() || self.state == State::Finished
    }

    /// The newest phase that has been scheduled. A ladder never is.
    pub fn phase(&self) -> Option<usize> {
        self.stages.iter().map(|stage| stage.phase).max()
    }

    pub(crate) fn stages_of(&self, phase: usize) -> impl Iterator<Item = &Stage> {
        self.stages.iter().filter(move |stage| stage.phase == phase)
    }

    /// For each entrant, whether it has been scheduled in `phase`.
    pub(crate) fn in_phase(&self, phase: usize) -> Vec<bool> {
        let mut is_in = vec![false; self.entrants.len()];
        for &entrant in self.stages_of(phase).flat_map(|stage| &stage.field) {
            is_in[entrant] = true;
        }
        is_in
    }

    pub(crate) fn may_play(&self, entrant: usize, phase: usize) -> bool {
        let Entrant { status, sits_out, .. } = &self.entrants[entrant];
        *status == Status::Active
            && !sits_out.contains(&phase)
            && self.has_program(entrant)
            && !self.programs.flagged.contains_key(&entrant)
    }

    /// Whether the entrant has anything to play with. One that connects brings its own.
    pub(crate) fn has_program(&self, entrant: usize) -> bool {
        !self.rules.is_hosted() || self.is_built_in(entrant) || self.programs.has_program(entrant)
    }

    /// Whether a built-in agent plays for the entrant. One of the staff's references is named like one, but is a hand-in.
    pub(crate) fn is_built_in(&self, entrant: usize) -> bool {
        self.entrants[entrant].bot().is_some_and(|name| !self.rules.is_reference(name))
    }

    /// Whether the entrant is there only to fill the other seats of gauntlets.
    pub(crate) fn is_only_an_opponent(&self, entrant: usize) -> bool {
        self.entrants[entrant].sits_out.len() == self.rules.phases.len()
    }

    /// Whether a fixture's result is in the score of this entrant, who has a seat in it. It is not
    /// once an appeal has played it again, and a gauntlet's extra game never is.
    pub(crate) fn counts(&self, number: usize, entrant: usize) -> bool {
        let fixture = &self.fixtures[number];
        let appeals = self.replacements.get(&(fixture.replaces.unwrap_or(number), entrant));
        let is_newer = |&appeal: &usize| appeal > number && self.result(appeal).is_some();
        fixture.counts_for(entrant)
            && fixture.extends.is_none()
            && !appeals.is_some_and(|appeals| appeals.iter().any(is_newer))
    }

    /// Whether this round of a knockout has all its field at one table.
    pub(crate) fn is_final(&self, round: &Stage) -> bool {
        round.field.len() <= self.rules.phases[round.phase].seats()
    }

    /// Whether a fixture is an ordinary one that is yet to be played. The tournament cannot go on
    /// without it, and an absent entrant forfeits it.
    pub fn is_pending(&self, fixture: usize) -> bool {
        matches!(self.slots[fixture], Slot::Unplayed) && !self.waits(fixture)
    }

    /// Whether a fixture is a waiting match.
    pub(crate) fn waits(&self, fixture: usize) -> bool {
        self.waiting.contains(&fixture)
    }

    /// Whether a fixture is still to be played, for the first time or again.
    pub(crate) fn is_open(&self, fixture: usize) -> bool {
        self.is_pending(fixture) || self.waits(fixture)
    }

    pub(crate) fn pending_fixtures(&self) -> impl Iterator<Item = usize> {
        (0..self.slots.len()).filter(|&fixture| self.is_pending(fixture))
    }

    /// The waiting matches that have no result to stand meanwhile.
    pub(crate) fn unplayed_waiting(&self) -> impl Iterator<Item = usize> {
        self.waiting.iter().copied().filter(|&fixture| self.result(fixture).is_none())
    }

    /// The waiting matches that could be played if their entrants came, since none has been taken out.
    pub fn playable_waiting(&self) -> impl Iterator<Item = &Fixture> {
        let is_active = |&entrant: &usize| self.entrants[entrant].status == Status::Active;
        let fixtures = self.waiting.iter().map(|&number| &self.fixtures[number]);
        fixtures.filter(move |fixture| fixture.contestants().iter().all(is_active))
    }

    pub(crate) fn result(&self, fixture: usize) -> Option<&Outcome> {
        match self.slots.get(fixture)? {
            Slot::Played(outcome) => Some(outcome),
            _ => None,
        }
    }

    /// The results from which an entrant was absent, each with its fixture's number, in order.
    pub(crate) fn absences_of(&self, entrant: usize) -> impl Iterator<Item = (usize, &Outcome)> {
        self.results().filter_map(move |(number, fixture, outcome)| {
            outcome.seats[fixture.seat_of(entrant)?].absent.then_some((number, outcome))
        })
    }

    /// The matches that count, each with its fixture's number.
    pub fn results(&self) -> impl Iterator<Item = (usize, &Fixture, &Outcome)> {
        self.slots.iter().enumerate().filter_map(|(number, slot)| match slot {
            Slot::Played(outcome) => Some((number, &self.fixtures[number], &**outcome)),
            _ => None,
        })
    }
}
