//! The instructor's console. The page is an empty frame, and `console.js` fetches each screen with the admin token.
//!
//! A form with `data-action` is one action of the admin API, and its fields are that action's keys.

mod grades;
mod new_assignment;
mod review_queue;
mod student;
mod tournament;

use axum::extract::Query;
use axum::response::Html;
use maud::{Markup, html};
use serde::Deserialize;

use super::{encoded, layout, lists};
use crate::tournaments::ApiError;
use crate::web::site::{Site, SiteState};

pub(super) fn sign_in_form() -> Markup {
    html! {
        form #setup.card hidden {
            h1 { "Instructor's sign-in" }
            label { "The admin token" input name="token" type="password" autocomplete="current-password" required; }
            p.detail.sentence role="alert" {}
            button.primary { "Sign in" }
            p.quiet { "Whoever runs the server has it, in the file " code { "admin.token" } " of its data folder. This tab remembers it until you close it." }
        }
    }
}

pub(in crate::web) async fn frame() -> Html<String> {
    let body = html! {
        (sign_in_form())
        div #screen {}
        dialog aria-labelledby="dialog-title" { h2 #dialog-title {} div.effect tabindex="0" {} div.actions {} }
    };
    layout("Console", "console.js", &body)
}

/// The console's own query.
#[derive(Deserialize)]
pub(in crate::web) struct ScreenQuery {
    new: Option<String>,
    tournament: Option<String>,
    entrant: Option<String>,
}

pub(in crate::web) async fn screen(
    site: SiteState,
    Query(query): Query<ScreenQuery>,
) -> Result<Html<String>, ApiError> {
    let content = match (&query.tournament, &query.entrant) {
        (Some(name), Some(entrant)) => student::screen(&site, name, entrant).await?,
        (Some(name), None) => tournament::screen(&site, name).await?,
        (None, _) if query.new.is_some() => new_assignment::screen(&site),
        (None, _) => overview(&site).await?,
    };
    let page = html! {
        nav.breadcrumbs aria-label="Console" {
            a href="/console" { "Console" }
            @if let Some(name) = &query.tournament { a href=(console_path(name)) { bdi { (name) } } }
            button #sign-out { "Sign out" }
        }
        (content)
    };
    Ok(Html(page.0))
}

async fn overview(site: &Site) -> Result<Markup, ApiError> {
    let mut tournaments = Vec::new();
    for name in site.tournaments.names().iter().rev() {
        tournaments.push(site.progress(name).await?);
    }
    Ok(html! {
        div.heading { h1 { "Assignments" } a.button.primary href="/console?new" { "New assignment" } }
        section #tournaments.card data-refresh {
            ul.tournaments { @for one in &tournaments { (lists::tournament(one, &console_path(&one.name))) } }
            @if tournaments.is_empty() { p { "There is none yet. All that you need for the first is the class's roster." } }
        }
    })
}

fn console_path(tournament: &str) -> String {
    format!("/console?tournament={}", encoded(tournament))
}

fn student_path(tournament: &str, entrant: &str) -> String {
    format!("{}&entrant={}", console_path(tournament), encoded(entrant))
}

/// A button for an action that has only these `fields`, which are hidden.
fn action_button(action: &str, label: &str, fields: &Markup) -> Markup {
    html! { form.inline data-action=(action) { (fields) button { (label) } } }
}

/// A hidden field. With `data-json`, its value is sent as JSON, and not as a string.
fn json_field(name: &str, value: impl serde::Serialize) -> Markup {
    html! { input type="hidden" name=(name) value=(serde_json::json!(value)) data-json; }
}

fn reason_field(is_required: bool) -> Markup {
    html! { label { "Reason, for the log" input name="reason" maxlength="500" required[is_required]; } }
}
