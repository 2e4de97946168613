//! TLS, and what to tell a student when it fails.

use std::io;
use std::path::Path;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, ClientConnection, DigitallySignedStruct, Error, RootCertStore,
    SignatureScheme, StreamOwned,
};

use super::socket::Stream;

pub(super) struct TlsConfig(Arc<ClientConfig>);

impl TlsConfig {
    pub(super) fn load(ca: Option<&Path>) -> Result<Self, String> {
        let trusted = match ca {
            Some(path) => CertificateDer::pem_file_iter(path)
                .and_then(Iterator::collect)
                .map_err(|error| format!("cannot read {}: {error}", path.display()))?,
            None => rustls_native_certs::load_native_certs().certs,
        };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(trusted.iter().cloned());
        #[allow(deprecated, reason = "it has no post-quantum key exchange, but builds anywhere")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let usual = WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone());
        let usual = usual.build().map_err(|_| match ca {
            Some(path) => format!("{} holds no certificate in PEM form", path.display()),
            None => "this system has no root certificates; add --ca FILE".to_owned(),
        })?;
        let config = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(|error| error.to_string())?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(Verifier { usual, trusted }))
            .with_no_client_auth();
        Ok(Self(Arc::new(config)))
    }

    pub(super) fn secure(
        &self,
        mut stream: Box<dyn Stream>,
        host: &str,
    ) -> Result<Box<dyn Stream>, String> {
        let name = ServerName::try_from(host.to_owned()).map_err(|error| error.to_string())?;
        let mut tls =
            ClientConnection::new(Arc::clone(&self.0), name).map_err(|error| error.to_string())?;
        while tls.is_handshaking() {
            tls.complete_io(&mut stream).map_err(|error| explain(&error, host))?;
        }
        Ok(Box::new(StreamOwned::new(tls, stream)))
    }
}

fn explain(error: &io::Error, host: &str) -> String {
    use CertificateError::*;
    let why = match error.get_ref().and_then(|inner| inner.downcast_ref()) {
        Some(Error::InvalidCertificate(why)) => why,
        Some(Error::InvalidMessage(_)) => {
            return "that port does not speak TLS; write tcp:// for tls://, or ws:// for wss://"
                .to_owned();
        }
        _ => return format!("the TLS handshake failed: {error}"),
    };
    let why = match why {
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
            "is not signed by anyone trusted here; get the right certificate from the server's \
             owner, and give it with --ca FILE"
                .into()
        }
        _ => format!("cannot be used: {why}"),
    };
    format!("the server's certificate {why}")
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
            // The dates are checked before this is found, and the name after.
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
