//! Each phase of a tournament by itself, with the sentences that explain what ranks it.

use maud::{Markup, html};
use turnstone_tournament::{EntrantId, Format, PhaseId, TournamentState, results};

use super::bracket::{Knockout, bracket};
use super::standings::{PublicStandings, Row, public_rows, table_of_means};

const MEAN_SCORE: &str = "The ranking is by mean score. A win scores 100%, a loss scores 0%, and a shared win is divided equally.";

pub(crate) struct PhaseStandings {
    /// Counted from 1.
    pub(super) number: usize,
    format: Format,
    is_adaptive: bool,
    /// Whether the overall ranks use one mean for this phase and the one before it.
    adds_to_previous: bool,
    /// Empty for a knockout, and for a tournament's only phase, which the overall standings show.
    rows: Vec<Row>,
}

impl PhaseStandings {
    /// The phases that have begun, except for a ladder and a knockout that is still hidden.
    pub(super) fn all(tournament: &TournamentState, knockouts: &[Knockout]) -> Vec<Self> {
        let config = &tournament.config;
        let is_shown = |&id: &PhaseId| match config.phases[id].format {
            Format::Ladder => false,
            Format::Knockout => knockouts.iter().any(|knockout| knockout.phase == id.number()),
            Format::League | Format::Gauntlet | Format::Positions => tournament.has_phase_begun(id),
        };
        let shown: Vec<PhaseId> = config.phase_ids().filter(is_shown).collect();
        let phases = shown.iter().map(|&id| {
            let format = config.phases[id].format;
            let has_own_table = format != Format::Knockout && shown.len() > 1;
            Self {
                number: id.number(),
                format,
                is_adaptive: tournament.is_adaptive(id),
                adds_to_previous: results::adds_to_previous(tournament, id)
                    && shown.first() != Some(&id),
                rows: if has_own_table { public_rows(tournament, Some(id)) } else { Vec::new() },
            }
        });
        phases.collect()
    }

    pub(super) fn title(&self) -> &'static str {
        format_title(self.format)
    }

    fn ranking_rule(&self) -> Markup {
        html! {
            @match self.format {
                Format::Positions => "The ranking is by the share of test positions that were answered correctly.",
                Format::Gauntlet => { "Everyone plays the same opponents on the same deals. " (MEAN_SCORE) }
                _ => (MEAN_SCORE),
            }
            @if self.is_adaptive {
                " The figures cover only the matches that everyone plays. A student whose grade or place is still "
                "uncertain plays extra matches, so the ranking can differ from the order of the means."
            }
        }
    }
}

pub(crate) fn format_title(format: Format) -> &'static str {
    match format {
        Format::League => "League",
        Format::Knockout => "Knockout",
        Format::Gauntlet => "Gauntlet",
        Format::Ladder => "Ladder",
        Format::Positions => "Positions",
    }
}

/// Explains the order of the overall standings.
pub(crate) fn overall_rule(standings: &PublicStandings) -> Markup {
    let PublicStandings { phases, knockouts, .. } = standings;
    if standings.is_one_table() {
        return phases.first().map_or(
            html! { "No graded match has been played yet." },
            PhaseStandings::ranking_rule,
        );
    }
    html! {
        @if phases.len() > 1 {
            "Students who reached a later phase rank higher. Within a phase, that phase's own ranking applies. "
        }
        @for phase in phases.iter().filter(|phase| phase.adds_to_previous) {
            "Phases " (phase.number - 1) " and " (phase.number) " are ranked together, by the mean score over both. "
        }
        @if !knockouts.is_empty() { "Students who lost in the same round of a knockout share a rank, except in the final. " }
        "The rating uses the matches of all phases, and does not affect the rank."
    }
}

pub(crate) fn knockout_cards(standings: &PublicStandings) -> Markup {
    html! {
        @for knockout in &standings.knockouts {
            section.card {
                h2 { "Phase " (knockout.phase) ": Knockout" }
                p.quiet {
                    "Each box is a tie: a series of matches at one table. The highest total scores advance. "
                    "Equal scores are decided by fewer faults, and then by the higher seed."
                }
                div.scroll.tall tabindex="0" role="group" aria-label="The bracket" { (bracket(&knockout.rounds, None)) }
            }
        }
    }
}

/// A card for each phase that has a table of its own. `reader` is the entrant whose row stands out.
pub(crate) fn phase_cards(standings: &PublicStandings, reader: Option<EntrantId>) -> Markup {
    html! {
        @for phase in standings.phases.iter().filter(|phase| !phase.rows.is_empty()) {
            section.card {
                h2 { "Phase " (phase.number) ": " (phase.title()) }
                p.quiet { (phase.ranking_rule()) }
                div.scroll.tall tabindex="0" role="group" aria-label={ "The standings of phase " (phase.number) } {
                    (table_of_means(&phase.rows, None, reader))
                }
            }
        }
    }
}
