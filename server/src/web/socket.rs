//! `/agent` and `/worker`: upgrades a request to a WebSocket, which is then served like any other connection.

use std::sync::Arc;

use axum::Extension;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use hyper::upgrade::Parts;
use hyper_util::rt::TokioIo;
use tokio::time::Instant;
use tracing::Instrument;
use tungstenite::handshake::server::create_response_with_body;

use super::activity::TrackedStream;
use crate::net::{Route, WebSocketTransport};
use crate::runtime::Shutdown;
use crate::session::{HELLO_TIMEOUT, SessionContext, serve_agent};
use crate::workers::{WorkerPool, serve_remote_worker};

pub(super) async fn agent(
    State(sessions): State<Arc<SessionContext>>,
    Extension(route): Extension<Route>,
    request: Request,
) -> Response {
    upgrade(request, "agents", &sessions.shutdown.clone(), move |stream| {
        let permit = sessions.limiter.acquire();
        serve_agent(sessions, Box::new(stream), route, permit, Instant::now() + HELLO_TIMEOUT)
    })
}

pub(super) async fn worker(
    State((sessions, pool)): State<(Arc<SessionContext>, Arc<WorkerPool>)>,
    request: Request,
) -> Response {
    upgrade(request, "workers", &sessions.shutdown.clone(), |stream| async move {
        let serve = serve_remote_worker(pool, stream, sessions.limiter.acquire());
        sessions.shutdown.stopping.run_until_cancelled(serve).await;
    })
}

fn upgrade<F: Future<Output = ()> + Send>(
    mut request: Request,
    who: &str,
    shutdown: &Shutdown,
    serve: impl FnOnce(WebSocketTransport) -> F + Send + 'static,
) -> Response {
    let Ok(response) = create_response_with_body(&request, Body::empty) else {
        let why = format!("{who} connect here by WebSocket, with ws:// or wss://\n");
        return (StatusCode::BAD_REQUEST, why).into_response();
    };
    let upgraded = hyper::upgrade::on(&mut request);
    let task = async move {
        let Ok(upgraded) = upgraded.await else { return };
        // The transport is taken back from hyper, since a drain must be able to ask its socket.
        let Ok(Parts { io, read_buf, .. }) = upgraded.downcast::<TokioIo<TrackedStream>>() else {
            return;
        };
        serve(WebSocketTransport::new(io.into_inner().stream, read_buf.into()).await).await;
    };
    shutdown.spawn(task.in_current_span());
    response
}
