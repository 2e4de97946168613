//! What the staff should know about the numbers of games: how they are rounded, and how much luck they leave.

use turnstone_protocol::counted;
use turnstone_protocol::interval::Z;

use crate::config::steps::Steps;
use crate::pairing::league::Shape;
use crate::{Format, PhaseId, TournamentState};

/// The notes that the staff are given before any game is played.
pub fn notes_on_games(tournament: &TournamentState) -> Vec<String> {
    [roundings(tournament), interval_widths(tournament)].concat()
}

/// A note for each phase whose `games` must be rounded up.
pub fn roundings(tournament: &TournamentState) -> Vec<String> {
    let note = |index: PhaseId| {
        let asked = tournament.config.phases[index].games();
        let (games, why) = rounded_games(tournament, index);
        let phase = index.number();
        (games > asked && !tournament.is_adaptive(index)).then(|| {
            format!("phase {phase}: `games` is rounded up from {asked} to {games}, so that {why}")
        })
    };
    tournament.config.phase_ids().filter_map(note).collect()
}

/// How many games each entrant or tie of a phase will have, and what that number makes sure of.
fn rounded_games(tournament: &TournamentState, index: PhaseId) -> (usize, &'static str) {
    let phase = &tournament.config.phases[index];
    let scheduled = tournament.schedule.first_stage(index).map(|stage| stage.field.len());
    let able =
        tournament.entrants.ids().filter(|&entrant| tournament.may_play(entrant, index)).count();
    let entrants = scheduled.unwrap_or(able.min(phase.top.unwrap_or(able)));
    let quota = tournament.quota(index);
    let Shape { games, seats, .. } =
        Shape::of(phase, quota, entrants, tournament.config.is_hosted());
    match (phase.format, seats) {
        (Format::Ladder | Format::Positions, _) => (phase.games(), ""),
        (Format::Knockout | Format::Gauntlet, _) => {
            (quota.games.next_multiple_of(seats), "each has every seat equally often")
        }
        (Format::League, 2) if tournament.config.is_hosted() => {
            (games, "all pairs meet equally often, from both seats")
        }
        (Format::League, _) if tournament.config.is_hosted() => {
            (games, "each deal is played from every seat")
        }
        (Format::League, 2) => (games, "all pairs meet equally often"),
        (Format::League, _) => (games, "every match has all its seats filled"),
    }
}

/// For each gauntlet and each graded league, how wide its intervals will be.
fn interval_widths(tournament: &TournamentState) -> Vec<String> {
    let rubric = tournament.config.rubric();
    let mut notes = Vec::new();
    for (index, phase) in tournament.config.phase_ids().zip(&tournament.config.phases) {
        let is_graded = tournament.config.is_graded(index);
        let number = index.number();
        if tournament.is_adaptive(index) {
            notes.push(format!(
                "phase {number}: each student plays {}",
                adaptive_games_in_words(tournament, index)
            ));
            continue;
        }
        if phase.most_deals() > phase.deals() && rubric.thresholds(index).is_empty() {
            notes.push(format!(
                "phase {number}: `max_games` has no effect, because no [[grade]] sets a \
                 threshold for this phase"
            ));
        }
        if phase.format != Format::Gauntlet && (phase.format != Format::League || !is_graded) {
            continue;
        }
        // Until the submissions are there, a league has nobody to share its games among.
        let games = rounded_games(tournament, index).0.max(phase.games());
        // The interval is widest for a mean of a half, where a game's score varies by a half.
        let points = 100.0 * Z * 0.5 / (games as f64 + Z * Z).sqrt();
        let advice = if is_graded && !phase.can_adapt() && phase.time().is_none() {
            "; without `games`, each student plays until the grade is clear"
        } else {
            ""
        };
        notes.push(format!(
            "phase {number}: with {} each, a mean is accurate to about {points:.1} percentage \
             points either way, with 95% confidence; about {} would halve that{advice}",
            counted(games, "match"),
            4 * games
        ));
    }
    notes
}

/// How many games an entrant of an adaptive phase has, worded to follow "plays".
pub fn adaptive_games_in_words(tournament: &TournamentState, phase: PhaseId) -> String {
    let first = counted(tournament.first_games(phase), "match");
    let most = Steps::of(&tournament.config.phases[phase]).most;
    if tournament.first_games(phase) >= most {
        return first;
    }
    format!("{first} at first, and then more until the grade is clear, up to {most}")
}
