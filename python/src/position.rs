//! A game's own state behind one interface. Unlike `DynGame` it uses no JSON, since a search calls it
//! millions of times, and it has its own random numbers to deal with.

use std::any::Any;
use std::hash::{DefaultHasher, Hasher};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyDict, PyList};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus as Dealer;
use serde::Deserialize;
use serde_json::{Value, json};
use turnstone_games::tsuro::Tsuro;
use turnstone_games::ttt::{Simultaneous, Ttt};
use turnstone_games::{Actor, Game, Games, ParamMap, Seat};
use turnstone_protocol::{Record, Step};

use crate::encoding::PyGame;
use crate::moves::{AsPython, PyMove, from_python};

pub(crate) fn value_error(why: impl ToString) -> PyErr {
    PyValueError::new_err(why.to_string())
}

/// An observation's shape, its numbers, and the legal moves by their actions.
pub(crate) type Encoded<'py> = (Vec<usize>, Bound<'py, PyByteArray>, Bound<'py, PyDict>);

pub(crate) trait Position: Any + Send + Sync {
    fn game(&self) -> &'static str;
    fn seats(&self) -> usize;
    fn actor(&self) -> Actor;
    /// The seat that is asked next.
    fn to_move(&self) -> Option<Seat>;
    fn is_in(&self, seat: Seat) -> bool;
    fn score(&self, seat: Seat) -> f64;
    fn rank(&self, seat: Seat) -> usize;
    fn setup(&self) -> Value;
    fn view<'py>(&self, py: Python<'py>, seat: Seat) -> PyResult<Bound<'py, PyAny>>;
    fn legal<'py>(
        &self,
        py: Python<'py>,
        seat: Seat,
        are_distinct: bool,
    ) -> PyResult<Bound<'py, PyList>>;
    /// The `view` and `legal` of a `turn`.
    fn turn(&self, seat: Seat) -> [Value; 2];
    /// Makes a move if it is legal. Chance may then be to act.
    fn apply(&mut self, seat: Seat, choice: &Bound<'_, PyAny>) -> PyResult<()>;
    /// Lets chance act at random until a seat is to move, or the game is over.
    fn deal(&mut self);
    /// The equally likely outcomes, if chance is to act.
    fn chances<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>>;
    fn apply_chance(&mut self, outcome: i64) -> PyResult<()>;
    fn forfeit(&mut self, seats: &[Seat]);
    fn move_to_json(&self, choice: &Bound<'_, PyAny>) -> PyResult<Value>;
    fn move_from_json<'py>(&self, py: Python<'py>, choice: &Value) -> PyResult<Bound<'py, PyAny>>;
    fn copy(&self) -> Box<dyn Position>;
    fn sample(&self, seat: Seat, seed: u64) -> Box<dyn Position>;
    fn hash(&self) -> u64;
    fn equals(&self, other: &dyn Position) -> bool;
    fn text(&self) -> String;
    fn svg(&self) -> String;
    fn encode<'py>(&self, py: Python<'py>, seat: Seat) -> PyResult<Encoded<'py>>;
    fn action_count(&self) -> usize;
}

