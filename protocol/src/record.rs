//! A finished match, in a form that replays without the random generator.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use turnstone_games::{Actor, Seat};

use crate::erased::{self, SetupSource};
use crate::match_state::MatchState;
use crate::{End, Fault, Limits, Outcome, SeatResult};

/// The format that this release writes. It reads this one and every earlier one.
pub(crate) const FORMAT: u64 = 1;

/// Everything that happened in a match. It holds every hand, so it is for after the end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Record {
    /// The version of this format.
    pub format: u64,
    /// The match's id.
    #[serde(rename = "match")]
    pub match_id: String,
    /// Where it was played, if on a server.
    pub lobby: Option<String>,
    /// Its place in a tournament, whose name is that of the lobby.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tournament: Option<Tag>,
    /// When it began, in milliseconds since 1970.
    pub started_ms: u64,
    /// The game's name.
    pub game: String,
    /// Each seat's name.
    pub players: Vec<String>,
    /// Its clocks.
    pub limits: Limits,
    /// The game's setup.
    pub setup: Value,
    /// What happened, in order.
    pub steps: Vec<Step>,
    /// The seats that share first place without a fault.
    pub winners: Vec<Seat>,
    /// A line for each seat, in seat order.
    pub results: Vec<SeatResult>,
}

/// A match's place in a tournament.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tag {
    /// Its number in the schedule, from 0.
    pub fixture: usize,
    /// Its phase, from 0.
    pub phase: usize,
    /// The seats whose entrants did not come.
    pub absent: Vec<Seat>,
}

/// One thing that happened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Step {
    /// Chance acted: in Tsuro, a tile was drawn.
    #[non_exhaustive]
    Chance {
        /// What it did.
        outcome: Value,
    },
    /// A seat moved.
    #[non_exhaustive]
    Move {
        /// Who moved.
        seat: Seat,
        /// The move.
        #[serde(rename = "move")]
        choice: Value,
        /// How long the reply took; `None` for a move of a random opening.
        think_ms: Option<f64>,
    },
    /// Some seats forfeited at once.
    #[non_exhaustive]
    Faults {
        /// Who, and why.
        faults: Vec<Penalty>,
    },
    /// A seat came back on a new connection.
    #[non_exhaustive]
    Reconnect {
        /// Who came back.
        seat: Seat,
    },
}

/// One seat's fault.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Penalty {
    /// Whose it is.
    pub seat: Seat,
    /// Its kind.
    pub fault: Fault,
    /// The fault in words.
    pub detail: String,
}

/// A moment of a replay.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Frame<'a> {
    /// What has just happened.
    pub step: &'a Step,
    /// For a move, the move in words.
    pub choice: Option<String>,
    /// For a draw, the seat that drew.
    pub drawer: Option<Seat>,
    /// The seats that it put out.
    pub out: Vec<Seat>,
    /// What spectators were told of it.
    pub events: Vec<crate::Line>,
}

/// A record that cannot be read, or is not true to the rules.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RecordError {
    /// It is not a record.
    #[error("this is not a match record: {0}")]
    Unreadable(String),
    /// A later release wrote it.
    #[error("this record has format {0}, and this release reads up to {FORMAT}; upgrade Turnstone")]
    TooNew(u64),
    /// It breaks the rules.
    #[error("{0}")]
    Untrue(String),
}

impl Record {
    /// Reads a record of any format up to this release's.
    pub fn parse(text: &str) -> Result<Self, RecordError> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u64,
        }
        let text = text.trim_start_matches('\u{feff}');
        let unreadable = |error: serde_json::Error| RecordError::Unreadable(error.to_string());
        let Versioned { format } = serde_json::from_str(text).map_err(unreadable)?;
        if format > FORMAT {
            return Err(RecordError::TooNew(format));
        }
        serde_json::from_str(text).map_err(unreadable)
    }

    /// The record as one line of JSON.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a record has only string keys")
    }

    /// The `end` for `seat`.
    pub fn end(&self, seat: Seat) -> End {
        let outcome = match self.winners.as_slice() {
            winners if !winners.contains(&seat) => Outcome::Lose,
            [_] => Outcome::Win,
            _ => Outcome::Draw,
        };
        End {
            match_id: self.match_id.clone(),
            outcome,
            winners: self.winners.clone(),
            results: self.results.clone(),
            replay: None,
            void: false,
        }
    }

    /// Plays the steps by the rules, and checks that they give the recorded result.
    pub fn verify(&self) -> Result<(), RecordError> {
        self.replay(|_, _| {}).map(drop)
    }

    /// [`Record::verify`], showing `watch` each step and a way to draw the board after it.
    /// Returns the last board.
    pub fn replay(
        &self,
        mut watch: impl FnMut(Frame<'_>, &dyn Fn() -> String),
    ) -> Result<String, RecordError> {
        let untrue = |message: String| Err(RecordError::Untrue(message));
        let mut state = match erased::open(&self.game, SetupSource::Recorded(&self.setup)) {
            Ok(game) => MatchState::new(game),
            Err(why) => return untrue(format!("the setup is wrong: {why}")),
        };
        let (seats, named) = (state.game().seats(), self.players.len());
        if seats != named {
            return untrue(format!("the setup has {seats} seats, but there are {named} players"));
        }
        for (number, step) in (1..).zip(&self.steps) {
            let mut out: Vec<Seat> =
                Seat::all(seats).filter(|&seat| state.game().is_in(seat)).collect();
            let encoded = match state.apply(step) {
                Ok(encoded) => encoded,
                Err(why) => return untrue(format!("step {number} breaks the rules: {why}")),
            };
            let drawer = encoded.iter().find_map(erased::EncodedEvent::private_recipient);
            let events = encoded.into_iter().map(|event| event.public).collect();
            let game = state.game();
            out.retain(|&seat| !game.is_in(seat));
            let choice = if let Step::Move { choice, .. } = step {
                Some(game.describe(choice))
            } else {
                None
            };
            watch(Frame { step, choice, drawer, out, events }, &|| game.picture());
        }
        if state.game().actor() != Actor::Over {
            return untrue("the steps stop before the game is over".to_owned());
        }
        let (winners, results) = state.results(&self.players);
        if let Some(result) =
            results.iter().find(|&result| self.results.get(result.seat.index()) != Some(result))
        {
            return untrue(format!(
                "the recorded result differs from what the steps give: {result}"
            ));
        }
        if winners != self.winners || results.len() != self.results.len() {
            return untrue(
                "the recorded winners or results are not those that the steps give".to_owned(),
            );
        }
        Ok(state.game().picture())
    }
}
