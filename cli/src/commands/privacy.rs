//! What a command does before it runs, so that the machine's other users learn nothing from it.

use std::io::{stderr, stdout};
use std::path::PathBuf;

use clap::ArgMatches;

use crate::output::Readers;
use crate::private;

/// These commands handle tokens, grades, logs, students' code or the answers to a test.
const PRIVATE_COMMANDS: [&str; 6] =
    ["backup", "grade", "positions", "serve", "tournament", "worker"];

/// Makes the files of a command private, if it handles secrets. Returns who may read its `--output`.
pub(super) fn protect_files(name: &str, command: &ArgMatches) -> Readers {
    // The SDK holds no secret, and is built for workers that run as other users.
    let builds_sdk = name == "worker" && command.contains_id("prepare_rust");
    if !PRIVATE_COMMANDS.contains(&name) || builds_sdk {
        return Readers::AsUsual;
    }
    private::restrict_new_files();
    if let Ok(Some(page)) = command.try_get_one::<PathBuf>("html") {
        private::restrict(page);
    }
    // Gradescope does not say which user reads an autograder's results.
    if name == "grade" && command.contains_id("system") {
        return Readers::Everyone;
    }
    private::restrict_stream(stdout());
    private::restrict_stream(stderr());
    Readers::Owner
}

/// If `--token` was given, starts this program afresh with the token in its environment instead.
/// Every user of a machine can list the arguments of a running program.
#[cfg(unix)]
pub(super) fn hide_token_flag(command: &ArgMatches) -> std::io::Result<()> {
    use std::os::unix::process::CommandExt;

    let Ok(Some(token)) = command.try_get_one::<String>("token") else { return Ok(()) };
    if command.value_source("token") != Some(clap::parser::ValueSource::CommandLine) {
        return Ok(());
    }
    let mut restart = std::process::Command::new(std::env::current_exe()?);
    let mut args = std::env::args_os().skip(1);
    while let Some(arg) = args.next() {
        if arg == "--token" {
            args.next();
        } else if !arg.as_encoded_bytes().starts_with(b"--token=") {
            restart.arg(arg);
        }
    }
    Err(restart.env("TURNSTONE_TOKEN", token).exec())
}
