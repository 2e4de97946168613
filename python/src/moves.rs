//! Moves as Python has them: named tuples of two integers, each made only once.

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyTuple};
use turnstone_games::tsuro::{self, TileId};
use turnstone_games::{Game, ttt};

/// A game's move, which is a pair of numbers.
pub(crate) trait PyMove: Copy {
    /// Its class in `turnstone_games.moves`.
    const CLASS: &str;

    fn numbers(self) -> [usize; 2];

    /// `None` if no game has such a move.
    fn from_numbers(numbers: [usize; 2]) -> Option<Self>;

    /// Where this move's Python object is kept.
    fn slot(self) -> &'static PyOnceLock<Py<PyAny>>;

    fn to_python(self, py: Python<'_>) -> PyResult<&Bound<'_, PyAny>> {
        let make = || {
            let class = py.import("turnstone_games.moves")?.getattr(Self::CLASS)?;
            let [first, second] = self.numbers();
            class.call1((first, second)).map(Bound::unbind)
        };
        Ok(self.slot().get_or_try_init(py, make)?.bind(py))
    }
}

/// A move, where PyO3 wants something that it can convert.
pub(crate) struct AsPython<M>(pub(crate) M);

impl<'py, M: PyMove> IntoPyObject<'py> for AsPython<M> {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        self.0.to_python(py).cloned()
    }
}

impl PyMove for tsuro::Move {
    const CLASS: &str = "Placement";

    fn numbers(self) -> [usize; 2] {
        [self.tile.index(), self.rotation.into()]
    }

    fn from_numbers([tile, rotation]: [usize; 2]) -> Option<Self> {
        Some(Self { tile: TileId(tile.try_into().ok()?), rotation: rotation.try_into().ok()? })
    }

    fn slot(self) -> &'static PyOnceLock<Py<PyAny>> {
        static SLOTS: [[PyOnceLock<Py<PyAny>>; 4]; 256] =
            [const { [const { PyOnceLock::new() }; 4] }; 256];
        &SLOTS[self.tile.index()][usize::from(self.rotation)]
    }
}

impl PyMove for ttt::Move {
    const CLASS: &str = "Cell";

    fn numbers(self) -> [usize; 2] {
        [self.row, self.col]
    }

    fn from_numbers([row, col]: [usize; 2]) -> Option<Self> {
        Some(Self { row, col })
    }

    fn slot(self) -> &'static PyOnceLock<Py<PyAny>> {
        const SIDE: usize = ttt::MAX_SIZE;
        static SLOTS: [[PyOnceLock<Py<PyAny>>; SIDE]; SIDE] =
            [const { [const { PyOnceLock::new() }; SIDE] }; SIDE];
        &SLOTS[self.row][self.col]
    }
}

/// Reads a move from any pair of integers, or from the protocol's dictionary.
pub(crate) fn from_python<G: Game<Move: PyMove>>(object: &Bound<'_, PyAny>) -> PyResult<G::Move> {
    let Some(numbers) = numbers_in(object, G::MOVE_KEYS) else {
        let keys = G::MOVE_KEYS.join(", ");
        let why = format!("a move in {} is two integers, ({keys}), not {object:?}", G::NAME);
        return Err(PyTypeError::new_err(why));
    };
    let [first, second] = numbers.map(|number| usize::try_from(number).ok());
    let choice = first.zip(second).and_then(|pair| G::Move::from_numbers(pair.into()));
    choice.ok_or_else(|| PyValueError::new_err(format!("{object:?} is out of range")))
}

fn numbers_in(object: &Bound<'_, PyAny>, keys: &[&str]) -> Option<[i64; 2]> {
    if let Ok(tuple) = object.cast::<PyTuple>() {
        let number = |index| tuple.get_borrowed_item(index).ok()?.extract().ok();
        return Some([number(0)?, number(1)?]).filter(|_| tuple.len() == 2);
    }
    if object.is_instance_of::<PyDict>() {
        let number = |key| object.get_item(key).ok()?.extract().ok();
        return Some([number(keys[0])?, number(keys[1])?]);
    }
    object.extract().ok()
}
