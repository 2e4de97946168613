//! Teaching assistants: the routes that their tokens open, and how the admin adds and revokes them.

use axum::extract::{MatchedPath, Request};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Json, Router};
use maud::{Markup, html};
use serde::Deserialize;
use serde_json::{Value, json};
use tracing::info;
use turnstone_tournament::StaffMember;

use crate::store::AssistantError;
use crate::tournaments::ApiError;
use crate::web::site::Site;
use crate::web::{Answer, Routes, SiteState};

/// Any other route under `/admin` is for the admin alone. Each action is checked again, by `Admin::request_by`.
const OPEN_TO_ASSISTANTS: [&str; 20] = [
    "GET /admin/files/feedback/{name}",
    "GET /admin/files/manual-scores/{name}",
    "GET /admin/files/standings/{name}",
    "GET /admin/pages/console",
    "GET /admin/tournaments",
    "GET /admin/tournaments/{name}",
    "GET /admin/tournaments/{name}/export",
    "GET /admin/tournaments/{name}/files",
    "GET /admin/tournaments/{name}/grades",
    "GET /admin/tournaments/{name}/hand-in",
    "GET /admin/tournaments/{name}/ladder",
    "GET /admin/tournaments/{name}/logs",
    "GET /admin/tournaments/{name}/on-demand",
    "GET /admin/tournaments/{name}/records",
    "GET /admin/tournaments/{name}/submissions",
    "POST /admin/files/grades/{name}",
    "POST /admin/files/import/{name}",
    "POST /admin/files/manual-scores/{name}",
    "POST /admin/tournaments/{name}",
    "POST /admin/tournaments/{name}/files",
];

/// Middleware that keeps an assistant to the routes that are open to it.
pub(super) async fn require_right(
    Extension(member): Extension<StaffMember>,
    path: MatchedPath,
    request: Request,
    next: Next,
) -> Response {
    let route = format!("{} {}", request.method(), path.as_str());
    if member == StaffMember::Admin || OPEN_TO_ASSISTANTS.contains(&route.as_str()) {
        return next.run(request).await;
    }
    admin_only().into_response()
}

pub(super) fn admin_only() -> ApiError {
    let why = "that needs the admin token, and yours is a teaching assistant's";
    ApiError::Forbidden(why.to_owned())
}

pub(super) fn routes() -> Routes {
    Router::new().route("/admin/assistants", get(list).post(change))
}

async fn list(site: SiteState) -> Json<Vec<String>> {
    Json(site.services.store.assistants().names())
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Change {
    Add(String),
    Revoke(String),
}

async fn change(site: SiteState, Json(change): Json<Change>) -> Answer<Value> {
    let assistants = site.services.store.assistants();
    Ok(Json(match change {
        Change::Add(name) => {
            let token = assistants.add(name.trim())?;
            info!("a teaching assistant has been added");
            json!({"token": token})
        }
        Change::Revoke(name) => {
            assistants.revoke(name.trim())?;
            info!("a teaching assistant's token has been revoked");
            json!({})
        }
    }))
}

impl From<AssistantError> for ApiError {
    fn from(error: AssistantError) -> Self {
        let why = error.to_string();
        match error {
            AssistantError::BadName(_) => Self::Unreadable(why),
            AssistantError::Taken(_) => Self::Conflict(why),
            AssistantError::Unknown(_) => Self::NotFound(why),
            AssistantError::NotAdded(_) | AssistantError::NotRemoved(_) => Self::Unavailable(why),
        }
    }
}

pub(super) fn assistants_card(site: &Site) -> Markup {
    html! {
        section.card {
            h2 { "Teaching assistants" }
            p.quiet {
                "An assistant signs in here with a token of their own. Assistants can see every assignment, enter grades and handle appeals. "
                "They cannot create, start, edit, delete or purge an assignment, or make tokens. The log shows who made each change."
            }
            ul #assistants.losses data-refresh { @for name in site.services.store.assistants().names() { li {
                bdi { (name) }
                form.inline data-assistant { input type="hidden" name="revoke" value=(name); button aria-label={ "Revoke the token of " (name) } { "Revoke" } }
            } } }
            form data-assistant { label { "Name of a new assistant" input name="add" maxlength="80" required; } button { "Make a token" } }
        }
    }
}
