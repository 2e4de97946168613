//! The web port: pages, the APIs, and agents by WebSocket.

mod activity;
mod admin;
mod admin_files;
mod api;
mod assets;
mod auth;
mod cross_site;
mod downloads;
mod guesses;
mod pages;
mod plain_text;
mod render;
mod reviews;
mod sign_in;
mod site;
mod socket;
mod standings;
mod starters;
mod status;
mod stream;
mod student_api;
mod upload_body;
mod uploaded_files;

use std::convert::Infallible;
use std::net::IpAddr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use axum::http::header::{
    CACHE_CONTROL, CONNECTION, CONTENT_SECURITY_POLICY, REFERRER_POLICY, RETRY_AFTER,
    X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderValue, Request, StatusCode};
use axum::middleware::{from_fn_with_state, map_response};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use serde_json::json;

use self::activity::{Activity, OpenResponse};
use self::auth::{Auth, Peer};
use self::cross_site::refuse_cross_site;
use self::downloads::Downloads;
use self::guesses::GuessLimiter;
pub use self::pages::{feedback_html, replay_html};
use self::plain_text::require_encryption;
use self::render::RenderedFeeds;
use self::reviews::ReviewQueue;
use self::site::Site;
use self::status::Status;
use self::stream::Streams;
use crate::config::Config;
use crate::lobby::Lobbies;
use crate::matches::Feeds;
use crate::net::{ConnectionLimiter, ConnectionPermit, Route, Transport};
use crate::runtime::LowPriorityPool;
use crate::services::Services;
use crate::session::SessionContext;
use crate::tournaments::Admin;
use crate::workers::WorkerPool;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'";
/// The most bytes that are held for a request's head, and for a spectator that has stopped reading.
const BUFFER: usize = 64 * 1024;

#[derive(Clone)]
pub(crate) struct Web {
    /// Limits the connections to the web port.
    pub(crate) limiter: ConnectionLimiter,
    router: Router,
    site: Arc<Site>,
    status: Arc<Status>,
}

impl Web {
    pub(crate) fn new(
        config: &Arc<Config>,
        services: Services,
        sessions: &Arc<SessionContext>,
        lobbies: &Arc<Lobbies>,
        feeds: &Arc<Feeds>,
        workers: &Arc<WorkerPool>,
        tournaments: &Admin,
    ) -> Self {
        let shutdown = &sessions.shutdown;
        let limiter = ConnectionLimiter::new(config.caps.web_connections, &shutdown.stopping);
        let status = Arc::new(Status {
            metrics: sessions.metrics.clone(),
            hello_limiter: sessions.limiter.clone(),
            web_limiter: limiter.clone(),
            sessions: sessions.registry.clone(),
            lobbies: lobbies.clone(),
            feeds: feeds.clone(),
            tournaments: tournaments.clone(),
        });
        let reviews = Arc::new(ReviewQueue::new(
            services.catalog.clone(),
            services.store.clone(),
            tournaments.clone(),
        ));
        let site = Arc::new(Site {
            config: config.clone(),
            store: services.store,
            games: services.catalog.games().clone(),
            rendered_feeds: RenderedFeeds::new(services.catalog.games().clone()),
            catalog: services.catalog,
            local_workers: services.workers.map_or(0, |workers| workers.count),
            file_pool: LowPriorityPool::new("files", 2, services.simulation.is_some()),
            lobbies: lobbies.clone(),
            feeds: feeds.clone(),
            tournaments: tournaments.clone(),
            page_pool: LowPriorityPool::new("pages", 2, services.simulation.is_some()),
            standings: Default::default(),
            starters: services.starters,
            downloads: Downloads::new(services.program, services.downloads),
            manual: services.manual,
            has_tls: services.tls.is_some(),
            agent_port: OnceLock::new(),
            token_guesses: GuessLimiter::new().into(),
            open_uploads: Default::default(),
        });
        let public = public_routes(&site, &status, reviews);
        let with_tokens = Router::new()
            .route("/worker", get(socket::worker).with_state((sessions.clone(), workers.clone())))
            .merge(admin::routes(&site, services.admin_token.as_deref()))
            .merge(student_api::routes(&site))
            .route_layer(from_fn_with_state(config.clone(), require_encryption));
        let router = Router::new()
            .route("/healthz", get(status::health).with_state(shutdown.clone()))
            .route("/install.py", get(downloads::installer))
            .route("/api/plain-text", get(plain_text::answer_client).with_state(config.clone()))
            .route("/agent", get(socket::agent).with_state(sessions.clone()))
            .merge(with_tokens)
            .merge(public)
            .layer(map_response(add_headers));
        Self { limiter, router, site, status }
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
        let activity = Activity::new(permit);
        let stream = TokioIo::new(activity.track(stream));
        let web = self.clone();
        let service = service_fn(move |mut request: Request<Incoming>| {
            let route = plain_text::route_of(&request, route, &web.site.config);
            request.extensions_mut().insert(route);
            request.extensions_mut().insert(Peer(peer));
            web.clone().answer(request, activity.open_response())
        });
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .max_buf_size(BUFFER)
            .serve_connection(stream, service)
            .with_upgrades();
        // The future is boxed, or the listener's task for every agent would be as large as it.
        Box::pin(revoked.run_until_cancelled_owned(connection).map(drop))
    }

