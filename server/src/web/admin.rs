//! `/admin`: the API behind `turnstone tournament`.

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, Path, Query, Request, State};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::json;
use tracing::warn;
use turnstone_tournament::{Action, ActionResult, Export, Person, Progress, TournamentConfig};

use super::auth::{Auth, credentials};
use crate::hub::Hub;
use crate::{Admin, ApiError};

pub(super) fn routes(hub: &Arc<Hub>) -> Router {
    Router::new()
        .route("/admin/tournaments", get(list).post(create))
        .route("/admin/tournaments/{name}", get(status).post(act))
        .route("/admin/tournaments/{name}/export", get(export))
        .route("/admin/tournaments/{name}/records", get(records))
        .layer(DefaultBodyLimit::max(hub.config.caps.body_kb << 10))
        .route_layer(from_fn_with_state(Auth::new(hub.services.admin_token.as_deref()), guard))
        .with_state(Admin(Arc::clone(hub)))
}

async fn guard(State(auth): State<Arc<Auth>>, request: Request, next: Next) -> Response {
    let token = credentials(&request, "Bearer").unwrap_or_default();
    if auth.admits(token).await {
        return next.run(request).await;
    }
    warn!("a wrong admin token");
    let why =
        "that is not the admin token, which is in the file admin.token of the server's --data";
    (StatusCode::UNAUTHORIZED, Json(json!({"error": why}))).into_response()
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let status = match self {
            Self::NotFound(_) => StatusCode::NOT_FOUND,
            Self::Conflict(_) => StatusCode::CONFLICT,
            Self::Unavailable(_) => StatusCode::SERVICE_UNAVAILABLE,
        };
        (status, Json(json!({"error": self.to_string()}))).into_response()
    }
}

async fn list(State(admin): State<Admin>) -> Json<Vec<String>> {
    Json(admin.0.tournaments.names())
}

#[derive(Deserialize)]
struct Creation {
    rules: TournamentConfig,
    people: Vec<Person>,
}

async fn create(
    State(admin): State<Admin>,
    Json(new): Json<Creation>,
) -> Result<Json<ActionResult>, ApiError> {
    admin.create(new.rules, new.people).await.map(Json)
}

async fn status(
    State(admin): State<Admin>,
    Path(name): Path<String>,
) -> Result<Json<Progress>, ApiError> {
    Ok(Json(admin.look(&name).await?.1))
}

async fn act(
    State(admin): State<Admin>,
    Path(name): Path<String>,
    Json(action): Json<Action>,
) -> Result<Json<ActionResult>, ApiError> {
    admin.act(&name, action).await.map(Json)
}

async fn export(
    State(admin): State<Admin>,
    Path(name): Path<String>,
) -> Result<Json<Export>, ApiError> {
    admin.export(&name).await.map(Json)
}

#[derive(Deserialize)]
struct Page {
    #[serde(default)]
    skip: u32,
}

async fn records(
    State(admin): State<Admin>,
    Path(name): Path<String>,
    Query(page): Query<Page>,
) -> Result<Response, ApiError> {
    let records = admin.records(&name, page.skip).await?.join(",");
    Ok(([(CONTENT_TYPE, "application/json")], format!("[{records}]")).into_response())
}
