//! Keeps the built-in agents from a student's program while a worker runs it.
//!
//! The worker sets the program's hard limit on file locks to 0. Linux does not enforce that limit, so it
//! changes nothing else. But every child inherits it, and unlike a variable it cannot be set back.

use turnstone_sdk::Error;

/// What a program is told. Every program and library that obeys the limit contains these words.
pub const UNAVAILABLE: &str =
    "Turnstone's built-in agents and solver are not available to a submission";

/// Fails in a program that a worker has started without `allow_built_in`.
pub fn check_available() -> Result<(), Error> {
    #[cfg(target_os = "linux")]
    if rustix::process::getrlimit(rustix::process::Resource::Locks).maximum == Some(0) {
        let advice = "the instructor can allow them with `[hosted] allow_built_in = true`";
        return Err(Error::Setup(format!("{UNAVAILABLE}; {advice}")));
    }
    Ok(())
}
