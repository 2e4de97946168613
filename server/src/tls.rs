//! The server's certificate.

use std::path::Path;
use std::sync::Arc;

use rustls::client::verify_server_cert_signed_by_trust_anchor;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, Error, RootCertStore, ServerConfig};
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;
use tracing::warn;

use crate::Transport;

/// A certificate and its key, with which both ports speak TLS.
#[derive(Clone)]
pub struct Tls(pub(crate) TlsAcceptor);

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
        let own = chain.first().cloned();
        let own = own.ok_or_else(|| unreadable(cert, "certificate", pem::Error::NoItemsFound))?;
        let secret = PrivateKeyDer::from_pem_file(key)
            .map_err(|error| unreadable(key, "unencrypted private key", error))?;
        #[allow(deprecated, reason = "it has no post-quantum key exchange, but builds anywhere")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, secret));
        let (cert, key) = (cert.display(), key.display());
        let config = config.map_err(|error| match error {
            Error::InconsistentKeys(_) => TlsError(format!("{key} is not the key of {cert}")),
            _ => TlsError(format!("cannot use {cert} with {key}: {error}")),
        })?;
        if has_expired(&own) {
            warn!("the certificate in {cert} has expired, so agents and browsers will refuse it");
        }
        Ok(Self(Arc::new(config).into()))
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
