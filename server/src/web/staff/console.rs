//! The instructor's console: its frame, its first screen, and the parts that its other screens share.
//!
//! `console.js` fetches each screen with the admin token. A form with `data-action` is one action of
//! the admin API, and its fields are that action's keys.

use axum::Extension;
use axum::extract::Query;
use axum::response::{Html, Response};
use maud::{Markup, html};
use serde::Deserialize;
use turnstone_protocol::names::fold;
use turnstone_protocol::work::verdict_in_one_line;
use turnstone_tournament::actions::ASSISTANTS_ACTIONS;
use turnstone_tournament::{
    EntrantGrade, EntrantLogs, EntrantStatus, ProgramState, Rubric, StaffMember, Status,
    StudentGrade, Submission,
};

use super::Member;
use super::assistants::{admin_only, assistants_card};
use super::new_assignment::new_assignment_screen;
use super::student::student_screen;
use super::tournament::tournament_screen;
use crate::tournaments::ApiError;
use crate::web::SiteState;
use crate::web::html::{encoded, layout, tournament_line};
use crate::web::site::Site;

pub(super) fn sign_in_form() -> Markup {
    html! {
        form #setup.card hidden {
            h1 { "Instructor's sign-in" }
            label { "The admin token" input name="token" type="password" autocomplete="current-password" required; }
            p.detail.sentence role="alert" {}
            button.primary { "Sign in" }
            p.quiet { "The admin token is in the file " code { "admin.token" } " in the server's data folder. Teaching assistants enter their own token instead. This tab remembers the token until you close it." }
        }
    }
}

pub(super) async fn frame() -> Response {
    let body = html! {
        (sign_in_form())
        div #screen {}
        dialog aria-labelledby="dialog-title" { h2 #dialog-title {} div.effect tabindex="0" {} div.actions {} }
    };
    layout("Console", "console.js", &body)
}

/// The console's own query.
#[derive(Deserialize)]
pub(super) struct ScreenQuery {
    new: Option<String>,
    tournament: Option<String>,
    entrant: Option<String>,
}

pub(super) async fn screen(
    site: SiteState,
    Extension(member): Member,
    Query(query): Query<ScreenQuery>,
) -> Result<Html<String>, ApiError> {
    let is_admin = member == StaffMember::Admin;
    let content = match (&query.tournament, &query.entrant) {
        (Some(name), Some(entrant)) => student_screen(&site, name, entrant).await?,
        (Some(name), None) => tournament_screen(&site, name).await?,
        (None, _) if query.new.is_some() && !is_admin => return Err(admin_only()),
        (None, _) if query.new.is_some() => new_assignment_screen(&site),
        (None, _) => overview(&site, is_admin).await,
    };
    let page = html! {
        nav.breadcrumbs aria-label="Console" data-allowed-actions=[(!is_admin).then(|| ASSISTANTS_ACTIONS.join(" "))] {
            a href="/console" { "Console" }
            @if let Some(name) = &query.tournament { a href=(console_path(name)) { bdi { (name) } } }
            @if !is_admin { span.badge { bdi { (member) } } }
            button #sign-out { "Sign out" }
        }
        (content)
    };
    Ok(Html(page.0))
}

async fn overview(site: &Site, is_admin: bool) -> Markup {
    let mut tournaments = Vec::new();
    for name in site.tournaments.names().iter().rev() {
        tournaments.push(site.tournaments.overview(name).await);
    }
    html! {
        div.heading { h1 { "Assignments" } @if is_admin { a.button.primary href="/console?new" { "New assignment" } } }
        section #tournaments.card data-refresh {
            ul.tournaments { @for overview in &tournaments { (tournament_line(overview, &console_path(&overview.name))) } }
            @if tournaments.is_empty() { p { "There are no assignments yet. To create one, you need the class's roster." } }
        }
        @if is_admin { (assistants_card(site)) }
    }
}

fn console_path(tournament: &str) -> String {
    format!("/console?tournament={}", encoded(tournament))
}

pub(super) fn student_path(tournament: &str, entrant: &str) -> String {
    format!("{}&entrant={}", console_path(tournament), encoded(entrant))
}