/// What a position is made from.
pub(crate) enum Origin<'a> {
    /// A new game, with parameters that the game has completed.
    Params(&'a ParamMap),
    /// What a seat was sent on its turn.
    View { setup: &'a Value, view: &'a Value, seat: Seat },
    /// The end of a record that has been verified.
    Record(&'a Record),
}

pub(crate) fn position(game: &str, origin: Origin<'_>, seed: u64) -> PyResult<Box<dyn Position>> {
    match game {
        Tsuro::NAME => Typed::<Tsuro>::boxed(origin, seed),
        Ttt::NAME => Typed::<Ttt>::boxed(origin, seed),
        Simultaneous::NAME => Typed::<Simultaneous>::boxed(origin, seed),
        _ => Err(value_error(turnstone_protocol::no_such("game", game, Games::built_in().names()))),
    }
}

#[derive(Clone)]
struct Typed<G: Game> {
    setup: Arc<G::Setup>,
    state: G,
    dealer: Dealer,
    /// Where several seats choose at once, this one is asked first. It is the seat whose view gave the position.
    first: Option<Seat>,
}

impl<G: PyGame> Typed<G> {
    fn boxed(origin: Origin<'_>, seed: u64) -> PyResult<Box<dyn Position>> {
        let mut dealer = Dealer::seed_from_u64(seed);
        let setup = match origin {
            Origin::Params(params) => G::set_up(params, &mut dealer),
            Origin::View { setup, .. } | Origin::Record(Record { setup, .. }) => {
                G::Setup::deserialize(setup)
                    .map_err(|why| value_error(format!("in the setup: {why}")))?
            }
        };
        let state = G::new(&setup).map_err(value_error)?;
        let mut typed = Box::new(Self { setup: Arc::new(setup), state, dealer, first: None });
        match origin {
            Origin::Params(_) => typed.deal(),
            Origin::View { view, seat, .. } => typed.fit(view, seat)?,
            Origin::Record(record) => typed.replay(record).map_err(value_error)?,
        }
        Ok(typed)
    }

    /// Becomes a position that has this view.
    fn fit(&mut self, view: &Value, seat: Seat) -> PyResult<()> {
        let view =
            G::View::deserialize(view).map_err(|why| value_error(format!("in the view: {why}")))?;
        self.first = Some(seat);
        // `Game::sample` may panic, or go wrong, on a view that is from another match.
        let fits = catch_unwind(AssertUnwindSafe(|| {
            let size = |view: &G::View| G::observe(&self.setup, view, seat).1.len();
            let has_its_size = size(&view) == size(&self.state.view(seat));
            self.state = G::sample(&self.setup, &view, seat, &mut self.dealer);
            has_its_size
                && self.state.view(seat) == view
                && self.state.actor().seats().contains(&seat)
        }));
        match fits {
            Ok(true) => Ok(()),
            _ => Err(value_error(format!(
                "this `turn` is not one of seat {seat} in the match of this `start`"
            ))),
        }
    }

    fn replay(&mut self, record: &Record) -> Result<(), Box<dyn std::error::Error>> {
        for step in &record.steps {
            match step {
                Step::Chance { outcome, .. } => {
                    drop(self.state.resolve(G::Chance::deserialize(outcome)?)?)
                }
                Step::Move { seat, choice, .. } => {
                    self.state.apply(*seat, G::Move::deserialize(choice)?)
                }
                Step::Faults { faults, .. } => {
                    self.state.forfeit(&faults.iter().map(|fault| fault.seat).collect::<Vec<_>>());
                }
                _ => {}
            }
        }
        Ok(())
    }
}

impl<G: PyGame> Position for Typed<G> {
    fn game(&self) -> &'static str {
        G::NAME
    }

    fn seats(&self) -> usize {
        self.state.seats()
    }

    fn actor(&self) -> Actor {
        self.state.actor()
    }

    fn to_move(&self) -> Option<Seat> {
        let actor = self.state.actor();
        self.first.filter(|seat| actor.seats().contains(seat)).or(actor.seats().first().copied())
    }

    fn is_in(&self, seat: Seat) -> bool {
        self.state.is_in(seat)
    }

    fn score(&self, seat: Seat) -> f64 {
        self.state.score(seat)
    }

    fn rank(&self, seat: Seat) -> usize {
        self.state.rank(seat)
    }

    fn setup(&self) -> Value {
        json!(*self.setup)
    }

    fn view<'py>(&self, py: Python<'py>, seat: Seat) -> PyResult<Bound<'py, PyAny>> {
        // By way of JSON's own values, so that an array is a list, as it is from `json.loads`.
        Ok(pythonize::pythonize(py, &json!(self.state.view(seat)))?)
    }

    fn legal<'py>(
        &self,
        py: Python<'py>,
        seat: Seat,
        are_distinct: bool,
    ) -> PyResult<Bound<'py, PyList>> {
        let moves = if are_distinct { self.state.distinct(seat) } else { self.state.legal(seat) };
        PyList::new(py, moves.into_iter().map(AsPython))
    }

    fn turn(&self, seat: Seat) -> [Value; 2] {
        [json!(self.state.view(seat)), json!(self.state.legal(seat))]
    }

    fn apply(&mut self, seat: Seat, choice: &Bound<'_, PyAny>) -> PyResult<()> {
        let choice = from_python::<G>(choice)?;
        if self.state.is_legal(seat, choice) {
            self.state.apply(seat, choice);
        } else {
            // This is slower, and says what is wrong.
            self.state.play(seat, choice).map_err(value_error)?;
        }
        Ok(())
    }

    fn deal(&mut self) {
        self.state.apply_chances(&mut self.dealer);
    }

    fn chances<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        self.state.chances().iter().map(|outcome| Ok(pythonize::pythonize(py, outcome)?)).collect()
    }

    fn apply_chance(&mut self, outcome: i64) -> PyResult<()> {
        let outcome = G::Chance::deserialize(Value::from(outcome))
            .map_err(|_| value_error(format!("{outcome} is not one of `chances()`")))?;
        self.state.resolve(outcome).map(drop).map_err(value_error)
    }

    fn forfeit(&mut self, seats: &[Seat]) {
        self.state.forfeit(seats);
        self.deal();
    }

    fn move_to_json(&self, choice: &Bound<'_, PyAny>) -> PyResult<Value> {
        Ok(json!(from_python::<G>(choice)?))
    }

    fn move_from_json<'py>(&self, py: Python<'py>, choice: &Value) -> PyResult<Bound<'py, PyAny>> {
        G::Move::deserialize(choice).map_err(value_error)?.to_python(py).cloned()
    }

    fn copy(&self) -> Box<dyn Position> {
        Box::new(self.clone())
    }

    fn sample(&self, seat: Seat, seed: u64) -> Box<dyn Position> {
        let mut dealer = Dealer::seed_from_u64(seed);
        let state = self.state.resample(&self.setup, seat, &mut dealer);
        Box::new(Self { setup: Arc::clone(&self.setup), state, dealer, first: self.first })
    }

    fn hash(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.state.hash(&mut hasher);
        hasher.finish()
    }

    fn equals(&self, other: &dyn Position) -> bool {
        (other as &dyn Any).downcast_ref::<Self>().is_some_and(|other| self.state == other.state)
    }

    fn text(&self) -> String {
        G::picture(&self.setup, &self.state.drawing_events(&self.setup))
    }

    fn svg(&self) -> String {
        svg(&*self.setup, &self.state)
    }

    fn encode<'py>(&self, py: Python<'py>, seat: Seat) -> PyResult<Encoded<'py>> {
        let view = self.state.view(seat);
        let (shape, numbers) = G::observe(&self.setup, &view, seat);
        let actions = PyDict::new(py);
        for choice in self.state.legal(seat) {
            actions.set_item(G::action(&view, choice), choice.to_python(py)?)?;
        }
        Ok((shape, PyByteArray::new(py, &numbers), actions))
    }

    fn action_count(&self) -> usize {
        G::action_count(&self.setup)
    }
}

pub(crate) fn svg<G: Game>(setup: &G::Setup, game: &G) -> String {
    let mut renderer = G::renderer(setup);
    let board = renderer.empty_board();
    let events = game.drawing_events(setup);
    let layers: String =
        events.iter().filter_map(|event| Some(renderer.draw(event)?.svg)).collect();
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" class="turnstone" width="360" height="360" viewBox="{}"><style>{}</style>{}{layers}{}</svg>"#,
        board.view_box,
        include_str!("picture.css"),
        board.under,
        renderer.over_now(),
    )
}
