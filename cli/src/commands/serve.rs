//! `turnstone serve`.

use std::io::{ErrorKind, IsTerminal, stderr};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use tokio::net::{TcpListener, TcpSocket, lookup_host};
use tracing::{info, warn};
use tracing_subscriber::EnvFilter;
use turnstone_arena::Catalog;
use turnstone_protocol::{DEFAULT_PORT, GAMES};
use turnstone_sdk::Error;
use turnstone_server::{Config, DataFolder, Server, Services, Store, Tls};

use super::tournament::ConsoleFiles;
use crate::house::CatalogHouse;
use crate::output::print;
use crate::private;
use crate::remote::{USUAL_DATA, USUAL_WEB};
use crate::signals::Signals;
use crate::workers::{WorkerArgs, check_is_hidden};

const LOBBIES: &str = include_str!("lobbies.toml");
/// `build.rs` lists these.
const MANUAL: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/manual.rs"));

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A TOML file of settings and lobbies. The flags below override it
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Where agents connect; 0.0.0.0:7878 lets other machines in [default: 127.0.0.1:7878]
    #[arg(long, value_name = "ADDR", value_parser = Config::check_address)]
    listen: Option<String>,
    /// The web port [default: 127.0.0.1:8080, or a free port if that is in use]
    #[arg(long, value_name = "ADDR", value_parser = Config::check_address)]
    http: Option<String>,
    /// The folder for records and tournaments [default: turnstone-data]
    #[arg(long, value_name = "DIR", env = "TURNSTONE_DATA")]
    data: Option<PathBuf>,
    /// The address at which others reach the web pages
    #[arg(long, value_name = "URL", env = "TURNSTONE_PUBLIC_URL", value_parser = Config::check_url)]
    public_url: Option<String>,
    /// Speak TLS on both ports, with the certificate and its chain in this PEM file
    #[arg(long, value_name = "FILE")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key, in a PEM file
    #[arg(long, value_name = "FILE")]
    tls_key: Option<PathBuf>,
    /// The git URL of Turnstone, from which the Rust starter's zip takes the SDK
    #[arg(long, value_name = "URL")]
    sdk: Option<String>,
    /// A folder whose files the home page offers [default: downloads, in the data folder]
    #[arg(long, value_name = "DIR", env = "TURNSTONE_DOWNLOADS")]
    downloads: Option<PathBuf>,
    /// Write each line of the log as JSON
    #[arg(long)]
    log_json: bool,
    /// Keep house bots playing each other
    #[arg(long)]
    demo: bool,
    #[command(flatten)]
    workers: WorkerArgs,
    /// Also write the workers' token to this file, for workers that cannot see --data
    #[arg(long, value_name = "FILE")]
    worker_token_file: Option<PathBuf>,
}

#[tokio::main]
pub(crate) async fn run(args: Args, catalog: &Catalog) -> Result<()> {
    start_log(args.log_json);
    // Past a limit on the size of a file, the write should fail as on a full disk, and not end the process.
    #[cfg(unix)]
    let _too_large = tokio::signal::unix::signal(25.into())?;
    let demo = args.demo;
    let downloads = args.downloads.clone();
    if let Some(folder) = downloads.as_ref().filter(|folder| !folder.is_dir()) {
        Err(Error::Setup(format!("--downloads: there is no folder {}", folder.display())))?;
    }
    let workers = args.workers.local_workers()?;
    let worker_count = args.workers.count();
    let worker_token_file = args.worker_token_file.clone();
    let house = Arc::new(CatalogHouse(catalog.clone()));
    let mut config = args.config(&house)?;
    let default = format!("127.0.0.1:{DEFAULT_PORT}");
    let listener = bind(config.listen.as_ref().unwrap_or(&default), "--listen").await?;
    let data = config.data.clone().unwrap_or_else(|| USUAL_DATA.into());
    let folder = DataFolder::new(&data);
    let mut services = services(house, &config, &folder)?;
    if downloads
        .as_ref()
        .is_some_and(|folder| same_file::is_same_file(folder, &data).unwrap_or(false))
    {
        Err(Error::Setup(
            "--downloads is the data folder, whose store and tokens are secret".to_owned(),
        ))?;
    }
    services.instructor_files = Some(Arc::new(ConsoleFiles {
        catalog: catalog.clone(),
        data: data.clone(),
        workers: worker_count,
    }));
    services.downloads = Some(downloads.unwrap_or_else(|| data.join("downloads")));
    if let Err(why) = check_is_hidden(&data) {
        warn!("no worker is started, since {why}");
    } else {
        services.workers = Some(workers);
    }
    if let (Some(file), Some(token)) = (&worker_token_file, &services.worker_token) {
        private::replace(file, format!("{token}\n"))?;
    }
    let web = match &config.http {
        Some(address) => bind(address, "--http").await?,
        None => match bind(USUAL_WEB, "--http").await {
            Ok(web) => web,
            Err(error) => {
                warn!("{error}; meanwhile the web port is another");
                bind("127.0.0.1:0", "--http").await?
            }
        },
    };
    let mut signals = Signals::new()?;

    // There is no such limit on Windows, where this gives what it is asked for.
    let files =
        rlimit::increase_nofile_limit(1 << 20).context("cannot raise the limit on open files")?;
    if let Some(limits) = config.fit_open_files(files) {
        warn!("only {files} files may be open, so the limits are now {limits}");
    }
    info!("lobbies: {}", config.lobby_names().collect::<Vec<_>>().join(", "));
    info!("data is in {}", data.display());
    let is_secure = services.tls.is_some();
    let web_address = reachable(&web)?;
    let url = format!("http{}://{web_address}", if is_secure { "s" } else { "" });
    match &config.public_url {
        Some(public) => info!("others reach the pages at {public}"),
        None if !listener.local_addr()?.ip().is_loopback() => {
            warn!("with no --public-url, replay links lead to {url}")
        }
        None => {}
    }
    info!(
        "the instructor signs in at {url}/console, with the token in {}",
        data.join("admin.token").display()
    );
    let server = Server::new(config, services);
    server.open_web(web, &url);
    // A certificate is not for loopback, so under TLS the commands on this machine get a port of their own.
    let mut local_address = web_address;
    if is_secure {
        let local = bind("127.0.0.1:0", "--http").await?;
        local_address = local.local_addr()?;
        server.open_local_web(local);
    }
    if let Err(error) = folder.set_address(&format!("http://{local_address}")) {
        warn!(%error, "cannot note the address, so give the admin commands --http");
    }
    print(format_args!("listening on {}", listener.local_addr()?))?;
    print(format_args!("web pages at {url}"))?;
    if demo {
        server.start_demo();
    }
    let stop = async {
        signals.next().await;
        tokio::select! {
            () = server.drain() => {}
            () = signals.next() => {}
        }
    };
    server.run(listener, stop).await;
    Ok(())
}

