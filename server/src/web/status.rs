//! `/api/status` and `/healthz`: how the server is doing.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde_json::{Value, json};

use crate::lobby::Lobbies;
use crate::matches::Feeds;
use crate::net::ConnectionLimiter;
use crate::runtime::{Metrics, Shutdown};
use crate::session::{LobbyApi, SessionRegistry};
use crate::tournaments::Admin;

/// Everything that `/api/status` counts.
pub(super) struct Status {
    pub(super) metrics: Arc<Metrics>,
    pub(super) hello_limiter: ConnectionLimiter,
    pub(super) web_limiter: ConnectionLimiter,
    pub(super) sessions: Arc<SessionRegistry>,
    pub(super) lobbies: Arc<Lobbies>,
    pub(super) feeds: Arc<Feeds>,
    pub(super) tournaments: Admin,
}

impl Status {
    pub(super) fn metrics(&self) -> Value {
        let metrics = &self.metrics;
        json!({
            "connections": {
                "agents": metrics.connections.get(),
                "greeting": self.hello_limiter.len(),
                "web": self.web_limiter.len(),
                "refused": metrics.refused.load(Relaxed),
            },
            "sessions": self.sessions.len(),
            "members": self.lobbies.member_count(),
            "practice_tables": self.lobbies.practice_table_count(),
            "bots": metrics.bots.get(),
            "matches": {
                "running": self.feeds.len(),
                "finished": metrics.finished_matches.load(Relaxed),
                "void": metrics.void_matches.load(Relaxed),
                "abandoned": metrics.abandoned_matches.load(Relaxed),
            },
            "faults": metrics.faults(),
            "turn_latency_ms": metrics.latency.summary(),
        })
    }
}

pub(super) async fn status(status: State<Arc<Status>>) -> Json<Value> {
    let mut answer = status.metrics();
    answer["version"] = env!("CARGO_PKG_VERSION").into();
    answer["lobbies"] = json!(status.lobbies.list());
    answer["tournaments"] = json!(status.tournaments.names());
    Json(answer)
}

pub(super) async fn health(shutdown: State<Shutdown>) -> (StatusCode, &'static str) {
    if shutdown.draining.is_cancelled() {
        (StatusCode::SERVICE_UNAVAILABLE, "stopping\n")
    } else {
        (StatusCode::OK, "ok\n")
    }
}
