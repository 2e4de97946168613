//! `turnstone worker`.

use std::path::PathBuf;

use anyhow::Result;
use clap::ArgGroup;
use turnstone_agents::Catalog;
use turnstone_protocol::work::HostFault;

use crate::output::note;
use crate::remote::{Remote, Unreachable};
use crate::workers::parse_nonzero_count;

const TOKEN_VARIABLE: &str = "TURNSTONE_WORKER_TOKEN";

#[derive(clap::Args)]
#[command(group = ArgGroup::new("job").required(true).args(["stdio", "server", "prepare_rust", "supervise"]))]
pub(crate) struct Args {
    /// Work for the server that started this process, over standard input and output
    #[arg(long)]
    stdio: bool,
    /// Work for the server whose web pages are at this URL or HOST:PORT
    #[arg(long, alias = "http", value_name = "URL")]
    server: Option<String>,
    /// The file that contains the workers' token [default: the token is read from
    /// TURNSTONE_WORKER_TOKEN]
    #[arg(long, value_name = "FILE", requires = "server")]
    token_file: Option<PathBuf>,
    /// Trust the certificates in this PEM file instead of the system's certificates, for an
    /// https:// URL
    #[arg(long, value_name = "FILE", requires = "server")]
    ca: Option<PathBuf>,
    /// How many workers to run, each on its own core. `auto` is one fewer than the number of cores,
    /// and at least one [default: 1]
    #[arg(long, value_name = "N", requires = "server", value_parser = parse_nonzero_count)]
    workers: Option<usize>,
    /// Build the SDK for Rust submissions in this folder, and exit. Then set TURNSTONE_RUST_SDK to
    /// the folder
    #[arg(long, value_name = "DIR")]
    prepare_rust: Option<PathBuf>,
    /// Run one program for `turnstone grade`, where there is no sandbox
    #[arg(long, hide = true)]
    supervise: Option<String>,
}

pub(crate) fn run(args: &Args, catalog: &Catalog) -> Result<()> {
    if let Some(orders) = &args.supervise {
        std::process::exit(turnstone_runner::supervise(orders)?);
    }
    if let Some(folder) = &args.prepare_rust {
        return Ok(turnstone_runner::prepare_rust_sdk(folder)?);
    }
    let Some(server) = &args.server else { return Ok(turnstone_runner::work_on_stdio(catalog)?) };
    if args.token_file.is_none() {
        args.token()?;
    }
    let (pages, url) = urls(server);
    let check_is_safe = || Remote::new(&pages, args.ca.as_deref())?.check_may_send_secret();
    match check_is_safe() {
        // The server may have yet to start.
        Err(error) if error.is::<Unreachable>() => {}
        checked => checked?,
    }
    // It is asked again at each connection, since the server may have started with other settings.
    let token = || check_is_safe().map_err(HostFault::new).and_then(|()| args.token());
    let work =
        || turnstone_runner::work_for_server(catalog, &url, args.ca.as_deref(), &token, &note);
    let count = args.workers.unwrap_or(1);
    let threads = rayon::ThreadPoolBuilder::new().num_threads(count).build()?;
    Ok(threads.broadcast(|_| work()).into_iter().collect::<Result<(), _>>()?)
}

impl Args {
    fn token(&self) -> Result<String, HostFault> {
        match &self.token_file {
            Some(file) => std::fs::read_to_string(file).map_err(|error| {
                HostFault::new(format!("cannot read {}: {error}", file.display()))
            }),
            None => std::env::var(TOKEN_VARIABLE).map_err(|_| {
                HostFault::new(format!(
                    "set {TOKEN_VARIABLE} to the contents of worker.token in the server's data \
                     folder, or give --token-file"
                ))
            }),
        }
    }
}

/// The URL of the server's pages, and that of its WebSocket for workers.
fn urls(server: &str) -> (String, String) {
    let (scheme, rest) = server.split_once("://").unwrap_or(("ws", server));
    let host = rest.trim_end_matches('/').trim_end_matches("/worker");
    let pages = format!("{}://{host}", scheme.replacen("ws", "http", 1));
    (pages, format!("{}://{host}/worker", scheme.replacen("http", "ws", 1)))
}
