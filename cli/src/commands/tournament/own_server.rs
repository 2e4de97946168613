//! A server inside this process, for a store that `tournament run` made and no server is using.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use turnstone_arena::Catalog;
use turnstone_server::{Config, DataFolder, LocalWorkers, Server, Services, Store};

use crate::house::CatalogHouse;
use crate::remote::Remote;

/// A data folder that has this file needs no server.
const MARK: &str = "made-by-run";

/// It listens on loopback, where other commands can reach it too, until it is dropped.
pub(super) struct OwnServer {
    server: Server,
    runtime: Runtime,
    pub(super) remote: Remote,
}

impl OwnServer {
    pub(super) fn is_needed_for(data: &Path) -> bool {
        data.join(MARK).exists() && !DataFolder::new(data).is_in_use()
    }

    pub(super) fn start(
        data: &Path,
        workers: Option<LocalWorkers>,
        catalog: &Catalog,
    ) -> Result<Self> {
        let folder = DataFolder::new(data);
        let house = Arc::new(CatalogHouse(catalog.clone()));
        let config = Config::parse("no settings", "", &*house)?;
        let mut services = Services::new(house.clone(), Store::open_for(&folder, &config)?);
        let unwritable = || format!("cannot write to {}", data.display());
        let token = folder.make_admin_token().with_context(unwritable)?;
        if !data.join(MARK).exists() {
            std::fs::write(data.join(MARK), "").with_context(unwritable)?;
        }
        services.admin_token = Some(token.clone());
        services.reviewer = Some(house);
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
        // Only other commands need the address, and a full disk should not stop an export.
        let _ = folder.set_address(&url);
        Ok(Self { server, runtime, remote: Remote::local(url, token)? })
    }
}

impl Drop for OwnServer {
    fn drop(&mut self) {
        self.runtime.block_on(self.server.stop());
    }
}
