//! What a server sends.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use turnstone_games::{DynGame, Seat};

use crate::codec::{append, compose, encode};
use crate::game_clock::TurnTime;
use crate::limits::is_zero;
use crate::{End, Line, PROTOCOL, Terms};

/// A line from a server. What depends on the game is left as JSON.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ServerMessage {
    /// Answers `hello`.
    Welcome(Welcome),
    /// Answers `lobbies`.
    Lobbies {
        /// The listed lobbies.
        lobbies: Vec<LobbyInfo>,
    },
    /// Answers `join`.
    Joined {
        /// The lobby's name.
        lobby: String,
    },
    /// Begins or resumes a match, and asks for `ready`.
    Start(Start),
    /// Asks for a move.
    Turn(Turn),
    /// Ends a match.
    End(End),
    /// Names a mistake.
    Error(ErrorMessage),
    /// Keeps a quiet connection alive.
    Heartbeat,
    /// Answers `ping`.
    Pong,
    /// The last line of a connection.
    Bye {
        /// Why it is closing.
        reason: Bye,
    },
    /// Something happened in the match. This is the whole line, which reads as the game's event.
    #[serde(untagged)]
    Event(
        #[cfg_attr(feature = "schema", schemars(with = "crate::schema_placeholders::Event"))]
        Box<RawValue>,
    ),
}

impl ServerMessage {
    /// Reads a line. A type that this release does not know gives `None`.
    pub fn parse(line: &[u8]) -> Result<Option<Self>, serde_json::Error> {
        #[derive(Deserialize)]
        struct Typed {
            r#type: String,
        }
        fn field<T: DeserializeOwned>(line: &[u8], key: &str) -> Result<T, serde_json::Error> {
            T::deserialize(&serde_json::from_slice::<Value>(line)?[key])
        }
        // Two passes, because serde cannot keep raw JSON inside a tagged enum.
        Ok(Some(match serde_json::from_slice::<Typed>(line)?.r#type.as_str() {
            "welcome" => Self::Welcome(serde_json::from_slice(line)?),
            "lobbies" => Self::Lobbies { lobbies: field(line, "lobbies")? },
            "joined" => Self::Joined { lobby: field(line, "lobby")? },
            "start" => Self::Start(serde_json::from_slice(line)?),
            "event" => Self::Event(serde_json::from_slice(line)?),
            "turn" => Self::Turn(serde_json::from_slice(line)?),
            "end" => Self::End(serde_json::from_slice(line)?),
            "error" => Self::Error(serde_json::from_slice(line)?),
            "heartbeat" => Self::Heartbeat,
            "pong" => Self::Pong,
            "bye" => Self::Bye { reason: field(line, "reason")? },
            _ => return Ok(None),
        }))
    }

    /// The message as a line.
    pub fn line(&self) -> Line {
        encode(self)
    }
}

/// Opens or resumes a session.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Welcome {
    /// The protocol's version.
    pub protocol: u64,
    /// The name that the agent plays under, which may not be the one it asked for.
    pub name: String,
    /// The secret that resumes this session.
    pub session: String,
    /// Whether an earlier session continues. If not, the agent must `join`.
    pub resumed: bool,
}

impl Welcome {
    /// A welcome in this protocol.
    pub fn new(name: &str, session: &str, resumed: bool) -> Self {
        Self { protocol: PROTOCOL, name: name.to_owned(), session: session.to_owned(), resumed }
    }
}

/// A listed lobby.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct LobbyInfo {
    /// The name to `join`.
    pub name: String,
    /// What is played there.
    #[serde(flatten)]
    pub terms: Terms,
    /// Whether only entrants may join.
    pub needs_token: bool,
    /// How many agents are in it.
    pub members: usize,
}

impl LobbyInfo {
    /// A line of the list.
    pub fn new(name: &str, terms: &Terms, needs_token: bool, members: usize) -> Self {
        Self { name: name.to_owned(), terms: terms.clone(), needs_token, members }
    }
}

