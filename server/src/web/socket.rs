//! `/agent`: turns a request into a WebSocket, and hands that to the same greeting as any connection.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use hyper::upgrade::Parts;
use hyper_util::rt::TokioIo;
use tokio::time::Instant;
use tracing::Instrument;
use tungstenite::handshake::server::create_response_with_body;

use super::frames::WebSocketTransport;
use crate::Transport;
use crate::greeting::{HELLO_TIMEOUT, greet};
use crate::hub::Hub;

pub(super) async fn upgrade(State(hub): State<Arc<Hub>>, mut request: Request) -> Response {
    let Ok(response) = create_response_with_body(&request, Body::empty) else {
        let why = "agents connect here by WebSocket, with ws:// or wss://\n";
        return (StatusCode::BAD_REQUEST, why).into_response();
    };
    let (upgrade, tasks) = (hyper::upgrade::on(&mut request), hub.tasks.clone());
    let visit = async move {
        // The stream itself is taken back, since a drain must be able to ask its socket.
        let stream = upgrade.await.ok()?.downcast::<TokioIo<Box<dyn Transport>>>();
        let Parts { io, read_buf, .. } = stream.ok()?;
        let frames = WebSocketTransport::new(io.into_inner(), read_buf.into()).await;
        let permit = hub.greeting.enter();
        greet(hub, Box::new(frames), permit, Instant::now() + HELLO_TIMEOUT).await;
        Some(())
    };
    tasks.spawn(visit.in_current_span());
    response
}
