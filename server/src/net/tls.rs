//! TLS: the handshake, with a certificate that is read again when its files change.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::net::TcpStream;
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;
use tracing::{debug, info, warn};
use turnstone_protocol::counted;

use super::certificate::{Certificate, PemContents, PemFiles, TlsError};
use super::transport::Transport;

/// The first byte that every TLS client sends.
pub(crate) const TLS_FIRST_BYTE: u8 = 0x16;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// How often the certificate's files are read.
const WATCH_INTERVAL: Duration = Duration::from_millis(500);
/// For how many days before a certificate expires the log warns of it.
const WARNING_DAYS: i64 = 14;

/// A certificate and its key, with which both ports speak TLS.
#[derive(Clone)]
pub struct Tls {
    files: Arc<PemFiles>,
    state: Arc<Mutex<State>>,
}

struct State {
    in_use: Certificate,
    /// What the files held when they were last parsed, whether or not that was of use.
    last_parsed: PemContents,
    /// The days that the certificate had left at the last warning.
    warned_at: Option<i64>,
}

impl Tls {
    /// Reads two PEM files: the certificate, followed by its chain, and the private key.
    /// A server reads them again whenever they change.
    pub fn load(cert: &Path, key: &Path) -> Result<Self, TlsError> {
        let files = PemFiles { cert: cert.to_owned(), key: key.to_owned() };
        let contents = files.read();
        let in_use = files.parse(contents.clone())?;
        let state = State { in_use, last_parsed: contents, warned_at: None };
        let tls = Self { files: Arc::new(files), state: Arc::new(Mutex::new(state)) };
        tls.warn_of_expiry();
        Ok(tls)
    }

    /// Takes up each renewed certificate, and warns of one that is running out, until it is dropped.
    pub(crate) async fn watch(self) {
        let mut previous = None;
        loop {
            sleep(WATCH_INTERVAL).await;
            let files = Arc::clone(&self.files);
            let Ok(contents) = spawn_blocking(move || files.read()).await else { return };
            // Files that differ from one reading to the next may be half written.
            if previous.as_ref() == Some(&contents) {
                self.renew(&contents);
            }
            previous = Some(contents);
            self.warn_of_expiry();
        }
    }

    /// Changes to the certificate in `contents`, if that is new and can be used.
    fn renew(&self, contents: &PemContents) {
        let mut state = self.state.lock();
        if state.last_parsed == *contents {
            return;
        }
        state.last_parsed = contents.clone();
        let file = self.files.cert.display();
        match self.files.parse(contents.clone()) {
            Err(why) => warn!("{why}; the old certificate stays in use"),
            Ok(new) if new.has_expired() && !state.in_use.has_expired() => {
                warn!("the new certificate in {file} has expired; the old certificate stays in use")
            }
            Ok(new) => {
                state.in_use = new;
                state.warned_at = None;
                info!("the new certificate in {file} is in use");
            }
        }
    }

    /// Warns once on each of the certificate's last days, and on each day after them.
    fn warn_of_expiry(&self) {
        let mut state = self.state.lock();
        let Some(days) = state.in_use.days_left().filter(|&days| days < WARNING_DAYS) else {
            return;
        };
        if state.warned_at.replace(days) == Some(days) {
            return;
        }
        let file = self.files.cert.display();
        match usize::try_from(days) {
            Ok(days) => {
                let time = counted(days + 1, "day");
                warn!("the certificate in {file} expires within {time}; renew it")
            }
            Err(_) => {
                warn!(
                    "the certificate in {file} has expired, so agents and browsers will refuse it"
                )
            }
        }
    }

    /// Does the server's side of the TLS handshake. Gives `None` if it fails or takes too long.
    pub(crate) async fn handshake(&self, socket: TcpStream) -> Option<Box<dyn Transport>> {
        let acceptor = TlsAcceptor::from(Arc::clone(&self.state.lock().in_use.config));
        // The future is boxed, or the task of every connection without TLS would be as large as it.
        match Box::pin(timeout(HANDSHAKE_TIMEOUT, acceptor.accept(socket))).await.ok()? {
            Ok(stream) => Some(Box::new(stream)),
            Err(error) => {
                debug!(%error, "the TLS handshake failed");
                None
            }
        }
    }
}

impl Transport for TlsStream<TcpStream> {
    fn has_waiting(&self) -> bool {
        self.get_ref().0.has_waiting()
    }
}
