//! `make-up`: matches for those who have missed a league or a gauntlet.

use std::collections::BTreeSet;

use rand::Rng;

use super::Situation;
use crate::errors::ActionError;
use crate::schedule::{league, number_deals};
use crate::{Entry, Format, Stage, TournamentState};

impl TournamentState {
    /// Schedules whoever has missed a league that was open to all. An earlier make-up match that
    /// waits for an opponent who cannot play gets another opponent.
    pub(super) fn make_up(
        &self,
        present: bool,
        force: bool,
        now: &Situation<'_>,
        rng: &mut dyn Rng,
    ) -> Result<Entry, ActionError> {
        let is_here = |entrant: usize| {
            !present || now.connected[entrant] || self.entrants[entrant].bot().is_some()
        };
        let mut stages = Vec::new();
        let mut replaced = Vec::new();
        for (phase, first) in self.open_leagues() {
            let config = &self.rules.phases[phase];
            let able: Vec<usize> = (0..self.entrants.len())
                .filter(|&entrant| self.may_play(entrant, phase) && is_here(entrant))
                .collect();
            let is_in = self.in_phase(phase);
            let field: Vec<usize> =
                able.iter().copied().filter(|&entrant| !is_in[entrant]).collect();
            let stuck = self.stuck_make_ups(phase, &able, now);
            if field.is_empty() && stuck.is_empty() {
                continue;
            }
            if config.format == Format::Gauntlet {
                let fixtures = self.missed_gauntlet(phase, &field);
                stages.push((Stage { phase, field, ..Stage::default() }, fixtures));
                continue;
            }
            if able.len() < config.seats() {
                let needed = config.seats();
                return Err(ActionError::TooFewToMakeUp { needed, count: able.len() });
            }
            let mut stage =
                Stage { phase, field, round_games: first.round_games, ..Stage::default() };
            let games = self.league_games(first);
            let is_hosted = self.rules.is_hosted();
            let mut fixtures = league::make_up(config, &stage, &able, games, is_hosted, rng);
            if is_hosted {
                let before: usize =
                    stages.iter().map(|(_, fixtures): &(_, Vec<_>)| fixtures.len()).sum();
                number_deals(&mut fixtures, self.fixtures.len() + before);
            }
            let to_redraw = stuck.iter().map(|&number| &self.fixtures[number]);
            fixtures.extend(league::redraw(to_redraw.clone(), &able, rng));
            stage.field.extend(to_redraw.filter_map(|one| one.only_for).collect::<BTreeSet<_>>());
            if !force {
                self.check_opponents(first, &stage, &able)?;
            }
            stages.push((stage, fixtures));
            replaced.extend(stuck);
        }
        if stages.is_empty() {
            return Err(ActionError::NothingToMakeUp { present_only: present });
        }
        Ok(Entry::MadeUp { stages, replaced, reason: String::new() })
    }

    /// The unplayed make-up matches whose latecomer is among the `able`, while an opponent is not.
    fn stuck_make_ups(&self, phase: usize, able: &[usize], now: &Situation<'_>) -> Vec<usize> {
        let is_able = |entrant: &usize| able.binary_search(entrant).is_ok();
        let is_stuck = |number: &usize| {
            let fixture = &self.fixtures[*number];
            fixture.phase == phase
                && fixture.replaces.is_none()
                && fixture.only_for.as_ref().is_some_and(is_able)
                && !fixture.contestants().iter().all(is_able)
                && !now.running.contains(number)
        };
        self.unplayed_waiting().filter(is_stuck).collect()
    }

    /// Refuses a make-up from which most of those who played the league are missing, since its
    /// scores could not be compared with theirs.
    fn check_opponents(
        &self,
        league: &Stage,
        make_up: &Stage,
        able: &[usize],
    ) -> Result<(), ActionError> {
        let is_classmate = |one: &&usize| {
            self.entrants[**one].bot().is_none() && self.may_play(**one, league.phase)
        };
        let classmates = league.field.iter().filter(is_classmate);
        let field = classmates.clone().count();
        let missing = classmates.filter(|one| able.binary_search(one).is_err()).count();
        if 2 * missing <= field {
            return Ok(());
        }
        let is_opponent = |one: &usize| make_up.field != [*one];
        let opponents = self.names(able.iter().copied().filter(is_opponent));
        Err(ActionError::MostOfFieldMissing { missing, field, opponents })
    }
}