    /// Answers one request. `open` is `None` if the port has no room for another response.
    async fn answer(
        self,
        request: Request<Incoming>,
        open: Option<OpenResponse>,
    ) -> Result<Response, Infallible> {
        let Some(open) = open else {
            self.status.metrics.refused.fetch_add(1, Relaxed);
            let headers = [(CONNECTION, "close"), (RETRY_AFTER, "1")];
            let why = Json(json!({"error": "all the web port's connections are busy; try again"}));
            return Ok(add_headers(
                (StatusCode::SERVICE_UNAVAILABLE, headers, why).into_response(),
            )
            .await);
        };
        let response = TowerToHyperService::new(self.router).call(request).await?;
        Ok(response.map(|body| open.until_end_of(body)))
    }

    /// Tells the home page which port agents connect to. Only the first call counts.
    pub(crate) fn set_agent_port(&self, port: u16) {
        self.site.agent_port.get_or_init(|| port);
    }

    pub(crate) fn metrics(&self) -> serde_json::Value {
        self.status.metrics()
    }
}

/// The pages and their API, which are behind the class's password if there is one.
fn public_routes(site: &Arc<Site>, status: &Arc<Status>, reviews: Arc<ReviewQueue>) -> Router {
    let own_pages_only = from_fn_with_state(site.clone(), refuse_cross_site);
    let encrypted_only = from_fn_with_state(site.config.clone(), require_encryption);
    let sign_in_pages = Router::new()
        .route("/tournaments/{name}/me", get(pages::hand_ins))
        .route("/tournaments/{name}/sign-in", post(pages::sign_in).layer(own_pages_only.clone()))
        .route("/console", get(pages::console::frame))
        .route("/show", get(pages::show::frame))
        .route_layer(encrypted_only.clone());
    let mut play = get(pages::play);
    if !site.config.guests {
        play = play.layer(encrypted_only.clone());
    }
    let mut public = Router::new()
        .route("/", get(pages::home))
        .route("/matches/{id}", get(pages::a_match))
        .route("/matches/{id}/board.svg", get(pages::final_position))
        .route("/player", get(pages::player))
        .route("/tournaments/{name}", get(pages::tournament))
        .route("/tournaments/{name}/ladder", get(pages::ladder))
        .route("/tournaments/{name}/sign-out", post(pages::sign_out).layer(own_pages_only))
        .route("/projector", get(pages::projector))
        .route("/play", play)
        .merge(sign_in_pages)
        .route("/assets/{file}", get(assets::asset))
        .route("/assets/games/{file}", get(assets::move_picker))
        .route("/starters/{file}", get(starters::starter))
        .route("/downloads", get(pages::downloads))
        .route("/downloads/{file}", get(downloads::download))
        .route("/manual/{*path}", get(pages::manual))
        .route("/protocol.md", get(pages::protocol_text))
        .route("/api/status", get(status::status).with_state(status.clone()))
        .route("/api/live", get(api::live))
        .route("/api/live/{id}", get(api::lines))
        .route("/api/live/{id}/stream", get(stream::watch).with_state(Streams::new(site.clone())))
        .route("/api/matches", get(api::matches))
        .route("/api/matches/{id}", get(api::record))
        .route(
            "/api/matches/{id}/chances",
            post(reviews::ask_for_chances).with_state(reviews.clone()),
        )
        .route("/api/matches/{id}/review", post(reviews::ask).with_state(reviews))
        .route("/api/player", get(api::player))
        .route("/api/tournaments/{name}", get(api::tournament))
        .route("/api/tournaments/{name}/ladder", get(api::ladder))
        .fallback(pages::not_found)
        .with_state(site.clone());
    if let Some(password) = &site.config.password {
        let auth = Auth::new(Some(password));
        public =
            public.layer(from_fn_with_state(auth, auth::require_password)).layer(encrypted_only);
    }
    public
}

async fn add_headers(mut response: Response) -> Response {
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
