//! The web port.

mod admin;
mod api;
mod frames;
mod socket;
mod starters;

use std::sync::Arc;

use axum::Router;
use axum::routing::get;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;

use crate::Transport;
use crate::hub::Hub;

#[derive(Clone)]
pub(crate) struct Web {
    hub: Arc<Hub>,
    router: Router,
}

impl Web {
    pub(crate) fn new(hub: Arc<Hub>) -> Self {
        let router = Router::new()
            .route("/", get(starters::list))
            .route("/healthz", get(async || "ok\n"))
            .route("/api/matches/{id}", get(api::record))
            .route("/agent", get(socket::upgrade))
            .route("/starters/{file}", get(starters::download))
            .with_state(Arc::clone(&hub))
            .merge(admin::routes(&hub));
        Self { hub, router }
    }

    /// Answers the requests of one connection.
    pub(crate) fn serve(self, stream: Box<dyn Transport>) -> BoxFuture<'static, ()> {
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .serve_connection(TokioIo::new(stream), TowerToHyperService::new(self.router))
            .with_upgrades();
        // Boxed, or each agent's task would be as large as this.
        Box::pin(self.hub.stop.clone().run_until_cancelled_owned(connection).map(drop))
    }
}
