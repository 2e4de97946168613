//! A game whose rules are a program, such as a Python file.
//!
//! The program answers each step with a snapshot of the new position. A position here is only the
//! latest snapshot, so it needs no I/O. After a move or a draw it waits, until whoever drives the match
//! has asked the program and given it the answer. A record keeps the snapshots, and so replays with
//! no program. `docs/instructors/reference/python-games.md` in the repository has the lines that the program speaks.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use rand::Rng;
use rand::distr::Distribution;
use rand::distr::weighted::WeightedIndex;
use rand::seq::IndexedRandom;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use crate::erased::{event_line, sealed};
use crate::picture::{Canvas, Picture};
use crate::svg::{SvgBoard, SvgLayer, SvgRenderer};
use crate::{Actor, DynGame, EncodedEvent, MoveError, Param, ParamMap, RuleError, Seat, Told};

/// The script that imports a Python file of rules, and answers for it. A starter has it too.
pub const HOST: &str = include_str!("../python/host.py");

/// The greatest value of a program's parameter, unless its default is greater.
const MOST_FOR_A_PARAM: usize = 1_000_000;
/// A search with a budget of positions is taken to hang if it needs this long for each.
const SECONDS_FOR_A_NODE: f64 = 0.01;
/// The share of a budget of time that a search gets. The rest is for its answer to come back.
const SEARCH_SHARE: f64 = 0.85;
/// How many characters of a move are shown.
const MOVE_LENGTH: usize = 100;

/// The name of the game that a user means by `argument`, if that is the path of a rules file. It is the
/// file's name, which no Rust game can have, in characters that are safe in a URL and a command.
pub fn name_of_file(argument: &str) -> Option<String> {
    let file = argument.rsplit(['/', '\\']).next().filter(|file| file.ends_with(".py"))?;
    Some(file.replace(|c: char| !c.is_ascii_alphanumeric() && !"._".contains(c), "-"))
}

/// What a process of the rules is wanted for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// To keep a match's true state.
    Referee,
    /// To search for a built-in opponent, which may run at a lower priority.
    Search,
}

/// Starts the processes of one game's rules.
pub trait Launch: Debug + Send + Sync {
    /// A process that is the caller's alone until it is dropped. It may block.
    fn process(self: Arc<Self>, purpose: Purpose) -> Result<Box<dyn Process>, RuleError>;

    /// Gives later processes the libraries in these folders, which are a tournament's `tools`.
    fn use_tools(&self, folders: &[String]);
}

/// A running program of rules.
pub trait Process: Send {
    /// Sends a request, and blocks until its answer has come. The request has a `time_limit`, in seconds.
    fn ask(&mut self, request: &Value) -> Result<Value, RuleError>;
}

/// A program's files, as a tournament keeps them and sends them to its workers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredRules {
    /// The game's name, such as `rules.py@1a2b3c4d5e6f`. It ends in a hash of all the files, so that one
    /// server can have many games from files of one name.
    pub name: String,
    /// The `game` that the user wrote.
    pub path: String,
    /// The text of the rules file.
    pub text: String,
    /// The text of each file that it imports from beside it, by name.
    pub modules: BTreeMap<String, String>,
    /// It is kept so that the game can be listed and checked without being run.
    pub description: Description,
}

/// Makes programs from files, for `Games`.
pub trait Loader: Debug + Send + Sync {
    /// Reads and tries the rules that a user means by `game`, if any. A relative path begins at `folder`.
    fn read(
        &self,
        game: &str,
        folder: &Path,
        tools: &[String],
    ) -> Result<Option<StoredRules>, RuleError>;

    /// The games that [`Loader::read`] knows by name, with no file.
    fn stock_games(&self) -> Vec<&'static str>;

    /// The program of these files. Nothing is run or written until it is used.
    fn program(&self, rules: &StoredRules) -> Result<Program, RuleError>;
}

/// What a program says of its game.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Description {
    params: Vec<(String, usize)>,
    pub(crate) seats: [usize; 2],
    pub(crate) usual_seats: usize,
    is_hidden: bool,
    can_search: bool,
    time_limit: f64,
}

impl Description {
    /// Asks a program what its game is. This blocks.
    pub fn of(launch: Arc<dyn Launch>) -> Result<Self, RuleError> {
        read(
            &launch
                .process(Purpose::Referee)?
                .ask(&json!({"ask": "describe", "time_limit": 30}))?,
        )
    }
}

