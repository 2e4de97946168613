//! A tournament's scheduled matches, and what has become of each.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Index, Range};
use std::sync::Arc;

use crate::matches::PlayoffRound;
use crate::{EntrantId, Fixture, FixtureId, MatchSummary, PhaseId, Purpose, Stage};

/// The large fields are shared, so that a copy for a reader is cheap.
#[derive(Clone, Debug, Default)]
pub struct Schedule {
    stages: Vec<Stage>,
    fixtures: Arc<Vec<Fixture>>,
    slots: Vec<Slot>,
    waiting: BTreeSet<FixtureId>,
    /// The fixtures that `undo` has changed. A match that was under way then may still be stored.
    called_off: BTreeSet<FixtureId>,
    /// For a fixture and an entrant, the fixtures of that entrant's appeals that take its place, in order.
    appeals: Arc<BTreeMap<(FixtureId, EntrantId), Vec<FixtureId>>>,
    /// The fixtures that have been ordered to be played again.
    ordered_again: Arc<BTreeSet<FixtureId>>,
    playoff_rounds: Arc<Vec<PlayoffRound>>,
    /// For each phase, how many entries the journal had when it began.
    phase_starts: BTreeMap<PhaseId, usize>,
    voided: Arc<BTreeSet<String>>,
    /// For each phase that ran out of time, how many rounds it kept.
    cuts: BTreeMap<PhaseId, usize>,
    played: usize,
    pending: usize,
    has_added_matches: bool,
    progress: PhaseProgress,
    /// How many of the first fixtures were dropped when uploads were reopened. No list has those.
    discarded: usize,
}

/// What has become of a fixture.
#[derive(Clone, Debug)]
enum Slot {
    Unplayed,
    Played(Arc<MatchSummary>),
    Dropped,
}

/// How far the newest phase has got. A match that was voided has still been played.
#[derive(Clone, Copy, Debug, Default)]
pub struct PhaseProgress {
    /// How long it had been running at its last result.
    pub elapsed_ms: u64,
    pub(crate) rounds: usize,
    pub(crate) seats: usize,
}

/// What an action changed in the schedule, as it was before.
#[derive(Clone, Debug, Default)]
pub(crate) struct ScheduleUndo {
    /// Each changed fixture, its slot, and whether it was a waiting match.
    slots: Vec<(FixtureId, Slot, bool)>,
    added_stages: Range<usize>,
    added_fixtures: Range<usize>,
}

/// Where a schedule ended at some moment.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ScheduleEnd {
    stage_count: usize,
    next_fixture: FixtureId,
}

impl Index<FixtureId> for Schedule {
    type Output = Fixture;

    fn index(&self, id: FixtureId) -> &Fixture {
        &self.fixtures[id]
    }
}

/// What can be read.
impl Schedule {
    pub fn stages(&self) -> &[Stage] {
        &self.stages
    }

    pub fn stages_of(&self, phase: PhaseId) -> impl Iterator<Item = &Stage> {
        self.stages.iter().filter(move |stage| stage.phase == phase)
    }

    pub(crate) fn first_stage(&self, phase: PhaseId) -> Option<&Stage> {
        self.stages_of(phase).next()
    }

    /// The newest phase that has been scheduled. A ladder never is.
    pub fn phase(&self) -> Option<PhaseId> {
        self.stages.iter().map(|stage| stage.phase).max()
    }

    /// How many entries the journal had when `phase` began.
    pub(crate) fn start_of(&self, phase: PhaseId) -> Option<usize> {
        self.phase_starts.get(&phase).copied()
    }

    pub fn phase_progress(&self) -> PhaseProgress {
        self.progress
    }

