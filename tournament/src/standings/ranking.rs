//! The order of the entrants, for the standings and for seeding.

use std::cmp::Reverse;
use std::ops::Range;

use super::Bracket;
use crate::{Entrant, Format, Status, TournamentState};

/// What entrants are ranked by, field by field; more is better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct RankKey {
    is_eligible: bool,
    /// Whether the entrant has taken part, and is owed no match.
    is_complete: bool,
    /// How far the entrant got, counted in phases and knockout rounds.
    level: usize,
    /// How well the entrant did at that level.
    result: u64,
}

impl TournamentState {
    /// Each entrant's rank in these phases. Entrants who are level share one: 1, 1, 3.
    pub(crate) fn ranks(&self, phases: Range<usize>, is_listed: &[bool]) -> Vec<usize> {
        let keys = self.rank_keys(phases);
        let listed = keys.iter().zip(is_listed).filter(|(_, is_listed)| **is_listed);
        let mut best_first: Vec<&RankKey> = listed.map(|(key, _)| key).collect();
        best_first.sort_by_key(|&key| Reverse(key));
        keys.iter().map(|key| 1 + best_first.partition_point(|&other| other > key)).collect()
    }

    /// Each entrant's rank key. Leagues that are open to all add up, and so do such gauntlets.
    /// Any other phase ranks its own field above the rest.
    fn rank_keys(&self, phases: Range<usize>) -> Vec<RankKey> {
        let unplayed = |one: &Entrant| RankKey {
            is_eligible: one.status != Status::Disqualified,
            is_complete: false,
            level: 0,
            result: 0,
        };
        let mut rank_keys: Vec<RankKey> = self.entrants.iter().map(unplayed).collect();
        let mut level = 0;
        let mut first = phases.start;
        let is_open = |phase: usize| {
            self.rules.phases[phase].format != Format::Knockout
                && self.rules.phases[phase].top.is_none()
        };
        for phase in phases.clone().filter(|&phase| self.stages_of(phase).next().is_some()) {
            let format = self.rules.phases[phase].format;
            if phase == phases.start
                || !is_open(phase)
                || !is_open(phase - 1)
                || format != self.rules.phases[phase - 1].format
            {
                level += 1;
                first = phase;
            }
            if format != Format::Knockout {
                let totals = self.totals(|fixture| (first..=phase).contains(&fixture.phase));
                let is_in = self.in_phase(phase);
                for entrant in (0..rank_keys.len()).filter(|&entrant| is_in[entrant]) {
                    rank_keys[entrant].level = level;
                    // The bits of floats that are not negative sort as the floats do.
                    rank_keys[entrant].result = totals[entrant].mean().to_bits();
                }
                continue;
            }
            for Bracket { byes, ties, .. } in self.brackets(phase) {
                level += 1;
                let is_final = byes.is_empty() && ties.len() == 1;
                let placed = ties.iter().flat_map(|tie| {
                    tie.entrants.iter().rev().zip(0..).map(|(&(one, _), place)| (one, place))
                });
                for (entrant, place) in placed.chain(byes.iter().map(|&one| (one, 0))) {
                    rank_keys[entrant].level = level;
                    rank_keys[entrant].result = if is_final { place } else { 0 };
                }
            }
        }
        for (key, owed) in rank_keys.iter_mut().zip(self.owed(phases)) {
            key.is_complete = key.level > 0 && owed == 0;
        }
        rank_keys
    }

    /// Every entrant, best first. Those who are level go by fewer faults, then by the roster's order.
    /// An anonymous tournament begins in the order of its aliases, or a bracket would show whose each is.
    pub(crate) fn seeding(&self) -> Vec<usize> {
        let rank_keys = self.rank_keys(0..self.rules.phases.len());
        let totals = self.totals(|_| true);
        let goes_by_alias = self.rules.is_anonymous() && self.stages.is_empty();
        let mut order: Vec<usize> = (0..rank_keys.len()).collect();
        order.sort_by_key(|&entrant| {
            let alias = goes_by_alias.then_some(&self.entrants[entrant].alias);
            (Reverse(rank_keys[entrant]), totals[entrant].faults_and_absences(), alias)
        });
        order
    }
}
