//! What a game's rules answer with: who is to act, what each seat is told, and what is not allowed.

use crate::{ParamError, Seat};

/// Who is to act.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Actor {
    /// One seat.
    Seat(Seat),
    /// Several seats at once, none of which sees the others' moves.
    Several(Vec<Seat>),
    /// Chance, as when a tile is to be drawn.
    Chance,
    /// Nobody: the game is over.
    Over,
}

impl Actor {
    /// The seats that are to move.
    pub fn seats(&self) -> &[Seat] {
        match self {
            Self::Seat(seat) => std::slice::from_ref(seat),
            Self::Several(seats) => seats,
            Self::Chance | Self::Over => &[],
        }
    }

    /// Fails unless `seat` is to move.
    pub fn check_turn(&self, seat: Seat) -> Result<(), RuleError> {
        if self.seats().contains(&seat) {
            Ok(())
        } else {
            Err(RuleError(format!("it is not seat {seat}'s turn")))
        }
    }
}

/// An event, as the table is told it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Told<E> {
    /// What anyone may know, spectators too.
    pub public: E,
    /// A seat that is told more, and what it is told instead.
    pub private: Option<(Seat, E)>,
}

impl<E> Told<E> {
    /// An event that hides nothing.
    pub fn openly(event: E) -> Self {
        Self { public: event, private: None }
    }

    /// An event of which `seat` is told `private`, and all others `public`.
    pub fn secretly(public: E, seat: Seat, private: E) -> Self {
        Self { public, private: Some((seat, private)) }
    }

    /// The event as `seat` is told it.
    pub fn seen_by(&self, seat: Seat) -> &E {
        match &self.private {
            Some((owner, event)) if *owner == seat => event,
            _ => &self.public,
        }
    }
}

/// A setup, a move or a draw that the rules do not allow.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct RuleError(pub(crate) String);

impl RuleError {
    /// An error with this message, which an agent's author will read.
    pub fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }
}

impl From<ParamError> for RuleError {
    fn from(error: ParamError) -> Self {
        Self(error.message)
    }
}
