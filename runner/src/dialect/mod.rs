//! The ways in which a program is told the game and gives its moves.
//!
//! A dialect works over any process, so a program behaves alike under `match` and in a tournament.
//! To add one:
//!
//! 1. Add a variant to `AgentProtocol` in `protocol/src/work/settings.rs`. Its name is the value of
//!    the setting `protocol`. Once a release has the present `work::VERSION`, raise that too.
//! 2. Implement [`Dialect`] in a new file of this folder.
//! 3. Name it in [`PREFIXES`], [`begin`], [`games_of`] and [`tests_of`] below.
//!
//! A dialect whose programs have no handshake answers `start` with `Ready` itself, as `files` does.

mod files;
mod gomocup;
mod json;
mod script;

use std::fmt;
use std::time::Duration;

use turnstone_games::GameType;
use turnstone_protocol::positions::TestPosition;
use turnstone_protocol::work::{AgentProtocol, Program};
use turnstone_protocol::{End, Games, Limits, Reply, ServerMessage, Start, Table, Terms};
use turnstone_sdk::host::DriverOutput;
use turnstone_sdk::ttt::{Setup, Ttt};
use turnstone_sdk::{Game, Notice};

pub use self::script::follow_replies;
use crate::process::{Failure, Launch, Running};

/// What marks the command line of a program that does not speak JSON.
const PREFIXES: [(&str, AgentProtocol); 2] =
    [("files:", AgentProtocol::Files), ("gomocup:", AgentProtocol::Gomocup)];

/// The dialect for one match. The error, worded to follow "the program", says why it cannot play that game.
/// Only a dialect that cannot pass on a test position's moves as events needs that `position`.
pub(crate) fn begin(
    program: &Program,
    start: &Start,
    position: Option<&TestPosition>,
) -> Result<Box<dyn Dialect>, String> {
    Ok(match program.protocol {
        AgentProtocol::Stdio => Box::new(json::Json::default()),
        AgentProtocol::Files => {
            Box::new(files::MoveFiles::new(start, program.reads_a_pipe, position)?)
        }
        AgentProtocol::Gomocup => {
            Box::new(gomocup::Gomocup::new(start, program.needs_plain_commands)?)
        }
    })
}

/// What a dialect brings to a trial and to `check`. JSON has none, since its cases come from the games.
pub(crate) fn tests_of(protocol: AgentProtocol) -> Option<&'static Tests> {
    match protocol {
        AgentProtocol::Stdio => None,
        AgentProtocol::Files => Some(&files::TESTS),
        AgentProtocol::Gomocup => Some(&gomocup::TESTS),
    }
}

/// Those of `games` that a dialect can tell a program of.
pub(crate) fn games_of(protocol: AgentProtocol, games: &Games) -> Vec<GameType> {
    match protocol {
        AgentProtocol::Stdio => games.iter().cloned().collect(),
        AgentProtocol::Files | AgentProtocol::Gomocup => vec![GameType::of::<Ttt>()],
    }
}

pub(crate) struct Tests {
    /// The cases of `check`. The first is the easiest game for a program that speaks the dialect.
    pub(crate) games: &'static [TestGame],
    /// Turns on the dialect's other way of talking, which a trial tries if the usual one fails.
    pub(crate) other_way: fn(&mut Program),
    /// The line of a trial's log for a program that needs that way.
    pub(crate) other_way_note: &'static str,
    /// What `check` advises after a forfeit.
    pub(crate) advice: &'static str,
}

/// A whole game of tic-tac-toe against a built-in agent.
pub(crate) struct TestGame {
    pub(crate) name: &'static str,
    pub(crate) size: usize,
    pub(crate) k: usize,
    pub(crate) seat: usize,
    pub(crate) opponent: &'static str,
    pub(crate) opening: usize,
}

impl TestGame {
    const fn new(
        name: &'static str,
        [size, k]: [usize; 2],
        seat: usize,
        opponent: &'static str,
    ) -> Self {
        Self { name, size, k, seat, opponent, opening: 0 }
    }

