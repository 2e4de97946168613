//! Lines over a WebSocket, one in each text frame.

use std::collections::VecDeque;
use std::io::{self, Read, Write};

use tungstenite::http::StatusCode;
use tungstenite::protocol::WebSocketConfig;
use tungstenite::{Error, HandshakeError, Message, WebSocket};
use turnstone_protocol::{SERVER_LINE_LIMIT, printable};

use super::socket::Stream;

#[derive(Debug, thiserror::Error)]
pub(crate) enum UpgradeError {
    #[error("it answered {status}: {}", printable(.message))]
    Refused { status: StatusCode, message: String },
    #[error("no WebSocket could be opened ({0}); is that the web port?")]
    Handshake(String),
}

pub(super) fn upgrade(stream: Box<dyn Stream>, url: &str) -> Result<Box<dyn Stream>, UpgradeError> {
    let limit = Some(SERVER_LINE_LIMIT);
    let config = WebSocketConfig::default().max_message_size(limit).max_frame_size(limit);
    match tungstenite::client::client_with_config(url, stream, Some(config)) {
        Ok((socket, _)) => Ok(Box::new(WebSocketLines { socket, unread: VecDeque::new() })),
        Err(HandshakeError::Failure(Error::Http(response))) => {
            let body = String::from_utf8_lossy(response.body().as_deref().unwrap_or_default());
            let message = body.lines().next().filter(|line| !line.starts_with('<'));
            let message = message.unwrap_or("agents connect at /agent on the web port");
            let message: String = message.chars().take(200).collect();
            Err(UpgradeError::Refused { status: response.status(), message })
        }
        Err(error) => Err(UpgradeError::Handshake(error.to_string())),
    }
}

struct WebSocketLines {
    socket: WebSocket<Box<dyn Stream>>,
    unread: VecDeque<u8>,
}

fn io_error(error: Error) -> io::Error {
    match error {
        Error::Io(error) => error,
        other => io::Error::other(other),
    }
}

impl Read for WebSocketLines {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.unread.is_empty() {
            match self.socket.read().map_err(io_error)? {
                Message::Text(text) => self.unread.extend(text.bytes().chain(*b"\n")),
                Message::Close(_) => return Ok(0),
                _ => {}
            }
        }
        self.unread.read(buffer)
    }
}

impl Write for WebSocketLines {
    /// `bytes` must be whole lines.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for line in String::from_utf8_lossy(bytes).lines() {
            self.socket.write(Message::text(line)).map_err(io_error)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.socket.flush().map_err(io_error)
    }
}
