//! A finished match, in a form that replays without the random generator.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use turnstone_games::{GameType, Games, Seat};

use crate::{End, Fault, Limits, MoveInfo, Outcome, SeatResult};

/// The format that this release writes. It reads this one and every earlier one.
pub(crate) const FORMAT: u64 = 1;

/// Everything that happened in a match. It holds every hand, so it is for after the end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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
    /// The version of that game's rules. The JSON leaves it out if it is 1.
    #[serde(default = "first_version", skip_serializing_if = "is_first_version")]
    pub game_version: u32,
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
    /// Which programs played, and where, if the server ran them itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hosted: Option<Hosting>,
    /// If any of the host's built-in agents played, the release that they were from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub built_in_release: Option<String>,
    /// What the programs wrote on standard error. Only `turnstone match --record` keeps that here.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stderr: Vec<Stderr>,
}

/// What one program wrote on standard error, on its way to one reply.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stderr {
    /// The program's seat.
    pub seat: Seat,
    /// The place among the record's steps of its move, or of its forfeit; `None` while it got ready.
    pub step: Option<usize>,
    /// What it wrote.
    pub text: String,
}

/// [`Stderr`] as it is gathered, before there is a record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LogPart {
    /// Which of the seat's turns it was written in, from 1. The start is 0.
    pub turn: usize,
    /// What was written.
    pub text: String,
}

/// How a worker ran a match.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Hosting {
    /// The model of the worker's processor.
    pub processor: String,
    /// One for each seat.
    pub seats: Vec<SeatUsage>,
}

/// What played in one seat of a hosted match, and what it used.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SeatUsage {
    /// The hash of the hand-in, or for a built-in agent the release of Turnstone.
    pub version: String,
    /// A program's CPU time for its start, and then for each of its turns.
    pub cpu_ms: Vec<f64>,
    /// The most memory that it was seen to hold.
    pub memory_mb: u64,
    /// The time that it was given back, because the host had taken its core.
    pub excused_ms: u64,
    /// How long its turns lasted in all, by the wall clock.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub thinking_ms: u64,
    /// How much of that time it waited for its core while the host did other work there.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub taken_ms: u64,
}

impl SeatUsage {
    /// Says how much the host took, if that is over a quarter of the thinking time and over 50 ms.
    pub fn shortfall(&self) -> Option<String> {
        let Self { taken_ms, thinking_ms, .. } = *self;
        (taken_ms > 50 && taken_ms > thinking_ms / 4).then(|| {
            format!(
                "other work took {taken_ms} ms of a program's {thinking_ms} ms of thinking time"
            )
        })
    }
}

/// A match's place in a tournament.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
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
pub enum Step {
    /// Chance acted: in Tsuro, a tile was drawn.
    Chance {
        /// What it did.
        outcome: Value,
    },
    /// A seat moved.
    Move {
        /// Who moved.
        seat: Seat,
        /// The move.
        #[serde(rename = "move")]
        choice: Value,
        /// How long the reply took; `None` for a move of a random opening.
        think_ms: Option<f64>,
        /// What the agent said of it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        info: Option<Box<MoveInfo>>,
    },
    /// Some seats forfeited at once.
    Faults {
        /// Who, and why.
        faults: Vec<Penalty>,
    },
    /// A seat came back on a new connection.
    Reconnect {
        /// Who came back.
        seat: Seat,
    },
}

/// One seat's fault.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Penalty {
    /// Whose it is.
    pub seat: Seat,
    /// Its kind.
    pub fault: Fault,
    /// The fault in words.
    pub detail: String,
}

/// A record that cannot be read, or is not true to the rules.
#[derive(Debug, thiserror::Error)]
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
    /// It does not have the turn that was asked for.
    #[error("{0}")]
    NoSuchTurn(String),
    /// This program lacks its game.
    #[error("this record is of the game {game:?}, which this program lacks (it has {}); use the program that recorded it", known.join(", "))]
    UnknownGame {
        /// The record's game.
        game: String,
        /// The games that this program has.
        known: Vec<&'static str>,
    },
    /// This program has another version of its game's rules.
    #[error(
        "this record is of version {recorded} of {game}, and this program has version {known}; use the program that recorded it"
    )]
    OtherVersion {
        /// The record's game.
        game: &'static str,
        /// The record's version.
        recorded: u32,
        /// This program's version.
        known: u32,
    },
}

impl Record {
    /// Puts each part of a seat's log with the move of its turn. A last turn may have ended in a fault instead.
    pub fn add_stderr(&mut self, seat: Seat, log: Vec<LogPart>) {
        let is_own_move = |&index: &usize| self.steps[index].think_ms_of(seat).is_some();
        let own_moves: Vec<usize> = (0..self.steps.len()).filter(is_own_move).collect();
        let fault = self.steps.iter().position(|step| {
            matches!(step, Step::Faults { faults } if faults.iter().any(|one| one.seat == seat))
        });
        let last = fault.or(self.steps.len().checked_sub(1));
        for LogPart { turn, text } in log {
            let step = turn.checked_sub(1).and_then(|index| own_moves.get(index).copied().or(last));
            self.stderr.push(Stderr { seat, step, text });
        }
    }

    /// Gives a seat another name, and removes all the words that may have come from its program.
    pub fn disguise(&mut self, seat: Seat, name: &str) {
        const LEFT_OUT: &str = "the details are left out";
        name.clone_into(&mut self.players[seat.index()]);
        let result = &mut self.results[seat.index()];
        name.clone_into(&mut result.name);
        result.detail = result.fault.map(|_| LEFT_OUT.to_owned());
        self.stderr.retain(|part| part.seat != seat);
        for step in &mut self.steps {
            if let Step::Move { seat: mover, info, .. } = step
                && *mover == seat
            {
                *info = None;
            }
            let Step::Faults { faults, .. } = step else { continue };
            for penalty in faults.iter_mut().filter(|penalty| penalty.seat == seat) {
                LEFT_OUT.clone_into(&mut penalty.detail);
            }
        }
    }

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

    /// The game that it was played by. It fails if `games` lacks that game, or has another version of it.
    pub fn game_type<'a>(&self, games: &'a Games) -> Result<&'a GameType, RecordError> {
        let game = games.get(&self.game).map_err(|_| RecordError::UnknownGame {
            game: self.game.clone(),
            known: games.names(),
        })?;
        if game.version != self.game_version {
            return Err(RecordError::OtherVersion {
                game: game.name,
                recorded: self.game_version,
                known: game.version,
            });
        }
        Ok(game)
    }
}

fn is_zero(number: &u64) -> bool {
    *number == 0
}

fn first_version() -> u32 {
    1
}

fn is_first_version(version: &u32) -> bool {
    *version == first_version()
}

#[test]
fn a_shortfall_is_over_a_quarter_and_over_50_ms() {
    for (taken_ms, thinking_ms, is_short) in
        [(50, 60, false), (51, 60, true), (250, 1000, false), (251, 1000, true), (0, 0, false)]
    {
        let usage = SeatUsage { taken_ms, thinking_ms, ..SeatUsage::default() };
        assert_eq!(usage.shortfall().is_some(), is_short, "{taken_ms} of {thinking_ms}");
    }
}
