//! The class `State`, and the functions that make one or read a view or a record.

use std::cell::Cell;

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};
use pythonize::{depythonize, pythonize};
use serde_json::Value;
use turnstone_games::tsuro::{TileId, View};
use turnstone_games::{Actor, Games, ParamMap, Seat, tsuro};
use turnstone_protocol::{Record, RecordedTurn, no_such};

use crate::position::{Encoded, Origin, Position, position, value_error};

/// A whole position, with every hand known. It deals by itself, unless it is told not to.
#[pyclass(module = "turnstone_games")]
pub(crate) struct State(pub(crate) Box<dyn Position>);

impl State {
    fn seat(&self, seat: i64) -> PyResult<Seat> {
        let last = self.0.seats() - 1;
        let index = usize::try_from(seat).ok().filter(|&index| index <= last);
        index
            .map(Seat::new)
            .ok_or_else(|| value_error(format!("the seats are 0 to {last}, so there is no {seat}")))
    }

    /// The seat that is given, or else the one to move.
    pub(crate) fn mover(&self, seat: Option<i64>) -> PyResult<Seat> {
        match seat {
            Some(seat) => self.seat(seat),
            None => self.0.to_move().ok_or_else(|| self.why_no_mover()),
        }
    }

    fn why_no_mover(&self) -> PyErr {
        value_error(if self.is_chance() {
            "a chance event comes next; pass one of `chances()` to `apply_chance` or `chance_child`"
        } else {
            "the game is over"
        })
    }

    fn moves<'py>(
        &self,
        py: Python<'py>,
        seat: Option<i64>,
        are_distinct: bool,
    ) -> PyResult<Bound<'py, PyList>> {
        match self.mover(seat) {
            Err(_) if seat.is_none() => Ok(PyList::empty(py)),
            seat => self.0.legal(py, seat?, are_distinct),
        }
    }

    fn for_each_seat<T>(&self, result: impl Fn(Seat) -> T) -> PyResult<Vec<T>> {
        if !self.is_over() {
            return Err(value_error("the game is not over"));
        }
        Ok(Seat::all(self.0.seats()).map(result).collect())
    }
}

