//! A WebSocket as a stream of lines, one in each frame.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_util::{SinkExt, StreamExt};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_tungstenite::WebSocketStream;
use tungstenite::protocol::{Role, WebSocketConfig};
use tungstenite::{Error, Message};
use turnstone_protocol::AGENT_LINE_LIMIT;

use super::transport::Transport;

pub(crate) struct WebSocketTransport {
    socket: WebSocketStream<Box<dyn Transport>>,
    /// The last frame, as a line.
    line: Vec<u8>,
    /// How many bytes of `line` have been read.
    given: usize,
    /// Set by a frame over the limit, after which the frames cannot be parsed and the raw stream is drained.
    is_broken: bool,
}

impl WebSocketTransport {
    /// `unread` is what was read from `stream` after the HTTP upgrade.
    pub(crate) async fn new(stream: Box<dyn Transport>, unread: Vec<u8>) -> Self {
        let limit = Some(AGENT_LINE_LIMIT + "\r\n".len());
        let config = WebSocketConfig::default().max_message_size(limit).max_frame_size(limit);
        let config = Some(config.read_buffer_size(2048).max_write_buffer_size(4 << 20));
        let socket = WebSocketStream::from_partially_read(stream, unread, Role::Server, config);
        Self { socket: socket.await, line: Vec::new(), given: 0, is_broken: false }
    }
}

impl Transport for WebSocketTransport {
    fn has_waiting(&self) -> bool {
        self.socket.get_ref().has_waiting()
    }
}

impl AsyncRead for WebSocketTransport {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if self.given == self.line.len() {
            if self.is_broken {
                return Pin::new(self.socket.get_mut()).poll_read(cx, buffer);
            }
            let mut line: Vec<u8> = match ready!(self.socket.poll_next_unpin(cx)) {
                None | Some(Ok(Message::Close(_))) => return Poll::Ready(Ok(())),
                Some(Ok(message @ (Message::Text(_) | Message::Binary(_)))) => {
                    message.into_data().into()
                }
                // As blank lines, pings count toward a flood.
                Some(Ok(_)) => Vec::new(),
                // The session is shown a line that is too long, so that it says so as it would on TCP.
                Some(Err(Error::Capacity(_))) => {
                    self.is_broken = true;
                    vec![b' '; AGENT_LINE_LIMIT + 1]
                }
                Some(Err(error)) => return Poll::Ready(Err(io::Error::other(error))),
            };
            // A frame is one message, even if it has line breaks.
            line.truncate(line.len() - usize::from(line.ends_with(b"\n")));
            for byte in line.iter_mut().filter(|byte| **byte == b'\n') {
                *byte = b'\r';
            }
            line.push(b'\n');
            self.line = line;
            self.given = 0;
        }
        let count = buffer.remaining().min(self.line.len() - self.given);
        buffer.put_slice(&self.line[self.given..][..count]);
        self.given += count;
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for WebSocketTransport {
    /// Takes the first line of `bytes`, which is always whole. Frames wait for the flush.
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        ready!(self.socket.poll_ready_unpin(cx)).map_err(io::Error::other)?;
        let line = bytes.split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default();
        let text = Message::text(&*String::from_utf8_lossy(line.trim_ascii_end()));
        self.socket.start_send_unpin(text).map_err(io::Error::other)?;
        Poll::Ready(Ok(line.len()))
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.socket.poll_flush_unpin(cx).map_err(io::Error::other)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.socket.poll_close_unpin(cx).map_err(io::Error::other)
    }
}
