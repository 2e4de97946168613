//! Programs as agents, over standard input and output.

mod child;
mod command;
mod driver;
mod pipe;
mod stderr;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use self::child::end_programs;
pub(crate) use self::child::{Child, Reaper, programs_ended};
pub(crate) use self::command::CommandLine;
pub(crate) use self::driver::{ProcessDriver, ProcessPool};
pub(crate) use self::pipe::{Pipe, PipeEvent, quote};
pub(crate) use self::stderr::StderrForwarder;

/// A panic on one thread must not keep another from ending its programs.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
