//! Where a running server is, for the commands that talk to its web port.

use std::net::ToSocketAddrs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use turnstone_server::DataFolder;
use ureq::RequestBuilder;
use ureq::http::Uri;
use ureq::tls::{Certificate, PemItem, RootCerts, TlsConfig};

use crate::data_folder::{STORE_FILE, running_server};

pub(crate) const USUAL_DATA: &str = "turnstone-data";
pub(crate) const USUAL_WEB: &str = "127.0.0.1:8080";
const PASSWORD_VARIABLE: &str = "TURNSTONE_PASSWORD";

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "The server")]
pub(crate) struct ServerArgs {
    /// The server's data folder. A command on the same machine reads the server's address and admin
    /// token from it
    #[arg(long, value_name = "DIR", env = "TURNSTONE_DATA", default_value = USUAL_DATA, global = true)]
    pub(crate) data: PathBuf,
    /// The URL of the server's web pages, or HOST:PORT. On another machine, also set
    /// TURNSTONE_ADMIN_TOKEN. --http is another name for this flag [default: the address in --data]
    #[arg(
        long = "server",
        alias = "http",
        value_name = "URL",
        env = "TURNSTONE_HTTP",
        global = true
    )]
    pub(crate) url: Option<String>,
    /// Trust the certificates in this PEM file instead of the system's certificates, for an
    /// https:// URL
    #[arg(long, value_name = "FILE", global = true)]
    ca: Option<PathBuf>,
}

pub(crate) struct Remote {
    agent: ureq::Agent,
    url: String,
    /// The value of the header of that name.
    authorization: Option<String>,
    /// The data folder that gave the URL, which holds only while that server runs.
    found_in: Option<PathBuf>,
    /// Set once it is known that a secret may be sent to the URL.
    may_send_secret: OnceLock<()>,
}

/// The server could not be reached, which may pass.
#[derive(Debug, thiserror::Error)]
#[error("cannot reach {0}: {1}; is `turnstone serve` running there?")]
pub(crate) struct Unreachable(String, String);

/// Text as one part of a URL.
pub(crate) fn encoded(text: &str) -> String {
    utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
}

impl ServerArgs {
    pub(crate) fn as_guest(&self) -> Result<Remote> {
        let has_store = self.data.join(STORE_FILE).exists();
        match &self.url {
            Some(address) => Remote::new(address, self.ca.as_deref()),
            None if has_store => self.in_data_folder(),
            None => Remote::new(USUAL_WEB, None),
        }
    }

    pub(crate) fn as_admin(&self) -> Result<Remote> {
        if let Some(token) = given_admin_token() {
            return Ok(self.as_guest()?.with_token(&token));
        }
        let token = DataFolder::new(&self.data).admin_token().with_context(|| {
            let folder = self.data.display();
            format!(
                "start `turnstone serve`, or give the server's data folder with --data (it is \
                 results/data after `run --out results`), or set TURNSTONE_ADMIN_TOKEN; cannot \
                 read admin.token in {folder}"
            )
        })?;
        let server = if self.url.is_some() { self.as_guest()? } else { self.in_data_folder()? };
        Ok(server.with_token(&token))
    }

    fn in_data_folder(&self) -> Result<Remote> {
        let url = running_server(&self.data).ok_or_else(|| no_server_in(&self.data))?;
        Ok(Remote { found_in: Some(self.data.clone()), ..Remote::new(&url, None)? })
    }
}

/// The admin token in the environment, which commands use in place of the data folder's.
pub(crate) fn given_admin_token() -> Option<String> {
    let token = std::env::var("TURNSTONE_ADMIN_TOKEN").ok()?;
    Some(token.trim().to_owned()).filter(|token| !token.is_empty())
}

fn no_server_in(data: &Path) -> Unreachable {
    let place = format!("the server of {}", data.display());
    Unreachable(place, "no running server is using that folder".to_owned())
}

fn trust(ca: Option<&Path>) -> Result<TlsConfig> {
    let roots: Vec<Certificate> = match ca {
        Some(file) => {
            let pem =
                std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
            let certificate =
                |item| if let Ok(PemItem::Certificate(one)) = item { Some(one) } else { None };
            ureq::tls::parse_pem(&pem).filter_map(certificate).collect()
        }
        None => rustls_native_certs::load_native_certs()
            .certs
            .iter()
            .map(|der| Certificate::from_der(der).to_owned())
            .collect(),
    };
    #[allow(deprecated, reason = "it has no post-quantum key exchange, but builds anywhere")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    Ok(TlsConfig::builder()
        .unversioned_rustls_crypto_provider(provider)
        .root_certs(RootCerts::new_with_certs(&roots))
        .build())
}

impl Remote {
    /// The server at HOST:PORT or a URL. `ca` has certificates to trust in place of the system's.
    pub(crate) fn new(address: &str, ca: Option<&Path>) -> Result<Self> {
        let address = address.trim().trim_end_matches('/');
        let url =
            if address.contains("://") { address.to_owned() } else { format!("http://{address}") };
        let mut config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .proxy(None)
            .timeout_connect(Some(Duration::from_secs(5)))
            .timeout_global(Some(Duration::from_secs(300)));
        if url.starts_with("https://") {
            config = config.tls_config(trust(ca)?);
        }
        let agent = config.build().into();
        Ok(Self {
            agent,
            url,
            authorization: None,
            found_in: None,
            may_send_secret: OnceLock::new(),
        })
    }

