//! Write an agent for a Turnstone server by implementing one trait, [`Agent`].
//!
//! This is a whole program. Start it with `--server HOST:PORT --lobby tsuro`, and see `--help`.
//!
//! ```no_run
#![doc = include_str!("../examples/first.rs")]
//! ```
//!
//! - **Time.** The agent thinks on its own thread. Check [`Turn::should_stop`] as you search, and
//!   call [`Turn::propose`] with the best move so far. When the deadline is near the SDK sends that
//!   move, even if the search is still running or has panicked.
//! - **Search.** [`Turn::state`] and [`Turn::sample`] give a full position to clone and
//!   [`Game::apply`] moves to. [`tsuro::View`] gives the chances of the unseen tiles.
//!   `examples/expectiminimax.rs` puts them together.
//! - **Tests.** [`LocalMatch`] plays agents against each other with no socket.
//! - **Several games.** A [`Player`] holds an agent for each.
//! - **The network.** [`Client`] reconnects by itself, and allows for the delay that it measures.
//!   The features `tls` and `websocket` add `tls://`, `ws://` and `wss://` addresses.

// Each module uses only those above it in this list:
//
// - `error` and `notice`: what every other module reports with.
// - `clock`: time that leaves out this process's stalls.
// - `agent`: the trait that a student implements, and what it is given.
// - `driver`: what runs an agent against the clock, and the loop that plays a match among drivers.
// - `player`: a name, and how to make a driver for it.
// - `local_match` and `client`: a match in this process, and the connection to a server.
mod agent;
mod client;
mod clock;
mod driver;
mod error;
mod local_match;
mod notice;
mod player;

pub use agent::{Agent, Analysis, Budget, GameClock, Start, Turn};
pub use client::{Client, Flags, run};
pub use error::Error;
pub use local_match::LocalMatch;
pub use notice::Notice;
pub use player::Player;
pub use rand;
pub use turnstone_games::{Actor, Game, ParamMap, Seat, tsuro, ttt};
pub use turnstone_protocol::{End, Fault, Outcome, Record, SeatResult, Table};

/// What `turnstone` needs to drive seats and to referee matches. It may change in any release.
#[doc(hidden)]
pub mod host {
    pub use crate::client::{Dialer, ParamFlags, Socket};
    pub use crate::clock::{HostClock, Stopwatch, now_ms};
    pub use crate::driver::{
        BlockingDriver, DriverOutput, Freezable, MatchLoop, RefereeClock, SeatDriver, WakeFn,
    };
}
