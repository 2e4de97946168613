//! The flags that say which workers a server starts.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::Path;

use anyhow::{Context, Result};
use turnstone_sdk::Error;
use turnstone_server::LocalWorkers;

/// The `--workers` that suits this machine.
pub(crate) const AUTO: &str = "auto";
const MOST_WORKERS: usize = 4096;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Workers, for hosted tournaments")]
pub(crate) struct WorkerArgs {
    /// How many workers to start when there is work. `auto` is one fewer than the number of cores,
    /// and at least one. 0 starts none, so only workers that connect with `turnstone worker
    /// --server` do the work
    #[arg(long, value_name = "N", default_value = AUTO, value_parser = parse_count, global = true)]
    workers: usize,
    /// The command that starts each worker, such as "srun --unbuffered -n1 -c1 --mem=3G turnstone
    /// worker --stdio" [default: turnstone worker --stdio]
    #[arg(long, value_name = "CMD", global = true)]
    worker_command: Option<String>,
}

/// Reads a `--workers`, in which 0 means none.
fn parse_count(text: &str) -> Result<usize, String> {
    if text == AUTO {
        // One core is left for the server and the rest of the machine.
        let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        return Ok((cores - 1).max(1));
    }
    let count = text.parse().ok().filter(|&count| count <= MOST_WORKERS);
    count.ok_or_else(|| format!("give a whole number up to {MOST_WORKERS}, or `{AUTO}`"))
}

/// Reads the `--workers` of a command that can do nothing without one.
pub(crate) fn parse_nonzero_count(text: &str) -> Result<usize, String> {
    match parse_count(text)? {
        0 => Err(format!(
            "0 means no workers, and this command needs at least one; for one fewer than the \
             number of cores, give `{AUTO}`"
        )),
        count => Ok(count),
    }
}

impl WorkerArgs {
    pub(crate) fn count(&self) -> usize {
        self.workers
    }

    pub(crate) fn local_workers(&self) -> Result<LocalWorkers> {
        let command: Vec<OsString> = match &self.worker_command {
            Some(line) => {
                let words = shlex::split(line).filter(|words| !words.is_empty());
                let why = || {
                    Error::Setup(format!(
                        "--worker-command is empty, or has a quote that is not closed: {line:?}"
                    ))
                };
                words.ok_or_else(why)?.into_iter().map(Into::into).collect()
            }
            None => {
                let program = std::env::current_exe()
                    .context("cannot find this program, to start workers")?;
                vec![program.into(), "worker".into(), "--stdio".into()]
            }
        };
        Ok(LocalWorkers::new(self.count(), command))
    }
}

/// Refuses a path that holds secrets or submissions, if a sandbox could read it.
pub(crate) fn check_is_hidden(path: &Path) -> Result<(), Error> {
    if turnstone_runner::is_visible_to_programs(path) {
        let path = path.display();
        return Err(Error::Setup(format!(
            "every hosted program could read {path}; move it out of the system's and the tools' folders"
        )));
    }
    Ok(())
}