    pub fn fixtures(&self) -> &[Fixture] {
        &self.fixtures
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = FixtureId> + Clone + use<> {
        (self.discarded..self.fixtures.len()).map(FixtureId)
    }

    pub fn has(&self, fixture: FixtureId) -> bool {
        fixture.0 < self.fixtures.len()
    }

    /// How many fixtures have a result that counts.
    pub fn played(&self) -> usize {
        self.played
    }

    /// How many fixtures are [pending](Self::is_pending).
    pub fn pending(&self) -> usize {
        self.pending
    }

    /// The waiting matches: make-ups, and matches to be played again. Nobody forfeits one, and the
    /// tournament continues and finishes without it. It is played whenever all its entrants are there.
    pub fn waiting(&self) -> &BTreeSet<FixtureId> {
        &self.waiting
    }

    pub(crate) fn waiting_fixtures(&self) -> impl Iterator<Item = &Fixture> {
        self.waiting.iter().map(|&id| &self[id])
    }

    /// The ids of the stored matches that no longer count.
    pub fn voided(&self) -> &Arc<BTreeSet<String>> {
        &self.voided
    }

    /// Whether any waiting match has been added since the last `start`.
    pub(crate) fn has_added_matches(&self) -> bool {
        self.has_added_matches
    }

    pub(crate) fn playoff_rounds(&self) -> &[PlayoffRound] {
        &self.playoff_rounds
    }

    pub(crate) fn was_ordered_again(&self, fixture: FixtureId) -> bool {
        self.ordered_again.contains(&fixture)
    }

    pub(crate) fn has_appeals(&self) -> bool {
        !self.appeals.is_empty()
    }

    pub(crate) fn is_unplayed(&self, fixture: FixtureId) -> bool {
        matches!(self.slots.get(fixture.0), Some(Slot::Unplayed))
    }

    pub(crate) fn is_dropped(&self, fixture: FixtureId) -> bool {
        matches!(self.slots.get(fixture.0), Some(Slot::Dropped))
    }

    /// Whether a fixture is an ordinary one that is yet to be played. The tournament cannot continue
    /// without it, and an absent entrant forfeits it.
    pub fn is_pending(&self, fixture: FixtureId) -> bool {
        self.is_unplayed(fixture) && !self.waits(fixture)
    }

    /// Whether a fixture is a waiting match.
    pub(crate) fn waits(&self, fixture: FixtureId) -> bool {
        self.waiting.contains(&fixture)
    }

    /// Whether a fixture is still to be played, for the first time or again.
    pub fn is_open(&self, fixture: FixtureId) -> bool {
        self.is_pending(fixture) || self.waits(fixture)
    }

    /// Whether a journal may have this result for this fixture next.
    pub(super) fn takes_result(&self, fixture: FixtureId, outcome: &MatchSummary) -> bool {
        (self.is_open(fixture) || self.called_off.contains(&fixture))
            && outcome.seats.len() == self[fixture].seats.len()
    }

    pub(crate) fn pending_ids(&self) -> impl Iterator<Item = FixtureId> {
        self.ids().filter(|&fixture| self.is_pending(fixture))
    }

    pub(crate) fn pending_fixtures(&self) -> impl Iterator<Item = &Fixture> {
        self.pending_ids().map(|id| &self[id])
    }

    /// The waiting matches that have no result to stand meanwhile.
    pub(crate) fn unplayed_waiting(&self) -> impl Iterator<Item = FixtureId> {
        self.waiting.iter().copied().filter(|&fixture| self.result(fixture).is_none())
    }

    /// How many matches are waiting that count for this entrant alone.
    pub(crate) fn own_waiting(&self, entrant: EntrantId) -> usize {
        self.waiting_fixtures().filter(|fixture| fixture.only_for() == Some(entrant)).count()
    }

    pub fn result(&self, fixture: FixtureId) -> Option<&MatchSummary> {
        match self.slots.get(fixture.0)? {
            Slot::Played(outcome) => Some(outcome),
            _ => None,
        }
    }

    /// The id of the match that counts for a fixture; `None` if that was dropped.
    pub fn match_id_of(&self, fixture: FixtureId) -> Option<&str> {
        self.result(fixture).map(|outcome| outcome.match_id.as_str())
    }

    /// The matches that count, in the order of their fixtures.
    pub fn results(&self) -> impl Iterator<Item = (FixtureId, &Fixture, &MatchSummary)> {
        self.ids().filter_map(|id| Some((id, &self[id], self.result(id)?)))
    }

    pub(crate) fn results_of(
        &self,
        phase: PhaseId,
    ) -> impl Iterator<Item = (FixtureId, &Fixture, &MatchSummary)> {
        self.results().filter(move |(_, fixture, _)| fixture.phase == phase)
    }

    /// The results in an entrant's score, each with that entrant's seat.
    pub(crate) fn score_of(
        &self,
        entrant: EntrantId,
    ) -> impl Iterator<Item = (FixtureId, &MatchSummary, usize)> {
        self.score_and_later_games_of(entrant).filter(|&(id, ..)| !self[id].is_extra())
    }

    /// The same, with the games that an adaptive phase has added to that score.
    pub(crate) fn score_and_later_games_of(
        &self,
        entrant: EntrantId,
    ) -> impl Iterator<Item = (FixtureId, &MatchSummary, usize)> {
        let own = self.results().filter_map(move |(id, fixture, outcome)| {
            Some((id, outcome, fixture.seat_of(entrant)?))
        });
        own.filter(move |&(id, ..)| match self[id].step {
            None => self.counts(id, entrant),
            Some(_) => {
                self[id].counts_for(entrant)
                    && self[id].extends().is_none_or(|scored| self.counts(scored, entrant))
            }
        })
    }

    /// The results from which an entrant was absent, in order.
    pub(crate) fn absences_of(
        &self,
        entrant: EntrantId,
    ) -> impl Iterator<Item = (FixtureId, &MatchSummary)> {
        self.results().filter_map(move |(id, fixture, outcome)| {
            outcome.seats[fixture.seat_of(entrant)?].absent.then_some((id, outcome))
        })
    }

    /// Whether a fixture's result is in the score of this entrant, who has a seat in it. It is not
    /// once an appeal has played it again, and an extra game never is.
    pub(crate) fn counts(&self, id: FixtureId, entrant: EntrantId) -> bool {
        let fixture = &self[id];
        let appeals = self.appeals.get(&(fixture.replaces().unwrap_or(id), entrant));
        let mut later = appeals.into_iter().flatten().filter(|&&appeal| appeal > id);
        fixture.counts_for(entrant)
            && !fixture.is_extra()
            && !later.any(|&appeal| self.result(appeal).is_some())
    }

    pub(super) fn end(&self) -> ScheduleEnd {
        ScheduleEnd { stage_count: self.stages.len(), next_fixture: FixtureId(self.fixtures.len()) }
    }
}

/// What changes it. A change that an action can make returns what `undo` needs.
impl Schedule {
    /// Adds stages, some in place of the unplayed fixtures that are `replaced`. `entry_count` is the journal's length.
    pub(super) fn add_stages<'a>(
        &mut self,
        stages: impl IntoIterator<Item = (&'a Stage, &'a Vec<Fixture>)>,
        replaced: &[FixtureId],
        entry_count: usize,
    ) -> ScheduleUndo {
        let end = self.end();
        let slots = self.slots_of(replaced.iter().copied());
        for &fixture in replaced {
            self.set(fixture, Slot::Dropped, false);
        }
        for (stage, fixtures) in stages {
            if self.phase().is_none_or(|phase| stage.phase > phase) {
                self.progress = PhaseProgress::default();
            }
            self.phase_starts.entry(stage.phase).or_insert(entry_count);
            self.stages.push(stage.clone());
            self.add_fixtures(fixtures);
        }
        ScheduleUndo {
            slots,
            added_stages: end.stage_count..self.stages.len(),
            added_fixtures: end.next_fixture.0..self.fixtures.len(),
        }
    }

