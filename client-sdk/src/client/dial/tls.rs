//! The client's TLS handshake, and what to tell a student when it fails.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, InvalidDnsNameError, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, ClientConnection, DigitallySignedStruct, Error, RootCertStore,
    SignatureScheme, StreamOwned,
};

use super::socket::Stream;

#[derive(Debug, thiserror::Error)]
pub(crate) enum TlsError {
    #[error("cannot read {}: {}", .0.display(), .1)]
    UnreadableCa(PathBuf, pem::Error),
    #[error("{} holds no certificate in PEM form", .0.display())]
    EmptyCa(PathBuf),
    #[error("this system has no root certificates; add --ca FILE")]
    NoSystemRoots,
    #[error(transparent)]
    Config(#[from] Error),
    #[error(transparent)]
    HostName(#[from] InvalidDnsNameError),
    #[error(
        "that port does not use TLS; write tcp:// instead of tls://, or ws:// instead of wss://"
    )]
    NotTls,
    #[error("the TLS handshake failed: {0}")]
    Handshake(io::Error),
    #[error("the server's certificate {}", explain(.why, .host))]
    Certificate { why: CertificateError, host: String },
}

pub(super) struct TlsConfig(Arc<ClientConfig>);

impl TlsConfig {
    pub(super) fn load(ca: Option<&Path>) -> Result<Self, TlsError> {
        let trusted = match ca {
            Some(path) => CertificateDer::pem_file_iter(path)
                .and_then(Iterator::collect)
                .map_err(|error| TlsError::UnreadableCa(path.to_owned(), error))?,
            None => rustls_native_certs::load_native_certs().certs,
        };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(trusted.iter().cloned());
        #[allow(deprecated, reason = "it has no post-quantum key exchange, but builds anywhere")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let usual = WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone());
        let usual = usual.build().map_err(|_| match ca {
            Some(path) => TlsError::EmptyCa(path.to_owned()),
            None => TlsError::NoSystemRoots,
        })?;
        let config = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(Verifier { usual, trusted }))
            .with_no_client_auth();
        Ok(Self(Arc::new(config)))
    }

    pub(super) fn secure(
        &self,
        mut stream: Box<dyn Stream>,
        host: &str,
    ) -> Result<Box<dyn Stream>, TlsError> {
        let name = ServerName::try_from(host.to_owned())?;
        let mut tls = ClientConnection::new(Arc::clone(&self.0), name)?;
        while tls.is_handshaking() {
            tls.complete_io(&mut stream).map_err(|error| handshake_error(error, host))?;
        }
        Ok(Box::new(StreamOwned::new(tls, stream)))
    }
}

fn handshake_error(error: io::Error, host: &str) -> TlsError {
    match error.get_ref().and_then(|inner| inner.downcast_ref()) {
        Some(Error::InvalidCertificate(why)) => {
            TlsError::Certificate { why: why.clone(), host: host.to_owned() }
        }
        Some(Error::InvalidMessage(_)) => TlsError::NotTls,
        _ => TlsError::Handshake(error),
    }
}

/// What is wrong with a certificate and what to do, worded to follow "the server's certificate".
fn explain(why: &CertificateError, host: &str) -> String {
    use CertificateError::*;
    match why {
        Expired | ExpiredContext { .. } => {
            "has expired; ask the server's owner to renew it, or check this machine's clock".into()
        }
        NotValidYet | NotValidYetContext { .. } => {
            "is not valid yet; check this machine's clock".into()
        }
        NotValidForName | NotValidForNameContext { .. } => {
            format!("is not for {host}; connect by the name that is in it ({why})")
        }
        _ if matches!(why, UnknownIssuer | BadSignature) || is_an_authority(why) => {
            "is not signed by an authority that this machine trusts; get the certificate from \
             the server's owner, and give it with --ca FILE"
                .into()
        }
        _ => format!("cannot be used: {why}"),
    }
}

fn is_an_authority(why: &CertificateError) -> bool {
    let CertificateError::Other(other) = why else { return false };
    matches!(other.0.downcast_ref(), Some(webpki::Error::CaUsedAsEndEntity))
}

/// The usual checks, but for one: a server may present the very certificate that is trusted, even
/// if that calls itself an authority. `openssl req -x509` makes them so.
#[derive(Debug)]
struct Verifier {
    usual: Arc<WebPkiServerVerifier>,
    trusted: Vec<CertificateDer<'static>>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self.usual.verify_server_cert(certificate, chain, name, ocsp, now) {
            // The usual verifier has checked the dates by now, but not yet the name.
            Err(Error::InvalidCertificate(why))
                if is_an_authority(&why) && self.trusted.contains(certificate) =>
            {
                verify_server_name(&ParsedCertificate::try_from(certificate)?, name)?;
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.usual.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.usual.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.usual.supported_verify_schemes()
    }
}
