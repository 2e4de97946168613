//! Opens a connection: TCP, with TLS and WebSocket on top if the address asks for them.

mod socket;
#[cfg(feature = "tls")]
mod tls;
#[cfg(feature = "websocket")]
mod websocket;

use std::io;
use std::net::{Ipv6Addr, SocketAddr, TcpStream, ToSocketAddrs};
use std::path::Path;
use std::time::Duration;

use turnstone_protocol::DEFAULT_PORT;

use crate::error::Error;
pub use socket::Socket;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// Opens connections to one address.
pub struct Dialer {
    address: Address,
    #[cfg(feature = "tls")]
    tls_config: Option<tls::TlsConfig>,
}

impl Dialer {
    /// `ca` is a file of certificates to trust in place of the system's.
    pub fn new(server: &str, ca: Option<&Path>) -> Result<Self, Error> {
        let address = Address::parse(server).map_err(setup_error)?;
        if ca.is_some() && !address.tls {
            let why = format!(
                "--ca is for an https://, tls:// or wss:// address, and {server} is not one"
            );
            return Err(Error::Setup(why));
        }
        Ok(Self {
            #[cfg(feature = "tls")]
            tls_config: address
                .tls
                .then(|| tls::TlsConfig::load(ca))
                .transpose()
                .map_err(setup_error)?,
            address,
        })
    }

    /// Opens a connection, or says in words why it cannot.
    pub fn connect(&self) -> Result<Socket, Error> {
        self.dial().map_err(|error| Error::Network(error.to_string()))
    }

    /// Whether what is sent on `socket` crosses a network unencrypted.
    pub(super) fn exposes(&self, socket: &Socket) -> bool {
        !self.address.tls && !socket.is_loopback()
    }

    pub(super) fn dial(&self) -> Result<Socket, DialError> {
        let tcp = self.connect_tcp().map_err(DialError::Unreachable)?;
        Socket::build(tcp, |stream| {
            #[cfg(feature = "tls")]
            let stream = match &self.tls_config {
                Some(tls_config) => tls_config.secure(stream, &self.address.host)?,
                None => stream,
            };
            #[cfg(feature = "websocket")]
            let stream = match &self.address.url {
                Some(url) => websocket::upgrade(stream, url)?,
                None => stream,
            };
            Ok(stream)
        })
    }

    /// Tries each address of the host, and gives the first failure if none answers.
    fn connect_tcp(&self) -> io::Result<TcpStream> {
        let mut first_failure = None;
        for address in (self.address.host.as_str(), self.address.port).to_socket_addrs()? {
            match open(address) {
                Ok(socket) => return Ok(socket),
                Err(error) => {
                    first_failure.get_or_insert(error);
                }
            }
        }
        Err(first_failure
            .unwrap_or_else(|| io::Error::other("the host name could not be resolved")))
    }
}

fn setup_error(error: impl std::error::Error) -> Error {
    Error::Setup(error.to_string())
}

fn open(address: SocketAddr) -> io::Result<TcpStream> {
    let socket = TcpStream::connect_timeout(&address, CONNECT_TIMEOUT)?;
    socket.set_nodelay(true)?;
    socket.set_write_timeout(Some(CONNECT_TIMEOUT))?;
    Ok(socket)
}

#[derive(Debug, PartialEq)]
pub(crate) struct Address {
    /// An IPv6 address is kept without its brackets.
    host: String,
    port: u16,
    tls: bool,
    /// For a WebSocket, the whole URL.
    url: Option<String>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub(crate) enum AddressError {
    #[error("{text:?} is not a server's address: {advice}")]
    Malformed { text: String, advice: &'static str },
    #[error("{scheme}:// needs the feature {feature:?} of turnstone-sdk")]
    MissingFeature { scheme: String, feature: &'static str },
}

impl Address {
    pub(crate) fn parse(text: &str) -> Result<Self, AddressError> {
        let wrong = |advice| AddressError::Malformed { text: text.to_owned(), advice };
        let (scheme, rest) = text.trim().split_once("://").unwrap_or(("tcp", text.trim()));
        let scheme = scheme.to_ascii_lowercase();
        let (tls, websocket, usual_port) = match scheme.as_str() {
            "tcp" => (false, false, DEFAULT_PORT),
            "tls" => (true, false, DEFAULT_PORT),
            "ws" | "http" => (false, true, 80),
            "wss" | "https" => (true, true, 443),
            _ => {
                return Err(wrong(
                    "it may begin with http://, https://, tcp://, tls://, ws:// or wss://",
                ));
            }
        };
        for (feature, needed, built) in [
            ("tls", tls, cfg!(feature = "tls")),
            ("websocket", websocket, cfg!(feature = "websocket")),
        ] {
            if needed && !built {
                return Err(AddressError::MissingFeature { scheme, feature });
            }
        }
        let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
        let bare = authority.trim_matches(['[', ']']);
        let (host, port) = match authority.rsplit_once(':') {
            Some((host, port)) if bare.parse::<Ipv6Addr>().is_err() => {
                let port = port.parse().map_err(|_| wrong("the port is a number up to 65535"))?;
                (host.trim_matches(['[', ']']), port)
            }
            _ => (bare, usual_port),
        };
        if host.is_empty() || !(websocket || path.is_empty()) {
            return Err(wrong("write HOST or HOST:PORT"));
        }
        // Students paste the address of the page that they are on.
        let path = if path.is_empty() || scheme.starts_with("http") { "agent" } else { path };
        let scheme = if tls { "wss" } else { "ws" };
        let url = websocket.then(|| format!("{scheme}://{authority}/{path}"));
        Ok(Self { host: host.to_owned(), port, tls, url })
    }
}

/// Why a connection could not be opened, in words that tell a student what to do.
#[derive(Debug, thiserror::Error)]
pub(crate) enum DialError {
    #[error("{0}; is `turnstone serve` running there?")]
    Unreachable(io::Error),
    #[error(transparent)]
    Socket(#[from] io::Error),
    #[cfg(feature = "tls")]
    #[error(transparent)]
    Tls(#[from] tls::TlsError),
    #[cfg(feature = "websocket")]
    #[error(transparent)]
    WebSocket(#[from] websocket::UpgradeError),
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_port_is_optional() {
        for (given, host, port) in [
            ("example.edu", "example.edu", 7878),
            ("tcp://127.0.0.1:9/", "127.0.0.1", 9),
            ("::1", "::1", 7878),
            ("[::1]", "::1", 7878),
            ("[::1]:9", "::1", 9),
        ] {
            let meant = Address { host: host.into(), port, tls: false, url: None };
            assert_eq!(Address::parse(given), Ok(meant));
        }
        for given in ["http://", "host:port", "", ":1", "host/path", "ftp://host"] {
            assert!(Address::parse(given).is_err(), "{given}");
        }
    }

    #[cfg(all(feature = "tls", feature = "websocket"))]
    #[test]
    fn a_websocket_has_the_web_s_port_and_the_agents_path() {
        for given in ["wss://example.edu", "https://example.edu/tournaments/hw5/me"] {
            let Address { port, tls, url, .. } = Address::parse(given).unwrap();
            assert_eq!((port, tls, url.unwrap().as_str()), (443, true, "wss://example.edu/agent"));
        }
        assert_eq!(Address::parse("ws://[::1]:80/a/b").unwrap().url.unwrap(), "ws://[::1]:80/a/b");
    }
}
