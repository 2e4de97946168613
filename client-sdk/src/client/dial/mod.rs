//! Opens a connection: TCP, with TLS and WebSocket on top if the address asks for them.

mod address;
mod error;
mod socket;
#[cfg(feature = "tls")]
mod tls;
#[cfg(feature = "websocket")]
mod websocket;

use std::io;
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::path::Path;
use std::time::Duration;

use self::address::Address;
use self::error::DialError;
pub use self::socket::Socket;
use crate::error::Error;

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
            let why = format!("--ca is for a tls:// or wss:// address, and {server} is not one");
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
        Err(first_failure.unwrap_or_else(|| io::Error::other("the name has no address")))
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
