//! How a connection has reached the server, which decides whether it may carry a token or a password.

use std::net::IpAddr;

use crate::config::Config;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Route {
    /// By TLS, either the server's own or that of a proxy on this machine.
    Encrypted,
    /// From a loopback address, with no sign of a proxy.
    Loopback,
    /// To a port that only this machine and its containers can reach, with no sign of a proxy.
    Private,
    /// Across a network, unencrypted.
    Exposed,
}

impl Route {
    /// The route of a connection without TLS.
    pub(crate) fn from_peer(peer: IpAddr) -> Self {
        if peer.to_canonical().is_loopback() { Self::Loopback } else { Self::Exposed }
    }

    /// Whether a token or a password that has come this way is accepted.
    pub(crate) fn accepts_secrets(self, config: &Config) -> bool {
        self != Self::Exposed || config.allow_plain_text
    }

    /// The answer for a client that asks before it sends a secret. A client asks only when it has
    /// connected to another machine, so a question from loopback has come through a plain proxy.
    pub(crate) fn invites_secrets(self, config: &Config) -> bool {
        self != Self::Loopback && self.accepts_secrets(config)
    }
}

/// Why a secret is refused, and what to do about it.
pub(crate) fn plain_text_refusal(config: &Config) -> String {
    let remedy = match config.https_host() {
        Some(host) => format!("Use https://{host}, or for an agent wss://{host}"),
        None => "Whoever runs it can give it a certificate (`tls_cert` and `tls_key`), put it behind an HTTPS \
            proxy (with `public_url`), or on a trusted network set `allow_plain_text = true`. On the server's \
            own machine, use 127.0.0.1"
            .to_owned(),
    };
    format!(
        "this connection is not encrypted, so the server accepts no token or password on it, and serves only guests. {remedy}"
    )
}
