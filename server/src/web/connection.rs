//! One connection to the web port: when it is idle, and its upgrade to a WebSocket or to plain
//! lines, after which it is served like any other connection.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, ready};

use axum::body::Body;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::header::{CONNECTION, UPGRADE};
use axum::response::{IntoResponse, Response};
use hyper::upgrade::{OnUpgrade, Parts};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::{Instant, Sleep, sleep};
use tracing::Instrument;
use tungstenite::handshake::server::create_response_with_body;

use super::SiteState;
use super::auth::Visitor;
use crate::net::{CLOSE_TIMEOUT, ConnectionPermit, Transport, WebSocketTransport};
use crate::runtime::Shutdown;
use crate::session::{HELLO_TIMEOUT, serve_agent};
use crate::workers::serve_remote_worker;

/// The `Upgrade` with which an agent asks for the lines of the agents' port. It needs no WebSocket
/// library, and passes through a proxy, so every starter can use the address of the pages.
const PLAIN_LINES: &str = "turnstone";

/// A stream that marks its connection as idle when it is flushed with no response open.
///
/// hyper drops a response's body as soon as it has buffered it, which for a large export is long
/// before the client has it. So a connection is idle only after the flush that follows.
pub(super) struct TrackedStream {
    pub(super) stream: Box<dyn Transport>,
    /// The connection's service owns the permit, and so does each response that is open.
    pub(super) permit: Weak<Mutex<ConnectionPermit>>,
    /// Once the stream has been shut down, this ends the wait for the client to close its side.
    pub(super) closing: Option<Pin<Box<Sleep>>>,
}

impl AsyncRead for TrackedStream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(cx, buffer)
    }
}

impl AsyncWrite for TrackedStream {
    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(Pin::new(&mut self.stream).poll_flush(cx))?;
        if self.permit.strong_count() == 1
            && let Some(permit) = self.permit.upgrade()
        {
            permit.lock().mark_idle();
        }
        Poll::Ready(Ok(()))
    }

    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(cx, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write_vectored(cx, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    /// A client whose upload is refused may still be sending it. Closing the socket then would reset
    /// the connection and lose the refusal, so what comes is read and dropped for a while.
    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let Self { stream, closing, .. } = self.get_mut();
        if closing.is_none() {
            ready!(Pin::new(&mut *stream).poll_shutdown(cx))?;
        }
        let timeout = closing.get_or_insert_with(|| Box::pin(sleep(CLOSE_TIMEOUT)));
        let mut unwanted = [0; 16 * 1024];
        while timeout.as_mut().poll(cx).is_pending() {
            let mut buffer = ReadBuf::new(&mut unwanted);
            ready!(Pin::new(&mut *stream).poll_read(cx, &mut buffer))?;
            if buffer.filled().is_empty() {
                break;
            }
        }
        Poll::Ready(Ok(()))
    }
}

pub(super) async fn agent(site: SiteState, visitor: Visitor, mut request: Request) -> Response {
    let sessions = Arc::clone(&site.sessions);
    let serve = move |stream: Box<dyn Transport>| {
        let permit = sessions.limiter.acquire();
        serve_agent(sessions, stream, visitor.route, permit, Instant::now() + HELLO_TIMEOUT)
    };
    if request.headers().get(UPGRADE).is_none_or(|wanted| wanted != PLAIN_LINES) {
        let shutdown = &site.sessions.shutdown;
        return open_websocket(request, "agents", shutdown, |stream| serve(Box::new(stream)));
    }
    let upgraded = hyper::upgrade::on(&mut request);
    let task = async move {
        // An agent must wait for the answer before it says `hello`, as some proxies would lose that.
        if let Some((stream, _)) = take_stream(upgraded).await.filter(|(_, early)| early.is_empty())
        {
            serve(stream).await;
        }
    };
    site.sessions.shutdown.spawn(task.in_current_span());
    (StatusCode::SWITCHING_PROTOCOLS, [(CONNECTION, "upgrade"), (UPGRADE, PLAIN_LINES)])
        .into_response()
}

pub(super) async fn worker(site: SiteState, request: Request) -> Response {
    open_websocket(request, "workers", &site.sessions.shutdown.clone(), |stream| async move {
        let serve =
            serve_remote_worker(site.workers.clone(), stream, site.sessions.limiter.acquire());
        site.sessions.shutdown.stopping.run_until_cancelled(serve).await;
    })
}

fn open_websocket<F: Future<Output = ()> + Send>(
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
        let Some((stream, unread)) = take_stream(upgraded).await else { return };
        serve(WebSocketTransport::new(stream, unread).await).await;
    };
    shutdown.spawn(task.in_current_span());
    response
}

/// Takes the transport back from hyper, since a drain must be able to ask its socket. It comes with
/// the bytes that hyper has read past the request.
async fn take_stream(upgraded: OnUpgrade) -> Option<(Box<dyn Transport>, Vec<u8>)> {
    let Parts { io, read_buf, .. } =
        upgraded.await.ok()?.downcast::<TokioIo<TrackedStream>>().ok()?;
    Some((io.into_inner().stream, read_buf.into()))
}