#[pymethods]
impl State {
    /// The game's name.
    #[getter]
    fn game(&self) -> &'static str {
        self.0.game()
    }

    /// How many seats the game began with.
    #[getter]
    fn seats(&self) -> usize {
        self.0.seats()
    }

    /// What is fixed for the game, as the `setup` of a `start` has it.
    fn setup<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Ok(pythonize(py, &self.0.setup())?)
    }

    /// Whether the game has ended.
    fn is_over(&self) -> bool {
        self.0.actor() == Actor::Over
    }

    /// Whether chance acts next. That is so only after a move with `deal=False`.
    fn is_chance(&self) -> bool {
        self.0.actor() == Actor::Chance
    }

    /// The seat to move, or None at the end or if chance acts next. In the simultaneous game, one
    /// that has yet to choose.
    fn to_move(&self) -> Option<usize> {
        self.0.to_move().map(Seat::index)
    }

    /// Whether a seat has not gone out.
    fn is_in(&self, seat: i64) -> PyResult<bool> {
        Ok(self.0.is_in(self.seat(seat)?))
    }

    /// The legal moves of the seat to move, or of `seat`.
    #[pyo3(signature = (seat = None))]
    fn legal<'py>(&self, py: Python<'py>, seat: Option<i64>) -> PyResult<Bound<'py, PyList>> {
        self.moves(py, seat, false)
    }

    /// `legal`, less the moves that only repeat another, such as turns of a symmetric tile.
    #[pyo3(signature = (seat = None))]
    fn distinct<'py>(&self, py: Python<'py>, seat: Option<i64>) -> PyResult<Bound<'py, PyList>> {
        self.moves(py, seat, true)
    }

    /// Makes a move, and deals. An illegal one raises ValueError, and changes nothing.
    /// With `deal=False` no tile is drawn, and the caller chooses among `chances()`.
    #[pyo3(signature = (r#move, seat = None, *, deal = true))]
    fn apply(&mut self, r#move: &Bound<'_, PyAny>, seat: Option<i64>, deal: bool) -> PyResult<()> {
        self.0.apply(self.mover(seat)?, r#move)?;
        if deal {
            self.0.deal();
        }
        Ok(())
    }

    /// The state after a move. This one stays as it is.
    #[pyo3(signature = (r#move, seat = None, *, deal = true))]
    fn child(&self, r#move: &Bound<'_, PyAny>, seat: Option<i64>, deal: bool) -> PyResult<Self> {
        let mut child = self.copy();
        child.apply(r#move, seat, deal)?;
        Ok(child)
    }

    /// Each thing that chance can do now, with its probability. In Tsuro, that is the id of a tile
    /// in the pile. The list is empty unless chance acts next.
    fn chances<'py>(&self, py: Python<'py>) -> PyResult<Vec<(Bound<'py, PyAny>, f64)>> {
        let outcomes = self.0.chances(py)?;
        let probability = 1.0 / outcomes.len() as f64;
        Ok(outcomes.into_iter().map(|outcome| (outcome, probability)).collect())
    }

    /// Lets one outcome of `chances()` happen. Chance may then act again, for another seat.
    fn apply_chance(&mut self, outcome: i64) -> PyResult<()> {
        if !self.is_chance() {
            return Err(value_error(
                "no chance event comes next; one comes only after a move with `deal=False`, when \
                 a tile must be drawn",
            ));
        }
        self.0.apply_chance(outcome)
    }

    /// The state after one outcome of `chances()`. This one stays as it is.
    fn chance_child(&self, outcome: i64) -> PyResult<Self> {
        let mut child = self.copy();
        child.apply_chance(outcome)?;
        Ok(child)
    }

    /// Puts these seats out together.
    fn forfeit(&mut self, seats: Vec<i64>) -> PyResult<()> {
        let seats = seats.into_iter().map(|seat| self.seat(seat)).collect::<PyResult<Vec<_>>>()?;
        self.0.forfeit(&seats);
        Ok(())
    }

    /// What a seat may know, as the `view` of a `turn` has it.
    fn view<'py>(&self, py: Python<'py>, seat: i64) -> PyResult<Bound<'py, PyAny>> {
        self.0.view(py, self.seat(seat)?)
    }

    /// Each seat's share of the win, once the game is over.
    fn scores(&self) -> PyResult<Vec<f64>> {
        self.for_each_seat(|seat| self.0.score(seat))
    }

    /// Each seat's place from 1, once the game is over.
    fn ranks(&self) -> PyResult<Vec<usize>> {
        self.for_each_seat(|seat| self.0.rank(seat))
    }

    /// An exact copy, which will draw the same tiles.
    #[pyo3(name = "clone")]
    fn copy(&self) -> Self {
        Self(self.0.copy())
    }

    /// A state that looks the same to `seat`, with all that it cannot see drawn afresh.
    #[pyo3(signature = (seat, seed = None))]
    fn sample(&self, seat: i64, seed: Option<u64>) -> PyResult<Self> {
        Ok(Self(self.0.sample(self.seat(seat)?, seed.unwrap_or_else(rand::random))))
    }

    /// A 64-bit key, which is the same for equal positions however they were reached.
    fn hash(&self) -> u64 {
        self.0.hash()
    }

    /// The board, as an SVG document.
    fn svg(&self) -> String {
        self.0.svg()
    }

    fn _encode<'py>(&self, py: Python<'py>, seat: i64) -> PyResult<Encoded<'py>> {
        self.0.encode(py, self.seat(seat)?)
    }

    fn _action_count(&self) -> usize {
        self.0.action_count()
    }

    fn _repr_svg_(&self) -> String {
        self.svg()
    }

    fn __copy__(&self) -> Self {
        self.copy()
    }

    fn __deepcopy__(&self, _memo: &Bound<'_, PyAny>) -> Self {
        self.copy()
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.0.equals(other.0.as_ref())
    }

    fn __hash__(&self) -> u64 {
        self.hash()
    }

    fn __str__(&self) -> String {
        self.0.text()
    }

    fn __repr__(&self) -> String {
        let turn = match self.to_move() {
            Some(seat) => format!("seat {seat} to move"),
            None if self.is_chance() => "chance to act".to_owned(),
            None => "over".to_owned(),
        };
        format!("<State of {}, {turn}>", self.game())
    }
}