    pub(crate) fn terms(&self, limits: Limits) -> Terms {
        let mut table = Table::new(Ttt::NAME);
        (table.size, table.opening) = (Some(self.size), Some(self.opening));
        table.params.set("k", self.k);
        let terms = table.terms(&Games::built_in(), Limits::default());
        Terms { limits, ..terms.expect("a test's game is a sound one") }
    }
}

/// What comes before the command line of a program that has this protocol.
pub(crate) fn prefix_of(protocol: AgentProtocol) -> &'static str {
    PREFIXES.iter().find(|(_, named)| *named == protocol).map_or("", |(prefix, _)| prefix)
}

/// The protocol that an agent's command line names, and the command without that name.
pub fn split_prefix(text: &str) -> (AgentProtocol, &str) {
    let split = |&(prefix, protocol)| Some((protocol, text.strip_prefix::<&str>(prefix)?));
    PREFIXES.iter().find_map(split).unwrap_or((AgentProtocol::Stdio, text))
}

/// Stands between the referee's messages and one program, for one match. No method waits.
pub(crate) trait Dialect {
    /// What the program's process needs.
    fn launch(&self) -> Launch<'_> {
        Launch::default()
    }

    /// Passes on one of the referee's messages, beginning with `start`.
    fn tell(&mut self, message: &ServerMessage, program: &mut Running) -> Result<(), Failure>;

    /// What the program has for the referee, when `request` has been open for `waited`.
    fn answer(
        &mut self,
        request: Request,
        waited: Duration,
        program: &mut Running,
        watch: &mut dyn FnMut(Notice<'_>),
    ) -> Result<Option<DriverOutput>, Failure>;

    /// How soon `answer` must be called again, if the program prints nothing.
    fn longest_sleep(&self) -> Duration {
        Duration::MAX
    }

    /// How long the program gets to exit after its match. `None` if it can play another.
    fn exit_time(&self) -> Option<Duration>;

    /// Takes what the program has printed, when no answer is wanted of it.
    fn drain(&mut self, program: &mut Running) {
        program.process.read_output();
    }

    /// The commands that the program was last sent, if they may explain why it ended.
    fn last_commands(&self) -> &[String] {
        &[]
    }

    /// What is wrong with the program's own account of a match that it played to its `end`. This is
    /// worded to follow "the program".
    fn check_ending(&self, _end: &End) -> Option<String> {
        None
    }
}

/// The board of a match of tic-tac-toe, if that is its game.
fn ttt_setup(start: &Start) -> Option<Setup> {
    serde_json::from_str(start.setup.get()).ok().filter(|_| start.game == Ttt::NAME)
}

/// A request that a program has yet to answer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Request {
    pub(crate) id: u64,
    pub(crate) kind: RequestKind,
    /// The time that the request allows for its answer.
    pub(crate) limit_ms: u64,
    /// The time that it suggests, which is less only with a clock for the whole game.
    pub(crate) time_ms: u64,
}

/// Prints as the `type` of the request's message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RequestKind {
    Start,
    Turn,
}

impl Request {
    /// The request that `message` makes, if it makes one.
    pub(crate) fn of(message: &ServerMessage) -> Option<Self> {
        match message {
            &ServerMessage::Start(Start { id, init_ms, .. }) => {
                Some(Self { id, kind: RequestKind::Start, limit_ms: init_ms, time_ms: init_ms })
            }
            ServerMessage::Turn(turn) => Some(Self {
                id: turn.id,
                kind: RequestKind::Turn,
                limit_ms: turn.longest_ms(),
                time_ms: turn.time_ms,
            }),
            _ => None,
        }
    }

    /// Whether `reply` has this request's id and is of the right type.
    pub(crate) fn is_answered_by(self, reply: &Reply) -> bool {
        let answers = match reply {
            Reply::Ready { .. } => RequestKind::Start,
            _ => RequestKind::Turn,
        };
        reply.id() == self.id && answers == self.kind
    }
}

impl RequestKind {
    /// The `type` of the message that answers this kind of request.
    pub(crate) fn reply_type(self) -> &'static str {
        match self {
            Self::Start => "ready",
            Self::Turn => "move",
        }
    }
}

impl fmt::Display for RequestKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Start => "start",
            Self::Turn => "turn",
        })
    }
}
