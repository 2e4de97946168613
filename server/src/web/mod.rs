//! The web port: pages, the APIs, and agents that connect to it.
//!
//! The routes are arranged by who may read them: `public`, `student` and `staff`. Each page is in
//! the file that has its route, and `html` has the parts that several pages show.

mod auth;
mod connection;
mod guards;
mod html;
mod public;
mod site;
mod staff;
mod student;

use std::convert::Infallible;
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::header::{
    CACHE_CONTROL, CONNECTION, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, RETRY_AFTER,
    X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderValue, Request, StatusCode};
use axum::middleware::from_fn_with_state;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use parking_lot::Mutex;
use serde_json::json;

use self::auth::{Auth, Visitor, require_password, sender};
use self::connection::TrackedStream;
use self::guards::{encrypted_only, require_encryption, route_of};
pub use self::html::is_offline_page;
pub use self::html::viewer::replay_html;
pub(crate) use self::site::Site;
pub use self::student::feedback::feedback_html;
use crate::net::{ConnectionPermit, Route, Transport};
use crate::tournaments::ApiError;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'";
/// An SVG image may have its own styles, but can load and run nothing.
const IMAGE_POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";
/// The most bytes that are held for a request's head, and for a spectator that has stopped reading.
const BUFFER: usize = 64 * 1024;

type Routes = Router<Arc<Site>>;

/// The argument by which a handler gets the [`Site`].
type SiteState = State<Arc<Site>>;

/// The argument by which a handler gets the one variable part of its path.
type Name = Path<String>;

/// What an API gives: JSON, or with `Reply` anything else.
type Answer<T> = Result<Json<T>, ApiError>;
type Reply = Result<Response, ApiError>;

#[derive(Clone)]
pub(crate) struct Web {
    router: Router,
    pub(crate) site: Arc<Site>,
}

impl Web {
    pub(crate) fn new(site: Site) -> Self {
        let site = Arc::new(site);
        let mut pages = public::routes(&site)
            .merge(student::pages(&site))
            .merge(encrypted_only(&site, staff::frames()));
        if let Some(password) = &site.config.password {
            pages = pages
                .layer(from_fn_with_state(Auth::new("passwords", Some(password)), require_password))
                .layer(from_fn_with_state(site.clone(), require_encryption));
        }
        // These need no class password, since a request has room for only one `Authorization`.
        let with_tokens = Router::new()
            .route("/worker", get(connection::worker))
            .merge(staff::api(&site))
            .merge(student::api(&site));
        let router = Router::new()
            .route("/healthz", get(health))
            .route("/install.py", get(installer))
            .route("/api/plain-text", get(guards::answer_client))
            .route("/agent", get(connection::agent))
            .merge(encrypted_only(&site, with_tokens))
            .merge(pages)
            .with_state(site.clone());
        Self { router, site }
    }

    /// Answers the requests of one connection from `peer`, until it closes or loses its permit.
    pub(crate) fn serve(
        &self,
        stream: Box<dyn Transport>,
        peer: IpAddr,
        route: Route,
        permit: ConnectionPermit,
    ) -> BoxFuture<'static, ()> {
        let revoked = permit.revoked.clone();
        let permit = Arc::new(Mutex::new(permit));
        let stream =
            TokioIo::new(TrackedStream { stream, permit: Arc::downgrade(&permit), closing: None });
        let web = self.clone();
        let service = service_fn(move |mut request: Request<Incoming>| {
            let visitor = Visitor {
                address: sender(peer, request.headers()),
                route: route_of(&request, route, &web.site.config),
                headers: request.headers().clone(),
            };
            request.extensions_mut().insert(visitor);
            let busy = permit.lock().try_mark_busy().then(|| Arc::clone(&permit));
            web.clone().answer(request, busy).map(|response| response.map(add_headers))
        });
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .max_buf_size(BUFFER)
            .serve_connection(stream, service)
            .with_upgrades();
        // The future is boxed, or the listener's task for every agent would be as large as it.
        Box::pin(revoked.run_until_cancelled_owned(connection).map(drop))
    }

    /// Answers one request. `busy` is the connection's permit, or `None` if the port has no room for another response.
    async fn answer(
        self,
        request: Request<Incoming>,
        busy: Option<Arc<Mutex<ConnectionPermit>>>,
    ) -> Result<Response, Infallible> {
        let Some(busy) = busy else {
            self.site.sessions.metrics.refused.fetch_add(1, Relaxed);
            let why = ApiError::unavailable("all the web port's connections are busy; try again");
            return Ok(([(CONNECTION, "close"), (RETRY_AFTER, "1")], why).into_response());
        };
        let response = TowerToHyperService::new(self.router).call(request).await?;
        // The closure changes nothing. It makes the body own the permit for as long as it has more to give.
        let hold_permit = move |error| {
            let _ = &busy;
            error
        };
        Ok(response.map(|body| Body::new(body.map_err(hold_permit))))
    }
}

fn add_headers(mut response: Response) -> Response {
    for (name, value) in [
        (CONTENT_SECURITY_POLICY, POLICY),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (REFERRER_POLICY, "same-origin"),
        (CACHE_CONTROL, "no-cache"),
    ] {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

async fn health(site: SiteState) -> (StatusCode, &'static str) {
    if site.sessions.shutdown.draining.is_cancelled() {
        (StatusCode::SERVICE_UNAVAILABLE, "stopping\n")
    } else {
        (StatusCode::OK, "ok\n")
    }
}

/// The script that the home page's one line runs. It holds nothing of the class's, so it needs no password.
async fn installer() -> impl IntoResponse {
    ([(CONTENT_TYPE, "text/plain; charset=utf-8")], include_str!("install.py"))
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let status = match self {
            Self::NotFound(_) => StatusCode::NOT_FOUND,
            Self::Forbidden(_) => StatusCode::FORBIDDEN,
            Self::Conflict(_) => StatusCode::CONFLICT,
            Self::Unavailable(_) => StatusCode::SERVICE_UNAVAILABLE,
            Self::NotSignedIn(_) => StatusCode::UNAUTHORIZED,
            Self::Unreadable(_) => StatusCode::UNPROCESSABLE_ENTITY,
            Self::TooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
            Self::TooMany(..) => StatusCode::TOO_MANY_REQUESTS,
        };
        let retry = match &self {
            Self::TooMany(_, wait) => Some([(RETRY_AFTER, wait.as_secs_f64().ceil().to_string())]),
            _ => None,
        };
        (status, retry, Json(json!({"error": self.to_string()}))).into_response()
    }
}
