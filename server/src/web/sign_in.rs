//! How a student shows its token: in a header, or in the cookie that signing in sets.

use std::convert::Infallible;
use std::net::IpAddr;
use std::time::Duration;

use axum::extract::FromRequestParts;
use axum::http::header::{CACHE_CONTROL, SET_COOKIE};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName};
use axum_extra::headers::authorization::Bearer;
use axum_extra::headers::{Authorization, Cookie, HeaderMapExt};
use tokio::time::sleep;
use turnstone_tournament::hash_token;

use super::auth::{Peer, network, sender, too_many};
use super::guesses::Client;
use super::site::Site;
use crate::net::Route;
use crate::tournaments::{ApiError, Student};

/// For a response that has a student's own code or logs, so that a shared computer does not keep it.
pub(super) const PRIVATE: [(HeaderName, &str); 1] = [(CACHE_CONTROL, "no-store")];
/// Once an address has used up its wrong guesses, each new token from it waits this long for its answer.
const PENALTY: Duration = Duration::from_secs(1);

/// Who a request is from, before any token in it has been checked.
pub(super) struct Visitor {
    address: IpAddr,
    route: Route,
    headers: HeaderMap,
}

impl<S: Sync> FromRequestParts<S> for Visitor {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        let peer = *parts.extensions.get::<Peer>().expect("every request has its peer");
        let route = *parts.extensions.get::<Route>().expect("every request has its route");
        Ok(Self { address: sender(peer, &parts.headers), route, headers: parts.headers.clone() })
    }
}

impl Visitor {
    fn token(&self, tournament: &str) -> Option<String> {
        let bearer = self.headers.typed_get::<Authorization<Bearer>>();
        let cookie =
            || Some(self.headers.typed_get::<Cookie>()?.get(&cookie_name(tournament))?.to_owned());
        bearer.map(|bearer| bearer.token().to_owned()).or_else(cookie)
    }
}

/// Each tournament has its own cookie, as it has its own tokens. Its name may hold what a cookie's may not.
fn cookie_name(tournament: &str) -> String {
    format!("turnstone-token-{:.12}", hash_token(tournament))
}

impl Site {
    /// The student whose token came with the request.
    pub(super) async fn student(
        &self,
        tournament: &str,
        visitor: &Visitor,
    ) -> Result<Student, ApiError> {
        let missing = || {
            ApiError::NotSignedIn(
                "sign in, or give your token as `Authorization: Bearer TOKEN`".to_owned(),
            )
        };
        let token =
            visitor.token(tournament).filter(|_| visitor.route.accepts_secrets(&self.config));
        self.check_token(tournament, visitor, &token.ok_or_else(missing)?).await
    }

    /// [`Site::student`], for a page that anyone may see.
    pub(super) async fn any_student(&self, tournament: &str, visitor: &Visitor) -> Option<Student> {
        self.student(tournament, visitor).await.ok()
    }

    /// A right token is never refused, or a classmate at the same address could keep a student from handing in.
    /// Past the limit it waits as long as a wrong one, so a guesser gains nothing by hanging up.
    pub(super) async fn check_token(
        &self,
        tournament: &str,
        visitor: &Visitor,
        token: &str,
    ) -> Result<Student, ApiError> {
        let token_hash = hash_token(token);
        let student = self.tournaments.student(tournament, &token_hash).await?;
        let client = Client { address: network(visitor.address), name_hash: token_hash };
        let verdict = self.token_guesses.lock().judge(client, || student.is_some());
        if let Err(refusal) = verdict {
            sleep(PENALTY).await;
            return student.ok_or_else(|| too_many(&refusal, "tokens"));
        }
        let why = format!(
            "that is no token of {tournament}; copy yours again, or ask your instructor for a new one"
        );
        student.ok_or(ApiError::NotSignedIn(why))
    }

    /// The header that signs a browser in with a token that has been checked, or with `None` signs it out.
    pub(super) fn token_cookie(
        &self,
        tournament: &str,
        token: Option<&str>,
    ) -> [(HeaderName, String); 1] {
        let value = token.map_or("; Max-Age=0", str::trim);
        let secure = if self.is_https() { "; Secure" } else { "" };
        [(
            SET_COOKIE,
            format!("{}={value}; Path=/; HttpOnly; SameSite=Lax{secure}", cookie_name(tournament)),
        )]
    }
}
