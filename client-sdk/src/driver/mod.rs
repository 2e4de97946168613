//! Seat drivers. A [`SeatDriver`] answers the referee's requests for one seat, whatever plays in that seat.
//!
//! This module has two drivers for an agent. `threaded` runs the agent on its own thread and keeps its deadlines,
//! and `blocking` runs the agent on the caller's thread. `match_loop` plays a match between drivers of any kind.

mod blocking;
mod match_loop;
mod threaded;

use std::sync::Arc;
use std::time::{Duration, Instant};

use turnstone_protocol::{LogPart, Mistake, Reply, ServerMessage};

pub use self::blocking::BlockingDriver;
pub use self::match_loop::{MatchLoop, RefereeClock};
pub(crate) use self::threaded::ThreadedDriver;
use crate::clock::HostClock;
use crate::error::Error;
use crate::notice::Notice;
pub use match_loop::Freezable;

/// A driver calls this, from any thread, when it may have output.
pub type WakeFn = Arc<dyn Fn() + Send + Sync>;

/// Answers one seat's requests. Messages go in through `hear`, and replies come out of `poll`.
///
/// Either call may block. The driver of a program waits briefly for one that is exiting,
/// [`BlockingDriver`] thinks inside `hear`, and the checker waits for its agent inside `poll`.
/// A driver that blocks for as long as its agent thinks holds up every seat on its thread, so it
/// needs a thread of its own or [`RefereeClock::Stopped`].
///
/// An error `E` ends the whole match with no result. [`DriverOutput::Gone`] forfeits just this seat.
pub trait SeatDriver<E = Error> {
    /// Takes in a message that arrived at `arrived`.
    fn hear(&mut self, message: &ServerMessage, arrived: Instant) -> Result<(), E>;

    /// When [`SeatDriver::poll`] must be called, if the driver has not called its [`WakeFn`] before.
    fn deadline(&self) -> Option<Instant>;

    /// The driver's next output, if it has any. Warnings and analysis go to `watch`.
    /// `None` vouches that no reply has come, and can make the seat late.
    fn poll(&mut self, watch: &mut dyn FnMut(Notice<'_>)) -> Result<Option<DriverOutput>, E>;

    /// Has the driver keep its time limits by `clock`, which the caller reads often while it waits.
    fn use_clock(&mut self, _clock: &HostClock) {}

    /// Tells the driver the network's delay, there and back.
    fn allow_for(&mut self, _round_trip: Duration) {}

    /// The least request id that the driver's agent has not seen.
    fn next_id(&self) -> u64 {
        1
    }

    /// What the seat's program wrote on standard error in the match that has just ended.
    fn stderr_log(&mut self) -> Vec<LogPart> {
        Vec::new()
    }

    /// The seat as one that can be frozen, if it is. A match with such a seat asks one seat at a time.
    fn freezable(&mut self) -> Option<&mut dyn Freezable> {
        None
    }
}

/// What a driver has for the referee.
#[derive(Debug)]
pub enum DriverOutput {
    /// An answer to a request.
    Reply(Reply),
    /// The agent wrote a line that is no answer.
    Mistake(Mistake),
    /// The agent cannot finish this match. The reason is worded to follow "the program".
    Gone(String),
    /// The agent chooses to leave this match.
    Left,
}
