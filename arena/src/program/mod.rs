//! Programs as agents, over standard input and output.

mod child;
mod command;
mod echo;
mod pipe;
mod runner;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use self::child::end_programs;
pub(crate) use self::child::{Child, Reaper, programs_ended};
pub(crate) use self::command::CommandLine;
pub(crate) use self::echo::StderrForwarder;
pub(crate) use self::pipe::{Pipe, PipeEvent, quote};
pub(crate) use self::runner::{ProcessDriver, ProcessPool};

/// A panic on one thread must not keep another from ending its programs.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
