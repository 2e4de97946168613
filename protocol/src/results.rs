//! How a match ended.

use std::fmt;

use serde::{Deserialize, Serialize};
use turnstone_games::Seat;

use crate::printable;

/// Why a seat forfeited.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Fault {
    /// `ready` did not come in time.
    InitTimeout,
    /// `move` did not come in time.
    TurnTimeout,
    /// The move was not legal.
    IllegalMove,
    /// The connection was lost, and did not come back in time.
    Disconnected,
    /// The agent sent `leave`.
    Left,
    /// A fault from a later release.
    #[serde(other)]
    Other,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// How a match ended for one seat.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// It is first, alone.
    Win,
    /// It is not first.
    Lose,
    /// It shares first place.
    Draw,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// One seat's line in the results.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct SeatResult {
    /// Whose it is.
    pub seat: Seat,
    /// Who sat there.
    pub name: String,
    /// Its place, by who stayed in longest: 1, 1, 3.
    pub rank: usize,
    /// Its share of the win.
    pub score: f64,
    /// Why it forfeited, if it did.
    pub fault: Option<Fault>,
    /// The fault in words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

impl fmt::Display for SeatResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { seat, name, rank, score, .. } = self;
        write!(f, "rank {rank}  score {score:.2}  seat {seat}  {}", printable(name))?;
        match self.fault {
            Some(fault) => write!(
                f,
                "  ({fault}: {})",
                printable(self.detail.as_deref().unwrap_or("no detail"))
            ),
            None => Ok(()),
        }
    }
}

/// The end of a match, as one seat is told it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct End {
    /// The match's id.
    #[serde(rename = "match")]
    pub match_id: String,
    /// How it ended for this seat.
    pub outcome: Outcome,
    /// The seats that share first place without a fault.
    pub winners: Vec<Seat>,
    /// A line for each seat, in seat order.
    pub results: Vec<SeatResult>,
    /// Where the match can be watched, if the server has such a page.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replay: Option<String>,
    /// Whether the server broke, so that the match has no result.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub void: bool,
}

impl End {
    /// The end of a match that the server could not finish. Nobody wins, and nobody is at fault.
    pub fn void(match_id: &str, players: &[String]) -> Self {
        let unplaced = |(seat, name): (Seat, &String)| SeatResult {
            seat,
            name: name.clone(),
            rank: 1,
            score: 0.0,
            fault: None,
            detail: None,
        };
        Self {
            match_id: match_id.to_owned(),
            outcome: Outcome::Draw,
            winners: Vec::new(),
            results: Seat::all(players.len()).zip(players).map(unplaced).collect(),
            replay: None,
            void: true,
        }
    }
}
