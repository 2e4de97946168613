//! TLS: loading the server's certificate, and the handshake.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use rustls::client::verify_server_cert_signed_by_trust_anchor;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, Error, RootCertStore, ServerConfig};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;
use tracing::{debug, warn};

use super::transport::Transport;

/// The first byte that every TLS client sends.
pub(crate) const TLS_FIRST_BYTE: u8 = 0x16;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

/// A certificate and its key, with which both ports speak TLS.
#[derive(Clone)]
pub struct Tls(TlsAcceptor);

/// A certificate or a key that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct TlsError(String);

impl Tls {
    /// Reads two PEM files: the certificate, followed by its chain, and the private key.
    pub fn load(cert: &Path, key: &Path) -> Result<Self, TlsError> {
        let unreadable = |path: &Path, what: &str, error| {
            let file = path.display();
            TlsError(match error {
                pem::Error::Io(error) => format!("cannot read {file}: {error}"),
                // The parser's own words may quote a line of the key.
                _ => format!("{file} holds no {what} in PEM form"),
            })
        };
        let chain: Vec<CertificateDer> = CertificateDer::pem_file_iter(cert)
            .and_then(Iterator::collect)
            .map_err(|error| unreadable(cert, "certificate", error))?;
        let leaf = chain.first().cloned();
        let leaf = leaf.ok_or_else(|| unreadable(cert, "certificate", pem::Error::NoItemsFound))?;
        let private_key = PrivateKeyDer::from_pem_file(key)
            .map_err(|error| unreadable(key, "unencrypted private key", error))?;
        #[allow(deprecated, reason = "it has no post-quantum key exchange, but builds anywhere")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, private_key));
        let cert = cert.display();
        let key = key.display();
        let config = config.map_err(|error| match error {
            Error::InconsistentKeys(_) => TlsError(format!("{key} is not the key of {cert}")),
            _ => TlsError(format!("cannot use {cert} with {key}: {error}")),
        })?;
        if has_expired(&leaf) {
            warn!("the certificate in {cert} has expired, so agents and browsers will refuse it");
        }
        Ok(Self(Arc::new(config).into()))
    }

    /// Does the server's side of the TLS handshake. Gives `None` if it fails or takes too long.
    pub(crate) async fn handshake(&self, socket: TcpStream) -> Option<Box<dyn Transport>> {
        // The future is boxed, or the task of every connection without TLS would be as large as it.
        match Box::pin(timeout(HANDSHAKE_TIMEOUT, self.0.accept(socket))).await.ok()? {
            Ok(stream) => Some(Box::new(stream)),
            Err(error) => {
                debug!(%error, "the TLS handshake failed");
                None
            }
        }
    }
}

/// The dates are checked before any signature, so this needs neither roots nor algorithms.
fn has_expired(certificate: &CertificateDer<'_>) -> bool {
    let verdict = ParsedCertificate::try_from(certificate).and_then(|parsed| {
        let roots = RootCertStore::empty();
        verify_server_cert_signed_by_trust_anchor(&parsed, &roots, &[], UnixTime::now(), &[])
    });
    matches!(verdict, Err(Error::InvalidCertificate(CertificateError::ExpiredContext { .. })))
}

impl Transport for TlsStream<TcpStream> {
    fn has_waiting(&self) -> bool {
        self.get_ref().0.has_waiting()
    }
}