/// Begins or resumes a match.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Start {
    /// What `ready` must carry.
    pub id: u64,
    /// The match's id.
    #[serde(rename = "match")]
    pub match_id: String,
    /// The game's name.
    pub game: String,
    /// This agent's seat.
    pub seat: Seat,
    /// Each seat's name.
    pub players: Vec<String>,
    /// The time to answer this.
    pub init_ms: u64,
    /// The time to answer each turn. With `clock_ms`, an even share of that, which every move can take.
    pub turn_ms: u64,
    /// Each seat's time for the whole game, if there is such a clock.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub clock_ms: u64,
    /// What is added to that clock after each move, if anything is.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub increment_ms: u64,
    /// Allowed on top of each limit, for the network. A clock for the whole game gets it once.
    #[serde(default)]
    pub grace_ms: u64,
    /// The game's setup.
    #[cfg_attr(feature = "schema", schemars(with = "crate::schema_placeholders::Setup"))]
    pub setup: Box<RawValue>,
    /// Whether the match was already under way.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub resumed: bool,
}

/// Asks for a move.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Turn {
    /// What `move` must carry.
    pub id: u64,
    /// What is left for this reply. With `clock_ms`, the share of that which is suggested for it.
    pub time_ms: u64,
    /// With `clock_ms`, the most that this reply may take.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limit_ms: Option<u64>,
    /// What is left of the seat's clock for the whole game, if there is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clock_ms: Option<u64>,
    /// What is left in the bank.
    #[serde(default)]
    pub overtime_ms: u64,
    /// The game's view.
    #[cfg_attr(feature = "schema", schemars(with = "crate::schema_placeholders::View"))]
    pub view: Box<RawValue>,
    /// The list of legal moves.
    #[cfg_attr(feature = "schema", schemars(with = "Vec<crate::schema_placeholders::Move>"))]
    pub legal: Box<RawValue>,
    /// In a Python game that has `view`: the view as a `picture`, and with its `python` types.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(skip))]
    pub forms: Option<Box<RawValue>>,
}

impl Turn {
    /// The most that the reply may take, with or without a clock for the whole game.
    pub fn longest_ms(&self) -> u64 {
        self.limit_ms.unwrap_or(self.time_ms)
    }

    /// Makes this a turn of `time_ms`, with no clock for the whole game.
    pub fn set_time(&mut self, time_ms: u64) {
        (self.time_ms, self.limit_ms, self.clock_ms) = (time_ms, None, None);
    }
}

/// Names a mistake.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct ErrorMessage {
    /// Its kind, such as `illegal_move`. Later releases add kinds.
    pub code: String,
    /// The cause, and how to fix it.
    pub message: String,
    /// Whether the connection will close.
    pub fatal: bool,
}

/// Why a connection is closing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Bye {
    /// The matches asked for have been played.
    Done,
    /// Another connection took this one's place.
    Replaced,
    /// The server is stopping. Only after this should an agent reconnect.
    Shutdown,
    /// A reason from a later release.
    #[serde(other)]
    Other,
}

/// Writes a `turn` straight from the game's state. A `turn` is most of what a server writes, and going
/// through [`Turn`] would copy and check its view once more.
pub(crate) fn turn_line(game: &dyn DynGame, seat: Seat, id: u64, time: TurnTime) -> Line {
    let numbers = [
        (r#"{"type":"turn","id":"#, id),
        (r#","time_ms":"#, time.time_ms),
        (r#","overtime_ms":"#, time.overtime_ms),
    ];
    let of_clock = time
        .limit_and_clock_ms
        .map(|(limit_ms, clock_ms)| [(r#","limit_ms":"#, limit_ms), (r#","clock_ms":"#, clock_ms)]);
    compose(|line| {
        for (key, number) in numbers.into_iter().chain(of_clock.into_iter().flatten()) {
            line.extend_from_slice(key.as_bytes());
            append(line, &number);
        }
        line.extend_from_slice(br#","view":"#);
        game.write_view(seat, line);
        line.extend_from_slice(br#","legal":"#);
        game.write_legal(seat, line);
        if let Some(forms) = game.forms(seat) {
            line.extend_from_slice(br#","forms":"#);
            append(line, forms);
        }
        line.push(b'}');
    })
}
