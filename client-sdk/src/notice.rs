//! What a running match has to tell the program that started it.

use turnstone_protocol::{End, ServerMessage};

/// Something for a program to show its user.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Notice<'a> {
    /// A message that the agent was given. One that a reconnect repeats is given only once.
    #[doc(hidden)]
    Heard(&'a ServerMessage),
    /// A match is over.
    Ended(&'a End),
    /// What the agent gave [`Turn::report`](crate::Turn::report), as text.
    Analysis(&'a str),
    /// Something went wrong, and play continues.
    Warning(&'a str),
}
