//! What an admin should know of the numbers of games, before any is played: how they are rounded,
//! and how much luck they leave.

use turnstone_protocol::counted;
use turnstone_protocol::interval::Z;

use crate::pairing::league::Shape;
use crate::{Format, TournamentState};

pub fn notes_on_games(tournament: &TournamentState) -> Vec<String> {
    [roundings(tournament), interval_widths(tournament)].concat()
}

/// A note for each phase whose `games` must be rounded up.
pub fn roundings(tournament: &TournamentState) -> Vec<String> {
    let note = |index: usize| {
        let asked = tournament.config.phases[index].games();
        let (games, why) = rounded_games(tournament, index);
        (games > asked).then(|| {
            format!(
                "phase {}: `games` is rounded up from {asked} to {games}, so that {why}",
                index + 1
            )
        })
    };
    (0..tournament.config.phases.len()).filter_map(note).collect()
}

/// How many games each entrant or tie of a phase will have, and what that number makes sure of.
fn rounded_games(tournament: &TournamentState, index: usize) -> (usize, &'static str) {
    let phase = &tournament.config.phases[index];
    let scheduled = tournament.schedule.stages_of(index).next().map(|stage| stage.field.len());
    let able =
        tournament.entrants.ids().filter(|&entrant| tournament.may_play(entrant, index)).count();
    let Shape { games, seats, .. } = Shape::of(
        phase,
        scheduled.unwrap_or(able.min(phase.top.unwrap_or(able))),
        tournament.config.is_hosted(),
    );
    match (phase.format, seats) {
        (Format::Ladder, _) => (phase.games(), ""),
        (Format::Knockout | Format::Gauntlet, _) => {
            (phase.games().next_multiple_of(seats), "each has every seat equally often")
        }
        (Format::League, 2) if tournament.config.is_hosted() => {
            (games, "all pairs meet equally often, from both seats")
        }
        (Format::League, _) if tournament.config.is_hosted() => {
            (games, "each deal is played from every seat")
        }
        (Format::League, 2) => (games, "all pairs meet equally often"),
        (Format::League, _) => (games, "the tables come out even"),
    }
}

/// For each gauntlet and each graded league, how wide its intervals will be.
fn interval_widths(tournament: &TournamentState) -> Vec<String> {
    let rubric = tournament.config.rubric();
    let mut notes = Vec::new();
    for (index, phase) in tournament.config.phases.iter().enumerate() {
        let is_graded = tournament.config.is_graded(index);
        if phase.format != Format::Gauntlet && (phase.format != Format::League || !is_graded) {
            continue;
        }
        // Until the hand-ins are there, a league has nobody to share its games among.
        let games = rounded_games(tournament, index).0.max(phase.games());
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
