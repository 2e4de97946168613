//! Refuses a request that would change something, if a browser sent it from another site's page.
//!
//! A cookie's `SameSite` is not enough, since a student's page on another port or subdomain is the same site.

use axum::extract::Request;
use axum::http::header::{HOST, ORIGIN};
use axum::http::{HeaderMap, Uri};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::site::SiteState;
use crate::tournaments::ApiError;

pub(super) async fn refuse_cross_site(site: SiteState, request: Request, next: Next) -> Response {
    if request.method().is_safe()
        || is_from_here(request.headers(), site.config.public_url.as_deref())
    {
        return next.run(request).await;
    }
    let why = "the request came from another site's page, so it is refused; if it did not, the server needs its `public_url`";
    ApiError::Forbidden(why.to_owned()).into_response()
}

fn is_from_here(headers: &HeaderMap, public_url: Option<&str>) -> bool {
    // Browsers send this to https and to loopback, and `Origin` with every POST.
    if let Some(site) = headers.get("sec-fetch-site") {
        return site == "same-origin";
    }
    let Some(origin) = headers.get(ORIGIN) else { return true };
    let authority = |url: &str| url.parse::<Uri>().ok()?.authority().cloned();
    let Some(origin) = origin.to_str().ok().and_then(authority) else { return false };
    let host = headers.get(HOST).and_then(|host| host.to_str().ok());
    [host, public_url].into_iter().flatten().filter_map(authority).any(|own| own == origin)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_servers_own_pages_and_programs_that_are_no_browser_pass() {
        for (site, origin, passes) in [
            (None, None, true),
            (Some("same-origin"), Some("https://proxy.example"), true),
            (Some("same-site"), Some("http://games.example:8080"), false),
            (Some("cross-site"), None, false),
            (None, Some("http://games.example:8080"), true),
            (None, Some("http://public.example"), true),
            (None, Some("http://games.example:8000"), false),
            (None, Some("http://games.example.other.example:8080"), false),
            (None, Some("null"), false),
        ] {
            let given = [
                ("host", Some("games.example:8080")),
                ("sec-fetch-site", site),
                ("origin", origin),
            ];
            let header = |(name, value): (&str, Option<&str>)| {
                Some((name.parse().ok()?, value?.parse().ok()?))
            };
            let headers: HeaderMap = given.into_iter().filter_map(header).collect();
            assert_eq!(
                is_from_here(&headers, Some("http://public.example/")),
                passes,
                "{site:?} {origin:?}"
            );
        }
    }
}