    pub(super) fn add_fixtures(&mut self, fixtures: &[Fixture]) {
        for fixture in fixtures {
            let id = FixtureId(self.fixtures.len());
            Arc::make_mut(&mut self.fixtures).push(fixture.clone());
            self.slots.push(Slot::Dropped);
            self.set(id, Slot::Unplayed, fixture.purpose != Purpose::Scheduled);
            if let Purpose::Appeal { entrant, replaces } = fixture.purpose {
                Arc::make_mut(&mut self.appeals).entry((replaces, entrant)).or_default().push(id);
            }
        }
    }

    /// Adds later matches of an adaptive phase, and the round of its playoff that some of them may be.
    pub(super) fn add_later_games(
        &mut self,
        fixtures: &[Fixture],
        round: Option<&PlayoffRound>,
        are_waiting: bool,
    ) {
        let (first, had_added_matches) = (self.fixtures.len(), self.has_added_matches);
        self.add_fixtures(fixtures);
        for id in (first..self.fixtures.len()).map(FixtureId) {
            self.set(id, Slot::Unplayed, are_waiting);
        }
        self.has_added_matches = had_added_matches || are_waiting;
        Arc::make_mut(&mut self.playoff_rounds).extend(round.cloned());
    }

    pub(crate) fn add_result(&mut self, id: FixtureId, outcome: &MatchSummary, elapsed_ms: u64) {
        if self.is_open(id) {
            self.set(id, Slot::Played(Arc::new(outcome.clone())), false);
        } else {
            // The match was under way when `undo` called it off.
            self.set_void(&outcome.match_id, true);
        }
        self.progress.elapsed_ms = self.progress.elapsed_ms.max(elapsed_ms);
        let Fixture { phase, round, seats, .. } = &self.fixtures[id];
        if self.phase() == Some(*phase) {
            self.progress.rounds = self.progress.rounds.max(round + 1);
            self.progress.seats += seats.len();
        }
    }

