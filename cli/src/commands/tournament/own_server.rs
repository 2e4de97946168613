//! A server inside this process, for a store that no server is using.

use std::path::Path;

use anyhow::{Context, Result};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use turnstone_agents::Catalog;
use turnstone_server::{Config, DataFolder, LocalWorkers, Server, Services};

use crate::data_folder::{STORE_FILE, open_store};
use crate::remote::{Remote, given_admin_token};

/// A data folder that has this file was made by `tournament run`, and has no server of its own.
const MARKER_FILE: &str = "made-by-run";

/// It listens on loopback, where other commands can reach it too, until it is dropped.
pub(super) struct OwnServer {
    server: Server,
    runtime: Runtime,
    pub(super) remote: Remote,
}

impl OwnServer {
    pub(super) fn is_needed_for(data: &Path) -> bool {
        data.join(STORE_FILE).exists() && !DataFolder::new(data).is_in_use()
    }

    /// Whether a command should see through the play that it orders. In any other folder, that is
    /// left to the folder's own server, which has the right settings, workers and agents.
    pub(super) fn is_made_by_run(data: &Path) -> bool {
        data.join(MARKER_FILE).exists()
    }

    /// With `workers`, it plays, and the folder is `run`'s from then on. With none, it answers
    /// questions and stores actions, and no tournament moves on by itself.
    pub(super) fn start(
        data: &Path,
        workers: Option<LocalWorkers>,
        catalog: &Catalog,
    ) -> Result<Self> {
        let folder = DataFolder::new(data);
        let mut config = Config::parse("no settings", "", catalog)?;
        // The folder's own server may keep more records than the default.
        config.practice_bytes = u64::MAX;
        let mut services = Services::new(catalog.clone(), open_store(data, &config)?);
        let unwritable = || format!("cannot write to {}", data.display());
        let token = folder.make_admin_token().with_context(unwritable)?;
        // The variable may still hold the token of the folder that a backup came from.
        let token = given_admin_token().filter(|_| workers.is_none()).unwrap_or(token);
        if workers.is_some() && !Self::is_made_by_run(data) {
            std::fs::write(data.join(MARKER_FILE), "").with_context(unwritable)?;
        }
        services.admin_token = Some(token.clone());
        services.is_idle = workers.is_none();
        services.workers = workers;

        let runtime = Runtime::new()?;
        let (server, url) = runtime.block_on(async {
            let listener =
                TcpListener::bind("127.0.0.1:0").await.context("cannot listen on loopback")?;
            let url = format!("http://{}", listener.local_addr()?);
            let server = Server::new(config, services);
            server.open_local_web(listener);
            anyhow::Ok((server, url))
        })?;
        folder.set_address(&url).with_context(unwritable)?;
        #[cfg(unix)]
        give_files_to_owner(data);
        Ok(Self { server, runtime, remote: Remote::local(url, token)? })
    }
}

/// After a command under `sudo`, the folder's own server must still be able to open its files.
#[cfg(unix)]
fn give_files_to_owner(data: &Path) {
    use std::os::unix::fs::{MetadataExt, lchown};
    let Ok(store) = data.join(STORE_FILE).metadata() else { return };
    for file in crate::data_folder::SERVER_FILES {
        let _ = lchown(data.join(file), Some(store.uid()), None);
    }
}

impl Drop for OwnServer {
    fn drop(&mut self) {
        self.runtime.block_on(self.server.stop());
    }
}
