//! The key `positions` of a phase, which holds the questions and the answers of its test.

use std::sync::Arc;

use rand::SeedableRng;
use rand::rngs::StdRng;
use serde::{Deserialize, Serialize};
use turnstone_games::{Games, ParamError};
use turnstone_protocol::Terms;
use turnstone_protocol::positions::{MOST_POSITIONS, TestPosition};

use crate::toml_file::wrong_key;

/// The entrant that fills the other seats in a test position's match. It is never asked to move.
pub(crate) const BYSTANDER: &str = "test position";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "`positions` must be a file's name")]
pub enum Positions {
    /// Whoever reads the tournament's file puts this one's positions in its place.
    File(String),
    List(PositionList),
}

/// It is shared, so that a copy of a tournament's state stays cheap.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "Vec<TestPosition>", into = "Vec<TestPosition>")]
pub struct PositionList(Arc<[TestPosition]>);

impl From<Vec<TestPosition>> for PositionList {
    fn from(positions: Vec<TestPosition>) -> Self {
        Self(positions.into())
    }
}

impl From<PositionList> for Vec<TestPosition> {
    fn from(list: PositionList) -> Self {
        list.0.to_vec()
    }
}

impl Positions {
    /// It is empty until the file has been read.
    pub(crate) fn list(&self) -> &[TestPosition] {
        match self {
            Self::File(_) => &[],
            Self::List(list) => &list.0,
        }
    }

    /// A file is checked as it is read. So is a list whose game's rules are a program, which cannot be run here.
    pub(crate) fn check(&self, terms: &Terms, games: &Games) -> Result<(), ParamError> {
        let Self::List(PositionList(list)) = self else { return Ok(()) };
        if !(1..=MOST_POSITIONS).contains(&list.len()) {
            return wrong_key("positions", format!("a phase has 1 to {MOST_POSITIONS} positions"));
        }
        let game = games.get(&terms.game)?;
        for (number, position) in (1..).zip(list.iter()) {
            if position.seat.index() >= terms.seats() {
                return wrong_key(
                    "positions",
                    format!("position {number} is for a seat that the table lacks"),
                );
            }
            let first = match &position.setup {
                _ if game.program.is_some() => continue,
                Some(setup) => game.start_from(setup),
                None => game.start(&terms.params, &mut StdRng::seed_from_u64(0)),
            };
            if let Err(why) = first.and_then(|first| position.check(first, 0)) {
                return wrong_key("positions", format!("in position {number}: {why}"));
            }
        }
        Ok(())
    }
}
