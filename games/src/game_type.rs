//! A game as a value, so that the referee and everything above it is not generic.

use std::ops::RangeInclusive;
use std::sync::Arc;

use rand::Rng;
use serde_json::Value;

use crate::erased::{Erased, from_value};
use crate::picture::PICKER;
use crate::program::{self, Program};
use crate::svg::{SvgBoard, SvgLayer, SvgRenderer};
use crate::{CheckCase, DynGame, Game, Param, ParamError, ParamMap, RuleError, Seat};

type Position = Result<Box<dyn DynGame>, RuleError>;
type LineRenderer = Result<Box<dyn SvgRenderer<str>>, RuleError>;

/// One game as a value, for code that knows the game only by its name. It is made from a [`Game`],
/// whose constants are then its fields, or from a [`Program`].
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
    /// How many play unless a table says.
    pub usual_seats: usize,
    /// [`Game::PARAMS`].
    pub params: &'static [Param],
    /// [`Game::HAS_OPENINGS`].
    pub has_openings: bool,
    /// [`Game::MOVE_PICKER`].
    pub move_picker: Option<&'static str>,
    /// The rules, if they are a program.
    pub program: Option<Arc<Program>>,
    complete_params: fn(&Self, &ParamMap) -> Result<ParamMap, ParamError>,
    describe_params: fn(&ParamMap) -> String,
    seat_label: fn(Seat) -> String,
    check_cases: fn(&Self) -> Vec<CheckCase>,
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
            usual_seats: *G::SEATS.start(),
            params: G::PARAMS,
            has_openings: G::HAS_OPENINGS,
            move_picker: G::MOVE_PICKER,
            program: None,
            complete_params: |_, asked| G::complete_params(asked),
            describe_params: G::describe_params,
            seat_label: G::seat_label,
            check_cases: |_| G::check_cases(),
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

    /// The game whose rules are `program`. Like a Rust game's, its name and its parameters' keys are
    /// never freed, so make it once.
    pub fn of_program(name: &str, program: Program) -> Self {
        let name = &*name.to_owned().leak();
        let [fewest, most] = program.rules.description.seats;
        Self {
            name,
            title: name.split('@').next().unwrap_or(name).trim_end_matches(".py"),
            seats: fewest..=most,
            usual_seats: program.rules.description.usual_seats,
            params: program.params().leak(),
            program: Some(program.into()),
            ..Self::of_snapshots()
        }
    }

    /// Any game whose rules are a program, as far as its records need: it draws their snapshots.
    pub fn of_snapshots() -> Self {
        fn needs_program<T>() -> Result<T, RuleError> {
            Err(RuleError::new("only this game's own program can make a position"))
        }
        Self {
            name: "",
            title: "game",
            version: 1,
            seats: 2..=8,
            usual_seats: 2,
            params: &[],
            has_openings: true,
            move_picker: Some(PICKER),
            program: None,
            complete_params: |game, asked| asked.filled(game.name, game.seats.clone(), game.params),
            describe_params: |params| {
                let each =
                    params.keys().filter_map(|key| Some(format!("{key} {}", params.get(key)?)));
                each.collect::<Vec<_>>().join(", ")
            },
            seat_label: |seat| seat.to_string(),
            check_cases: |game| CheckCase::whole_matches(game.name, game.usual_seats),
            start: |_, _| needs_program(),
            start_from: |_| needs_program(),
            read_opening: |_| Err(RuleError::new("this game has no notation for openings")),
            sample: |_, _, _, _| needs_program(),
            picture: program::text_after,
            renderer: |setup| Ok(Box::new(program::Renderer::new(setup)?)),
            #[cfg(feature = "schema")]
            schemas: |_| crate::WireSchemas::default(),
        }
    }

    /// The same game, with each parameter held between the least and the greatest of its values in
    /// `tables`. Its default is its value in the first.
    #[must_use]
    pub fn limited_to(self, tables: &[&ParamMap]) -> Self {
        let limited = |param: &Param| {
            let values = tables.iter().map(|params| param.of(params));
            let range = values.clone().min()?..=values.clone().max()?;
            Some(Param::new(param.key, param.label, range, param.of(tables[0])))
        };
        let params =
            self.params.iter().map(|param| limited(param).unwrap_or_else(|| param.clone()));
        Self { params: params.collect::<Vec<_>>().leak(), ..self }
    }

    /// [`Game::complete_params`]. Keys that the game does not have are ignored.
    pub fn complete_params(&self, asked: &ParamMap) -> Result<ParamMap, ParamError> {
        (self.complete_params)(self, asked)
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
        (self.check_cases)(self)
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

    /// [`Game::picture`], from `event` lines. Lines of an unknown kind are ignored.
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

    fn over_now(&self) -> String {
        self.0.over_now()
    }
}

#[test]
fn a_still_picture_has_the_stones_as_the_events_have_left_them() {
    use rand::SeedableRng;

    let tsuro = GameType::of::<crate::tsuro::Tsuro>();
    let rng = &mut rand::rngs::StdRng::seed_from_u64(0);
    let game = tsuro.start(&ParamMap::default(), rng).unwrap();
    let mut renderer = tsuro.renderer(&serde_json::from_str(game.setup().get()).unwrap()).unwrap();
    renderer.draw(r#"{"kind": "out", "seat": 0, "reason": "off_board"}"#);
    assert!(!renderer.over_now().contains("stone s0") && renderer.over_now().contains("stone s1"));
}
