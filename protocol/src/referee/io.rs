//! What goes into the referee, and what comes out.

use serde_json::Value;
use turnstone_games::program::{Beginning, Purpose, Session};
use turnstone_games::{Games, RuleError, Seat};

use crate::positions::TestPosition;
use crate::{Line, Mistake, Record, Reply, Tag, Terms};

/// A match that is about to begin.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The match's id.
    pub match_id: String,
    /// What is played.
    pub terms: Terms,
    /// Who plays, by seat.
    pub players: Vec<Occupant>,
    /// The key of the ChaCha20 generator that sets up and deals. Whoever knows it knows every hand.
    pub seed: [u8; 32],
    /// For the record: where it is played.
    pub lobby: Option<String>,
    /// For the record: milliseconds since 1970.
    pub started_ms: u64,
    /// For the record: its place in a tournament.
    pub tournament: Option<Tag>,
    /// If set, the players' names are aliases. Each seat is then told this name of its own, and no other.
    pub own_names: Option<Vec<String>>,
    /// Moves that are made for the seats before their first turn, and before any random `opening`.
    pub first_moves: Vec<Value>,
    /// If set, the match is played up to this position, and ends after one more move.
    pub position: Option<Box<TestPosition>>,
    /// How the match begins, if its game's rules are a program. [`Plan::start_rules`] sets it.
    pub beginning: Option<Beginning>,
    /// Whether the time that the referee is told leaves out its host's own delays. If it does not,
    /// a clock for the whole game has the seat's socket drained often, to learn when a reply came.
    pub has_exact_time: bool,
}

impl Plan {
    /// A plan with no lobby and no date.
    pub fn new(match_id: String, terms: Terms, players: Vec<Occupant>, seed: [u8; 32]) -> Self {
        Self {
            match_id,
            terms,
            players,
            seed,
            lobby: None,
            started_ms: 0,
            tournament: None,
            own_names: None,
            first_moves: Vec::new(),
            position: None,
            beginning: None,
            has_exact_time: false,
        }
    }

    /// If the game's rules are a program, has that begin the match, and gives the session that
    /// answers each [`Effect::Apply`]. Call it before the referee begins. It may block.
    pub fn start_rules(&mut self, games: &Games) -> Result<Option<Session>, RuleError> {
        let Some(program) = &games.get(&self.terms.game)?.program else { return Ok(None) };
        let (session, beginning) = program.begin(&self.terms.params, Purpose::Referee)?;
        self.beginning = Some(beginning);
        Ok(Some(session))
    }

    /// The players' names, by seat.
    pub fn names(&self) -> Vec<String> {
        self.players.iter().map(|player| player.name.clone()).collect()
    }

    /// The names as `seat` is told them.
    pub fn names_for(&self, seat: Seat) -> Vec<String> {
        let Some(own) = &self.own_names else { return self.names() };
        let name = |other: Seat| {
            if other == seat { own[seat.index()].clone() } else { format!("seat {other}") }
        };
        Seat::all(own.len()).map(name).collect()
    }
}

/// Who sits in a seat.
#[derive(Clone, Debug)]
pub struct Occupant {
    pub(super) name: String,
    pub(super) next_id: u64,
    pub(super) house: bool,
}

impl Occupant {
    /// An agent whose first request in this match gets `next_id`.
    pub fn new(name: impl Into<String>, next_id: u64) -> Self {
        Self { name: name.into(), next_id, house: false }
    }

    /// One of the server's own bots, whose delays are the server's.
    pub fn house(name: impl Into<String>) -> Self {
        Self { house: true, ..Self::new(name, 1) }
    }
}

/// Something that happened at a seat.
#[derive(Clone, Debug)]
pub enum Input {
    /// The request with this id is written to the socket, so its clock starts.
    Written(u64),
    /// All that was waiting on the socket has been given to the referee, as [`Effect::Drain`] asked.
    Drained,
    /// The agent answered.
    Reply(Reply),
    /// The agent sent a line that is wrong. The referee tells it so.
    Mistake(Mistake),
    /// The connection is lost, and may come back.
    Away,
    /// The agent has a new connection. Its requests continue from this id at least.
    Back(u64),
    /// The agent will not come back, for this reason.
    Gone(String),
    /// The agent sent `leave`.
    Left,
}

/// Something that the referee's driver must do, in order.
#[derive(Clone, Debug)]
pub enum Effect {
    /// Send a seat this line.
    Send(Seat, Line),
    /// Send a seat the request with this id, then report [`Input::Written`] or [`Input::Away`].
    Ask(Seat, u64, Line),
    /// Give the referee all that is waiting on a seat's socket, then report [`Input::Drained`].
    Drain(Seat),
    /// A seat let the request with this id expire, so its agent may still be busy with it.
    Expired(Seat, u64),
    /// Have the rules' [`Session`] apply this step, then give its answer to
    /// [`Referee::learn`](super::Referee::learn). No clock runs meanwhile. If it fails, the match is void.
    Apply(usize),
    /// Show spectators this line.
    Publish(Line),
    /// The match is over. Keep the record, then send each seat its [`Record::end`].
    Finished(Box<Record>),
}
