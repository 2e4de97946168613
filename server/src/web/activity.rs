//! Tells a web connection's permit when the connection is busy: from a request until the last byte
//! of its response has been written.
//!
//! hyper lets go of a response's body as soon as it has buffered it, which for a large export is long
//! before the client has it. So a connection is idle only after the flush that follows.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, ready};

use axum::body::{Body, Bytes, HttpBody};
use hyper::body::{Frame, SizeHint};
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use crate::net::{ConnectionPermit, Transport};

/// What one connection is doing.
pub(super) struct Activity(Arc<Mutex<State>>);

struct State {
    permit: ConnectionPermit,
    open_responses: usize,
}

impl Activity {
    pub(super) fn new(permit: ConnectionPermit) -> Self {
        Self(Arc::new(Mutex::new(State { permit, open_responses: 0 })))
    }

    /// The connection's stream, which now reports its flushes.
    pub(super) fn track(&self, stream: Box<dyn Transport>) -> TrackedStream {
        TrackedStream { stream, state: Arc::downgrade(&self.0) }
    }

    /// Marks the connection as busy with a request. Gives `None` if the port has no room for that.
    pub(super) fn open_response(&self) -> Option<OpenResponse> {
        let mut state = self.0.lock();
        state.permit.try_mark_busy().then(|| {
            state.open_responses += 1;
            OpenResponse(Arc::clone(&self.0))
        })
    }
}

/// Keeps a connection busy until it is dropped.
pub(super) struct OpenResponse(Arc<Mutex<State>>);

impl OpenResponse {
    /// The same body, which keeps the response open for as long as it has more to give.
    pub(super) fn until_end_of(self, body: Body) -> Body {
        Body::new(TrackedBody { body, _response: self })
    }
}

impl Drop for OpenResponse {
    fn drop(&mut self) {
        self.0.lock().open_responses -= 1;
    }
}

struct TrackedBody {
    body: Body,
    _response: OpenResponse,
}

impl HttpBody for TrackedBody {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        Pin::new(&mut self.body).poll_frame(cx)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

/// A stream that marks its connection as idle when it is flushed with no response open.
pub(super) struct TrackedStream {
    pub(super) stream: Box<dyn Transport>,
    state: Weak<Mutex<State>>,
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
        if let Some(state) = self.state.upgrade() {
            let mut state = state.lock();
            if state.open_responses == 0 {
                state.permit.mark_idle();
            }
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

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
