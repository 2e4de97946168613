//! The `turnstone` program, with the built-in games.

use std::process::ExitCode;

use turnstone_cli::Catalog;

fn main() -> ExitCode {
    // `solve` and `review` would play for a submission as well as an agent would.
    if let Err(why) = turnstone_agents::internals::check_available() {
        eprintln!("error: {why}");
        return ExitCode::from(2);
    }
    turnstone_cli::main(&Catalog::built_in())
}