fn start_log(as_json: bool) {
    let filter = EnvFilter::try_from_default_env()
        .unwrap_or_else(|_| EnvFilter::new("info,rusqlite_migration=warn"));
    let log = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_target(false)
        .with_writer(stderr)
        .log_internal_errors(false);
    if as_json {
        log.json().flatten_event(true).with_span_list(false).init()
    } else {
        log.with_ansi(stderr().is_terminal()).init()
    }
}

impl Args {
    /// The file's settings, with the flags laid over them.
    fn config(self, house: &CatalogHouse) -> Result<Config> {
        let lobbies = default_lobbies(&house.0);
        let mut config = match &self.config {
            Some(path) => Config::load(path, &lobbies, house)?,
            None => Config::parse("the default lobbies", &lobbies, house)?,
        };
        config.listen = self.listen.or(config.listen);
        config.http = self.http.or(config.http);
        config.data = self.data.or(config.data);
        config.public_url = self.public_url.or(config.public_url);
        config.tls_cert = self.tls_cert.or(config.tls_cert);
        config.tls_key = self.tls_key.or(config.tls_key);
        config.sdk = self.sdk.or(config.sdk);
        Ok(config)
    }
}

/// Those of `lobbies.toml`, and one named after each added game, with that game's last agent as its bot.
fn default_lobbies(catalog: &Catalog) -> String {
    let mut lobbies = LOBBIES.to_owned();
    for game in catalog.games().names().into_iter().filter(|game| !GAMES.contains(game)) {
        let bots = Vec::from_iter(catalog.agents_for(game).pop());
        lobbies += &format!("[[lobby]]\nname = {game:?}\ngame = {game:?}\nbots = {bots:?}\n");
    }
    lobbies
}

fn services(house: Arc<CatalogHouse>, config: &Config, folder: &DataFolder) -> Result<Services> {
    let mut services = Services::new(house.clone(), Store::open_for(folder, config)?);
    services.reviewer = Some(house);
    services.starters = super::new::zips(config.sdk.as_deref())?;
    services.program = std::env::current_exe().ok();
    services.manual = MANUAL;
    services.tls = match (&config.tls_cert, &config.tls_key) {
        (Some(cert), Some(key)) => Some(Tls::load(cert, key)?),
        (None, None) => None,
        _ => Err(Error::Setup("TLS needs both --tls-cert and --tls-key".to_owned()))?,
    };
    services.admin_token = Some(folder.make_admin_token().context("cannot keep the admin token")?);
    // A full disk must not keep a server from starting, and most have no use for this token.
    services.worker_token = folder
        .make_worker_token()
        .inspect_err(|why| warn!(%why, "cannot keep the workers' token"))
        .ok();
    Ok(services)
}

/// The listener's address, with loopback in place of "every address".
fn reachable(listener: &TcpListener) -> Result<SocketAddr> {
    let mut address = listener.local_addr()?;
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() {
            Ipv4Addr::LOCALHOST.into()
        } else {
            Ipv6Addr::LOCALHOST.into()
        });
    }
    Ok(address)
}

async fn bind(address: &str, flag: &str) -> Result<TcpListener> {
    let open = async {
        let mut failure = ErrorKind::AddrNotAvailable.into();
        for place in lookup_host(address).await? {
            let socket = if place.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
            // On Windows this would let another program take the port.
            socket.set_reuseaddr(cfg!(unix))?;
            // After a restart a whole class connects at once, which the usual queue of 128 cannot hold.
            match socket.bind(place).and_then(|()| socket.listen(4096)) {
                Ok(listener) => return Ok(listener),
                Err(error) => failure = error,
            }
        }
        Err(failure)
    };
    open.await.map_err(|error: std::io::Error| match error.kind() {
        ErrorKind::AddrInUse => anyhow!(
            "cannot listen on {address}: the port is in use; stop what holds it, or pick another with {flag}"
        ),
        _ => anyhow!("cannot listen on {address}: {error}"),
    })
}
