//! A position with its game's types erased: the [`DynGame`] trait, and its implementation for any Rust game.

use std::sync::Arc;

use rand::Rng;
use rand::seq::{IndexedRandom, SliceRandom};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use crate::{Actor, Game, RuleError, Seat, Told};

/// An event as the protocol's `event` lines: one for all, and perhaps one for a single seat.
pub type EncodedEvent = Told<Arc<str>>;

/// How many characters of a reply that is no move are quoted.
const LONGEST_QUOTE: usize = 80;

/// Why an agent's move cannot be made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum MoveError {
    /// It does not have the shape of this game's moves.
    #[error("`{sent}` is not a move: a move in {game} is an object with an integer `{}`", keys.join("` and an integer `"))]
    Malformed {
        /// The start of what was sent.
        sent: String,
        /// The game's name.
        game: &'static str,
        /// The keys that a move has.
        keys: &'static [&'static str],
    },
    /// It has the shape, and the rules do not allow it.
    #[error(transparent)]
    Illegal(#[from] RuleError),
}

pub(crate) mod sealed {
    #[allow(unreachable_pub, reason = "other crates must not name it")]
    pub trait Sealed {}
}

/// A position of any [`Game`], with JSON in place of that game's types.
///
/// A [`GameType`](crate::GameType) makes one. To add a game, implement [`Game`] and not this.
/// A method with no more said of it is the one of that name in [`Game`].
pub trait DynGame: sealed::Sealed + Send + Sync {
    /// How many seats the match began with.
    fn seats(&self) -> usize;
    /// Who is to act.
    fn actor(&self) -> Actor;
    /// Whether `seat` has neither gone out nor forfeited.
    fn is_in(&self, seat: Seat) -> bool;
    /// A seat's place, from 1.
    fn rank(&self, seat: Seat) -> usize;
    /// A seat's share of the win, once the game is over.
    fn score(&self, seat: Seat) -> f64;
    /// What is fixed for the match.
    fn setup(&self) -> &RawValue;
    /// What `seat` may know.
    fn view(&self, seat: Seat) -> Value;
    /// What `seat` may do now.
    fn legal(&self, seat: Seat) -> Vec<Value>;
    /// The legal moves that are known to come to the same as this legal one.
    fn equivalents(&self, _seat: Seat, _choice: &Value) -> Vec<Value> {
        Vec::new()
    }
    /// Appends [`DynGame::view`] as text, without building a [`Value`].
    fn write_view(&self, seat: Seat, json: &mut Vec<u8>);
    /// Appends [`DynGame::legal`] as text, without building a [`Value`].
    fn write_legal(&self, seat: Seat, json: &mut Vec<u8>);
    /// A copy, as `clone` gives for a `Box<dyn DynGame>`.
    fn boxed_clone(&self) -> Box<dyn DynGame>;
    /// A position that looks the same to `seat`, whose turn it is, with what is hidden drawn at random.
    fn sample(&self, seat: Seat, rng: &mut dyn Rng) -> Box<dyn DynGame>;
    /// Checks an agent's move without making it, and gives it back with only the game's own keys.
    fn check(&self, seat: Seat, choice: Value) -> Result<Value, MoveError>;
    /// Makes a move if it is legal, and says what happened.
    fn play(&mut self, seat: Seat, choice: &Value) -> Result<Vec<EncodedEvent>, RuleError>;
    /// Lets chance do this, and says what happened.
    fn resolve(&mut self, chance: &Value) -> Result<Vec<EncodedEvent>, RuleError>;
    /// Puts these seats out together, each for its reason. Those already out get no event.
    fn forfeit(&mut self, seats: &[(Seat, String)]) -> Vec<EncodedEvent>;
    /// One of the things that chance can do now, drawn by their odds.
    fn random_chance(&self, rng: &mut dyn Rng) -> Option<Value>;
    /// One of the moves from which a random opening is drawn.
    fn random_opening(&self, rng: &mut dyn Rng) -> Option<Value>;
    /// One of the legal moves after which `seat` is still in; `None` if there is none.
    fn random_safe_move(&self, seat: Seat, rng: &mut dyn Rng) -> Option<Value>;
    /// The most moves that any one seat can still make, if that is known.
    fn most_moves_left(&self) -> Option<usize> {
        None
    }
    /// The tiles or cards that `seat` holds.
    fn held(&self, seat: Seat) -> Vec<usize>;
    /// The board as text, drawn from the public events so far.
    fn picture(&self) -> String;
    /// A move in words.
    fn describe_move(&self, choice: &Value) -> String;
    /// What chance did, worded to follow a seat's name.
    fn describe_chance(&self, chance: &Value) -> String;

