//! Who is owed matches: those who have missed a league, or have yet to play all of their make-up.

use std::ops::Range;

use crate::state::Slot;
use crate::{Stage, Status, TournamentState};

impl TournamentState {
    /// Each league or gauntlet that is open to all and has begun: its phase, and its first stage.
    pub(crate) fn open_leagues(&self) -> impl DoubleEndedIterator<Item = (usize, &Stage)> {
        let phases = self.rules.phases.iter().enumerate();
        phases.filter(|(_, config)| config.top.is_none()).filter_map(|(phase, _)| {
            let first = self.stages_of(phase).next()?;
            (first.round_games > 0).then_some((phase, first))
        })
    }

    /// How many matches each entrant has in a league, less any rounds for which it had no time.
    pub(crate) fn league_games(&self, league: &Stage) -> usize {
        let kept = self.fixtures.iter().zip(&self.slots).filter(|(fixture, slot)| {
            fixture.phase == league.phase && !matches!(slot, Slot::Dropped)
        });
        kept.map(|(fixture, _)| fixture.round + 1).max().unwrap_or(0) * league.round_games
    }

    /// For each entrant, how many matches it is owed in these phases.
    pub(crate) fn owed(&self, phases: Range<usize>) -> Vec<usize> {
        let mut owed = vec![0; self.entrants.len()];
        // An entrant that has been taken out is owed nothing after the last league that it was in.
        let is_able =
            |one: usize| self.entrants[one].status == Status::Active && self.has_program(one);
        let mut takes_part: Vec<bool> = (0..self.entrants.len()).map(is_able).collect();
        for (phase, league) in self.open_leagues().rev().filter(|(at, _)| phases.contains(at)) {
            let games = self.league_games(league);
            for (entrant, is_in) in self.in_phase(phase).into_iter().enumerate() {
                if is_in {
                    takes_part[entrant] = true;
                } else if takes_part[entrant] && !self.entrants[entrant].sits_out.contains(&phase) {
                    owed[entrant] += games;
                }
            }
        }
        for fixture in self.unplayed_waiting().map(|number| &self.fixtures[number]) {
            // In an appeal, the old result stands meanwhile. An extra game is in no score.
            if !phases.contains(&fixture.phase) || fixture.replaces.or(fixture.extends).is_some() {
                continue;
            }
            let is_flagged = |one: &&usize| self.programs.flagged.contains_key(one);
            if let Some(&one) = fixture.only_for.as_ref().or(fixture.seats.iter().find(is_flagged))
            {
                owed[one] += 1;
            }
        }
        owed
    }
}
