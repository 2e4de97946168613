//! How a student's commands reach their tournament.

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;
use turnstone_sdk::Error;

use crate::remote::{Remote, encoded};

#[derive(clap::Args)]
pub(crate) struct StudentArgs {
    /// The URL of the server's web pages, such as https://class.example.edu
    #[arg(long, alias = "http", value_name = "URL")]
    server: String,
    /// The name of the tournament (the assignment), such as hw5
    #[arg(long, value_name = "NAME")]
    tournament: String,
    /// Your token, which your instructor gives you. It is required
    #[arg(long, env = "TURNSTONE_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// Trust the certificates in this PEM file instead of the system's certificates, for an
    /// https:// URL
    #[arg(long, value_name = "FILE")]
    ca: Option<PathBuf>,
}

/// One tournament's API, with a student's token. Its paths begin after the tournament's name.
pub(crate) struct StudentServer {
    remote: Remote,
    /// The path of the tournament's page.
    page: String,
}

impl StudentArgs {
    pub(crate) fn server(&self) -> Result<StudentServer> {
        let Some(token) = self.token.as_deref().map(str::trim) else {
            let why = "this command needs the token that your instructor gave you; put it in the \
                       environment variable TURNSTONE_TOKEN, or add --token TOKEN";
            return Err(Error::Setup(why.to_owned()).into());
        };
        if token.is_empty() || !token.chars().all(|c| c.is_ascii_alphanumeric()) {
            let why = "a token has only letters and digits; copy yours again";
            return Err(Error::Setup(why.to_owned()).into());
        }
        // Students paste the address of the page that they are on, or the one that their agent uses.
        let site = self.server.split_once("/tournaments/").map_or(&*self.server, |(site, _)| site);
        let site = match site.trim().split_once("://") {
            Some(("ws" | "tcp", rest)) => format!("http://{}", rest.trim_end_matches("/agent")),
            Some(("wss" | "tls", rest)) => format!("https://{}", rest.trim_end_matches("/agent")),
            _ => site.to_owned(),
        };
        let remote = Remote::as_student(&site, token, self.ca.as_deref())?;
        Ok(StudentServer {
            remote,
            page: format!("/tournaments/{}", encoded(self.tournament.trim())),
        })
    }
}

impl StudentServer {
    pub(crate) fn url(&self) -> &str {
        self.remote.url()
    }

    pub(crate) fn own_page(&self) -> String {
        format!("{}{}/me", self.url(), self.page)
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.remote.get(&format!("/api{}{path}", self.page))
    }

    pub(crate) fn post<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T> {
        self.remote.post(&format!("/api{}{path}", self.page), body)
    }

    pub(crate) fn post_zip<T: DeserializeOwned>(&self, path: &str, zip: &[u8]) -> Result<T> {
        self.remote.post_bytes(&format!("/api{}{path}", self.page), "application/zip", zip)
    }
}