/// Reads keyword arguments as the parameters of `game`, which may also have those in `more`.
pub(crate) fn read_params(
    game: &str,
    keywords: &Bound<'_, PyDict>,
    more: &[&str],
) -> PyResult<ParamMap> {
    let mut params = ParamMap::default();

    let games = Games::built_in();
    let unknown = |_| value_error(no_such("game", game, games.names()));
    let own = games.get(game).map_err(unknown)?.params.iter().map(|param| param.key);
    let known = own.chain(["seats"]).chain(more.iter().copied());
    for (key, value) in keywords {
        let key: String = key.extract()?;
        if !known.clone().any(|known| known == key) {
            return Err(value_error(format!("in {game} {}", no_such("parameter", &key, known))));
        }
        if !value.is_none() {
            let not_whole =
                |_| value_error(format!("`{key}` must be a whole number, not {value:?}"));
            params.set(&key, value.extract().map_err(not_whole)?);
        }
    }
    Ok(params)
}

/// The arguments of a call to `new`, and what they came to.
struct Checked {
    game: String,
    keywords: Py<PyDict>,
    params: ParamMap,
}

thread_local! {
    /// A loop of playouts asks for the same game each time, and to check that costs as much as a move.
    static LAST_CHECKED: Cell<Option<Checked>> = const { Cell::new(None) };
}

fn check(game: &str, keywords: Bound<'_, PyDict>) -> PyResult<Checked> {
    let is_same =
        |last: &Checked| last.game == game && keywords.eq(&last.keywords).unwrap_or(false);
    if let Some(last) = LAST_CHECKED.take().filter(is_same) {
        return Ok(last);
    }
    let asked = read_params(game, &keywords, &[])?;
    let params = Games::built_in().complete(game, &asked).map_err(value_error)?;
    Ok(Checked { game: game.to_owned(), keywords: keywords.unbind(), params })
}

/// A new game, with any tiles dealt. `params` are the game's own, such as `size`, `seats` and `k`.
#[pyfunction]
#[pyo3(signature = (game, *, seed = None, **params))]
pub(crate) fn new(
    py: Python<'_>,
    game: &str,
    seed: Option<u64>,
    params: Option<Bound<'_, PyDict>>,
) -> PyResult<State> {
    let checked = check(game, params.unwrap_or_else(|| PyDict::new(py)))?;
    let state = position(game, Origin::Params(&checked.params), seed.unwrap_or_else(rand::random));
    LAST_CHECKED.set(Some(checked));
    state.map(State)
}

#[pyfunction]
pub(crate) fn sample_view(
    game: &str,
    setup: &Bound<'_, PyAny>,
    view: &Bound<'_, PyAny>,
    seat: u8,
    seed: Option<u64>,
) -> PyResult<State> {
    let setup: Value = depythonize(setup)?;
    let view: Value = depythonize(view)?;
    let origin = Origin::View { setup: &setup, view: &view, seat: Seat::new(seat.into()) };
    position(game, origin, seed.unwrap_or_else(rand::random)).map(State)
}

/// The name of every game.
#[pyfunction]
pub(crate) fn games() -> Vec<&'static str> {
    Games::built_in().names()
}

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
