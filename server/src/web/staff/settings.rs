//! The console's forms for a tournament's settings.
//!
//! Each form holds the whole of the settings, which go back as an `edit`. A field names its place in them.

use maud::{Markup, html};
use serde_json::{Value, json};
use turnstone_tournament::{Deadline, TournamentConfig, TournamentState};

use super::console::json_field;
use crate::web::html::time;

/// A key that the file leaves to its default has an empty field.
fn number_field(rules: &Value, label: &str, place: &str) -> Markup {
    let value = rules.pointer(place).filter(|value| value.is_number());
    html! { label { (label) input type="number" step="any" data-place=(place) value=[value] placeholder="the default"; } }
}

fn time_field(label: &str, place: &str, now: Option<Deadline>) -> Markup {
    html! {
        label {
            span { (label) @if let Some(now) = now { " " small { "now " (time(now.in_ms())) } } }
            input type="datetime-local" data-place=(place);
        }
    }
}

pub(super) fn forms(tournament: &TournamentState) -> Markup {
    let config = &tournament.config;
    let mut other_names = json!(config);
    other_names["anonymous"] = json!(!config.is_anonymous());
    let mut other_busy = json!(config);
    other_busy["hosted"]["allow_busy"] = json!(!config.allows_busy());
    html! {
        (deadline_form(tournament))
        (play_form(tournament))
        details {
            summary { "Settings" }
            form #anonymous-form data-action="edit" data-rules=(other_names) {
                button { @if config.is_anonymous() { "Show real names in public" } @else { "Show aliases in public" } }
            }
            @if config.is_hosted() {
                form #busy-form data-action="edit" data-rules=(other_busy) {
                    button { @if config.allows_busy() { "Repeat matches that a busy machine slowed" } @else { "Accept matches that a busy machine slowed" } }
                }
            }
        }
    }
}

fn deadline_form(tournament: &TournamentState) -> Markup {
    let config = &tournament.config;
    let Some(terms) = config.upload_terms() else { return html! {} };
    let has_closed = tournament.open_deadline().is_none();
    let title = if has_closed { "Reopen uploads" } else { "Change the deadline" };
    html! {
        details {
            summary { (title) }
            @if has_closed { p { "Every graded match so far becomes void. The graded phases are played again from the start when uploads close." } }
            form #deadline-form data-action="edit" data-rules=(json!(config)) {
                (json_field("reopen", has_closed))
                (time_field("Uploads close", "/hosted/uploads_until", Some(terms.until)))
                @if let Some(due) = config.due { (time_field("Late after", "/due", Some(due.deadline()))) }
                p.quiet { "Times are in your own time zone. Leave a field empty to keep its current time." }
                button { (title) }
            }
        }
    }
}

/// The limits, and the main numbers of each phase that has not begun.
fn play_form(tournament: &TournamentState) -> Markup {
    let config = &tournament.config;
    let rules = json!(config);
    let phases: Vec<_> =
        config.phase_ids().filter(|&phase| !tournament.has_phase_begun(phase)).collect();
    let has_limits = config.is_hosted() && !tournament.has_grading_begun();
    html! { @if has_limits || !phases.is_empty() { details {
        summary { "Change the phases and limits" }
        form #play-form data-action="edit" data-rules=(rules) {
            @for phase in phases { fieldset {
                legend { "Phase " (phase.number()) ", " (rules["phase"][phase.0]["format"].as_str().unwrap_or_default()) }
                @for (label, key) in [("Matches each", "games"), ("Milliseconds for a move", "turn_ms"), ("Milliseconds for a whole game", "clock_ms")] {
                    (number_field(&rules, label, &format!("/phase/{}/{key}", phase.0)))
                }
            } }
            @if has_limits { fieldset {
                legend { "Limits" }
                (number_field(&rules, "Memory, in MB", "/hosted/memory_mb"))
                (number_field(&rules, "Seconds for a build", "/hosted/build_s"))
                @if config.upload_terms().is_some() {
                    (number_field(&rules, "Uploads a day", "/hosted/uploads_per_day"))
                    (number_field(&rules, "Largest upload, in MB", "/hosted/upload_mb"))
                }
            } }
            button { "Change the settings" }
        }
    } } }
}

pub(super) fn rubric_form(config: &TournamentConfig) -> Markup {
    let (rules, rubric) = (json!(config), config.rubric());
    html! {
        form #rubric-form data-action="edit" data-rules=(rules) {
            @for (index, line) in rubric.lines.iter().enumerate() {
                fieldset {
                    legend { bdi { (line.name) } }
                    @for (label, path) in [("Points", "points")].iter().chain(line.editable_numbers()) {
                        @let place = format!("/grade/{index}/{path}");
                        label { (label) input type="number" step="any" data-place=(place) value=[rules.pointer(&place)] required; }
                    }
                }
            }
            @if config.is_hosted() {
                (number_field(&rules, "Percent off for lateness", "/late_percent"))
                (number_field(&rules, "Or percent off for each late day", "/late_percent_per_day"))
                (time_field("Late after", "/due", config.due.map(|due| due.deadline())))
            }
            button { "Change the rubric" }
        }
    }
}
