//! The matches that a game asks `turnstone check` to play.

use crate::{ParamMap, Seat};

/// One match that `turnstone check` plays with the agent under test.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CheckCase {
    /// What the report calls it.
    pub name: String,
    /// The match's parameters. Those left out take their defaults.
    pub params: ParamMap,
    /// Where the agent sits.
    pub seat: Seat,
    /// How the match goes.
    pub kind: CheckKind,
}

/// How the match of a [`CheckCase`] goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CheckKind {
    /// It is played to its end. In the other kinds, the opponents leave after a few turns.
    WholeMatch,
    /// The agent plays a few turns, which is enough on a large board.
    FewTurns,
    /// It begins with a random opening.
    AfterOpening,
    /// On the agent's first turn, every legal move puts it out.
    EveryMoveFatal,
}

impl CheckCase {
    /// A case with the agent in the seat of this number.
    pub fn new(name: impl Into<String>, params: ParamMap, seat: usize, kind: CheckKind) -> Self {
        Self { name: name.into(), params, seat: Seat::new(seat), kind }
    }
}
