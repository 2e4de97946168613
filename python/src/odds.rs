//! The chances of the Tsuro tiles that a seat cannot see.

use pyo3::prelude::*;
use turnstone_games::Seat;
use turnstone_games::tsuro::{self, TileId, View};

use crate::position::value_error;

fn read(view: &Bound<'_, PyAny>) -> PyResult<View> {
    pythonize::depythonize(view)
        .map_err(|why| value_error(format!("this is not a view of Tsuro: {why}")))
}

/// The chance that another seat holds a tile, to the seat whose view this is.
#[pyfunction]
pub(crate) fn hold_chance(view: &Bound<'_, PyAny>, opponent: u8, tile: u8) -> PyResult<f64> {
    let view = read(view)?;
    if usize::from(opponent) >= view.hand_sizes.len() {
        return Err(value_error(format!("there is no seat {opponent}")));
    }
    Ok(view.hold_chance(Seat::new(opponent.into()), TileId(tile)))
}

/// The chance that a tile is the next to be drawn.
#[pyfunction]
pub(crate) fn draw_chance(view: &Bound<'_, PyAny>, tile: u8) -> PyResult<f64> {
    Ok(read(view)?.draw_chance(TileId(tile)))
}

/// For `unseen` tiles sorted best first, the chance that each is the best in a random hand of `held`.
#[pyfunction]
pub(crate) fn best_of_hand(unseen: u8, held: u8) -> Vec<f64> {
    tsuro::best_of_hand(unseen.into(), held.into()).collect()
}
