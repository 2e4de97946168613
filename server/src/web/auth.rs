//! Authentication on the web port: the pages' password, and the admin token.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{SET_COOKIE, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::{AppendHeaders, IntoResponse, Response};
use axum::{Extension, Json};
use axum_extra::headers::authorization::{Basic, Bearer};
use axum_extra::headers::{Authorization, Cookie, HeaderMapExt};
use parking_lot::Mutex;
use serde_json::json;
use tracing::warn;
use turnstone_tournament::{hash_token, new_token};

use super::guesses::{Client, GuessLimiter, TooManyGuesses};
use crate::tournaments::ApiError;

const COOKIE: &str = "turnstone-signed-in";
/// Half the length of a token that the server makes.
const HALF_A_TOKEN: usize = 13;

/// The address at the other end of a request's connection.
#[derive(Clone, Copy)]
pub(super) struct Peer(pub(super) IpAddr);

/// Checks a secret, and limits the guesses at it.
pub(super) struct Auth {
    hash: Option<String>,
    /// The cookie that a browser is given for the right password. It admits nobody, but whoever
    /// shows it is not guessing, and so is under no limit.
    cookie: String,
    guesses: Mutex<GuessLimiter>,
}

impl Auth {
    /// With no secret, nobody is admitted.
    pub(super) fn new(secret: Option<&str>) -> Arc<Self> {
        let mut guesses = GuessLimiter::new();
        // The commands on the server's own machine count as signed in from the start.
        if let Some(name) = secret.and_then(token_name) {
            for address in [Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()] {
                guesses.remember(Client { address: network(address), name_hash: hash_token(name) });
            }
        }
        let guesses = Mutex::new(guesses);
        Arc::new(Self { hash: secret.map(hash_token), cookie: new_token(), guesses })
    }

    /// Hashes are compared, so the time taken tells nothing of the secret.
    fn is_right(&self, guess: &str) -> bool {
        self.hash == Some(hash_token(guess))
    }

    fn judge(&self, address: IpAddr, name: &str, guess: &str) -> Result<bool, TooManyGuesses> {
        let client = Client { address: network(address), name_hash: hash_token(name) };
        self.guesses.lock().judge(client, || self.is_right(guess))
    }

    fn has_cookie(&self, headers: &HeaderMap) -> bool {
        let cookies = headers.typed_get::<Cookie>();
        let shown = cookies.as_ref().and_then(|cookies| cookies.get(COOKIE));
        shown.map(hash_token) == Some(hash_token(&self.cookie))
    }
}

/// Middleware that asks for the pages' password, under any user name.
pub(super) async fn require_password(
    auth: State<Arc<Auth>>,
    Extension(peer): Extension<Peer>,
    request: Request,
    next: Next,
) -> Response {
    let headers = request.headers();
    let has_cookie = auth.has_cookie(headers);
    let verdict = match headers.typed_get::<Authorization<Basic>>() {
        None => Ok(false),
        Some(basic) if has_cookie => Ok(auth.is_right(basic.password())),
        Some(basic) => auth.judge(sender(peer, headers), basic.username(), basic.password()),
    };
    match verdict {
        Ok(true) if has_cookie => next.run(request).await,
        Ok(true) => {
            let cookie = format!("{COOKIE}={}; Path=/; HttpOnly; SameSite=Lax", auth.cookie);
            (AppendHeaders([(SET_COOKIE, cookie)]), next.run(request).await).into_response()
        }
        Ok(false) => {
            let ask = [(WWW_AUTHENTICATE, r#"Basic realm="Turnstone", charset="UTF-8""#)];
            let why = "give the class's password, with any name\n";
            (StatusCode::UNAUTHORIZED, ask, why).into_response()
        }
        Err(refusal) => too_many(&refusal, "passwords").into_response(),
    }
}

/// Middleware that asks for the admin token.
pub(super) async fn require_token(
    auth: State<Arc<Auth>>,
    Extension(peer): Extension<Peer>,
    request: Request,
    next: Next,
) -> Response {
    let bearer = request.headers().typed_get::<Authorization<Bearer>>();
    let token = bearer.as_ref().map_or("", |bearer| bearer.token());
    let address = sender(peer, request.headers());
    match auth.judge(address, token_name(token).unwrap_or_default(), token) {
        Ok(true) => next.run(request).await,
        Ok(false) => {
            warn!(%address, "a wrong admin token");
            let why = "that is not the admin token, which is in the file admin.token of the server's --data";
            (StatusCode::UNAUTHORIZED, Json(json!({"error": why}))).into_response()
        }
        Err(refusal) => too_many(&refusal, "admin tokens").into_response(),
    }
}

pub(super) fn too_many(&TooManyGuesses(wait): &TooManyGuesses, secrets: &str) -> ApiError {
    let seconds = wait.as_secs_f64().ceil();
    let why = format!("too many wrong {secrets} have been tried; try again in {seconds} s");
    ApiError::TooMany(why, wait)
}

/// A token comes with no user name, so the first half of a long one serves as that. It tells the
/// admin from a guesser at the same address, and the other half is still under the limit.
fn token_name(token: &str) -> Option<&str> {
    token.get(..HALF_A_TOKEN).filter(|_| token.len() >= 2 * HALF_A_TOKEN)
}

/// Where a request comes from. Only a proxy on this machine is believed when it names another address.
pub(super) fn sender(Peer(peer): Peer, headers: &HeaderMap) -> IpAddr {
    let forwarded = || {
        let list = headers.get_all("x-forwarded-for").iter().next_back()?.to_str().ok()?;
        list.rsplit(',').next()?.trim().parse().ok()
    };
    if peer.to_canonical().is_loopback() { forwarded().unwrap_or(peer) } else { peer }
}

/// The part of an address that its user cannot choose: all of IPv4's, and the first half of IPv6's.
pub(super) fn network(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_guesser_cannot_choose_its_address() {
        for (peer, forwarded, counted_as) in [
            ("192.0.2.1", "192.0.2.9", "192.0.2.1"),
            ("127.0.0.1", "192.0.2.9, 192.0.2.1", "192.0.2.1"),
            ("::ffff:127.0.0.1", "::ffff:192.0.2.1", "192.0.2.1"),
            ("127.0.0.1", "nonsense", "127.0.0.1"),
            ("2001:db8:0:1:2:3:4:5", "", "2001:db8:0:1::"),
        ] {
            let mut headers = HeaderMap::new();
            headers.insert("x-forwarded-for", forwarded.parse().expect("it is a header"));
            let peer = Peer(peer.parse().expect("it is an address"));
            assert_eq!(network(sender(peer, &headers)).to_string(), counted_as);
        }
    }
}
