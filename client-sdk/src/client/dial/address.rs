//! Reads the address of a server.

use std::net::Ipv6Addr;

use turnstone_protocol::DEFAULT_PORT;

#[derive(Debug, PartialEq)]
pub(crate) struct Address {
    /// An IPv6 address is kept without its brackets.
    pub(super) host: String,
    pub(super) port: u16,
    pub(super) tls: bool,
    /// For a WebSocket, the whole URL.
    pub(super) url: Option<String>,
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
            "ws" => (false, true, 80),
            "wss" => (true, true, 443),
            "http" => return Err(wrong("for the web port, write ws:// in place of http://")),
            "https" => return Err(wrong("for the web port, write wss:// in place of https://")),
            _ => return Err(wrong("it may begin with tcp://, tls://, ws:// or wss://")),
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
        let path = if path.is_empty() { "agent" } else { path };
        let url = websocket.then(|| format!("{scheme}://{authority}/{path}"));
        Ok(Self { host: host.to_owned(), port, tls, url })
    }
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
        for given in ["http://host", "host:port", "", ":1", "host/path", "ftp://host"] {
            assert!(Address::parse(given).is_err(), "{given}");
        }
    }

    #[cfg(all(feature = "tls", feature = "websocket"))]
    #[test]
    fn a_websocket_has_the_web_s_port_and_the_agents_path() {
        let Address { port, tls, url, .. } = Address::parse("wss://example.edu").unwrap();
        assert_eq!((port, tls, url.unwrap().as_str()), (443, true, "wss://example.edu/agent"));
        assert_eq!(Address::parse("ws://[::1]:80/a/b").unwrap().url.unwrap(), "ws://[::1]:80/a/b");
    }
}
