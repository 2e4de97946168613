//! `turnstone serve`.

use std::io::{ErrorKind, IsTerminal, stderr};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use tokio::net::TcpListener;
use tracing::{info, warn};
use tracing_subscriber::EnvFilter;
use turnstone_protocol::DEFAULT_PORT;
use turnstone_server::{Config, Server, Services};

use crate::house::BuiltIns;
use crate::records::Folder;
use crate::signals::Signals;

const LOBBIES: &str = include_str!("lobbies.toml");

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A TOML file of settings and lobbies. The flags below override it
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Where agents connect; 0.0.0.0:7878 lets other machines in [default: 127.0.0.1:7878]
    #[arg(long, value_name = "ADDR", value_parser = address)]
    listen: Option<String>,
    /// Where web pages are served. This release has none
    #[arg(long, value_name = "ADDR", value_parser = address)]
    http: Option<String>,
    /// Keep the record of each match in this folder
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// The address at which others reach the web pages
    #[arg(long, value_name = "URL")]
    public_url: Option<String>,
    /// Keep house bots playing each other
    #[arg(long)]
    demo: bool,
}

fn address(text: &str) -> Result<String, &'static str> {
    let port = text.rsplit_once(':').and_then(|(_, port)| port.parse::<u16>().ok());
    port.map(|_| text.to_owned()).ok_or("write HOST:PORT, such as 0.0.0.0:7878")
}

#[tokio::main]
pub(crate) async fn run(args: Args) -> Result<()> {
    let config = match &args.config {
        Some(path) => Config::load(path, LOBBIES, &BuiltIns)?,
        None => Config::parse("the default lobbies", LOBBIES, &BuiltIns)?,
    };
    let default = format!("127.0.0.1:{DEFAULT_PORT}");
    let listener =
        bind(args.listen.as_ref().or(config.listen.as_ref()).unwrap_or(&default)).await?;
    let mut services = Services::new(Arc::new(BuiltIns));
    let records = args.data.as_ref().or(config.data.as_ref()).map(|data| data.join("records"));
    if let Some(records) = &records {
        services.archive = Some(Arc::new(Folder::open(records.clone())?));
    }
    let signals = Signals::new()?;

    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new("info"));
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_target(false);
    logs.with_writer(stderr).with_ansi(stderr().is_terminal()).log_internal_errors(false).init();
    info!("lobbies: {}", config.lobby_names().collect::<Vec<_>>().join(", "));
    match records {
        Some(records) => info!("records go to {}", records.display()),
        None => info!("no records are kept; add --data DIR to keep them"),
    }
    if [&args.http, &config.http, &args.public_url, &config.public_url].iter().any(|a| a.is_some())
    {
        warn!("this release has no web pages, so `http` and `public_url` are not used");
    }
    crate::print(format_args!("listening on {}", listener.local_addr()?))?;

    let server = Server::new(config, services);
    if args.demo {
        server.start_demo();
    }
    server.run(listener, signals.first()).await;
    Ok(())
}

async fn bind(address: &str) -> Result<TcpListener> {
    TcpListener::bind(address).await.map_err(|error| match error.kind() {
        ErrorKind::AddrInUse => anyhow!(
            "cannot listen on {address}: the port is in use; stop what holds it, or pick another with --listen"
        ),
        _ => anyhow!("cannot listen on {address}: {error}"),
    })
}