    /// Takes results out at once. With `again`, their fixtures become waiting matches.
    pub(super) fn void(&mut self, matches: &[(FixtureId, String)], again: bool) -> ScheduleUndo {
        let slots = self.slots_of(matches.iter().map(|&(fixture, _)| fixture));
        for &(fixture, _) in matches {
            self.set(fixture, if again { Slot::Unplayed } else { Slot::Dropped }, again);
        }
        ScheduleUndo { slots, ..ScheduleUndo::default() }
    }

    /// Makes these waiting matches. Each result stands until the new one replaces it.
    pub(super) fn order_replays(&mut self, matches: &[(FixtureId, String)]) -> ScheduleUndo {
        let slots = self.slots_of(matches.iter().map(|&(fixture, _)| fixture));
        for (fixture, slot, _) in slots.iter().cloned() {
            self.set(fixture, slot, true);
            Arc::make_mut(&mut self.ordered_again).insert(fixture);
        }
        ScheduleUndo { slots, ..ScheduleUndo::default() }
    }

    /// Makes waiting matches of an entrant's pending ones, so that the others need not wait.
    pub(super) fn postpone_matches_of(&mut self, entrant: EntrantId) {
        let own = self.pending_ids().filter(|&id| self[id].seats.contains(&entrant));
        for id in own.collect::<Vec<_>>() {
            self.set(id, Slot::Unplayed, true);
        }
    }

    /// Ends a league after this many rounds.
    pub(super) fn cut(&mut self, phase: PhaseId, rounds: usize) {
        self.cuts.insert(phase, rounds);
        self.drop_cut_rounds();
    }

    /// Voids every result, and starts again with no phase. The fixtures keep their numbers, which records refer to.
    pub(super) fn discard_all(&mut self) {
        for id in self.ids() {
            self.set(id, Slot::Dropped, false);
        }
        let Self { fixtures, slots, voided, .. } = std::mem::take(self);
        *self = Self { discarded: fixtures.len(), fixtures, slots, voided, ..Self::default() };
    }

