//! A game with its type erased, so that the referee and everything above it is not generic.

use std::cell::OnceCell;

use rand::Rng;
use rand::seq::IndexedRandom;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};
use turnstone_games::{Actor, Game, Params, Seat, Told, Visitor, visit};

use crate::codec::{append, compose, encode};
use crate::{Code, Line, Mistake, Penalty};

/// An event as lines.
pub(crate) struct EncodedEvent {
    pub(crate) public: Line,
    private: Option<(Seat, Line)>,
}

impl EncodedEvent {
    /// The seat that is told more than the others.
    pub(crate) fn private_recipient(&self) -> Option<Seat> {
        self.private.as_ref().map(|(seat, _)| *seat)
    }

    pub(crate) fn seen_by(&self, seat: Seat) -> &Line {
        match &self.private {
            Some((owner, line)) if *owner == seat => line,
            _ => &self.public,
        }
    }
}

/// [`Game`] over JSON values.
pub(crate) trait AnyGame: Send {
    fn seats(&self) -> usize;
    fn actor(&self) -> Actor;
    fn is_in(&self, seat: Seat) -> bool;
    fn rank(&self, seat: Seat) -> usize;
    fn setup(&self) -> Value;
    fn raw_setup(&self) -> Box<RawValue>;
    /// A seat's `turn`. It is most of what a server writes, so it goes straight from the game's types to text.
    fn turn(&self, seat: Seat, id: u64, time_ms: u64, overtime_ms: u64) -> Line;
    /// Checks an agent's move without making it, and gives it back with only the game's own keys.
    fn check(&self, seat: Seat, choice: Value) -> Result<Value, Mistake>;
    fn play(&mut self, seat: Seat, choice: &Value) -> Result<Vec<EncodedEvent>, String>;
    /// The dealer: one of the things that chance can do now, each as likely as any other.
    fn deal(&self, rng: &mut dyn Rng) -> Option<Value>;
    fn resolve(&mut self, chance: &Value) -> Result<EncodedEvent, String>;
    fn opening(&self, rng: &mut dyn Rng) -> Option<Value>;
    fn forfeit(&mut self, penalties: &[Penalty]) -> Vec<EncodedEvent>;
    fn picture(&self) -> String;
    /// A move in words.
    fn describe(&self, choice: &Value) -> String;
}

/// Where a game's setup comes from.
pub(crate) enum SetupSource<'a> {
    Random(Params, &'a mut dyn Rng),
    Recorded(&'a Value),
}

pub(crate) fn open(game: &str, source: SetupSource<'_>) -> Result<Box<dyn AnyGame>, String> {
    visit(game, source).map_err(text)?
}

impl Visitor for SetupSource<'_> {
    type Output = Result<Box<dyn AnyGame>, String>;

    fn visit<G: Game>(self) -> Self::Output {
        let setup = match self {
            SetupSource::Random(params, rng) => G::arrange(params, rng).map_err(text)?,
            SetupSource::Recorded(setup) => G::Setup::deserialize(setup).map_err(text)?,
        };
        let state = G::new(&setup).map_err(text)?;
        Ok(Box::new(Typed { setup, raw_setup: OnceCell::new(), state, history: Vec::new() }))
    }
}

struct Typed<G: Game> {
    setup: G::Setup,
    raw_setup: OnceCell<Box<RawValue>>,
    state: G,
    /// The public events, from which the picture is drawn.
    history: Vec<G::Event>,
}

impl<G: Game> Typed<G> {
    fn tell(&mut self, told: Told<G::Event>) -> EncodedEvent {
        #[derive(Serialize)]
        #[serde(tag = "type", rename = "event")]
        struct Event<'a, E> {
            #[serde(flatten)]
            event: &'a E,
        }
        let public = encode(&Event { event: &told.public });
        let private = told.private.map(|(seat, event)| (seat, encode(&Event { event: &event })));
        self.history.push(told.public);
        EncodedEvent { public, private }
    }
}

