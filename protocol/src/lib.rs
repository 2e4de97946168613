//! Turnstone's messages, the referee that runs a match, and the record that a match leaves.
//!
//! Nothing here does I/O or reads a clock. `protocol.md` in the repository describes the messages.

mod child_command;
mod codec;
#[cfg(feature = "decode")]
pub mod decode;
mod from_agent;
mod from_server;
mod game_clock;
pub mod interval;
mod limits;
mod match_state;
mod mistake;
pub mod names;
pub mod openings;
pub mod positions;
mod record;
mod referee;
mod results;
#[cfg(feature = "schema")]
mod schema;
#[cfg(feature = "schema")]
mod schema_placeholders;
mod step;
mod table;
mod text;
#[cfg(feature = "work")]
pub mod work;

pub use child_command::child_command;
pub use codec::{AGENT_LINE_LIMIT, Line, LineBuffer, LineTooLong, SERVER_LINE_LIMIT};
pub use from_agent::{AgentMessage, Fallback, Hello, Join, MoveInfo, Reply};
pub use from_server::{Bye, ErrorMessage, LobbyInfo, ServerMessage, Start, Turn, Welcome};
pub use limits::{Limits, time_in_words};
pub use mistake::{Code, Mistake};
pub use record::{
    Frame, Hosting, LogPart, Record, RecordError, RecordedTurn, SeatUsage, SentLines, Stderr, Tag,
};
pub use referee::{Effect, Input, Occupant, Plan, Referee};
pub use results::{End, Fault, Outcome, SeatResult};
#[cfg(feature = "schema")]
pub use schema::schema;
pub use step::{Penalty, Step};
pub use table::{Table, Terms};
pub use text::{counted, no_such, no_such_among_many, printable, printable_json};
pub use turnstone_games::{Games, Seat};

/// The version of the protocol that this crate speaks.
pub const PROTOCOL: u64 = 1;
/// This release, as a record names it.
pub const RELEASE: &str = concat!("turnstone ", env!("CARGO_PKG_VERSION"));
/// The port on which a server listens for agents unless told otherwise.
pub const DEFAULT_PORT: u16 = 7878;