    pub(super) fn note_start(&mut self) {
        self.has_added_matches = false;
    }

    /// Marks a stored match as one that does not count, or takes that mark away.
    pub(super) fn set_void(&mut self, match_id: &str, is_void: bool) {
        // The set is shared with readers, so it is copied only if it must change.
        if is_void {
            Arc::make_mut(&mut self.voided).insert(match_id.to_owned());
        } else if self.voided.contains(match_id) {
            Arc::make_mut(&mut self.voided).remove(match_id);
        }
    }

    /// For the audience of a show: forgets the results of `phase` and later ones from the fixture `first`
    /// on, and all stages after the first `rounds` of that phase.
    pub(super) fn hide_from(&mut self, phase: PhaseId, first: FixtureId, rounds: usize) {
        for id in self.ids().filter(|&id| id >= first) {
            if self[id].phase >= phase {
                self.set(id, Slot::Unplayed, false);
            }
        }
        let earlier = self.stages.iter().filter(|stage| stage.phase < phase);
        self.stages = earlier.chain(self.stages_of(phase).take(rounds)).cloned().collect();
    }

    pub(super) fn undo(
        &mut self,
        ScheduleUndo { slots, added_stages, added_fixtures }: ScheduleUndo,
    ) {
        self.stages.drain(added_stages);
        let dropped = added_fixtures.map(|number| (FixtureId(number), Slot::Dropped, false));
        for (fixture, slot, waits) in slots.into_iter().chain(dropped) {
            self.set(fixture, slot, waits);
            self.called_off.insert(fixture);
        }
        self.drop_cut_rounds();
    }

    /// Drops the matches that the server has scheduled since `end`, for a late version of this entrant's.
    pub(super) fn drop_late_matches(&mut self, entrant: EntrantId, end: ScheduleEnd) {
        let late = self.stages.extract_if(end.stage_count.., |stage| {
            stage.for_version.is_some() && stage.field == [entrant]
        });
        if late.count() == 0 {
            return;
        }
        for id in self.ids().filter(|&id| id >= end.next_fixture) {
            let is_older_extra = self[id].extends().is_some_and(|scored| scored < end.next_fixture);
            if self[id].only_for() == Some(entrant) && !is_older_extra {
                self.set(id, Slot::Dropped, false);
                self.called_off.insert(id);
            }
        }
    }

    fn slots_of(&self, fixtures: impl Iterator<Item = FixtureId>) -> Vec<(FixtureId, Slot, bool)> {
        fixtures.map(|id| (id, self.slots[id].clone(), self.waits(id))).collect()
    }

    /// Drops the matches of the rounds for which a league had no time.
    fn drop_cut_rounds(&mut self) {
        for id in self.ids() {
            let Fixture { phase, round, .. } = self[id];
            if self.cuts.get(&phase).is_some_and(|&rounds| round >= rounds) && self.is_unplayed(id)
            {
                self.set(id, Slot::Dropped, false);
            }
        }
    }

    /// Changes a fixture's slot and whether it is a waiting match, and keeps the counts right.
    fn set(&mut self, fixture: FixtureId, slot: Slot, waits: bool) {
        self.pending -= usize::from(self.is_pending(fixture));
        if let Slot::Played(old) = std::mem::replace(&mut self.slots[fixture], slot.clone()) {
            self.played -= 1;
            self.set_void(&old.match_id, true);
        }
        if let Slot::Played(new) = slot {
            self.played += 1;
            self.set_void(&new.match_id, false);
        }
        if waits {
            self.waiting.insert(fixture);
            self.has_added_matches = true;
        } else {
            self.waiting.remove(&fixture);
        }
        self.pending += usize::from(self.is_pending(fixture));
    }
}
