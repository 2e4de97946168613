//! What the class `Record` needs of the rules.

use pyo3::prelude::*;
use turnstone_protocol::{Games, Record, RecordedTurn, Seat};

use crate::position::{Origin, position, value_error};
use crate::state::State;

/// Checks a record, and gives its last position.
#[pyfunction]
pub(crate) fn last_state(record: &str) -> PyResult<State> {
    let record = Record::parse(record).map_err(value_error)?;
    record.verify(&Games::built_in()).map_err(value_error)?;
    position(&record.game, Origin::Record(&record), 0).map(State)
}

/// The `start` and the `turn` of one of a record's turns.
#[pyfunction]
pub(crate) fn sent_lines(
    record: &str,
    number: usize,
    seat: Option<u8>,
) -> PyResult<(String, String)> {
    let lines = |turn: &RecordedTurn| {
        let sent = turn.sent_lines();
        (sent.start.to_string(), sent.turn.to_string())
    };
    let seat = seat.map(|seat| Seat::new(seat.into()));
    let record = Record::parse(record).map_err(value_error)?;
    record.read_turn(&Games::built_in(), number, seat, lines).map_err(value_error)
}