/// The rules of a game, as a program that can be run.
#[derive(Debug)]
pub struct Program {
    /// The SHA-256 of its file.
    pub hash: String,
    /// Its files, and what it says of its game.
    pub rules: StoredRules,
    launch: Arc<dyn Launch>,
}

impl Program {
    /// The program of `rules`, whose processes `launch` starts.
    pub fn new(
        hash: String,
        rules: StoredRules,
        launch: Arc<dyn Launch>,
    ) -> Result<Self, RuleError> {
        let Description { seats: [fewest, most], time_limit, .. } = rules.description;
        if fewest < 2 || most > 8 || !(0.01..=600.0).contains(&time_limit) {
            return Err(RuleError::new(
                "a game must have 2 to 8 seats, and a `time_limit` of 0.01 to 600 seconds",
            ));
        }
        Ok(Self { hash, rules, launch })
    }

    /// Whether an agent can make a state from what it is shown.
    pub fn can_search(&self) -> bool {
        self.rules.description.can_search
    }

    /// [`Launch::use_tools`].
    pub fn use_tools(&self, folders: &[String]) {
        self.launch.use_tools(folders);
    }

    pub(crate) fn params(&self) -> Vec<Param> {
        let param = |(key, default): &(String, usize)| {
            let key = key.clone().leak();
            Param::new(key, key, 0..=MOST_FOR_A_PARAM.max(*default), *default)
        };
        self.rules.description.params.iter().map(param).collect()
    }

    /// Has a process begin a match with these complete parameters. This blocks.
    pub fn begin(
        &self,
        params: &ParamMap,
        purpose: Purpose,
    ) -> Result<(Session, Beginning), RuleError> {
        let Description { is_hidden, time_limit, .. } = self.rules.description;
        let mut session =
            Session { process: Arc::clone(&self.launch).process(purpose)?, time_limit };
        let snapshot = session.ask(json!({"ask": "start", "params": params}), 0.0)?;
        let setup = json!(Setup {
            rules: self.hash.clone(),
            params: params.clone(),
            hidden: is_hidden,
            picture: snapshot["picture"].clone(),
        });
        Ok((session, Beginning { setup, snapshot }))
    }
}

/// How a match of a program's game begins.
#[derive(Clone, Debug)]
pub struct Beginning {
    /// What everyone is told in `start`.
    pub setup: Value,
    /// The first position.
    pub snapshot: Value,
}

/// One match, in a process of the rules. Each call blocks.
pub struct Session {
    process: Box<dyn Process>,
    time_limit: f64,
}

impl Session {
    /// Takes the step that [`DynGame::awaited`] names, and gives the snapshot for [`DynGame::learn`].
    pub fn apply(&mut self, index: usize) -> Result<Value, RuleError> {
        self.ask(json!({"ask": "apply", "index": index}), 0.0)
    }

    /// The snapshot that [`Session::apply`] would give. The match stays as it is.
    pub fn peek(&mut self, index: usize) -> Result<Value, RuleError> {
        self.ask(json!({"ask": "peek", "index": index}), 0.0)
    }

    /// Sends a request that needs a search, with its budget.
    pub fn search(
        &mut self,
        mut request: Value,
        nodes: Option<u64>,
        time: Option<Duration>,
    ) -> Result<Value, RuleError> {
        let seconds = time.map(|time| SEARCH_SHARE * time.as_secs_f64());
        (request["nodes"], request["seconds"]) = (nodes.into(), seconds.into());
        self.ask(request, seconds.unwrap_or(nodes.unwrap_or(0) as f64 * SECONDS_FOR_A_NODE))
    }

    /// Sends any request. It gets `more_seconds` on top of the game's own limit.
    fn ask(&mut self, mut request: Value, more_seconds: f64) -> Result<Value, RuleError> {
        request["time_limit"] = (self.time_limit + more_seconds).into();
        self.process.ask(&request)
    }
}

/// The `setup` of a program's game.
#[derive(Serialize, Deserialize)]
struct Setup {
    rules: String,
    params: ParamMap,
    /// Whether the seats have views, so that no move and no draw is told.
    hidden: bool,
    picture: Value,
}

