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

mod agent;
mod agent_thread;
mod analysis;
mod blocking;
mod budget;
mod client;
mod console;
mod driver;
mod erased;
mod error;
mod flags;
mod inbox;
mod local_match;
mod player;
mod stdio;
mod threaded;

pub use agent::{Agent, Start, Turn};
pub use analysis::Analysis;
#[doc(hidden)]
pub use blocking::BlockingAgent;
pub use budget::Budget;
pub use client::{Client, Notice};
pub use error::Error;
pub use flags::Flags;
pub use local_match::LocalMatch;
pub use player::{Player, run};
pub use rand;
pub use turnstone_games::{Actor, Game, Params, Seat, tsuro, ttt};
pub use turnstone_protocol::{End, Fault, Outcome, Record, SeatResult, Table};

/// What `turnstone` needs to seat a program as a [`Player`]. It may change in any release.
#[doc(hidden)]
pub mod host {
    pub use crate::driver::{DriverOutput, SeatDriver, WakeFn};
}