    fn with_token(self, token: &str) -> Self {
        Self { authorization: Some(format!("Bearer {}", token.trim())), ..self }
    }

    /// A server at this URL on this machine.
    pub(crate) fn local(url: String, token: String) -> Result<Self> {
        Ok(Self::new(&url, None)?.with_token(&token))
    }

    /// A server as a student reaches it, with that student's token.
    pub(crate) fn as_student(address: &str, token: &str, ca: Option<&Path>) -> Result<Self> {
        Ok(Self::new(address, ca)?.with_token(token))
    }

    /// A server as a reader of its pages reaches it, with the class's password if that is set.
    pub(crate) fn as_visitor(url: &str, ca: Option<&Path>) -> Result<Self> {
        let server = Self::new(url, ca)?;
        let Ok(password) = std::env::var(PASSWORD_VARIABLE) else { return Ok(server) };
        // The password may be meant for another server, so it is sent only to one that asks for it.
        if server.bytes("/api/status").is_ok() {
            return Ok(server);
        }
        let pair = BASE64_STANDARD.encode(format!("student:{password}"));
        Ok(Self { authorization: Some(format!("Basic {pair}")), ..server })
    }

    /// Fails if a secret would cross a network unencrypted, unless the server says that it accepts that.
    pub(crate) fn check_may_send_secret(&self) -> Result<()> {
        #[derive(Deserialize)]
        struct Answer {
            accepts_tokens: bool,
        }
        if self.may_send_secret.get().is_none() && self.is_exposed() {
            let response = self.agent.get(format!("{}/api/plain-text", self.url)).call();
            let Answer { accepts_tokens } = self.parse(&self.answer(response)?)?;
            ensure!(accepts_tokens, "{} accepts no token without TLS", self.url);
        }
        self.may_send_secret.get_or_init(|| ());
        Ok(())
    }

    /// Whether a request may cross a network unencrypted.
    fn is_exposed(&self) -> bool {
        let Ok(url) = self.url.parse::<Uri>() else { return true };
        if url.scheme_str() == Some("https") {
            return false;
        }
        let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
        let Ok(mut places) = (host, 0).to_socket_addrs() else { return true };
        !places.all(|place| place.ip().to_canonical().is_loopback() || place.ip().is_unspecified())
    }

    /// Adds the token or the password to a request, if it is safe to send.
    fn authorize<B>(&self, request: RequestBuilder<B>) -> Result<RequestBuilder<B>> {
        let Some(authorization) = &self.authorization else { return Ok(request) };
        if let Some(data) = &self.found_in
            && running_server(data).as_ref() != Some(&self.url)
        {
            return Err(no_server_in(data).into());
        }
        self.check_may_send_secret()?;
        Ok(request.header("Authorization", authorization))
    }

    pub(crate) fn url(&self) -> &str {
        &self.url
    }

    pub(crate) fn text(&self, path: &str) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes(path)?).into_owned())
    }

    pub(crate) fn bytes(&self, path: &str) -> Result<Vec<u8>> {
        let request = self.agent.get(format!("{}{path}", self.url));
        self.answer(self.authorize(request)?.call())
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.parse(&self.bytes(path)?)
    }

    pub(crate) fn post<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T> {
        self.post_bytes(path, "application/json", &serde_json::to_vec(body)?)
    }

    pub(crate) fn post_bytes<T: DeserializeOwned>(
        &self,
        path: &str,
        kind: &str,
        body: &[u8],
    ) -> Result<T> {
        let request = self.agent.post(format!("{}{path}", self.url)).content_type(kind);
        let sent = self.authorize(request)?.send(body);
        self.parse(&self.answer(sent)?)
    }

    fn parse<T: DeserializeOwned>(&self, json: &[u8]) -> Result<T> {
        serde_json::from_slice(json)
            .with_context(|| format!("{} is not a Turnstone server of this release", self.url))
    }

    fn answer(
        &self,
        response: Result<ureq::http::Response<ureq::Body>, ureq::Error>,
    ) -> Result<Vec<u8>> {
        let lost = |error: ureq::Error| anyhow!(Unreachable(self.url.clone(), error.to_string()));
        let mut response = response.map_err(lost)?;
        let body = response.body_mut().with_config().limit(1 << 30).read_to_vec().map_err(lost)?;
        if response.status().is_success() {
            return Ok(body);
        }
        let challenge = response.headers().get("WWW-Authenticate");
        if challenge.is_some_and(|challenge| challenge.as_bytes().starts_with(b"Basic")) {
            bail!("{} needs the class's password; set {PASSWORD_VARIABLE} to it", self.url);
        }
        let text = String::from_utf8_lossy(&body);
        match serde_json::from_str::<Value>(&text).unwrap_or_default()["error"].as_str() {
            Some(why) => bail!("{why}"),
            None => bail!("{} answered {}: {:.200}", self.url, response.status(), text.trim()),
        }
    }
}
