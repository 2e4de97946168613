//! `turnstone serve`.

use std::io::{ErrorKind, IsTerminal, stderr};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use clap::builder::{BoolishValueParser, UnknownArgumentValueParser};
use tokio::net::{TcpListener, TcpSocket, lookup_host};
use tracing::{info, warn};
use tracing_subscriber::EnvFilter;
use turnstone_agents::Catalog;
use turnstone_games::RuleError;
use turnstone_games::program::{Purpose, first_position};
use turnstone_protocol::{DEFAULT_PORT, Games};
use turnstone_sdk::Error;
use turnstone_server::{Config, DataFolder, Server, Services, Tls};

use crate::agents::add_rules;
use crate::data_folder::open_store;
use crate::output::print;
use crate::private;
use crate::remote::{USUAL_DATA, USUAL_WEB};
use crate::signals::Signals;
use crate::workers::{WorkerArgs, check_is_hidden};

const LOBBIES: &str = include_str!("lobbies.toml");
/// `build.rs` lists these.
const MANUAL: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/manual.rs"));

#[derive(clap::Args)]
// Other commands name this port with `--server`.
#[command(arg = clap::Arg::new("server")
    .long("server")
    .hide(true)
    .value_parser(UnknownArgumentValueParser::suggest_arg("--http")))]
pub(crate) struct Args {
    /// A TOML file of settings and lobbies. The other flags override its settings
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The address on which to listen for agents. Use 0.0.0.0:7878 to let other machines connect
    /// [default: 127.0.0.1:7878]
    #[arg(long, value_name = "ADDR", value_parser = Config::check_address)]
    listen: Option<String>,
    /// The address on which to serve the web pages and the API. Other commands reach it with
    /// --server [default: 127.0.0.1:8080, or a free port if that one is in use]
    #[arg(long, value_name = "ADDR", value_parser = Config::check_address)]
    http: Option<String>,
    /// The data folder, which holds match records, tournaments and tokens [default: turnstone-data]
    #[arg(long, value_name = "DIR", env = "TURNSTONE_DATA")]
    data: Option<PathBuf>,
    /// The URL at which other people reach the web pages, such as https://class.example.edu. Links
    /// to replays use it [default: the address of --http]
    #[arg(long, value_name = "URL", env = "TURNSTONE_PUBLIC_URL", value_parser = Config::check_url)]
    public_url: Option<String>,
    /// Use TLS on both ports, with the certificate and its chain in this PEM file
    #[arg(long, value_name = "FILE", env = "TURNSTONE_TLS_CERT")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key, in a PEM file
    #[arg(long, value_name = "FILE", env = "TURNSTONE_TLS_KEY")]
    tls_key: Option<PathBuf>,
    /// Accept tokens and passwords from other machines without TLS. Use this only on a network that
    /// you trust [default: false]
    #[arg(long, value_name = "BOOL", env = "TURNSTONE_ALLOW_PLAIN_TEXT", value_parser = BoolishValueParser::new())]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true", hide_possible_values = true)]
    allow_plain_text: Option<bool>,
    /// Accept tokens without TLS, because the server is in a container whose ports are published
    /// only on the host's loopback address
    #[arg(long, env = "TURNSTONE_PRIVATE_PORTS")]
    private_ports: bool,
    /// In a container, open a second web port that accepts tokens without TLS. Never publish this
    /// port
    #[arg(long, value_name = "ADDR", value_parser = Config::check_address)]
    private_http: Option<String>,
    /// The git URL of Turnstone. The Rust starter that students download gets the SDK from it
    #[arg(long, value_name = "URL")]
    sdk: Option<String>,
    /// A folder of files to offer for download on the home page [default: `downloads` in the data
    /// folder]
    #[arg(long, value_name = "DIR", env = "TURNSTONE_DOWNLOADS")]
    downloads: Option<PathBuf>,
    /// Write each line of the log as JSON
    #[arg(long)]
    log_json: bool,
    /// Run the lobbies' rules files without a sandbox, so that they can read and change all your
    /// files. Submissions still use the sandbox
    #[arg(long)]
    no_sandbox: bool,
    /// Keep built-in agents playing each other, so that there is always a match to watch
    #[arg(long)]
    demo: bool,
    #[command(flatten)]
    workers: WorkerArgs,
    /// Also write the workers' token to this file, for workers that cannot read the data folder
    #[arg(long, value_name = "FILE")]
    worker_token_file: Option<PathBuf>,
}

