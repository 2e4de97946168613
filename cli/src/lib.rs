//! The `turnstone` program as a library, so that another program can be `turnstone` with more games.
//!
//! ```no_run
//! use turnstone_cli::Catalog;
//!
//! fn main() -> std::process::ExitCode {
//!     // Add to the catalog with `with_game`, `with_agent` and `with_judge`.
//!     turnstone_cli::main(&Catalog::built_in())
//! }
//! ```
//!
//! `docs/contributors/guides/add-a-rust-game.md` in the repository walks through such a program. This crate sets the
//! program's global allocator.

mod agents;
mod commands;
mod data_folder;
mod output;
mod private;
mod records;
mod remote;
mod seat_log;
#[doc(hidden)]
pub mod signals;
mod student;
mod workers;

use std::process::ExitCode;
use std::sync::Arc;

pub use commands::command_line;
pub use turnstone_agents::{Catalog, Judge, PlayedMove, Verdict};
use turnstone_games::RuleError;
use turnstone_protocol::RecordError;
use turnstone_sdk::Error;

/// The system's allocator takes a seventh of a busy server's time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A whole `main`: reads the command line, and runs the command with the games and agents of `catalog`.
pub fn main(catalog: &Catalog) -> ExitCode {
    let catalog = catalog.clone().with_loader(Arc::new(turnstone_runner::RulesLoader));
    let Err(error) = commands::run(&catalog) else { return ExitCode::SUCCESS };
    let text = format!("error: {error:#}");
    // Any other error is one line, whatever a user's text in it holds.
    let may_have_traceback = error.is::<RuleError>()
        || matches!(error.downcast_ref(), Some(Error::Rules(_)))
        || matches!(error.downcast_ref(), Some(RecordError::Rules(_)));
    if may_have_traceback {
        text.lines().for_each(output::note)
    } else {
        output::note(&text)
    }
    ExitCode::from(if matches!(error.downcast_ref(), Some(Error::Setup(_))) { 2 } else { 1 })
}
