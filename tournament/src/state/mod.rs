//! A tournament's state, which is built by applying its journal's entries in order.

mod describe;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use turnstone_protocol::{names, no_such};

use crate::errors::{ActionError, JournalError};
use crate::{Entrant, Entry, Fixture, JournalEntry, Outcome, Stage, Status, TournamentConfig};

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
    Pending,
    Played(Arc<Outcome>),
    Dropped,
}

/// How far the newest phase has got. A match that was voided has still been played.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct PhaseProgress {
    pub(crate) rounds: usize,
    pub(crate) seats: usize,
}

/// A tournament after some of its entries. The large fields are shared, so that a copy for a reader is cheap.
#[derive(Clone, Debug)]
pub struct TournamentState {
    pub rules: TournamentConfig,
    pub entrants: Arc<Vec<Entrant>>,
    pub state: State,
    /// Why the tournament is paused.
    pub(crate) reason: Option<String>,
    pub stages: Vec<Stage>,
    pub fixtures: Arc<Vec<Fixture>>,
    pub(crate) slots: Vec<Slot>,
    pub played: usize,
    pub pending: usize,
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
            state: State::Waiting,
            reason: None,
            stages: Vec::new(),
            fixtures: Arc::default(),
            slots: Vec::new(),
            played: 0,
            pending: 0,
            elapsed_ms: 0,
            phase_progress: PhaseProgress::default(),
            present_only: false,
            log: Arc::default(),
            version: 0,
        }
    }

    /// Builds the state from a whole journal.
    pub fn open(journal: &[JournalEntry]) -> Result<Self, JournalError> {
        let Some(JournalEntry { entry: Entry::Created { rules: config }, .. }) = journal.first()
        else {
            return Err(JournalError::NoCreation);
        };
        let mut tournament = Self::new(config.clone());
        for (number, dated) in (1..).zip(journal) {
            if !tournament.fits(&dated.entry) {
                return Err(JournalError::Inconsistent(number));
            }
            tournament.apply(dated);
        }
        Ok(tournament)
    }

    /// Whether all that `entry` refers to exists.
    pub(crate) fn fits(&self, entry: &Entry) -> bool {
        let known = |entrants: &[usize]| entrants.iter().all(|&one| one < self.entrants.len());
        match entry {
            Entry::Reissued { token_hashes } => token_hashes.iter().all(|(one, _)| known(&[*one])),
            Entry::Marked { entrant, .. } => known(&[*entrant]),
            Entry::Scheduled { stage, fixtures } => {
                let fits =
                    |fixture: &Fixture| fixture.phase == stage.phase && known(&fixture.seats);
                let is_known = known(&stage.field) && stage.ties.iter().all(|tie| known(tie));
                stage.phase < self.rules.phases.len() && is_known && fixtures.iter().all(fits)
            }
            Entry::Played { fixture, outcome, .. } => {
                matches!(self.slots.get(*fixture), Some(Slot::Pending))
                    && outcome.seats.len() == self.fixtures[*fixture].seats.len()
            }
            Entry::Voided { matches, .. } => matches.iter().all(|(at, _)| *at < self.slots.len()),
            _ => true,
        }
    }

    pub fn apply(&mut self, JournalEntry { at_ms, entry }: &JournalEntry) {
        self.version += 1;
        if let Some(words) = self.describe(entry) {
            Arc::make_mut(&mut self.log).push((*at_ms, words));
        }
        match entry {
            Entry::Created { .. } => {}
            Entry::Entered { entrants } => {
                Arc::make_mut(&mut self.entrants).extend_from_slice(entrants)
            }
            Entry::Reissued { token_hashes } => {
                for (entrant, hash) in token_hashes {
                    Arc::make_mut(&mut self.entrants)[*entrant].token_hash = Some(hash.clone());
                }
            }
            Entry::Marked { entrant, status, .. } => {
                Arc::make_mut(&mut self.entrants)[*entrant].status = *status
            }
            Entry::Started { present } => {
                self.state = State::Running;
                self.reason = None;
                self.present_only |= present;
            }
            Entry::Paused { reason } => {
                self.state = State::Paused;
                self.reason = Some(reason.clone());
            }
            Entry::Scheduled { stage, fixtures } => {
                if self.phase().is_none_or(|phase| stage.phase > phase) {
                    self.elapsed_ms = 0;
                    self.phase_progress = PhaseProgress::default();
                }
                self.stages.push(stage.clone());
                Arc::make_mut(&mut self.fixtures).extend_from_slice(fixtures);
                self.slots.resize(self.fixtures.len(), Slot::Pending);
                self.pending += fixtures.len();
            }
            Entry::Cut { phase, rounds } => {
                let is_late = |at: &usize| {
                    self.fixtures[*at].phase == *phase && self.fixtures[*at].round >= *rounds
                };
                let late: Vec<usize> = self.pending_fixtures().filter(is_late).collect();
                for fixture in late {
                    self.set(fixture, Slot::Dropped);
                }
            }
            Entry::Played { fixture, outcome, elapsed_ms } => {
                self.set(*fixture, Slot::Played(Arc::new(outcome.clone())));
                self.elapsed_ms = self.elapsed_ms.max(*elapsed_ms);
                let Fixture { phase, round, seats, .. } = &self.fixtures[*fixture];
                if self.phase() == Some(*phase) {
                    self.phase_progress.rounds = self.phase_progress.rounds.max(round + 1);
                    self.phase_progress.seats += seats.len();
                }
            }
            Entry::Voided { matches, again, .. } => {
                for (fixture, _) in matches {
                    self.set(*fixture, if *again { Slot::Pending } else { Slot::Dropped });
                }
            }
            Entry::Finished => self.state = State::Finished,
        }
        if self.state == State::Finished && self.pending > 0 {
            // The agents were disconnected at the finish, and must be back before play goes on.
            self.state = State::Paused;
            self.reason = Some("there are more matches to play".to_owned());
        }
    }

    fn set(&mut self, fixture: usize, slot: Slot) {
        match self.slots[fixture] {
            Slot::Pending => self.pending -= 1,
            Slot::Played(_) => self.played -= 1,
            Slot::Dropped => {}
        }
        match slot {
            Slot::Pending => self.pending += 1,
            Slot::Played(_) => self.played += 1,
            Slot::Dropped => {}
        }
        self.slots[fixture] = slot;
    }

    /// The newest phase that has been scheduled.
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
        let entrant = &self.entrants[entrant];
        entrant.status == Status::Active && !entrant.sits_out.contains(&phase)
    }

    /// Whether this round of a knockout has all its field at one table.
    pub(crate) fn is_final(&self, round: &Stage) -> bool {
        round.field.len() <= self.rules.phases[round.phase].seats()
    }

    pub(crate) fn pending_fixtures(&self) -> impl Iterator<Item = usize> {
        (0..self.slots.len()).filter(|&fixture| matches!(self.slots[fixture], Slot::Pending))
    }

    /// The matches that count, each with its fixture's number.
    pub fn results(&self) -> impl Iterator<Item = (usize, &Fixture, &Outcome)> {
        self.slots.iter().enumerate().filter_map(|(number, slot)| match slot {
            Slot::Played(outcome) => Some((number, &self.fixtures[number], &**outcome)),
            _ => None,
        })
    }

    pub(crate) fn find(&self, name: &str) -> Result<usize, ActionError> {
        let found =
            self.entrants.iter().position(|one| names::fold(&one.name) == names::fold(name));
        found.ok_or_else(|| {
            let complaint =
                no_such("entrant", name, self.entrants.iter().map(|one| one.name.as_str()));
            let (guess, _all) = complaint.rsplit_once("; choose from").unwrap_or((&complaint, ""));
            ActionError::NoSuchEntrant(guess.to_owned())
        })
    }
}