#[tokio::main]
pub(crate) async fn run(args: Args, mut catalog: Catalog) -> Result<()> {
    start_log(args.log_json);
    // Past a limit on the size of a file, the write should fail as on a full disk, and not end the process.
    #[cfg(unix)]
    let _too_large = tokio::signal::unix::signal(25.into())?;
    let workers = args.workers.local_workers()?;
    let mut config = args.config(&mut catalog)?;
    let data = config.data.clone().unwrap_or_else(|| USUAL_DATA.into());
    args.check_files(&config, &data)?;
    let default = format!("127.0.0.1:{DEFAULT_PORT}");
    let listener = bind(config.listen.as_ref().unwrap_or(&default), "--listen").await?;
    let mut services = services(&catalog, &config, &data)?;
    services.has_private_ports = args.private_ports;
    services.downloads = Some(args.downloads.clone().unwrap_or_else(|| data.join("downloads")));
    if let Err(why) = check_is_hidden(&data) {
        warn!("no worker is started, since {why}");
    } else {
        services.workers = Some(workers);
    }
    if let (Some(file), Some(token)) = (&args.worker_token_file, &services.worker_token) {
        private::replace(file, format!("{token}\n"))?;
    }
    let web = match &config.http {
        Some(address) => bind(address, "--http").await?,
        None => match bind(USUAL_WEB, "--http").await {
            Ok(web) => web,
            Err(error) => {
                warn!("{error}; using a free port for the web pages instead");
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
    if !is_secure && !args.private_ports {
        log_plain_text_policy(&config, [listener.local_addr()?, web.local_addr()?]);
    }
    // A certificate is not for loopback, and the web port may not be on loopback at all. The commands
    // on this machine then get a port of their own.
    let local = match &args.private_http {
        Some(address) => Some(bind(address, "--private-http").await?),
        None if is_secure || !web_address.ip().is_loopback() => {
            Some(bind("127.0.0.1:0", "--http").await?)
        }
        None => None,
    };
    let local_url = format!("http://{}", local.as_ref().map_or(Ok(web_address), reachable)?);
    info!(
        "the instructor signs in at {}/console, with the token in {}",
        if is_secure || web_address.ip().is_loopback() { &url } else { &local_url },
        data.join("admin.token").display()
    );
    let server = Server::new(config, services);
    server.open_web(web, &url);
    if let Some(local) = local {
        server.open_local_web(local);
    }
    if let Err(error) = DataFolder::new(&data).set_address(&local_url) {
        warn!(%error, "cannot save the server's address, so give --server to the `tournament` commands");
    }
    print(format_args!("listening on {}", listener.local_addr()?))?;
    print(format_args!("web pages at {url}"))?;
    if args.demo {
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

/// Says what other machines can do on a server with no certificate.
fn log_plain_text_policy(config: &Config, ports: [SocketAddr; 2]) {
    let is_open = ports.iter().any(|port| !port.ip().to_canonical().is_loopback());
    match config.https_host() {
        _ if config.allow_plain_text => {
            warn!(
                "`allow_plain_text` is set, so anyone who can listen to the network can read tokens"
            )
        }
        Some(host) if is_open => warn!(
            "tokens are accepted through https://{host} and wss://{host}, if that proxy is on this machine; \
             other machines that connect directly are served as guests only"
        ),
        None if is_open || config.public_url.is_some() => warn!(
            "there is no certificate, so other machines are served as guests only. To accept tokens and \
             passwords from them, give --tls-cert and --tls-key, use an HTTPS proxy and give its \
             --public-url, or on a trusted network give --allow-plain-text"
        ),
        _ => {}
    }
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
    /// Refuses `--downloads` if it would publish a secret, and `--worker-token-file` if it would destroy a key.
    fn check_files(&self, config: &Config, data: &Path) -> Result<(), Error> {
        let token_file = self.worker_token_file.as_deref();
        for file in [&config.tls_cert, &config.tls_key].into_iter().flatten() {
            if token_file.is_some_and(|token_file| is_same(token_file, file)) {
                return Err(Error::Setup(format!(
                    "{} is an input of this command; give --worker-token-file another file",
                    file.display()
                )));
            }
        }
        let Some(downloads) = &self.downloads else { return Ok(()) };
        if !downloads.is_dir() {
            let why = format!("--downloads: there is no folder {}", downloads.display());
            return Err(Error::Setup(why));
        }
        if is_same(downloads, data) {
            let why = "--downloads is the data folder, whose database and tokens are secret";
            return Err(Error::Setup(why.to_owned()));
        }
        let secrets = [self.config.as_deref(), config.tls_key.as_deref(), token_file, Some(data)];
        match secrets
            .into_iter()
            .flatten()
            .find(|secret| is_same(downloads, &secret.with_file_name(".")))
        {
            Some(secret) => Err(Error::Setup(format!(
                "--downloads publishes every file in {}, which also holds {}; give it a folder of its own",
                downloads.display(),
                secret.display()
            ))),
            None => Ok(()),
        }
    }

    /// The file's settings, with the flags laid over them. Its lobbies' rules files are added to `catalog`.
    fn config(&self, catalog: &mut Catalog) -> Result<Config> {
        let lobbies = default_lobbies(catalog);
        let mut config = match &self.config {
            Some(path) => {
                let folder = path.parent().unwrap_or(path);
                add_rules(catalog, &Config::games_named_in(path), folder, !self.no_sandbox)?;
                let config = Config::load(path, &lobbies, catalog)?;
                fit_rules_to_lobbies(catalog, &config)?;
                config
            }
            None => Config::parse("the default lobbies", &lobbies, catalog)?,
        };
        if let Some(path) = self.config.as_ref().filter(|_| config.has_secrets()) {
            private::restrict(path);
        }
        config.listen = self.listen.clone().or(config.listen);
        config.http = self.http.clone().or(config.http);
        config.data = self.data.clone().or(config.data);
        config.public_url = self.public_url.clone().or(config.public_url);
        config.tls_cert = self.tls_cert.clone().or(config.tls_cert);
        config.tls_key = self.tls_key.clone().or(config.tls_key);
        config.allow_plain_text = self.allow_plain_text.unwrap_or(config.allow_plain_text);
        config.sdk = self.sdk.clone().or(config.sdk);
        Ok(config)
    }
}

/// Tries each rules file with its lobbies' parameters, and holds practice tables to those. A file states
/// no ranges, so a guest could otherwise ask for a board that takes all the server's memory.
fn fit_rules_to_lobbies(catalog: &mut Catalog, config: &Config) -> Result<(), Error> {
    for game in catalog.games().clone().iter() {
        let Some(program) = &game.program else { continue };
        let tables = config.params_of(game.name);
        for params in &tables {
            let begun = program.begin(params, Purpose::Referee);
            begun.and_then(|(_, first)| first_position(&first.setup, &first.snapshot)).map_err(
                |why| {
                    Error::Rules(RuleError::new(format!(
                        "{}, with {}: {why}",
                        game.name,
                        game.describe_params(params)
                    )))
                },
            )?;
        }
        *catalog = catalog.clone().with_program(game.clone().limited_to(&tables));
    }
    Ok(())
}

fn is_same(one: &Path, other: &Path) -> bool {
    same_file::is_same_file(one, other).unwrap_or(false)
}

/// Those of `lobbies.toml`, and one named after each added game, with that game's last agent as its bot.
fn default_lobbies(catalog: &Catalog) -> String {
    let mut lobbies = LOBBIES.to_owned();
    for game in
        catalog.games().names().into_iter().filter(|game| Games::built_in().get(game).is_err())
    {
        let bots = Vec::from_iter(catalog.agents_for(game).pop());
        lobbies += &format!("[[lobby]]\nname = {game:?}\ngame = {game:?}\nbots = {bots:?}\n");
    }
    lobbies
}

fn services(catalog: &Catalog, config: &Config, data: &Path) -> Result<Services> {
    let folder = DataFolder::new(data);
    let mut services = Services::new(catalog.clone(), open_store(data, config)?);
    services.starters = super::new::zips(config.sdk.as_deref())?;
    services.program = std::env::current_exe().ok();
    services.manual = MANUAL;
    services.calibrate = super::grade::calibration_notes;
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
            "cannot listen on {address}: the port is in use; stop the program that uses it, or \
             pick another port with {flag}"
        ),
        _ => anyhow!("cannot listen on {address}: {error}"),
    })
}
