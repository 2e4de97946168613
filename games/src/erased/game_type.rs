//! A game as a value.

use std::ops::RangeInclusive;

use rand::Rng;
use serde_json::Value;

use super::state::{DynGame, Erased, from_value};
use crate::svg::{SvgBoard, SvgLayer, SvgRenderer};
use crate::{CheckCase, Game, Param, ParamError, ParamMap, RuleError, Seat};

type Position = Result<Box<dyn DynGame>, RuleError>;
type LineRenderer = Result<Box<dyn SvgRenderer<str>>, RuleError>;

/// One [`Game`] as a value, for code that knows the game only by its name.
/// The fields are that game's constants.
#[derive(Clone, Debug)]
pub struct GameType {
    /// [`Game::NAME`].
    pub name: &'static str,
    /// [`Game::TITLE`].
    pub title: &'static str,
    /// [`Game::VERSION`].
    pub version: u32,
    /// [`Game::SEATS`].
    pub seats: RangeInclusive<usize>,
    /// [`Game::PARAMS`].
    pub params: &'static [Param],
    /// [`Game::HAS_OPENINGS`].
    pub has_openings: bool,
    /// [`Game::MOVE_PICKER`].
    pub move_picker: Option<&'static str>,
    complete_params: fn(&ParamMap) -> Result<ParamMap, ParamError>,
    describe_params: fn(&ParamMap) -> String,
    seat_label: fn(Seat) -> String,
    check_cases: fn() -> Vec<CheckCase>,
    start: fn(&ParamMap, &mut dyn Rng) -> Position,
    start_from: fn(&Value) -> Position,
    read_opening: fn(&str) -> Result<Vec<Value>, RuleError>,
    sample: fn(&Value, &Value, Seat, &mut dyn Rng) -> Position,
    picture: fn(&Value, &[&str]) -> Result<String, RuleError>,
    renderer: fn(&Value) -> LineRenderer,
    #[cfg(feature = "schema")]
    schemas: fn(&mut schemars::SchemaGenerator) -> crate::WireSchemas,
}

impl GameType {
    /// The value that stands for `G`.
    pub fn of<G: Game>() -> Self {
        const { assert!(2 <= *G::SEATS.start() && *G::SEATS.end() <= 8, "a game has 2 to 8 seats") };
        Self {
            name: G::NAME,
            title: G::TITLE,
            version: G::VERSION,
            seats: G::SEATS,
            params: G::PARAMS,
            has_openings: G::HAS_OPENINGS,
            move_picker: G::MOVE_PICKER,
            complete_params: G::complete_params,
            describe_params: G::describe_params,
            seat_label: G::seat_label,
            check_cases: G::check_cases,
            start: |params, rng| first_position::<G>(G::set_up(&G::complete_params(params)?, rng)),
            start_from: |setup| first_position::<G>(from_value(setup)?),
            read_opening: |line| {
                Ok(G::read_opening(line)?.iter().map(|choice| serde_json::json!(choice)).collect())
            },
            sample: |setup, view, seat, rng| {
                let setup = from_value(setup)?;
                let state = G::sample(&setup, &from_value(view)?, seat, rng);
                Ok(Erased::boxed(setup, state))
            },
            picture: |setup, lines| {
                let history: Vec<G::Event> =
                    lines.iter().filter_map(|line| serde_json::from_str(line).ok()).collect();
                Ok(G::picture(&from_value(setup)?, &history))
            },
            renderer: |setup| Ok(Box::new(FromLines::<G>(G::renderer(&from_value(setup)?)))),
            #[cfg(feature = "schema")]
            schemas: G::schemas,
        }
    }

    /// [`Game::complete_params`]. Keys that the game does not have are passed over.
    pub fn complete_params(&self, asked: &ParamMap) -> Result<ParamMap, ParamError> {
        (self.complete_params)(asked)
    }

    /// [`Game::describe_params`].
    pub fn describe_params(&self, params: &ParamMap) -> String {
        (self.describe_params)(params)
    }

    /// [`Game::seat_label`].
    pub fn seat_label(&self, seat: Seat) -> String {
        (self.seat_label)(seat)
    }

    /// [`Game::read_opening`].
    pub fn read_opening(&self, line: &str) -> Result<Vec<Value>, RuleError> {
        (self.read_opening)(line)
    }

    /// [`Game::check_cases`].
    pub fn check_cases(&self) -> Vec<CheckCase> {
        (self.check_cases)()
    }

    /// The first position of a match that is set up at random.
    pub fn start(&self, params: &ParamMap, rng: &mut dyn Rng) -> Position {
        (self.start)(params, rng)
    }

    /// The first position of a match with this setup, as a record or a `start` gives it.
    pub fn start_from(&self, setup: &Value) -> Position {
        (self.start_from)(setup)
    }

    /// [`Game::sample`], from the `setup` of a `start` and the `view` of a `turn`.
    /// The position has no history, so its picture shows only what is played from here.
    pub fn sample(&self, setup: &Value, view: &Value, seat: Seat, rng: &mut dyn Rng) -> Position {
        (self.sample)(setup, view, seat, rng)
    }

    /// [`Game::picture`], from `event` lines. Lines of an unknown kind are passed over.
    pub fn picture(&self, setup: &Value, events: &[&str]) -> Result<String, RuleError> {
        (self.picture)(setup, events)
    }

    /// [`Game::renderer`], for `event` lines.
    pub fn renderer(&self, setup: &Value) -> LineRenderer {
        (self.renderer)(setup)
    }

    /// [`Game::schemas`].
    #[cfg(feature = "schema")]
    pub fn schemas(&self, generator: &mut schemars::SchemaGenerator) -> crate::WireSchemas {
        (self.schemas)(generator)
    }
}

fn first_position<G: Game>(setup: G::Setup) -> Position {
    let state = G::new(&setup)?;
    Ok(Erased::boxed(setup, state))
}

/// A game's renderer that takes its events as lines of JSON.
struct FromLines<G: Game>(Box<dyn SvgRenderer<G::Event>>);

impl<G: Game> SvgRenderer<str> for FromLines<G> {
    fn empty_board(&self) -> SvgBoard {
        self.0.empty_board()
    }

    fn draw(&mut self, line: &str) -> Option<SvgLayer> {
        self.0.draw(&serde_json::from_str(line).ok()?)
    }
}