/// One position. It has `to_move`, or `weights` if chance is to act, or `ranks` if the game is over.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Snapshot {
    to_move: Option<Seat>,
    /// The actions, or the outcomes of chance.
    legal: Vec<Value>,
    weights: Vec<f64>,
    ranks: Vec<usize>,
    /// What the seat that is to move may know, and the same in other forms.
    view: Value,
    forms: Option<Value>,
    /// What spectators see.
    picture: Value,
}

impl Snapshot {
    fn checked(json: &Value, seats: usize) -> Result<Self, RuleError> {
        let snapshot: Self = read(json)?;
        picture_of(&snapshot.picture)?;
        snapshot.forms.as_ref().map(|forms| picture_of(&forms["picture"])).transpose()?;
        let Self { to_move, legal, weights, ranks, .. } = &snapshot;
        let is_whole = match to_move {
            _ if !ranks.is_empty() => ranks.len() == seats,
            Some(seat) => seat.index() < seats && !legal.is_empty() && weights.is_empty(),
            None => weights.len() == legal.len() && WeightedIndex::new(weights).is_ok(),
        };
        let wrong = || {
            RuleError::new(
                "a position must have a seat with legal moves, a list of chances, or a rank for every seat",
            )
        };
        is_whole.then_some(snapshot).ok_or_else(wrong)
    }
}

/// The first position of a match.
pub fn first_position(setup: &Value, snapshot: &Value) -> Result<Box<dyn DynGame>, RuleError> {
    let Setup { params, hidden, picture, .. } = read(setup)?;
    picture_of(&picture)?;
    let seats = Param::seats(2..=8).check("a game", params.get("seats").unwrap_or(0))?;
    Ok(Box::new(Position {
        setup: to_raw_value(setup).expect("it is JSON").into(),
        is_hidden: hidden,
        snapshot: Snapshot::checked(snapshot, seats)?.into(),
        awaited: None,
        out_after: vec![None; seats],
    }))
}

#[derive(Clone)]
struct Position {
    setup: Arc<RawValue>,
    is_hidden: bool,
    snapshot: Arc<Snapshot>,
    /// The place in `legal` of the step that has been taken, and whose snapshot has yet to come.
    awaited: Option<usize>,
    /// For each seat that has forfeited, how many had done so before it.
    out_after: Vec<Option<usize>>,
}

impl Position {
    fn seats_in(&self) -> usize {
        self.out_after.iter().filter(|out| out.is_none()).count()
    }

    /// Lower is better.
    fn standing(&self, seat: Seat) -> (usize, Option<&usize>) {
        match self.out_after[seat.index()] {
            Some(earlier) => (self.seats() - earlier, None),
            None => (0, self.snapshot.ranks.get(seat.index())),
        }
    }

    fn is_to_move(&self, seat: Seat) -> bool {
        self.actor() == Actor::Seat(seat)
    }

    fn index_of(&self, choice: &Value) -> Result<usize, RuleError> {
        let index = self.snapshot.legal.iter().position(|legal| is_same(legal, choice));
        index.ok_or_else(|| RuleError(format!("{} is not a legal move", in_words(choice))))
    }

    /// What everyone is told of the step that leads to `next`.
    fn event(&self, index: usize, next: &Snapshot) -> Option<Event> {
        let (picture, step) = (next.picture.clone(), self.snapshot.legal[index].clone());
        Some(match self.snapshot.to_move {
            // Even the number of steps could give a secret away.
            _ if self.is_hidden && picture == self.snapshot.picture => return None,
            _ if self.is_hidden => Event::Position { picture },
            Some(seat) => Event::Move { seat, choice: step, by_host: !self.is_in(seat), picture },
            None => Event::Chance { outcome: step, picture },
        })
    }
}

impl sealed::Sealed for Position {}

impl DynGame for Position {
    fn seats(&self) -> usize {
        self.out_after.len()
    }

    /// The move of a seat that has forfeited is left to chance.
    fn actor(&self) -> Actor {
        match self.snapshot.to_move {
            _ if self.awaited.is_some() => Actor::Chance,
            _ if !self.snapshot.ranks.is_empty() || self.seats_in() < 2 => Actor::Over,
            Some(seat) if self.is_in(seat) => Actor::Seat(seat),
            _ => Actor::Chance,
        }
    }

