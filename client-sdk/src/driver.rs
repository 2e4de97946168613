//! What answers a seat's requests: an agent under its pilot, or a program that `turnstone` runs.

use std::sync::Arc;
use std::time::{Duration, Instant};

use turnstone_protocol::{Mistake, Reply, ServerMessage};

use crate::{Error, Notice};

/// Called, from any thread, when a mind may have something to say.
pub type WakeFn = Arc<dyn Fn() + Send + Sync>;

/// Takes the server's messages and gives replies, without ever making its caller wait for them.
pub trait SeatDriver {
    /// Takes in a message that arrived at `arrived`.
    fn hear(&mut self, message: &ServerMessage, arrived: Instant) -> Result<(), Error>;

    /// When [`SeatDriver::poll`] must be called, if there has been no wake-up before.
    fn deadline(&self) -> Option<Instant>;

    /// The next thing that it has to say, if any.
    fn poll(&mut self, watch: &mut dyn FnMut(Notice<'_>)) -> Option<DriverOutput>;

    /// Is told the network's delay, there and back.
    fn allow_for(&mut self, _round_trip: Duration) {}

    /// The least request id that it has not seen.
    fn next_id(&self) -> u64 {
        1
    }
}

/// What a mind says.
#[derive(Debug)]
pub enum DriverOutput {
    /// An answer to a request.
    Reply(Reply),
    /// A line that is no answer.
    Mistake(Mistake),
    /// It cannot finish this match, for this reason.
    Gone(String),
}
