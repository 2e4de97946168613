//! The console's list of the students who are held, each with its log, its files and the possible fixes.

use maud::{Markup, html};
use turnstone_tournament::{
    Content, EntrantGrade, Grades, HeldFor, State, TournamentState, Unassigned, play,
};

use super::student::{import_form, override_form, program};
use super::{action_button, json_field, student_path};
use crate::tournaments::ApiError;
use crate::web::pages::format_score;
use crate::web::site::Site;

/// It is empty until the tournament has finished, and if nobody is held.
pub(super) async fn card(
    site: &Site,
    tournament: &TournamentState,
    grades: &Grades,
) -> Result<Markup, ApiError> {
    let name = &tournament.config.name;
    let is_over = tournament.state == State::Finished;
    let unassigned = tournament.programs.unassigned();
    let mut cases = Vec::new();
    for grade in grades.entrants.iter().filter(|one| is_over && one.is_held()) {
        let mut logs = None;
        if tournament.config.is_hosted() {
            logs = Some(site.tournaments.logs(name, &grade.name).await?);
        }
        cases.push(html! {
            li {
                h3 { a href=(student_path(name, &grade.name)) { bdi { (grade.name) } } }
                (reasons(grade))
                @if let Some(logs) = &logs { details { summary { "The log and the files" } (program(logs)) } }
                (fixes(tournament, grade, &unassigned))
            }
        });
    }
    Ok(html! {
        section #review.card data-refresh hidden[cases.is_empty()] {
            @if !cases.is_empty() {
                div.heading {
                    h2 { "Held for review" }
                    (action_button("confirm", "Accept all computed grades", &json_field("all", true)))
                }
                p.quiet { "These students get no grade in the sheet until you fix the cause, or confirm the computed grade." }
                ul.log { @for case in cases { (case) } }
            }
        }
    })
}

fn reasons(grade: &EntrantGrade) -> Markup {
    let mut held: Vec<_> = grade.students.iter().filter(|one| one.held_for.is_some()).collect();
    held.dedup_by_key(|student| &student.finding);
    html! { @for student in held { p.sentence { (student.finding) "." } } }
}

fn fixes(tournament: &TournamentState, grade: &EntrantGrade, unassigned: &[&Unassigned]) -> Markup {
    let name = &grade.name;
    let computed = grade.students.iter().find_map(|one| one.held_for.and(one.computed));
    let confirm = format!("Accept {} points", format_score(computed.unwrap_or_default()));
    let has = |cause| grade.doubts.contains(&cause);
    let has_nothing = has(HeldFor::UnassignedSubmission) || has(HeldFor::GroupDownload);
    let readable = unassigned.iter().filter(|one| matches!(one.hand_in.content, Content::Files(_)));
    html! {
        div.actions {
            (action_button("confirm", &confirm, &json_field("names", [name])))
            @if has(HeldFor::OtherRelease) || has(HeldFor::UnplayedVersion) && play::needs_regrade(tournament) {
                (action_button("regrade", "Regrade everyone", &html! {}))
            }
            @if has(HeldFor::TooFewPlayed) {
                (action_button("rematch", "Play its forfeits again", &json_field("name", name)))
            }
            @if has(HeldFor::TurnstoneFile) {
                (action_button("mark", "Disqualify", &html! { (json_field("name", name)) (json_field("status", "disqualified")) }))
            }
        }
        @if has_nothing && !unassigned.is_empty() {
            details {
                summary { "Give them an unassigned submission" }
                form data-action="import" {
                    label {
                        "Which"
                        select name="hand_ins" data-json required {
                            @for one in readable { option value=(serde_json::json!([(name, &one.hand_in)])) { (one.source) } }
                        }
                    }
                    button { "Give it" }
                }
            }
        }
        @if tournament.config.is_hosted() { (import_form(name)) }
        (override_form(name, &grade.students))
    }
}
