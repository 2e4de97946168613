//! Programs as agents, over standard input and output.

mod child;
mod command;
mod echo;
mod pipe;
mod runner;

pub use self::child::end_programs;
pub(crate) use self::child::{Child, Graves, programs_ended};
pub(crate) use self::command::CommandLine;
pub(crate) use self::echo::Echo;
pub(crate) use self::pipe::{Heard, Pipe, quote};
pub(crate) use self::runner::{Runner, Stable};
