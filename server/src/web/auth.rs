//! The secrets that guard the web port.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use tokio::sync::Mutex;
use tokio::time::{sleep, timeout};
use turnstone_tournament::hash_token;

/// Checks a secret, and slows down those who guess.
pub(super) struct Auth {
    hash: Option<String>,
    queue: Mutex<()>,
}

impl Auth {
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

/// What follows `scheme` in the request's `Authorization`.
pub(super) fn credentials<'a>(request: &'a Request, scheme: &str) -> Option<&'a str> {
    let (own, rest) = request.headers().get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    own.eq_ignore_ascii_case(scheme).then_some(rest)
}

/// Asks for the pages' password, under any user name.
pub(super) async fn password(
    State(auth): State<Arc<Auth>>,
    request: Request,
    next: Next,
) -> Response {
    let pair = credentials(&request, "Basic")
        .and_then(|text| String::from_utf8(BASE64_STANDARD.decode(text).ok()?).ok());
    match pair.as_ref().and_then(|pair| pair.split_once(':')) {
        Some((_, guess)) if auth.admits(guess).await => next.run(request).await,
        _ => {
            let ask = [(WWW_AUTHENTICATE, r#"Basic realm="Turnstone", charset="UTF-8""#)];
            (StatusCode::UNAUTHORIZED, ask, "give the class's password, with any name\n")
                .into_response()
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::Instant;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn wrong_guesses_queue_up_and_the_right_one_does_not() {
        let (auth, began) = (Auth::new(Some("right")), Instant::now());
        let timed = async |guess| (auth.admits(guess).await, began.elapsed().as_secs());
        let answers = tokio::join!(timed("a"), timed("b"), timed("right"), timed(""));
        assert_eq!(answers, ((false, 1), (false, 2), (true, 0), (false, 3)));
        assert!(!Auth::new(None).admits("").await);
    }
}
