//! Programs as agents, over standard input and output.

mod child;
mod command;
mod echo;
mod pipe;
mod runner;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use self::child::end_programs;
pub(crate) use self::child::{Child, Graves, programs_ended};
pub(crate) use self::command::CommandLine;
pub(crate) use self::echo::Echo;
pub(crate) use self::pipe::{Heard, Pipe, quote};
pub(crate) use self::runner::{Runner, Stable};

/// A panic on one thread must not keep another from ending its programs.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
