//! The `turnstone` program, with the built-in games.

use std::process::ExitCode;

use turnstone_cli::Catalog;

fn main() -> ExitCode {
    turnstone_cli::main(&Catalog::built_in())
}
