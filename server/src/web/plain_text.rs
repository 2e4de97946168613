//! Keeps tokens and passwords off unencrypted connections to the web port, also behind a proxy.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{ACCEPT, FORWARDED, HOST, UPGRADE_INSECURE_REQUESTS};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, Version};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use serde_json::{Value, json};

use super::pages;
use crate::config::Config;
use crate::net::{Route, plain_text_refusal};
use crate::tournaments::ApiError;

/// A proxy may add any of these.
const PROXY_HEADERS: [&str; 6] =
    ["forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip"];

/// The route of a request, whose connection may be only the last hop from a proxy.
pub(super) fn route_of<B>(request: &Request<B>, connection: Route, config: &Config) -> Route {
    let headers = request.headers();
    if connection == Route::Exposed || was_forwarded_from_http(headers) {
        return Route::Exposed;
    }
    let is_proxied = PROXY_HEADERS.iter().any(|&name| headers.contains_key(name))
        || names_another_machine(headers, connection)
        || is_from_insecure_page(headers)
        // With no settings, nginx adds no header, but it is the only client that still sends this pair.
        || (request.version() == Version::HTTP_10 && headers.contains_key(HOST));
    if connection == Route::Encrypted || !is_proxied {
        connection
    } else if config.https_host().is_some() {
        Route::Encrypted
    } else {
        Route::Exposed
    }
}

/// Whether a proxy says that the request reached it without TLS.
fn was_forwarded_from_http(headers: &HeaderMap) -> bool {
    let values = headers.get_all("x-forwarded-proto").iter().chain(headers.get_all(FORWARDED));
    values.filter_map(|value| value.to_str().ok()).any(|value| {
        let value = value.to_ascii_lowercase().replace('"', "");
        value.split([',', ';']).any(|part| matches!(part.trim(), "http" | "ws" | "proto=http"))
    })
}

/// Whether the client knows the server by something other than a name for this machine.
fn names_another_machine(headers: &HeaderMap, connection: Route) -> bool {
    let Some(host) = headers.get(HOST) else { return false };
    let Ok(authority) = Authority::try_from(host.as_bytes()) else { return true };
    let name = authority.host().trim_matches(['[', ']']).to_ascii_lowercase();
    if let Ok(address) = name.parse::<IpAddr>() {
        return !(address.to_canonical().is_loopback() || address.is_unspecified());
    }
    let is_container = connection == Route::Private && !name.contains('.');
    !(name == "localhost" || name.ends_with(".localhost") || is_container)
}

/// A browser sends the first of these headers for every page, and the second only to https and to loopback.
fn is_from_insecure_page(headers: &HeaderMap) -> bool {
    headers.contains_key(UPGRADE_INSECURE_REQUESTS) && !headers.contains_key("sec-fetch-mode")
}

/// Middleware for all that needs a token or a password, and for each page that asks for one.
pub(super) async fn require_encryption(
    config: State<Arc<Config>>,
    Extension(route): Extension<Route>,
    request: Request,
    next: Next,
) -> Response {
    if route.accepts_secrets(&config) {
        return next.run(request).await;
    }
    let why = plain_text_refusal(&config);
    let accept = request.headers().get(ACCEPT).and_then(|accept| accept.to_str().ok());
    if accept.is_some_and(|accept| accept.contains("text/html")) {
        pages::needs_encryption(&why)
    } else {
        ApiError::Forbidden(why).into_response()
    }
}

/// `/api/plain-text`, which a client asks before it sends a secret without TLS.
pub(super) async fn answer_client(
    config: State<Arc<Config>>,
    Extension(route): Extension<Route>,
) -> Result<Json<Value>, ApiError> {
    if route.invites_secrets(&config) {
        Ok(Json(json!({"accepts_tokens": true})))
    } else {
        Err(ApiError::Forbidden(plain_text_refusal(&config)))
    }
}
