//! The console's card for a tournament's grades: the rubric, and the sheets to download.

use maud::{Markup, html};
use serde_json::json;
use turnstone_course::CourseSystem;
use turnstone_tournament::{Grades, TournamentState};

use crate::web::pages::format_score;

pub(super) fn card(tournament: &TournamentState, grades: &Grades) -> Markup {
    let has_rubric = !grades.rubric.lines.is_empty();
    html! {
        section.card {
            h2 { "Grades" }
            div #rubric data-refresh {
                ul.log { @for line in &grades.rubric.lines { li { strong { bdi { (line.name) } ", " (format_score(line.points)) " points" } p.sentence { (line.goal()) } } } }
                @if !has_rubric { p { "It has no rubric, so there are only standings." } }
                @else if let Some(why) = &grades.unfinished { p.quiet { "They are not final, as " (why) "." } }
            }
            @if has_rubric {
                form data-grades {
                    label { "For" select name="for" {
                        @for system in CourseSystem::ALL { option value=(system.name()) { (system.title()) } }
                        option value="" { "a spreadsheet, with every line" }
                    } }
                    label { span { "A sheet to fill in " small { "if you have exported one" } } input name="into" type="file"; }
                    label.check { input name="force" type="checkbox"; "As they stand, even if they are not final" }
                    button.primary { "Get the grades" }
                }
            }
            div.actions {
                button data-download="feedback" data-suffix="-feedback.zip" { "Feedback pages" }
                button data-download="standings" data-suffix="-standings.csv" { "Standings" }
            }
            @if has_rubric && tournament.has_begun() { details { summary { "Change the rubric" } (rubric_form(tournament)) } }
        }
    }
}

/// Each field names its place in the tournament's settings, which go back whole.
fn rubric_form(tournament: &TournamentState) -> Markup {
    let rules = json!(tournament.config);
    let field = |label: &str, place: String| {
        html! {
            @if let Some(value) = rules.pointer(&place).filter(|value| value.is_number()) {
                label { (label) input type="number" step="any" data-place=(place) value=(value) required; }
            }
        }
    };
    html! {
        form #rubric-form data-action="edit" data-rules=(rules) {
            @for (index, line) in tournament.config.rubric().lines.iter().enumerate() {
                fieldset {
                    legend { bdi { (line.name) } }
                    (field("Points", format!("/grade/{index}/points")))
                    (field("From a mean of", format!("/grade/{index}/mean")))
                    (field("None at a mean of", format!("/grade/{index}/mean/0")))
                    (field("All at a mean of", format!("/grade/{index}/mean/1")))
                    (field("Down to place", format!("/grade/{index}/rank")))
                }
            }
            (field("Percent off for lateness", "/late_percent".to_owned()))
            button { "Change the rubric" }
        }
    }
}
