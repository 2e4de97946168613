//! `/admin`: the API behind `turnstone tournament`.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{DefaultBodyLimit, Path, Query, Request, State};
use axum::http::StatusCode;
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::Mutex;
use tokio::time::{sleep, timeout};
use tracing::warn;
use turnstone_tournament::{Action, Export, Person, Progress, Receipt, Rules, hash_token};

use crate::hub::Hub;
use crate::{Admin, Refusal};

/// Enough for the largest roster with a grade book's columns.
const BODY_LIMIT: usize = 16 << 20;

/// Checks a secret, and slows down those who guess.
pub(super) struct Gate {
    hash: Option<String>,
    queue: Mutex<()>,
}

impl Gate {
    /// With no secret, nobody gets through.
    pub(super) fn new(secret: Option<&str>) -> Arc<Self> {
        Arc::new(Self { hash: secret.map(hash_token), queue: Mutex::new(()) })
    }

    /// A wrong guess waits a second, behind the other wrong guesses. The right one never waits, so
    /// nobody can be locked out. Hashes are compared, so the time tells nothing of the secret.
    pub(super) async fn admits(&self, guess: &str) -> bool {
        if self.hash == Some(hash_token(guess)) {
            return true;
        }
        let wait = async {
            let _turn = self.queue.lock().await;
            sleep(Duration::from_secs(1)).await;
        };
        let _ = timeout(Duration::from_secs(10), wait).await;
        false
    }
}

pub(super) fn routes(hub: &Arc<Hub>) -> Router {
    Router::new()
        .route("/admin/tournaments", get(list).post(create))
        .route("/admin/tournaments/{name}", get(status).post(act))
        .route("/admin/tournaments/{name}/export", get(export))
        .route("/admin/tournaments/{name}/records", get(records))
        .layer(DefaultBodyLimit::max(BODY_LIMIT))
        .route_layer(from_fn_with_state(Gate::new(hub.services.admin_token.as_deref()), guard))
        .with_state(Admin(Arc::clone(hub)))
}

async fn guard(State(gate): State<Arc<Gate>>, request: Request, next: Next) -> Response {
    let header = request.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok());
    let token = header.and_then(|value| value.strip_prefix("Bearer ")).unwrap_or_default();
    if gate.admits(token).await {
        return next.run(request).await;
    }
    warn!("a wrong admin token");
    let why =
        "that is not the admin token, which is in the file admin.token of the server's --data";
    (StatusCode::UNAUTHORIZED, Json(json!({"error": why}))).into_response()
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = match self {
            Self::Unknown(_) => StatusCode::NOT_FOUND,
            Self::Wrong(_) => StatusCode::CONFLICT,
            Self::Failed(_) => StatusCode::SERVICE_UNAVAILABLE,
        };
        (status, Json(json!({"error": self.to_string()}))).into_response()
    }
}

async fn list(State(admin): State<Admin>) -> Json<Vec<String>> {
    Json(admin.0.tournaments.names())
}

#[derive(Deserialize)]
struct Creation {
    rules: Rules,
    people: Vec<Person>,
}

async fn create(
    State(admin): State<Admin>,
    Json(new): Json<Creation>,
) -> Result<Json<Receipt>, Refusal> {
    admin.create(new.rules, new.people).await.map(Json)
}

async fn status(
    State(admin): State<Admin>,
    Path(name): Path<String>,
) -> Result<Json<Progress>, Refusal> {
    Ok(Json(admin.look(&name).await?.1))
}

async fn act(
    State(admin): State<Admin>,
    Path(name): Path<String>,
    Json(action): Json<Action>,
) -> Result<Json<Receipt>, Refusal> {
    admin.act(&name, action).await.map(Json)
}

async fn export(
    State(admin): State<Admin>,
    Path(name): Path<String>,
) -> Result<Json<Export>, Refusal> {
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
) -> Result<Response, Refusal> {
    let records = admin.records(&name, page.skip).await?.join(",");
    Ok(([(CONTENT_TYPE, "application/json")], format!("[{records}]")).into_response())
}

#[cfg(test)]
mod tests {
    use tokio::time::Instant;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn wrong_guesses_queue_up_and_the_right_one_does_not() {
        let (gate, began) = (Gate::new(Some("right")), Instant::now());
        let timed = async |guess| (gate.admits(guess).await, began.elapsed().as_secs());
        let answers = tokio::join!(timed("a"), timed("b"), timed("right"), timed(""));
        assert_eq!(answers, ((false, 1), (false, 2), (true, 0), (false, 3)));
        assert!(!Gate::new(None).admits("").await);
    }
}