/// A button for an action that has only these `fields`, which are hidden.
pub(super) fn action_button(action: &str, label: &str, fields: &Markup) -> Markup {
    html! { form.inline data-action=(action) { (fields) button { (label) } } }
}

/// A hidden field. With `data-json`, its value is sent as JSON, and not as a string.
pub(super) fn json_field(name: &str, value: impl serde::Serialize) -> Markup {
    html! { input type="hidden" name=(name) value=(serde_json::json!(value)) data-json; }
}

pub(super) fn reason_field(is_required: bool) -> Markup {
    html! { label { "Reason, for the log" input name="reason" maxlength="500" required[is_required]; } }
}

pub(super) fn entrant_state(status: &EntrantStatus, submission: Option<&Submission>) -> Markup {
    html! {
        @match status.status {
            Status::Active => {}
            Status::Withdrawn => span.badge.fault { "withdrawn" },
            Status::Disqualified => span.badge.fault { "disqualified" },
        }
        @match submission {
            Some(submission) => {
                span.badge.won[submission.state == ProgramState::Ready].fault[submission.state == ProgramState::Failed] { (submission.state) }
                @if submission.is_late { " " span.badge { "late" } }
                @if submission.state != ProgramState::Missing { small.cause.sentence { (verdict_in_one_line(&submission.detail)) } }
            }
            None => span.badge.won[status.connected] { @if status.connected { "connected" } @else { "not connected" } },
        }
    }
}

/// The names of a team's members. It is empty for a lone student.
pub(super) fn members(grade: &EntrantGrade) -> Markup {
    let names: Vec<&str> =
        grade.students.iter().map(|student| student.person.name.as_str()).collect();
    html! { @if names != [&grade.name] { small.members { bdi { (names.join("; ")) } } } }
}

pub(super) fn program(EntrantLogs { submission, build_log, faults }: &EntrantLogs) -> Markup {
    html! {
        div.heading {
            h2 { "Submission " small { (submission.language) } }
            @if !submission.hash.is_empty() { button data-submission=(submission.name) { "Download" } }
        }
        @if !submission.detail.is_empty() { pre.long.sentence tabindex="0" { (submission.detail) } }
        @if let Some(fault) = faults.first() { h3 { "First fault" } pre.long tabindex="0" { "The program " (fault.verdict) } }
        @if !build_log.is_empty() { h3 { "Build log" } pre.long tabindex="0" { (build_log) } }
    }
}

pub(super) fn import_form(entrant: &str, rubric: &Rubric) -> Markup {
    html! {
        details {
            summary { "Import a new submission" }
            form data-file="import" {
                input type="hidden" name="entrant" value=(entrant);
                label { "A file, or a zip" input name="file" type="file" required; }
                @if rubric.late_percent_per_day.is_some() {
                    label { span { "Time of submission, in your own time zone " small { "leave it empty to keep the lateness of the previous submission" } } input name="submitted" type="datetime-local"; }
                } @else { label.check { input name="late" type="checkbox"; "This submission is late" } }
                @if rubric.has_late_penalty() { label.check { input name="on_time" type="checkbox"; "Count it as on time, even if the previous submission was late" } }
                button { "Import the submission" }
            }
        }
    }
}

/// The field `name`, which in a team chooses between all of it and one member.
pub(super) fn whose_field(entrant: &str, members: &[StudentGrade]) -> Markup {
    html! {
        @if members.len() > 1 {
            label { "Applies to" select name="name" {
                option value=(entrant) { "the whole team" }
                @for member in members { @if let Some(key) = member_key(entrant, member) { option value=(key) { (member.person.name) } } }
            } }
        } @else { (json_field("name", entrant)) }
    }
}

/// What finds one member, and not the team. If the team has the member's name, only an id can.
pub(super) fn member_key<'a>(team: &str, member: &'a StudentGrade) -> Option<&'a String> {
    let name = &member.person.name;
    if fold(name) == fold(team) { member.ids.first() } else { Some(name) }
}

pub(super) fn override_form(entrant: &str, members: &[StudentGrade]) -> Markup {
    html! {
        details {
            summary { "Override the grade" }
            form data-action="override" {
                (whose_field(entrant, members))
                label { "Total" input name="total" type="number" step="any" min="0" required; }
                (reason_field(true))
                button { "Set the grade" }
            }
        }
    }
}
