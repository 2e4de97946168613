//! The trait that a game implements.

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::ops::RangeInclusive;

use rand::Rng;
use rand::seq::IndexedRandom;
#[cfg(feature = "schema")]
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::svg::SvgRenderer;
use crate::{Actor, Param, ParamError, ParamMap, RuleError, Seat, Told};

/// Plain data that can be sent to an agent or kept in a record.
pub trait Wire:
    Clone + Debug + PartialEq + Serialize + DeserializeOwned + Send + Sync + 'static
{
}

impl<T> Wire for T where
    T: Clone + Debug + PartialEq + Serialize + DeserializeOwned + Send + Sync + 'static
{
}

/// A game: its rules, implemented by its full state, and how it is shown.
///
/// A state holds hidden things, so it cannot be serialized: a seat is given a [`Game::View`].
/// To search, make a state with [`Game::sample`], then clone it and [`Game::apply`] moves.
/// States that are the same position are equal and hash alike, whatever moves led to them, so a
/// state can be the key of a transposition table.
///
/// `docs/contributors/guides/add-a-rust-game.md` in the repository walks through an implementation. Whatever a later release
/// adds to this trait has a default.
pub trait Game: Clone + Debug + Eq + Hash + Send + Sync + 'static {
    /// The game's name on the wire and on the command line: small letters, digits and `-`.
    const NAME: &'static str;
    /// The game's name on the pages.
    const TITLE: &'static str = Self::NAME;
    /// The version of the rules, which each record names. Raise it when old records would no longer replay.
    const VERSION: u32 = 1;
    /// How many can play, within 2 to 8. A match or a lobby has the fewest by default.
    const SEATS: RangeInclusive<usize> = 2..=2;
    /// What else can be chosen for a match.
    const PARAMS: &'static [Param] = &[];
    /// The keys of a move on the wire. Each holds an integer.
    const MOVE_KEYS: &'static [&'static str];
    /// Whether a match can begin with random moves, drawn from [`Game::openings`].
    const HAS_OPENINGS: bool = false;
    /// The JavaScript module with which a person picks a move in the browser.
    /// With none, the page shows a button for each legal move.
    const MOVE_PICKER: Option<&'static str> = None;

    /// What is fixed for a match, and known to all.
    type Setup: Wire;
    /// What one seat may know of a position.
    type View: Wire;
    /// What a seat can do.
    type Move: Wire + Copy + Eq + Hash + Display;
    /// What chance can do.
    type Chance: Wire + Copy + Eq;
    /// Something that happened, as one seat is told it. It is a JSON object with a `kind`.
    type Event: Wire;

    /// Checks the parameters that are asked for, and fills in the defaults.
    /// Override it where one parameter depends on another.
    fn complete_params(asked: &ParamMap) -> Result<ParamMap, ParamError> {
        asked.filled(Self::NAME, Self::SEATS, Self::PARAMS)
    }

    /// Sets up a match. `params` are from [`Game::complete_params`], so they have `seats` too.
    /// Everyone is told the setup, so draw nothing secret from `rng`: deal by [`Game::chances`].
    fn set_up(params: &ParamMap, rng: &mut dyn Rng) -> Self::Setup;

    /// The position before anything is dealt or played. The setup may come from a file, so check it.
    fn new(setup: &Self::Setup) -> Result<Self, RuleError>;

    /// A random full state that fits what `seat` sees on its turn.
    ///
    /// # Panics
    /// If `view` is not from a match with this `setup`.
    fn sample(setup: &Self::Setup, view: &Self::View, seat: Seat, rng: &mut dyn Rng) -> Self;

    /// This position with all that `seat` cannot see drawn afresh. The default holds only on that
    /// seat's turn; the built-in games' hold at any time.
    fn resample(&self, setup: &Self::Setup, seat: Seat, rng: &mut dyn Rng) -> Self {
        Self::sample(setup, &self.view(seat), seat, rng)
    }

    /// Public events that draw this position, though they may not be those that led to it.
    fn drawing_events(&self, _setup: &Self::Setup) -> Vec<Self::Event> {
        Vec::new()
    }

    /// How many seats the match began with.
    fn seats(&self) -> usize;

    /// Who is to act.
    fn actor(&self) -> Actor;

    /// What `seat` may do now; nothing if it is not to act.
    fn legal(&self, seat: Seat) -> Vec<Self::Move>;

    /// [`Game::legal`], less the moves that only repeat another, such as turns of a symmetric tile.
    fn distinct(&self, seat: Seat) -> Vec<Self::Move> {
        self.legal(seat)
    }

    /// The most moves that any one seat can still make, if that is known. The referee divides a
    /// clock for the whole game by it.
    fn most_moves_left(&self) -> Option<usize> {
        None
    }

    /// The legal moves that come to the same as `choice`, with `choice` itself. A test position counts
    /// all of them as right if it counts one.
    fn equivalents(&self, _seat: Seat, choice: Self::Move) -> Vec<Self::Move> {
        vec![choice]
    }

    /// The moves from which a random opening is drawn.
    fn openings(&self) -> Vec<Self::Move> {
        Vec::new()
    }

    /// Reads one line of a file of openings. The moves need not be legal.
    fn read_opening(_line: &str) -> Result<Vec<Self::Move>, RuleError> {
        Err(RuleError(format!("{} has no notation for openings", Self::NAME)))
    }

    /// Makes a move if it is legal, and says what happened.
    fn play(&mut self, seat: Seat, choice: Self::Move)
    -> Result<Vec<Told<Self::Event>>, RuleError>;

    /// Makes a legal move, for search. The built-in games do it without checking or allocating.
    ///
    /// # Panics
    /// It may, if the move is not legal.
    fn apply(&mut self, seat: Seat, choice: Self::Move) {
        self.play(seat, choice).expect("the move is legal");
    }

    /// Whether `choice` is one of [`Game::legal`]. The built-in games tell without allocating.
    fn is_legal(&self, seat: Seat, choice: Self::Move) -> bool {
        self.legal(seat).contains(&choice)
    }

    /// Lets chance act at random until a seat is to move, or the game is over.
    fn apply_chances(&mut self, rng: &mut dyn Rng) {
        while let Some(&chance) = self.chances().choose(rng) {
            self.resolve(chance).expect("it is one of the chances");
        }
    }

    /// The equally likely things that chance can do now; nothing if it is not to act.
    fn chances(&self) -> Vec<Self::Chance> {
        Vec::new()
    }

    /// Lets one of [`Game::chances`] happen, and says what happened.
    fn resolve(&mut self, chance: Self::Chance) -> Result<Told<Self::Event>, RuleError> {
        Err(RuleError(format!("{} has no chance, so {chance:?} cannot happen", Self::NAME)))
    }

    /// Puts `seats` out together. Those already out stay as they are, as does a finished game.
    /// It may be called at any time, before the deal too, and for every seat at once.
    fn forfeit(&mut self, seats: &[Seat]);

    /// The event that says `seat` is out: `{"kind":"out","seat":SEAT,"reason":REASON}`.
    fn out_event(seat: Seat, reason: &str) -> Self::Event;

    /// Whether `seat` has neither been eliminated nor forfeited. A seat that is out is never to act,
    /// and is placed below those that are in, so one that has finished early and won must stay in.
    fn is_in(&self, seat: Seat) -> bool;

    /// A seat's place, from 1. Seats that tie share one, and the next is skipped: 1, 1, 3.
    fn rank(&self, seat: Seat) -> usize;

    /// A seat's share of the win, once the game is over: 1, 0, or a fraction in a tie.
    fn score(&self, seat: Seat) -> f64 {
        if self.rank(seat) > 1 {
            return 0.0;
        }
        1.0 / Seat::all(self.seats()).filter(|&other| self.rank(other) == 1).count() as f64
    }

    /// What `seat` may know.
    fn view(&self, seat: Seat) -> Self::View;

    /// Appends [`Game::view`] as JSON. It is most of what a server writes, so a game may have a quicker way.
    fn write_view(&self, seat: Seat, json: &mut Vec<u8>) {
        serde_json::to_writer(json, &self.view(seat)).expect("a view has only string keys");
    }

    /// The board after `history`, as text.
    fn picture(setup: &Self::Setup, history: &[Self::Event]) -> String;

    /// What draws a match for the server's pages.
    fn renderer(setup: &Self::Setup) -> Box<dyn SvgRenderer<Self::Event>>;

    /// The character or two that stand for `seat` beside its name.
    fn seat_label(seat: Seat) -> String {
        seat.to_string()
    }

    /// The tiles or cards that `seat` holds, for a replay to show. The [`SvgBoard`](crate::svg::SvgBoard)
    /// defines the picture of number `N`, 60 by 60, with the id `tile-N`.
    fn held(&self, _seat: Seat) -> Vec<usize> {
        Vec::new()
    }

    /// What chance did, worded to follow the name of the seat that was told of it in secret.
    fn describe_chance(chance: Self::Chance) -> String {
        format!("draws {chance:?}")
    }

    /// A match's parameters in a few words, for the list of lobbies.
    fn describe_params(params: &ParamMap) -> String {
        let seats = Param::seats(Self::SEATS);
        let each = Self::PARAMS.iter().chain([&seats]);
        each.map(|param| format!("{} {}", param.key, param.of(params)))
            .collect::<Vec<_>>()
            .join(", ")
    }

    /// The matches that `turnstone check` plays. By default, a whole one from each seat.
    fn check_cases() -> Vec<CheckCase> {
        CheckCase::whole_matches(Self::NAME, *Self::SEATS.start())
    }

    /// The JSON Schemas of the wire types, for `turnstone schema`. By default anything fits.
    #[cfg(feature = "schema")]
    fn schemas(_generator: &mut schemars::SchemaGenerator) -> crate::WireSchemas {
        crate::WireSchemas::default()
    }
}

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

    /// A whole match of `game` from each of its seats.
    pub(crate) fn whole_matches(game: &str, seats: usize) -> Vec<Self> {
        let whole_match = |seat| {
            let name = format!("{game}, a whole match in seat {seat}");
            Self::new(name, ParamMap::default(), seat, CheckKind::WholeMatch)
        };
        (0..seats).map(whole_match).collect()
    }
}

/// The JSON Schemas of one game's wire types. The default lets anything fit.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
#[cfg(feature = "schema")]
pub struct WireSchemas {
    /// The schema of `setup` in `start`.
    pub setup: Schema,
    /// The schema of `view` in `turn`.
    pub view: Schema,
    /// The schema of a move.
    pub choice: Schema,
    /// The schema of an `event`.
    pub event: Schema,
}

#[cfg(feature = "schema")]
impl WireSchemas {
    /// The schemas that these four types derive.
    pub fn of<Setup: JsonSchema, View: JsonSchema, Move: JsonSchema, Event: JsonSchema>(
        generator: &mut SchemaGenerator,
    ) -> Self {
        Self {
            setup: generator.subschema_for::<Setup>(),
            view: generator.subschema_for::<View>(),
            choice: generator.subschema_for::<Move>(),
            event: generator.subschema_for::<Event>(),
        }
    }
}