impl<G: Game> AnyGame for Typed<G> {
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

    fn setup(&self) -> Value {
        value(&self.setup)
    }

    fn raw_setup(&self) -> Box<RawValue> {
        self.raw_setup
            .get_or_init(|| to_raw_value(&self.setup).expect("a setup has only string keys"))
            .clone()
    }

    fn turn(&self, seat: Seat, id: u64, time_ms: u64, overtime_ms: u64) -> Line {
        compose(|line| {
            let numbers = [
                (r#"{"type":"turn","id":"#, id),
                (r#","time_ms":"#, time_ms),
                (r#","overtime_ms":"#, overtime_ms),
            ];
            for (key, number) in numbers {
                line.extend_from_slice(key.as_bytes());
                append(line, &number);
            }
            line.extend_from_slice(br#","view":"#);
            self.state.write_view(seat, line);
            line.extend_from_slice(br#","legal":"#);
            append(line, &self.state.legal(seat));
            line.push(b'}');
        })
    }

    fn check(&self, seat: Seat, choice: Value) -> Result<Value, Mistake> {
        let is_integer =
            |key: &&str| choice[key].as_f64().is_some_and(|number| number.fract() == 0.0);
        if let Some(key) = G::MOVE_KEYS.iter().find(|key| !is_integer(key)) {
            let message =
                format!("a move in {} needs an integer `{key}`; send one of `legal`", G::NAME);
            return Err(Mistake::new(Code::BadMessage, message));
        }
        let illegal =
            |why: String| Mistake::new(Code::IllegalMove, format!("{why}; send one of `legal`"));
        let typed = G::Move::deserialize(&choice).map_err(|_| {
            let parts: Vec<String> =
                G::MOVE_KEYS.iter().map(|key| format!("{key} {}", choice[key])).collect();
            illegal(format!("{} is out of range", parts.join(" ")))
        })?;
        self.state.clone().play(seat, typed).map_err(|error| illegal(text(error)))?;
        let is_bare = choice.as_object().is_some_and(|keys| keys.len() == G::MOVE_KEYS.len());
        Ok(if is_bare { choice } else { value(&typed) })
    }

    fn play(&mut self, seat: Seat, choice: &Value) -> Result<Vec<EncodedEvent>, String> {
        let told =
            self.state.play(seat, G::Move::deserialize(choice).map_err(text)?).map_err(text)?;
        Ok(told.into_iter().map(|told| self.tell(told)).collect())
    }

    fn deal(&self, rng: &mut dyn Rng) -> Option<Value> {
        self.state.chances().choose(rng).map(value)
    }

    fn resolve(&mut self, chance: &Value) -> Result<EncodedEvent, String> {
        let told =
            self.state.resolve(G::Chance::deserialize(chance).map_err(text)?).map_err(text)?;
        Ok(self.tell(told))
    }

    fn opening(&self, rng: &mut dyn Rng) -> Option<Value> {
        self.state.openings().choose(rng).map(value)
    }

    fn forfeit(&mut self, penalties: &[Penalty]) -> Vec<EncodedEvent> {
        let still_in: Vec<&Penalty> =
            penalties.iter().filter(|penalty| self.is_in(penalty.seat)).collect();
        self.state.forfeit(&still_in.iter().map(|penalty| penalty.seat).collect::<Vec<_>>());
        let out = |penalty: &Penalty| {
            Told::openly(G::out_event(penalty.seat, &penalty.fault.to_string()))
        };
        still_in.into_iter().map(|penalty| self.tell(out(penalty))).collect()
    }

    fn picture(&self) -> String {
        G::picture(&self.setup, &self.history)
    }

    fn describe(&self, choice: &Value) -> String {
        G::Move::deserialize(choice).map_or_else(|_| choice.to_string(), |typed| typed.to_string())
    }
}

fn text(error: impl ToString) -> String {
    error.to_string()
}

fn value(data: &impl Serialize) -> Value {
    serde_json::to_value(data).expect("a game's data has only string keys")
}
