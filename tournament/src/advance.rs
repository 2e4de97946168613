//! What a tournament does next, once every scheduled match is played.

use rand::{Rng, RngExt};

use crate::schedule::{knockout, league, number_deals};
use crate::{Entry, Format, Stage, TournamentState};

impl TournamentState {
    /// The entry for the next round of a knockout, the next phase, or the finish.
    /// `connected` says, for each entrant, whether it is connected.
    pub fn next_entry(&self, connected: &[bool], rng: &mut dyn Rng) -> Entry {
        if let Some(round) = self.unfinished_knockout() {
            // A lone survivor of withdrawals still gets a round, which ranks it above the rest.
            let survivors = self.survivors(round);
            if !survivors.is_empty() {
                return self.schedule(round.phase, survivors, rng);
            }
        }
        match self.next_phase() {
            next if next < self.rules.phases.len() => {
                self.schedule(next, self.field(next, connected), rng)
            }
            _ => Entry::Finished,
        }
    }

    fn next_phase(&self) -> usize {
        self.phase().map_or(self.rules.first_graded_phase(), |phase| phase + 1)
    }

    /// Who plays in a new phase, best seed first.
    pub(crate) fn field(&self, phase: usize, connected: &[bool]) -> Vec<usize> {
        let last = phase.checked_sub(1);
        let was_in =
            last.map_or_else(|| vec![false; self.entrants.len()], |last| self.in_phase(last));
        let is_baseline = |entrant: usize| self.entrants[entrant].bot().is_some();
        let mut field = self.seeding();
        field.retain(|&entrant| self.may_meet_class(entrant, phase));
        if let Some(top) = self.rules.phases[phase].top {
            // A baseline is only there for comparison, and takes no student's place.
            field.retain(|&entrant| was_in[entrant] && !is_baseline(entrant));
            field.truncate(top);
        } else if self.present_only {
            field.retain(|&entrant| was_in[entrant] || connected[entrant] || is_baseline(entrant));
        }
        field
    }

    /// Whether the newest phase is a knockout that will go on once this round is played.
    pub(crate) fn has_rounds_to_come(&self) -> bool {
        self.state != crate::State::Finished && self.unfinished_knockout().is_some()
    }

    /// The newest round, if the newest phase is a knockout that has yet to reach its final.
    fn unfinished_knockout(&self) -> Option<&Stage> {
        let round = self.stages_of(self.phase()?).last()?;
        let is_knockout = self.rules.phases[round.phase].format == Format::Knockout;
        (is_knockout && !self.is_final(round)).then_some(round)
    }

    /// Who goes on from the newest round of a knockout, best seed first.
    fn survivors(&self, &Stage { phase, ref field, .. }: &Stage) -> Vec<usize> {
        let Some(bracket) = self.brackets(phase).pop() else { return Vec::new() };
        let beaten: Vec<usize> = bracket
            .ties
            .iter()
            .flat_map(|tie| &tie.entrants[tie.advancing..])
            .map(|&(entrant, _)| entrant)
            .collect();
        field
            .iter()
            .copied()
            .filter(|entrant| !beaten.contains(entrant) && self.may_play(*entrant, phase))
            .collect()
    }

    fn schedule(&self, phase: usize, field: Vec<usize>, rng: &mut dyn Rng) -> Entry {
        let config = &self.rules.phases[phase];
        let mut stage = Stage { phase, field, ..Stage::default() };
        let is_hosted = self.rules.is_hosted();
        let mut fixtures = match config.format {
            Format::Gauntlet => {
                stage.round_games = config.seats();
                self.gauntlet_fixtures(phase, &stage.field, 0..config.deals())
            }
            Format::Ladder => Vec::new(),
            _ if stage.field.len() < 2 => Vec::new(),
            Format::League => league::schedule(config, &mut stage, is_hosted, rng),
            Format::Knockout => {
                knockout::schedule(config, &mut stage, self.stages_of(phase).count(), rng)
            }
        };
        if is_hosted {
            stage.secret =
                Some(format!("{:032x}{:032x}", rng.random::<u128>(), rng.random::<u128>()));
        }
        if is_hosted && config.format != Format::Gauntlet {
            number_deals(&mut fixtures, self.fixtures.len());
        }
        Entry::Scheduled { stage, fixtures }
    }

    /// How many matches are scheduled, with those of the phases and rounds to come.
    pub fn scheduled(&self) -> usize {
        let mut total = self.played + self.pending + self.unplayed_waiting().count();
        if self.state == crate::State::Finished {
            return total;
        }
        if let Some(round) = self.unfinished_knockout() {
            let config = &self.rules.phases[round.phase];
            total +=
                knockout::matches(config, knockout::survivors(config.seats(), round.field.len()));
        }
        let mut before = self.entrants.len();
        for phase in self.next_phase()..self.rules.phases.len() {
            let config = &self.rules.phases[phase];
            let may_play = |entrant: &usize| {
                self.may_meet_class(*entrant, phase)
                    && (config.top.is_none() || self.entrants[*entrant].bot().is_none())
            };
            let count = (0..self.entrants.len()).filter(may_play).count();
            before = config.top.map_or(count, |top| top.min(count).min(before));
            total += match config.format {
                Format::League => {
                    league::Shape::of(config, before, self.rules.is_hosted()).matches()
                }
                Format::Knockout => knockout::matches(config, before),
                Format::Gauntlet => before * config.deals() * config.seats(),
                Format::Ladder => 0,
            };
        }
        total
    }
}
