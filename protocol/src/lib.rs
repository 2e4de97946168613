//! Turnstone's messages, and the referee and record that give them meaning.
//!
//! Nothing here does I/O or reads a clock. `protocol.md` in the repository is the manual for the wire.

mod child_command;
mod codec;
mod dealer;
#[cfg(feature = "decode")]
pub mod decode;
mod from_agent;
mod from_server;
pub mod interval;
mod match_state;
mod mistake;
mod move_info;
pub mod names;
pub mod openings;
mod record;
mod recorded_turn;
mod referee;
mod replay;
mod results;
#[cfg(feature = "schema")]
mod schema;
#[cfg(feature = "schema")]
mod schema_placeholders;
mod table;
mod text;
#[cfg(feature = "work")]
pub mod work;

pub use child_command::child_command;
pub use codec::{AGENT_LINE_LIMIT, Line, LineBuffer, LineTooLong, SERVER_LINE_LIMIT};
pub use from_agent::{AgentMessage, Hello, Join, Reply};
pub use from_server::{Bye, ErrorMessage, LobbyInfo, ServerMessage, Start, Turn, Welcome};
pub use mistake::{Code, Mistake};
pub use move_info::{Fallback, MoveInfo};
pub use record::LogPart;
pub use record::{Hosting, Penalty, Record, RecordError, SeatUsage, Stderr, Step, Tag};
pub use recorded_turn::{RecordedTurn, SentLines};
pub use referee::{Effect, Input, Occupant, Plan, Referee};
pub use replay::Frame;
pub use results::{End, Fault, Outcome, SeatResult};
#[cfg(feature = "schema")]
pub use schema::schema;
pub use table::{Limits, Table, Terms};
pub use text::{counted, no_such, printable};
pub use text::{no_such_among_many, printable_json};
pub use turnstone_games::{Games, Seat};

/// The version of the protocol that this crate speaks.
pub const PROTOCOL: u64 = 1;
/// This release, as a record names it.
pub const RELEASE: &str = concat!("turnstone ", env!("CARGO_PKG_VERSION"));
/// The port on which a server listens for agents unless told otherwise.
pub const DEFAULT_PORT: u16 = 7878;