    fn is_in(&self, seat: Seat) -> bool {
        self.out_after.get(seat.index()) == Some(&None)
    }

    fn rank(&self, seat: Seat) -> usize {
        let is_ahead = |&other: &Seat| self.standing(other) < self.standing(seat);
        1 + Seat::all(self.seats()).filter(is_ahead).count()
    }

    fn score(&self, seat: Seat) -> f64 {
        let winners = Seat::all(self.seats()).filter(|&other| self.rank(other) == 1).count();
        if self.rank(seat) == 1 { 1.0 / winners as f64 } else { 0.0 }
    }

    fn setup(&self) -> &RawValue {
        &self.setup
    }

    fn view(&self, seat: Seat) -> Value {
        if self.is_to_move(seat) { self.snapshot.view.clone() } else { Value::Null }
    }

    fn legal(&self, seat: Seat) -> Vec<Value> {
        if self.is_to_move(seat) { self.snapshot.legal.clone() } else { Vec::new() }
    }

    fn write_view(&self, seat: Seat, json: &mut Vec<u8>) {
        let view = self.is_to_move(seat).then_some(&self.snapshot.view);
        serde_json::to_writer(json, &view).expect("it is JSON");
    }

    fn write_legal(&self, seat: Seat, json: &mut Vec<u8>) {
        serde_json::to_writer(json, &self.legal(seat)).expect("it is JSON");
    }

    fn boxed_clone(&self) -> Box<dyn DynGame> {
        Box::new(self.clone())
    }

    /// A snapshot holds nothing that the seat which is to move cannot see.
    fn sample(&self, _: Seat, _: &mut dyn Rng) -> Box<dyn DynGame> {
        self.boxed_clone()
    }

    fn check(&self, seat: Seat, choice: Value) -> Result<Value, MoveError> {
        self.actor().check_turn(seat)?;
        Ok(self.snapshot.legal[self.index_of(&choice)?].clone())
    }

    fn play(&mut self, seat: Seat, choice: &Value) -> Result<Vec<EncodedEvent>, RuleError> {
        self.actor().check_turn(seat)?;
        self.awaited = Some(self.index_of(choice)?);
        Ok(Vec::new())
    }

    fn resolve(&mut self, chance: &Value) -> Result<Vec<EncodedEvent>, RuleError> {
        if self.actor() != Actor::Chance || self.awaited.is_some() {
            return Err(RuleError::new("no chance event is due"));
        }
        self.awaited = Some(self.index_of(chance)?);
        Ok(Vec::new())
    }

    fn forfeit(&mut self, seats: &[(Seat, String)]) -> Vec<EncodedEvent> {
        let (is_over, earlier) = (self.actor() == Actor::Over, self.seats() - self.seats_in());
        let mut events = Vec::new();
        for (seat, reason) in seats {
            if self.is_in(*seat) {
                self.out_after[seat.index()] = (!is_over).then_some(earlier);
                events.push(Event::Out { seat: *seat, reason: reason.clone() }.told());
            }
        }
        events
    }

    fn random_chance(&self, rng: &mut dyn Rng) -> Option<Value> {
        let Snapshot { legal, weights, .. } = &*self.snapshot;
        match WeightedIndex::new(weights) {
            _ if self.actor() != Actor::Chance || self.awaited.is_some() => None,
            Ok(weights) => Some(legal[weights.sample(rng)].clone()),
            Err(_) => legal.choose(rng).cloned(),
        }
    }

    fn random_opening(&self, rng: &mut dyn Rng) -> Option<Value> {
        self.random_safe_move(self.snapshot.to_move?, rng)
    }

    fn random_safe_move(&self, seat: Seat, rng: &mut dyn Rng) -> Option<Value> {
        self.legal(seat).choose(rng).cloned()
    }

    fn held(&self, _: Seat) -> Vec<usize> {
        Vec::new()
    }

    fn picture(&self) -> String {
        picture_of(&self.snapshot.picture).unwrap_or_default().to_string()
    }

    fn describe_move(&self, choice: &Value) -> String {
        in_words(choice)
    }

    fn describe_chance(&self, chance: &Value) -> String {
        match self.snapshot.to_move {
            Some(seat) => format!("the host plays {} for seat {seat}", in_words(chance)),
            None => format!("chance gives {}", in_words(chance)),
        }
    }

