//! The show of a knockout: its scenes in order, and the results that are held back until it gets to them.

use std::collections::HashMap;

use serde::Serialize;
use turnstone_protocol::Tag;

use crate::errors::{ActionError, require};
use crate::{EntrantId, Entry, FixtureId, Format, PhaseId, State, TournamentState};

/// How far the presenter has got.
#[derive(Clone, Debug, Default)]
pub(crate) struct Show {
    place: Place,
    /// The players of the first hidden round. Set only in the audience's copy of the state.
    first_hidden_field: Option<Vec<EntrantId>>,
}

#[derive(Clone, Copy, Debug, Default)]
enum Place {
    #[default]
    NotBegun,
    At(usize),
    Ended,
}

impl Show {
    /// With `None`, the show has ended.
    pub(super) fn go_to(&mut self, step: Option<usize>) {
        self.place = step.map_or(Place::Ended, Place::At);
    }

    /// Who advanced from the last round that the audience knows, which decides the ties that were shown in full.
    pub(crate) fn first_hidden_field(&self) -> Option<&Vec<EntrantId>> {
        self.first_hidden_field.as_ref()
    }
}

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
    /// Who advances from a tie that is not the final.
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
    pub fixture: FixtureId,
    /// Its number among the tie's matches, from 1, and how many those are.
    pub number: usize,
    pub count: usize,
}

/// What is held back: each match of `phase` or a later one, from the number `fixture` on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Hold {
    pub phase: PhaseId,
    pub fixture: usize,
    /// How many of the knockout's rounds are known to the audience.
    rounds: usize,
}

impl Hold {
    /// Covers every match.
    pub const ALL: Self = Self { phase: PhaseId::FIRST, fixture: 0, rounds: 0 };

    pub fn covers(&self, tag: &Tag) -> bool {
        tag.phase >= self.phase.0 && tag.fixture >= self.fixture
    }
}

/// The knockout that has `show = true`, or else the last one.
pub fn show_phase(tournament: &TournamentState) -> Option<PhaseId> {
    let phases = &tournament.config.phases;
    let marked = phases.iter().position(|phase| phase.is_for_show());
    marked
        .or_else(|| phases.iter().rposition(|phase| phase.format == Format::Knockout))
        .map(PhaseId)
}

/// For each player of the show's knockout, its real name by its alias.
pub fn finalists_names(tournament: &TournamentState) -> HashMap<String, String> {
    let rounds =
        show_phase(tournament).into_iter().flat_map(|phase| tournament.schedule.stages_of(phase));
    let players = rounds.flat_map(|round| &round.field).map(|&id| &tournament.entrants[id]);
    players.map(|player| (player.alias.clone(), player.name.clone())).collect()
}

/// The presenter's step; `None` if the results are public as they come.
pub fn show_step(tournament: &TournamentState) -> Option<usize> {
    match tournament.show.place {
        _ if tournament.is_purged => None,
        Place::NotBegun => {
            tournament.config.phases[show_phase(tournament)?].is_for_show().then_some(0)
        }
        Place::At(step) => Some(step),
        Place::Ended => None,
    }
}

/// The scenes, as far as their matches have been played. Later results only add to the list.
pub fn scenes(tournament: &TournamentState) -> Vec<Scene> {
    let mut scenes = vec![Scene::Welcome, Scene::Standings];
    let Some(phase) = show_phase(tournament) else { return scenes };
    for (round, stage) in tournament.schedule.stages_of(phase).enumerate() {
        scenes.push(Scene::Bracket { round });
        for (tie, fixtures) in fixtures_by_tie(tournament, phase, round).iter().enumerate() {
            for (number, &fixture) in (1..).zip(fixtures) {
                if tournament.schedule.is_unplayed(fixture) {
                    return scenes;
                }
                let one = TieMatch { round, tie, fixture, number, count: fixtures.len() };
                scenes.extend([Scene::Match(one), Scene::Result(one)]);
            }
            if !tournament.is_final(stage) {
                scenes.push(Scene::Winner { round, tie });
            }
        }
    }
    // If everyone has withdrawn, a knockout ends with no final.
    let is_over = tournament.state == State::Finished || tournament.schedule.phase() > Some(phase);
    let last = tournament.schedule.stages_of(phase).last();
    if last.is_some_and(|last| is_over || tournament.is_final(last)) {
        scenes.extend([Scene::Champion, Scene::Standings]);
    }
    scenes
}

/// The numbers of a round's fixtures. Those of a tie are side by side, and have the same entrants.
fn fixtures_by_tie(
    tournament: &TournamentState,
    phase: PhaseId,
    round: usize,
) -> Vec<Vec<FixtureId>> {
    let is_in_round = |&number: &FixtureId| {
        let fixture = &tournament.schedule[number];
        (fixture.phase, fixture.round, fixture.only_for()) == (phase, round, None)
    };
    let numbers: Vec<FixtureId> = tournament.schedule.ids().filter(is_in_round).collect();
    let is_same_tie = |&one: &FixtureId, &next: &FixtureId| {
        tournament.schedule[one].seats.contains(&tournament.schedule[next].seats[0])
    };
    numbers.chunk_by(is_same_tie).map(<[FixtureId]>::to_vec).collect()
}

/// What is held back now, if anything is.
pub fn hold(tournament: &TournamentState) -> Option<Hold> {
    hold_at(tournament, show_step(tournament)?)
}

fn hold_at(tournament: &TournamentState, step: usize) -> Option<Hold> {
    let phase = show_phase(tournament)?;
    tournament.schedule.first_stage(phase)?;
    let mut hold = Hold { phase, fixture: 0, rounds: 0 };
    for scene in scenes(tournament).into_iter().take(step.saturating_add(1)) {
        match scene {
            Scene::Bracket { round } => hold.rounds = round + 1,
            Scene::Result(shown) => hold.fixture = shown.fixture.0 + 1,
            Scene::Champion => return None,
            _ => {}
        }
    }
    Some(hold)
}

/// The tournament as its audience knows it at `step` of the show.
pub fn as_shown_at(tournament: &TournamentState, step: usize) -> TournamentState {
    let mut shown = tournament.clone();
    let Some(hold) = hold_at(tournament, step) else { return shown };
    shown.schedule.hide_from(hold.phase, FixtureId(hold.fixture), hold.rounds);
    shown.state = State::Running;
    shown.show.first_hidden_field =
        tournament.schedule.stages_of(hold.phase).nth(hold.rounds).map(|stage| stage.field.clone());
    shown
}

/// What going to `step` does, in words for the log; `None` for an ordinary step.
pub(crate) fn describe_show(
    tournament: &TournamentState,
    step: Option<usize>,
) -> Option<&'static str> {
    match (show_step(tournament), step) {
        (None, Some(_)) => Some("hid the knockout's results until the show reaches them"),
        (Some(1..), Some(0)) if hold(tournament) != hold_at(tournament, 0) => {
            Some("hid the knockout's results again, and reset the show to its start")
        }
        (Some(_), None) => Some("made all the knockout's results public"),
        _ => None,
    }
}

/// The entry that takes the show to `step`, or with `None` ends it.
pub(crate) fn show_entry(
    tournament: &TournamentState,
    step: Option<usize>,
) -> Result<Entry, ActionError> {
    show_phase(tournament).ok_or_else(no_knockout)?;
    let last = scenes(tournament).len() - 1;
    require!(
        step <= Some(last),
        "the show has steps only up to {last} so far; the rest has not been played yet"
    );
    Ok(Entry::Shown { step })
}

pub fn no_knockout() -> ActionError {
    ActionError::new("the tournament has no knockout to show")
}
