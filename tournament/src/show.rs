//! The show of a knockout: its scenes in order, and the results that are held back until it gets to them.

use std::collections::HashMap;

use serde::Serialize;
use turnstone_protocol::Tag;

use crate::errors::ActionError;
use crate::state::{ShowPlace, Slot};
use crate::{Entry, Format, State, TournamentState};

/// One step of the show. Rounds and ties are numbered from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scene {
    Welcome,
    Standings,
    Bracket {
        round: usize,
    },
    /// A match is played back. Its result is still held.
    Match(TieMatch),
    Result(TieMatch),
    /// Who goes on from a tie that is not the final.
    Winner {
        round: usize,
        tie: usize,
    },
    Champion,
}

/// One match of a tie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TieMatch {
    pub round: usize,
    pub tie: usize,
    pub fixture: usize,
    /// Its number among the tie's matches, from 1, and how many those are.
    pub number: usize,
    pub count: usize,
}

/// What is held back: each match of `phase` or a later one, from the number `fixture` on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Hold {
    pub phase: usize,
    pub fixture: usize,
    /// How many of the knockout's rounds are known to the audience.
    rounds: usize,
}

impl Hold {
    /// Covers every match.
    pub const ALL: Self = Self { phase: 0, fixture: 0, rounds: 0 };

    pub fn covers(&self, tag: &Tag) -> bool {
        tag.phase >= self.phase && tag.fixture >= self.fixture
    }
}

impl TournamentState {
    /// The knockout that has `show = true`, or else the last one.
    pub fn show_phase(&self) -> Option<usize> {
        let phases = &self.rules.phases;
        let marked = phases.iter().position(|phase| phase.is_for_show());
        marked.or_else(|| phases.iter().rposition(|phase| phase.format == Format::Knockout))
    }

    /// For each player of the show's knockout, its real name by its alias.
    pub fn finalists_names(&self) -> HashMap<String, String> {
        let rounds = self.show_phase().into_iter().flat_map(|phase| self.stages_of(phase));
        let players = rounds.flat_map(|round| &round.field).map(|&one| &self.entrants[one]);
        players.map(|one| (one.alias.clone(), one.name.clone())).collect()
    }

    /// The presenter's step; `None` if the results are public as they come.
    pub fn show_step(&self) -> Option<usize> {
        match self.show_place {
            _ if self.is_purged => None,
            ShowPlace::NotBegun => self.rules.phases[self.show_phase()?].is_for_show().then_some(0),
            ShowPlace::At(step) => Some(step),
            ShowPlace::Ended => None,
        }
    }

    /// The scenes, as far as their matches have been played. Later results only add to the list.
    pub fn scenes(&self) -> Vec<Scene> {
        let mut scenes = vec![Scene::Welcome, Scene::Standings];
        let Some(phase) = self.show_phase() else { return scenes };
        for (round, stage) in self.stages_of(phase).enumerate() {
            scenes.push(Scene::Bracket { round });
            for (tie, fixtures) in self.fixtures_by_tie(phase, round).iter().enumerate() {
                for (number, &fixture) in (1..).zip(fixtures) {
                    if matches!(self.slots[fixture], Slot::Unplayed) {
                        return scenes;
                    }
                    let one = TieMatch { round, tie, fixture, number, count: fixtures.len() };
                    scenes.extend([Scene::Match(one), Scene::Result(one)]);
                }
                if !self.is_final(stage) {
                    scenes.push(Scene::Winner { round, tie });
                }
            }
        }
        // If everyone has withdrawn, a knockout ends with no final.
        let is_over = self.state == State::Finished || self.phase() > Some(phase);
        if self.stages_of(phase).last().is_some_and(|last| is_over || self.is_final(last)) {
            scenes.extend([Scene::Champion, Scene::Standings]);
        }
        scenes
    }

    /// The numbers of a round's fixtures. Those of a tie are side by side, and have the same entrants.
    fn fixtures_by_tie(&self, phase: usize, round: usize) -> Vec<Vec<usize>> {
        let is_in_round = |&number: &usize| {
            let fixture = &self.fixtures[number];
            (fixture.phase, fixture.round, fixture.only_for) == (phase, round, None)
        };
        let numbers: Vec<usize> = (0..self.fixtures.len()).filter(is_in_round).collect();
        let is_same_tie = |&one: &usize, &next: &usize| {
            self.fixtures[one].seats.contains(&self.fixtures[next].seats[0])
        };
        numbers.chunk_by(is_same_tie).map(<[usize]>::to_vec).collect()
    }

    /// The id of the match that counts for a fixture; `None` if that was dropped.
    pub fn match_id_of(&self, fixture: usize) -> Option<&str> {
        self.result(fixture).map(|outcome| outcome.match_id.as_str())
    }

    /// What is held back now, if anything is.
    pub fn hold(&self) -> Option<Hold> {
        self.hold_at(self.show_step()?)
    }

    fn hold_at(&self, step: usize) -> Option<Hold> {
        let phase = self.show_phase()?;
        self.stages_of(phase).next()?;
        let mut hold = Hold { phase, fixture: 0, rounds: 0 };
        for scene in self.scenes().into_iter().take(step.saturating_add(1)) {
            match scene {
                Scene::Bracket { round } => hold.rounds = round + 1,
                Scene::Result(shown) => hold.fixture = shown.fixture + 1,
                Scene::Champion => return None,
                _ => {}
            }
        }
        Some(hold)
    }

    /// The tournament as its audience knows it at `step` of the show.
    pub fn as_shown_at(&self, step: usize) -> Self {
        let mut shown = self.clone();
        let Some(hold) = self.hold_at(step) else { return shown };
        for number in hold.fixture..self.fixtures.len() {
            if self.fixtures[number].phase >= hold.phase {
                shown.set(number, Slot::Unplayed, false);
            }
        }
        let earlier = self.stages.iter().filter(|stage| stage.phase < hold.phase);
        shown.stages =
            earlier.chain(self.stages_of(hold.phase).take(hold.rounds)).cloned().collect();
        shown.state = State::Running;
        shown.unshown_field =
            self.stages_of(hold.phase).nth(hold.rounds).map(|stage| stage.field.clone());
        shown
    }

    /// What going to `step` does, in words for the log; `None` for an ordinary step.
    pub(crate) fn describe_show(&self, step: Option<usize>) -> Option<&'static str> {
        match (self.show_step(), step) {
            (None, Some(_)) => {
                Some("held back the knockout's results, until the show gets to them")
            }
            (Some(1..), Some(0)) if self.hold() != self.hold_at(0) => {
                Some("held back the knockout's results again, and took its show back to the start")
            }
            (Some(_), None) => Some("made all the knockout's results public"),
            _ => None,
        }
    }

    /// The entry that takes the show to `step`, or with `None` ends it.
    pub(crate) fn show(&self, step: Option<usize>) -> Result<Entry, ActionError> {
        self.show_phase().ok_or(ActionError::NoKnockout)?;
        let last = self.scenes().len() - 1;
        match step {
            Some(step) if step > last => Err(ActionError::NoSuchStep { last }),
            _ => Ok(Entry::Shown { step }),
        }
    }
}