    // The rest is for a game whose rules are a program.

    /// The step that the program must take before the match can continue.
    fn awaited(&self) -> Option<usize> {
        None
    }
    /// Takes in the snapshot that follows the awaited step, and says what happened.
    fn learn(&mut self, _snapshot: &Value) -> Result<Option<EncodedEvent>, RuleError> {
        Err(RuleError::new("this game takes no snapshot"))
    }
    /// The view of `seat`, whose turn it is, in other forms.
    fn forms(&self, _seat: Seat) -> Option<&Value> {
        None
    }
    /// Whether even the seat that is to move is a secret.
    fn hides_turns(&self) -> bool {
        false
    }
    /// Has the events from here on tell of hidden moves and draws too, for the replay of a finished match.
    fn reveal(&mut self) {}
}

impl Clone for Box<dyn DynGame> {
    fn clone(&self) -> Self {
        self.boxed_clone()
    }
}

/// A position of a Rust game.
#[derive(Clone)]
pub(crate) struct Erased<G: Game> {
    setup: Arc<G::Setup>,
    setup_json: Arc<RawValue>,
    state: G,
    /// The public events, from which the picture is drawn.
    history: Vec<G::Event>,
}

impl<G: Game> Erased<G> {
    pub(crate) fn boxed(setup: G::Setup, state: G) -> Box<dyn DynGame> {
        let setup_json = to_raw_value(&setup).expect("a setup has only string keys").into();
        Box::new(Self { setup: Arc::new(setup), setup_json, state, history: Vec::new() })
    }

    /// Adds an event to the history, and gives its lines.
    fn record(&mut self, told: Told<G::Event>) -> EncodedEvent {
        let public = event_line(&told.public);
        let private = told.private.map(|(seat, event)| (seat, event_line(&event)));
        self.history.push(told.public);
        Told { public, private }
    }
}

impl<G: Game> sealed::Sealed for Erased<G> {}

impl<G: Game> DynGame for Erased<G> {
    fn seats(&self) -> usize {
        self.state.seats()
    }

    fn actor(&self) -> Actor {
        self.state.actor()
    }

    fn is_in(&self, seat: Seat) -> bool {
        self.state.is_in(seat)
    }

    fn rank(&self, seat: Seat) -> usize {
        self.state.rank(seat)
    }

    fn score(&self, seat: Seat) -> f64 {
        self.state.score(seat)
    }

    fn setup(&self) -> &RawValue {
        &self.setup_json
    }

    fn view(&self, seat: Seat) -> Value {
        to_value(&self.state.view(seat))
    }

    fn legal(&self, seat: Seat) -> Vec<Value> {
        self.state.legal(seat).iter().map(to_value).collect()
    }

    fn equivalents(&self, seat: Seat, choice: &Value) -> Vec<Value> {
        let same = from_value(choice).map(|choice| self.state.equivalents(seat, choice));
        same.iter().flatten().map(to_value).collect()
    }

    fn write_view(&self, seat: Seat, json: &mut Vec<u8>) {
        self.state.write_view(seat, json);
    }

    fn write_legal(&self, seat: Seat, json: &mut Vec<u8>) {
        serde_json::to_writer(json, &self.state.legal(seat)).expect("a move has only string keys");
    }

    fn boxed_clone(&self) -> Box<dyn DynGame> {
        Box::new(self.clone())
    }

    fn sample(&self, seat: Seat, rng: &mut dyn Rng) -> Box<dyn DynGame> {
        let state = G::sample(&self.setup, &self.state.view(seat), seat, rng);
        Box::new(Self { state, ..self.clone() })
    }

