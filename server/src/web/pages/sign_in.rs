//! The form with which a student signs in, and signing out.

use std::time::Duration;

use axum::Form;
use axum::extract::{FromRequest, Path, Request};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use maud::html;
use serde::Deserialize;
use tokio::time::timeout;

use super::{ErrorPage, layout, tournament_path};
use crate::tournaments::ApiError;
use crate::web::sign_in::{PRIVATE, Visitor};
use crate::web::site::{Site, SiteState};

/// A form that comes more slowly would hold a connection that others need.
const FORM_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Deserialize)]
struct SignIn {
    token: String,
}

pub(in crate::web) async fn sign_in(
    site: SiteState,
    Path(name): Path<String>,
    visitor: Visitor,
    request: Request,
) -> Result<Response, ErrorPage> {
    let Ok(Ok(Form(SignIn { token }))) =
        timeout(FORM_TIMEOUT, Form::from_request(request, &())).await
    else {
        return Err(ApiError::Unreadable("the form came with no token".to_owned()).into());
    };
    match site.check_token(&name, &visitor, &token).await {
        Ok(_) => Ok(to_own_page(&site, &name, Some(&token))),
        Err(why @ ApiError::NotSignedIn(_)) => {
            Ok(form(&site, &name, Some((StatusCode::UNAUTHORIZED, why))))
        }
        Err(why @ ApiError::TooMany(..)) => {
            Ok(form(&site, &name, Some((StatusCode::TOO_MANY_REQUESTS, why))))
        }
        Err(why) => Err(why.into()),
    }
}

pub(in crate::web) async fn sign_out(site: SiteState, Path(name): Path<String>) -> Response {
    to_own_page(&site, &name, None)
}

/// The page that stands in for any form that would send a token or a password unencrypted.
pub(in crate::web) fn needs_encryption(why: &str) -> Response {
    let title = "Signing in needs an encrypted connection";
    let body = html! {
        h1 { (title) }
        p.sentence {
            // The message marks each setting with backticks.
            @for (index, part) in why.split('`').enumerate() {
                @if index % 2 == 1 { code { (part) } } @else { (part) }
            }
            "."
        }
    };
    (StatusCode::FORBIDDEN, layout(title, "page.js", &body)).into_response()
}

fn to_own_page(site: &Site, name: &str, token: Option<&str>) -> Response {
    (site.token_cookie(name, token), Redirect::to(&(tournament_path(name) + "/me"))).into_response()
}

/// The form, with the status and the reason of any refusal. It drops a cookie that no longer works.
pub(super) fn form(site: &Site, name: &str, refusal: Option<(StatusCode, ApiError)>) -> Response {
    let body = html! {
        form #setup.card method="post" action={ (tournament_path(name)) "/sign-in" } {
            h1 { "Sign in to " bdi { (name) } }
            label { "Your token" input name="token" type="password" autocomplete="current-password" required autofocus; }
            @if let Some((_, why)) = &refusal { p.detail.sentence role="alert" { (why) "." } }
            button.primary { "Sign in" }
            p.quiet { "Your instructor gave you the token. It is all that you need, so keep it to yourself." }
        }
    };
    let status = refusal.map_or(StatusCode::OK, |(status, _)| status);
    (status, PRIVATE, site.token_cookie(name, None), layout("Sign in", "page.js", &body))
        .into_response()
}
