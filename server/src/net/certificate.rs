//! The server's certificate: its two files, what is in them, and when it expires.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rustls::client::verify_server_cert_signed_by_trust_anchor;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, Error, RootCertStore, ServerConfig};

const SECONDS_IN_A_DAY: i64 = 24 * 60 * 60;

/// A certificate or a key that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct TlsError(String);

/// Where the certificate and its key are.
pub(super) struct PemFiles {
    pub(super) cert: PathBuf,
    pub(super) key: PathBuf,
}

/// What the two files held when they were read, or why they could not be.
#[derive(Clone, PartialEq)]
pub(super) struct PemContents {
    cert: Result<Vec<u8>, String>,
    key: Result<Vec<u8>, String>,
}

/// A certificate with its key, ready for handshakes.
pub(super) struct Certificate {
    pub(super) config: Arc<ServerConfig>,
    expires: Option<UnixTime>,
}

impl PemFiles {
    pub(super) fn read(&self) -> PemContents {
        let read = |path: &Path| {
            std::fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))
        };
        PemContents { cert: read(&self.cert), key: read(&self.key) }
    }

    /// Checks what [`PemFiles::read`] gave.
    pub(super) fn parse(&self, contents: PemContents) -> Result<Certificate, TlsError> {
        let cert = self.cert.display();
        let key = self.key.display();
        // The parser's own errors are left out, as they may quote a line of the key.
        let chain = CertificateDer::pem_slice_iter(&contents.cert.map_err(TlsError)?)
            .collect::<Result<Vec<_>, _>>()
            .map_err(|_| {
                TlsError(format!("{cert} has a certificate that is damaged or cut short"))
            })?;
        let Some(leaf) = chain.first() else {
            return Err(TlsError(format!("{cert} holds no certificate in PEM form")));
        };
        let expires = expiry(leaf);
        let private_key = PrivateKeyDer::from_pem_slice(&contents.key.map_err(TlsError)?)
            .map_err(|_| TlsError(format!("{key} holds no unencrypted private key in PEM form")))?;
        #[allow(deprecated, reason = "it has no post-quantum key exchange, but builds anywhere")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, private_key));
        let config = config.map_err(|error| match error {
            Error::InconsistentKeys(_) => TlsError(format!("{key} is not the key of {cert}")),
            _ => TlsError(format!("cannot use {cert} with {key}: {error}")),
        })?;
        Ok(Certificate { config: Arc::new(config), expires })
    }
}

impl Certificate {
    /// How many whole days the certificate has left, which is negative once it has expired.
    pub(super) fn days_left(&self) -> Option<i64> {
        let seconds = self.expires?.as_secs() as i64 - UnixTime::now().as_secs() as i64;
        Some(seconds.div_euclid(SECONDS_IN_A_DAY))
    }

    pub(super) fn has_expired(&self) -> bool {
        self.days_left().is_some_and(|days| days < 0)
    }
}

/// rustls tells a certificate's last moment only in refusing it, so it is checked at the end of time.
/// The dates are checked before any signature, so this needs neither roots nor algorithms.
fn expiry(certificate: &CertificateDer<'_>) -> Option<UnixTime> {
    let parsed = ParsedCertificate::try_from(certificate).ok()?;
    let end_of_time = UnixTime::since_unix_epoch(Duration::MAX);
    let roots = RootCertStore::empty();
    match verify_server_cert_signed_by_trust_anchor(&parsed, &roots, &[], end_of_time, &[]) {
        Err(Error::InvalidCertificate(CertificateError::ExpiredContext { not_after, .. })) => {
            Some(not_after)
        }
        _ => None,
    }
}
