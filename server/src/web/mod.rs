//! The web port: pages, the APIs, and agents by WebSocket.

mod admin;
mod api;
mod auth;
mod files;
mod frames;
mod pages;
mod render;
mod reviews;
mod socket;
mod stream;
mod summary;

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::{from_fn_with_state, map_response};
use axum::response::Response;
use axum::routing::{get, post};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;

use self::auth::Auth;
pub use self::pages::replay_html;
pub(crate) use self::stream::RenderedFeed;
use crate::Transport;
use crate::hub::Hub;
use crate::limiter::ConnectionPermit;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'";
/// The most that is held for a request's head, and for a spectator that has stopped reading.
const BUFFER: usize = 64 * 1024;

#[derive(Clone)]
pub(crate) struct Web {
    router: Router,
}

/// What the handlers share.
struct Site {
    hub: Arc<Hub>,
    summaries: summary::Cache,
    reviews: reviews::ReviewQueue,
}

type Shared = State<Arc<Site>>;

impl Web {
    pub(crate) fn new(hub: Arc<Hub>) -> Self {
        let site = Site {
            hub: Arc::clone(&hub),
            summaries: Default::default(),
            reviews: Default::default(),
        };
        let mut public = Router::new()
            .route("/", get(pages::home))
            .route("/matches/{id}", get(pages::a_match))
            .route("/player", get(pages::player))
            .route("/tournaments/{name}", get(pages::tournament))
            .route("/projector", get(pages::projector))
            .route("/play", get(pages::play))
            .route("/assets/{file}", get(files::asset))
            .route("/starters/{file}", get(files::starter))
            .route("/api/status", get(api::status))
            .route("/api/live", get(api::live))
            .route("/api/live/{id}", get(api::lines))
            .route("/api/live/{id}/stream", get(stream::watch))
            .route("/api/matches", get(api::matches))
            .route("/api/matches/{id}", get(api::record))
            .route("/api/matches/{id}/review", post(reviews::ask))
            .route("/api/player", get(api::player))
            .route("/api/tournaments/{name}", get(api::tournament))
            .fallback(pages::nothing_here)
            .with_state(Arc::new(site));
        if let Some(password) = &hub.config.password {
            public = public.layer(from_fn_with_state(Auth::new(Some(password)), auth::password));
        }
        let router = Router::new()
            .route("/healthz", get(health))
            .route("/agent", get(socket::upgrade))
            .with_state(Arc::clone(&hub))
            .merge(admin::routes(&hub))
            .merge(public)
            .layer(map_response(with_headers));
        Self { router }
    }

    /// Answers the requests of one connection.
    pub(crate) fn serve(
        self,
        stream: Box<dyn Transport>,
        permit: ConnectionPermit,
    ) -> BoxFuture<'static, ()> {
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .max_buf_size(BUFFER)
            .serve_connection(TokioIo::new(stream), TowerToHyperService::new(self.router))
            .with_upgrades();
        // Boxed, or each agent's task would be as large as this.
        Box::pin(permit.lost.clone().run_until_cancelled_owned(connection).map(|_| drop(permit)))
    }
}

async fn health(State(hub): State<Arc<Hub>>) -> (StatusCode, &'static str) {
    if hub.draining.is_cancelled() {
        (StatusCode::SERVICE_UNAVAILABLE, "stopping\n")
    } else {
        (StatusCode::OK, "ok\n")
    }
}

async fn with_headers(mut response: Response) -> Response {
    for (name, value) in [
        (CONTENT_SECURITY_POLICY, POLICY),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (REFERRER_POLICY, "same-origin"),
        (CACHE_CONTROL, "no-cache"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

impl Site {
    /// A lobby's name, unless it is a practice table, which is unlisted.
    fn listed(&self, lobby: &str) -> Option<String> {
        let is_listed =
            self.hub.config.lobby_names().any(|name| name == lobby) || self.is_tournament(lobby);
        is_listed.then(|| lobby.to_owned())
    }

    fn is_tournament(&self, lobby: &str) -> bool {
        self.hub.tournaments.names().iter().any(|name| name == lobby)
    }
}
