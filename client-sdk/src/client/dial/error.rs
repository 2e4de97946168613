//! Why a connection could not be opened, in words that tell a student what to do.

use std::io;

#[derive(Debug, thiserror::Error)]
pub(crate) enum DialError {
    #[error("{0}; is `turnstone serve` running there?")]
    Unreachable(io::Error),
    #[error(transparent)]
    Socket(#[from] io::Error),
    #[cfg(feature = "tls")]
    #[error(transparent)]
    Tls(#[from] super::tls::TlsError),
    #[cfg(feature = "websocket")]
    #[error(transparent)]
    WebSocket(#[from] super::websocket::UpgradeError),
}