    fn check(&self, seat: Seat, choice: Value) -> Result<Value, MoveError> {
        let is_integer = |key: &str| choice[key].as_f64().is_some_and(|n| n.fract() == 0.0);
        if !G::MOVE_KEYS.iter().all(|key| is_integer(key)) {
            // A starter sends what JSON cannot hold as text, in the words of its own language.
            let sent = choice.as_str().map_or_else(|| choice.to_string(), str::to_owned);
            let sent = sent.chars().take(LONGEST_QUOTE).collect();
            return Err(MoveError::Malformed { sent, game: G::NAME, keys: G::MOVE_KEYS });
        }
        let typed = G::Move::deserialize(&choice).map_err(|_| {
            let parts: Vec<String> =
                G::MOVE_KEYS.iter().map(|key| format!("{key} {}", choice[key])).collect();
            RuleError(format!("{} is out of range", parts.join(" ")))
        })?;
        self.state.clone().play(seat, typed)?;
        let is_bare = choice.as_object().is_some_and(|keys| keys.len() == G::MOVE_KEYS.len());
        Ok(if is_bare { choice } else { to_value(&typed) })
    }

    fn play(&mut self, seat: Seat, choice: &Value) -> Result<Vec<EncodedEvent>, RuleError> {
        let events = self.state.play(seat, from_value(choice)?)?;
        Ok(events.into_iter().map(|told| self.record(told)).collect())
    }

    fn resolve(&mut self, chance: &Value) -> Result<Vec<EncodedEvent>, RuleError> {
        let told = self.state.resolve(from_value(chance)?)?;
        Ok(vec![self.record(told)])
    }

    fn forfeit(&mut self, seats: &[(Seat, String)]) -> Vec<EncodedEvent> {
        let still_in: Vec<_> = seats.iter().filter(|(seat, _)| self.is_in(*seat)).collect();
        self.state.forfeit(&still_in.iter().map(|(seat, _)| *seat).collect::<Vec<_>>());
        let events = still_in.into_iter().map(|(seat, reason)| G::out_event(*seat, reason));
        events.map(|event| self.record(Told::openly(event))).collect()
    }

    fn random_chance(&self, rng: &mut dyn Rng) -> Option<Value> {
        self.state.chances().choose(rng).map(to_value)
    }

    fn random_opening(&self, rng: &mut dyn Rng) -> Option<Value> {
        self.state.openings().choose(rng).map(to_value)
    }

    fn random_safe_move(&self, seat: Seat, rng: &mut dyn Rng) -> Option<Value> {
        let mut legal = self.state.legal(seat);
        legal.shuffle(rng);
        let is_safe = |&&choice: &&G::Move| {
            let mut next = self.state.clone();
            next.apply(seat, choice);
            next.is_in(seat)
        };
        legal.iter().find(is_safe).map(to_value)
    }

    fn most_moves_left(&self) -> Option<usize> {
        self.state.most_moves_left()
    }

    fn held(&self, seat: Seat) -> Vec<usize> {
        self.state.held(seat)
    }

    fn picture(&self) -> String {
        G::picture(&self.setup, &self.history)
    }

    fn describe_move(&self, choice: &Value) -> String {
        G::Move::deserialize(choice).map_or_else(|_| choice.to_string(), |typed| typed.to_string())
    }

    fn describe_chance(&self, chance: &Value) -> String {
        G::Chance::deserialize(chance).map_or_else(|_| chance.to_string(), G::describe_chance)
    }
}

pub(crate) fn event_line(event: &impl Serialize) -> Arc<str> {
    #[derive(Serialize)]
    #[serde(tag = "type", rename = "event")]
    struct EventLine<E> {
        #[serde(flatten)]
        event: E,
    }
    serde_json::to_string(&EventLine { event }).expect("an event is a JSON object").into()
}

fn to_value(data: &impl Serialize) -> Value {
    serde_json::to_value(data).expect("a game's data has only string keys")
}

pub(crate) fn from_value<'a, T: Deserialize<'a>>(json: &'a Value) -> Result<T, RuleError> {
    T::deserialize(json).map_err(|error| RuleError(error.to_string()))
}