    fn awaited(&self) -> Option<usize> {
        self.awaited
    }

    fn learn(&mut self, snapshot: &Value) -> Result<Option<EncodedEvent>, RuleError> {
        let next = Snapshot::checked(snapshot, self.seats())?;
        let event = self.awaited.take().and_then(|index| self.event(index, &next));
        self.snapshot = next.into();
        Ok(event.map(|event| event.told()))
    }

    fn forms(&self, seat: Seat) -> Option<&Value> {
        self.snapshot.forms.as_ref().filter(|_| self.is_to_move(seat))
    }

    fn hides_turns(&self) -> bool {
        self.is_hidden
    }

    fn reveal(&mut self) {
        self.is_hidden = false;
    }
}

/// Each `picture` is of the position after the event.
#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Event {
    Move {
        seat: Seat,
        #[serde(rename = "move")]
        choice: Value,
        /// Whether the seat has forfeited, so that the move was drawn at random.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        by_host: bool,
        picture: Value,
    },
    Chance {
        outcome: Value,
        picture: Value,
    },
    /// In a hidden game, what spectators see has changed.
    Position {
        picture: Value,
    },
    Out {
        seat: Seat,
        reason: String,
    },
}

impl Event {
    fn told(&self) -> EncodedEvent {
        Told::openly(event_line(self))
    }
}

/// The picture of a snapshot. A string stands for that text.
pub fn picture_of(data: &Value) -> Result<Picture, RuleError> {
    data.as_str().map_or_else(|| Picture::parse(data), |text| Ok(Picture::of_text(text)))
}

/// The board after these `event` lines, as text.
pub(crate) fn text_after(setup: &Value, events: &[&str]) -> Result<String, RuleError> {
    let mut events =
        events.iter().rev().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let latest = events.find(|event| event.get("picture").is_some());
    Ok(picture_of(&latest.as_ref().unwrap_or(setup)["picture"])?.to_string())
}

pub(crate) struct Renderer {
    board: SvgBoard,
    canvas: Canvas,
}

impl Renderer {
    pub(crate) fn new(setup: &Value) -> Result<Self, RuleError> {
        let canvas = Canvas::new(&picture_of(&setup["picture"])?);
        Ok(Self { board: canvas.board(), canvas })
    }
}

impl SvgRenderer<str> for Renderer {
    fn empty_board(&self) -> SvgBoard {
        self.board.clone()
    }

    fn draw(&mut self, line: &str) -> Option<SvgLayer> {
        let (seat, caption, picture) = match serde_json::from_str(line).ok()? {
            Event::Out { seat, reason } => return Some(SvgLayer::forfeit(seat, &reason)),
            Event::Move { seat, choice, by_host, picture } => {
                let how = if by_host { "is out, so the host plays" } else { "plays" };
                (Some(seat), format!("{how} {}", in_words(&choice)), picture)
            }
            Event::Chance { outcome, picture } => {
                (None, format!("Chance gives {}", in_words(&outcome)), picture)
            }
            Event::Position { picture } => (None, "The table changes".to_owned(), picture),
        };
        let svg = self.canvas.draw(&picture_of(&picture).ok()?);
        Some(SvgLayer { seat, caption, svg, picture: None })
    }
}

fn read<'a, T: Deserialize<'a>>(json: &'a Value) -> Result<T, RuleError> {
    T::deserialize(json)
        .map_err(|why| RuleError(format!("the rules file gave an invalid answer: {why}")))
}

/// Equality in which 1 is 1.0, since many languages cannot send back a number as it was written.
fn is_same(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Number(one), Value::Number(other)) if one.is_f64() != other.is_f64() => {
            one.as_f64() == other.as_f64()
        }
        (Value::Array(one), Value::Array(other)) => {
            one.len() == other.len() && one.iter().zip(other).all(|(a, b)| is_same(a, b))
        }
        (Value::Object(one), Value::Object(other)) => {
            one.len() == other.len()
                && one.iter().all(|(key, a)| other.get(key).is_some_and(|b| is_same(a, b)))
        }
        _ => one == other,
    }
}

fn in_words(choice: &Value) -> String {
    let text = choice.to_string();
    match text.char_indices().nth(MOVE_LENGTH) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text,
    }
}
