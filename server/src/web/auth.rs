//! Authentication on the web port: the pages' password, and the admin token.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::WWW_AUTHENTICATE;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use axum_extra::headers::authorization::{Basic, Bearer};
use axum_extra::headers::{Authorization, HeaderMapExt};
use serde_json::json;
use tokio::sync::Mutex;
use tokio::time::{sleep, timeout};
use tracing::warn;
use turnstone_tournament::hash_token;

const WRONG_GUESS_DELAY: Duration = Duration::from_secs(1);
const LONGEST_DELAY: Duration = Duration::from_secs(10);

/// Checks a secret, and slows down those who guess.
pub(super) struct Auth {
    hash: Option<String>,
    wrong_guesses: Mutex<()>,
}

impl Auth {
    /// With no secret, nobody is admitted.
    pub(super) fn new(secret: Option<&str>) -> Arc<Self> {
        Arc::new(Self { hash: secret.map(hash_token), wrong_guesses: Mutex::new(()) })
    }

    /// A wrong guess waits a second, behind the other wrong guesses. The right one never waits, so
    /// nobody can be locked out. Hashes are compared, so the time taken tells nothing of the secret.
    async fn admits(&self, guess: &str) -> bool {
        if self.hash == Some(hash_token(guess)) {
            return true;
        }
        let wait = async {
            let _front_of_queue = self.wrong_guesses.lock().await;
            sleep(WRONG_GUESS_DELAY).await;
        };
        let _ = timeout(LONGEST_DELAY, wait).await;
        false
    }
}

/// Middleware that asks for the pages' password, under any user name.
pub(super) async fn require_password(
    auth: State<Arc<Auth>>,
    request: Request,
    next: Next,
) -> Response {
    if let Some(basic) = request.headers().typed_get::<Authorization<Basic>>()
        && auth.admits(basic.password()).await
    {
        return next.run(request).await;
    }
    let ask = [(WWW_AUTHENTICATE, r#"Basic realm="Turnstone", charset="UTF-8""#)];
    (StatusCode::UNAUTHORIZED, ask, "give the class's password, with any name\n").into_response()
}

/// Middleware that asks for the admin token.
pub(super) async fn require_token(
    auth: State<Arc<Auth>>,
    request: Request,
    next: Next,
) -> Response {
    let bearer = request.headers().typed_get::<Authorization<Bearer>>();
    if auth.admits(bearer.as_ref().map_or("", |bearer| bearer.token())).await {
        return next.run(request).await;
    }
    warn!("a wrong admin token");
    let why =
        "that is not the admin token, which is in the file admin.token of the server's --data";
    (StatusCode::UNAUTHORIZED, Json(json!({"error": why}))).into_response()
}

#[cfg(test)]
mod tests {
    use tokio::time::Instant;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn wrong_guesses_queue_up_and_the_right_one_does_not() {
        let auth = Auth::new(Some("right"));
        let began = Instant::now();
        let timed = async |guess| (auth.admits(guess).await, began.elapsed().as_secs());
        let answers = tokio::join!(timed("a"), timed("b"), timed("right"), timed(""));
        assert_eq!(answers, ((false, 1), (false, 2), (true, 0), (false, 3)));
        assert!(!Auth::new(None).admits("").await);
    }
}
