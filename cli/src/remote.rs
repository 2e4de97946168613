//! Where a running server is, for the commands that talk to its web port.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use turnstone_server::DataFolder;
use ureq::tls::{Certificate, PemItem, RootCerts, TlsConfig};

pub(crate) const USUAL_DATA: &str = "turnstone-data";
pub(crate) const USUAL_WEB: &str = "127.0.0.1:8080";
const PASSWORD_VARIABLE: &str = "TURNSTONE_PASSWORD";

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "The server")]
pub(crate) struct ServerArgs {
    /// The server's data folder, which holds its admin token and its address
    #[arg(long, value_name = "DIR", env = "TURNSTONE_DATA", default_value = USUAL_DATA, global = true)]
    pub(crate) data: PathBuf,
    /// Its web port, as HOST:PORT or a URL. From another machine, set TURNSTONE_ADMIN_TOKEN too
    #[arg(long, value_name = "ADDR", global = true)]
    pub(crate) http: Option<String>,
    /// With https://, trust the certificates in this PEM file, and not the system's
    #[arg(long, value_name = "FILE", global = true)]
    ca: Option<PathBuf>,
}

pub(crate) struct Remote {
    agent: ureq::Agent,
    url: String,
    /// The value of the header of that name.
    authorization: String,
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
        let address = self.http.clone().or_else(|| DataFolder::new(&self.data).address().ok());
        let address = address.as_deref().unwrap_or(USUAL_WEB).trim_end_matches('/');
        let url =
            if address.contains("://") { address.to_owned() } else { format!("http://{address}") };
        let mut config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .proxy(None)
            .timeout_connect(Some(Duration::from_secs(5)))
            .timeout_global(Some(Duration::from_secs(300)));
        if url.starts_with("https://") {
            config = config.tls_config(self.trust()?);
        }
        Ok(Remote { agent: config.build().into(), url, authorization: String::new() })
    }

    pub(crate) fn as_admin(&self) -> Result<Remote> {
        let given =
            std::env::var("TURNSTONE_ADMIN_TOKEN").ok().filter(|token| !token.trim().is_empty());
        let token = given.map_or_else(|| DataFolder::new(&self.data).admin_token(), Ok).with_context(|| {
            let folder = self.data.display();
            format!("start `turnstone serve`, or give the server's --data (results/data, after `run --out results`), or set TURNSTONE_ADMIN_TOKEN; cannot read admin.token in {folder}")
        })?;
        Ok(Remote { authorization: format!("Bearer {}", token.trim()), ..self.as_guest()? })
    }

    fn trust(&self) -> Result<TlsConfig> {
        let roots: Vec<Certificate> = match &self.ca {
            Some(file) => {
                let pem = std::fs::read(file)
                    .with_context(|| format!("cannot read {}", file.display()))?;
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
}

impl Remote {
    /// A server at this URL on this machine.
    pub(crate) fn local(url: String, token: String) -> Result<Self> {
        let args = ServerArgs { data: PathBuf::new(), http: Some(url), ca: None };
        Ok(Self { authorization: format!("Bearer {token}"), ..args.as_guest()? })
    }

    /// A server as a student reaches it, with that student's token.
    pub(crate) fn as_student(address: &str, token: &str, ca: Option<PathBuf>) -> Result<Self> {
        let args = ServerArgs { data: PathBuf::new(), http: Some(address.trim().to_owned()), ca };
        Ok(Self { authorization: format!("Bearer {token}"), ..args.as_guest()? })
    }

    /// A server as a reader of its pages reaches it, with the class's password if that is set.
    pub(crate) fn as_visitor(url: &str, ca: Option<PathBuf>) -> Result<Self> {
        let args = ServerArgs { data: PathBuf::new(), http: Some(url.to_owned()), ca };
        let basic =
            |password| format!("Basic {}", BASE64_STANDARD.encode(format!("student:{password}")));
        let authorization = std::env::var(PASSWORD_VARIABLE).map(basic).unwrap_or_default();
        Ok(Self { authorization, ..args.as_guest()? })
    }

    pub(crate) fn url(&self) -> &str {
        &self.url
    }

    pub(crate) fn text(&self, path: &str) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes(path)?).into_owned())
    }

    pub(crate) fn bytes(&self, path: &str) -> Result<Vec<u8>> {
        let request = self.agent.get(format!("{}{path}", self.url));
        self.answer(request.header("Authorization", &self.authorization).call())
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
        let sent = request.header("Authorization", &self.authorization).send(body);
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
            bail!("{} wants the class's password; set {PASSWORD_VARIABLE} to it", self.url);
        }
        let text = String::from_utf8_lossy(&body);
        match serde_json::from_str::<Value>(&text).unwrap_or_default()["error"].as_str() {
            Some(why) => bail!("{why}"),
            None => bail!("{} answered {}: {:.200}", self.url, response.status(), text.trim()),
        }
    }
}
