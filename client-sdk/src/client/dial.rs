//! Opens a TCP connection.

use std::io;
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::time::Duration;

use turnstone_protocol::DEFAULT_PORT;

const PATIENCE: Duration = Duration::from_secs(5);

/// Tries each address of `server`, and gives the first failure if none answers.
pub(super) fn dial(server: &str) -> Result<TcpStream, String> {
    let mut first_failure = None;
    for address in resolve(server).map_err(|error| error.to_string())? {
        match open(address) {
            Ok(socket) => return Ok(socket),
            Err(error) => drop(first_failure.get_or_insert(error.to_string())),
        }
    }
    Err(first_failure.unwrap_or_else(|| "the name has no address".to_owned()))
}

fn resolve(server: &str) -> io::Result<Vec<SocketAddr>> {
    let server = server.strip_prefix("tcp://").unwrap_or(server);
    if server.contains("://") {
        return Err(io::Error::other("an address is HOST or HOST:PORT"));
    }
    let host = server.trim_matches(['[', ']']);
    let has_port = server.contains(':') && host.parse::<std::net::Ipv6Addr>().is_err();
    Ok(if has_port {
        server.to_socket_addrs()?.collect()
    } else {
        (host, DEFAULT_PORT).to_socket_addrs()?.collect()
    })
}

fn open(address: SocketAddr) -> io::Result<TcpStream> {
    let socket = TcpStream::connect_timeout(&address, PATIENCE)?;
    socket.set_nodelay(true)?;
    socket.set_write_timeout(Some(PATIENCE))?;
    Ok(socket)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_port_is_optional() {
        let cases = [
            ("127.0.0.1", "127.0.0.1:7878"),
            ("tcp://127.0.0.1:9", "127.0.0.1:9"),
            ("::1", "[::1]:7878"),
            ("[::1]", "[::1]:7878"),
            ("[::1]:9", "[::1]:9"),
        ];
        for (given, meant) in cases {
            assert_eq!(resolve(given).unwrap(), [meant.parse().unwrap()]);
        }
        assert!(resolve("http://127.0.0.1").is_err());
    }
}
