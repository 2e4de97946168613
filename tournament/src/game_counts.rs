//! What an admin should know of the numbers of games, before any is played: how they are rounded,
//! and how much luck they leave.

use turnstone_protocol::counted;
use turnstone_protocol::interval::Z;

use crate::schedule::league::Shape;
use crate::{Format, TournamentState};

impl TournamentState {
    pub fn notes_on_games(&self) -> Vec<String> {
        [self.roundings(), self.interval_widths()].concat()
    }

    /// A note for each phase whose `games` must be rounded up.
    pub fn roundings(&self) -> Vec<String> {
        let note = |index: usize| {
            let asked = self.rules.phases[index].games();
            let (games, why) = self.rounded_games(index);
            (games > asked).then(|| {
                format!(
                    "phase {}: `games` is rounded up from {asked} to {games}, so that {why}",
                    index + 1
                )
            })
        };
        (0..self.rules.phases.len()).filter_map(note).collect()
    }

    /// How many games each entrant or tie of a phase will have, and what that number makes sure of.
    fn rounded_games(&self, index: usize) -> (usize, &'static str) {
        let phase = &self.rules.phases[index];
        let scheduled = self.stages_of(index).next().map(|stage| stage.field.len());
        let able =
            (0..self.entrants.len()).filter(|&entrant| self.may_play(entrant, index)).count();
        let Shape { games, seats, .. } = Shape::of(
            phase,
            scheduled.unwrap_or(able.min(phase.top.unwrap_or(able))),
            self.rules.is_hosted(),
        );
        match (phase.format, seats) {
            (Format::Ladder, _) => (phase.games(), ""),
            (Format::Knockout | Format::Gauntlet, _) => {
                (phase.games().next_multiple_of(seats), "each has every seat equally often")
            }
            (Format::League, 2) if self.rules.is_hosted() => {
                (games, "all pairs meet equally often, from both seats")
            }
            (Format::League, _) if self.rules.is_hosted() => {
                (games, "each deal is played from every seat")
            }
            (Format::League, 2) => (games, "all pairs meet equally often"),
            (Format::League, _) => (games, "the tables come out even"),
        }
    }

    /// For each gauntlet and each graded league, how wide its intervals will be.
    fn interval_widths(&self) -> Vec<String> {
        let rubric = self.rules.rubric();
        let mut notes = Vec::new();
        for (index, phase) in self.rules.phases.iter().enumerate() {
            let is_graded = self.rules.is_graded(index);
            if phase.format != Format::Gauntlet && (phase.format != Format::League || !is_graded) {
                continue;
            }
            // Until the hand-ins are there, a league has nobody to share its games among.
            let games = self.rounded_games(index).0.max(phase.games());
            // The interval is widest for a mean of a half, where a game's score varies by a half.
            let points = 100.0 * Z * 0.5 / (games as f64 + Z * Z).sqrt();
            notes.push(format!(
                "phase {}: with {} each, a mean is known to within about {points:.1} points either way, \
                 19 times in 20; about {} would halve that",
                index + 1, counted(games, "game"), 4 * games
            ));
            if phase.most_deals() > phase.deals() && rubric.thresholds(index).is_empty() {
                notes.push(format!(
                    "phase {}: `max_games` does nothing, as no [[grade]] sets a threshold on it",
                    index + 1
                ));
            }
        }
        notes
    }
}
