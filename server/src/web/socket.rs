//! `/agent`: upgrades a request to a WebSocket, which is then served like any agent's connection.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use hyper::upgrade::{OnUpgrade, Parts};
use hyper_util::rt::TokioIo;
use tokio::time::Instant;
use tracing::Instrument;
use tungstenite::handshake::server::create_response_with_body;

use super::activity::TrackedStream;
use crate::net::WebSocketTransport;
use crate::session::{HELLO_TIMEOUT, SessionContext, serve_agent};

pub(super) async fn upgrade(
    sessions: State<Arc<SessionContext>>,
    mut request: Request,
) -> Response {
    let Ok(response) = create_response_with_body(&request, Body::empty) else {
        let why = "agents connect here by WebSocket, with ws:// or wss://\n";
        return (StatusCode::BAD_REQUEST, why).into_response();
    };
    let serve = serve_upgraded(Arc::clone(&sessions), hyper::upgrade::on(&mut request));
    sessions.shutdown.spawn(serve.in_current_span());
    response
}

async fn serve_upgraded(sessions: Arc<SessionContext>, upgrade: OnUpgrade) {
    let Ok(upgraded) = upgrade.await else { return };
    // The transport is taken back from hyper, since a drain must be able to ask its socket.
    let Ok(Parts { io, read_buf, .. }) = upgraded.downcast::<TokioIo<TrackedStream>>() else {
        return;
    };
    let stream = WebSocketTransport::new(io.into_inner().stream, read_buf.into()).await;
    let permit = sessions.limiter.acquire();
    serve_agent(sessions, Box::new(stream), permit, Instant::now() + HELLO_TIMEOUT).await;
}
