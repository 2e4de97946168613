//! `max_games`: a gauntlet plays on for just those students whose side of a threshold is in doubt.

use std::collections::HashSet;

use crate::{Entry, Fixture, TournamentState};

impl TournamentState {
    /// The entry that schedules the next extra games, if anyone needs them.
    pub fn extra_games(&self) -> Option<Entry> {
        if self.pending > 0 || self.is_purged {
            return None;
        }
        let rubric = self.rules.rubric();
        let mut fixtures = Vec::new();
        for (index, phase) in self.rules.phases.iter().enumerate() {
            if phase.most_deals() == phase.deals() {
                continue;
            }
            let waiting = self.waiting.iter().map(|&number| &self.fixtures[number]);
            let is_busy: HashSet<usize> =
                waiting.filter(|one| one.phase == index).map(|one| one.contestants()[0]).collect();
            let thresholds = rubric.thresholds(index);
            for (entrant, results) in self.results_by_entrant(index).iter().enumerate() {
                let is_student = self.entrants[entrant].bot().is_none();
                if !is_student || is_busy.contains(&entrant) || !self.may_play(entrant, index) {
                    continue;
                }
                let needed = thresholds.iter().filter_map(|&one| results.decide(one, phase)?.1);
                let deals = results.next_deal(phase)..needed.min().unwrap_or(0);
                let extra = |fixture| Fixture {
                    only_for: Some(entrant),
                    extends: results.newest,
                    ..fixture
                };
                fixtures.extend(
                    self.gauntlet_fixtures(index, &[entrant], deals).into_iter().map(extra),
                );
            }
        }
        // In the roster's order, the matches would show whose each alias is.
        fixtures.sort_by_key(|one: &Fixture| &self.entrants[one.contestants()[0]].alias);
        (!fixtures.is_empty()).then_some(Entry::ExtraGames { fixtures })
    }
}
