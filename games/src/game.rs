use std::fmt::{Debug, Display};

use rand::Rng;
use serde::{Serialize, de::DeserializeOwned};

use crate::{ParamError, Params, Seat};

/// Plain data that can be sent to an agent or kept in a record.
pub trait Wire:
    Clone + Debug + PartialEq + Serialize + DeserializeOwned + Send + Sync + 'static
{
}

impl<T> Wire for T where
    T: Clone + Debug + PartialEq + Serialize + DeserializeOwned + Send + Sync + 'static
{
}

/// Keeps [`Game`] to this crate's games, so that the trait can gain methods.
pub(crate) mod sealed {
    #[allow(unreachable_pub)]
    pub trait Sealed {}
}

/// A game's rules, implemented by its full state.
///
/// A state holds hidden things, so it cannot be serialized: a seat is given a [`Game::View`].
/// To search, make a state with [`Game::sample`], then clone it and [`Game::apply`] moves.
pub trait Game: sealed::Sealed + Clone + Debug + Send + Sync + 'static {
    /// The game's name on the wire and on the command line.
    const NAME: &'static str;
    /// The keys of a move on the wire. Each holds an integer.
    const MOVE_KEYS: &'static [&'static str];
    /// Whether a match can begin with random moves, drawn from [`Game::openings`].
    const HAS_OPENINGS: bool = false;

    /// What is fixed for a match, and known to all.
    type Setup: Wire;
    /// What one seat may know of a position.
    type View: Wire;
    /// What a seat can do.
    type Move: Wire + Copy + Eq + Display;
    /// What chance can do.
    type Chance: Wire + Copy + Eq;
    /// Something that happened, as one seat is told it.
    type Event: Wire;

    /// Checks `params` and fills in the defaults.
    fn complete(params: Params) -> Result<Params, ParamError>;

    /// Sets up a match at random.
    fn arrange(params: Params, rng: &mut dyn Rng) -> Result<Self::Setup, ParamError>;

    /// The position before anything is dealt or played.
    fn new(setup: &Self::Setup) -> Result<Self, RuleError>;

    /// A random full state that fits what `seat` sees on its turn.
    ///
    /// # Panics
    /// If `view` is not from a match with this `setup`.
    fn sample(setup: &Self::Setup, view: &Self::View, seat: Seat, rng: &mut dyn Rng) -> Self;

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

    /// The moves from which a random opening is drawn.
    fn openings(&self) -> Vec<Self::Move> {
        Vec::new()
    }

    /// Makes a move without checking it or allocating, for search.
    ///
    /// # Panics
    /// It may, if the move is not legal.
    fn apply(&mut self, seat: Seat, choice: Self::Move);

    /// Makes a move if it is legal, and says what happened.
    fn play(&mut self, seat: Seat, choice: Self::Move)
    -> Result<Vec<Told<Self::Event>>, RuleError>;

    /// The equally likely things that chance can do now; nothing if it is not to act.
    fn chances(&self) -> Vec<Self::Chance> {
        Vec::new()
    }

    /// Lets one of [`Game::chances`] happen, and says what happened.
    fn resolve(&mut self, chance: Self::Chance) -> Result<Told<Self::Event>, RuleError> {
        Err(RuleError(format!("{} has no chance, so {chance:?} cannot happen", Self::NAME)))
    }

    /// Puts `seats` out together. Those already out stay as they are, as does a finished game.
    fn forfeit(&mut self, seats: &[Seat]);

    /// The event that says `seat` is out.
    fn out_event(seat: Seat, reason: &str) -> Self::Event;

    /// Whether `seat` has neither gone out nor forfeited.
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
    #[doc(hidden)]
    fn write_view(&self, seat: Seat, json: &mut Vec<u8>) {
        serde_json::to_writer(json, &self.view(seat)).expect("a view has only string keys");
    }

    /// The board after `history`, as text.
    fn picture(setup: &Self::Setup, history: &[Self::Event]) -> String;

    /// What draws a match for the server's pages.
    #[doc(hidden)]
    fn renderer(setup: &Self::Setup) -> Box<dyn crate::svg::SvgRenderer<Self::Event>>;
}

/// Who is to act.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Actor {
    /// One seat.
    Seat(Seat),
    /// Several seats at once, none of which sees the others' moves.
    Several(Vec<Seat>),
    /// Chance: a tile is to be drawn.
    Chance,
    /// Nobody: the game is over.
    Over,
}

impl Actor {
    /// The seats that are to move.
    pub fn seats(&self) -> &[Seat] {
        match self {
            Self::Seat(seat) => std::slice::from_ref(seat),
            Self::Several(seats) => seats,
            Self::Chance | Self::Over => &[],
        }
    }
}

/// An event, as the table is told it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Told<E> {
    /// What anyone may know, spectators too.
    pub public: E,
    /// A seat that is told more, and what it is told instead.
    pub private: Option<(Seat, E)>,
}

impl<E> Told<E> {
    /// An event that hides nothing.
    pub fn openly(event: E) -> Self {
        Self { public: event, private: None }
    }

    /// The event as `seat` is told it.
    pub fn seen_by(&self, seat: Seat) -> &E {
        match &self.private {
            Some((owner, event)) if *owner == seat => event,
            _ => &self.public,
        }
    }
}

/// A setup, a move or a draw that the rules do not allow.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct RuleError(pub(crate) String);

/// Fails unless `seat` is to move.
pub(crate) fn check_turn(game: &impl Game, seat: Seat) -> Result<(), RuleError> {
    if game.actor().seats().contains(&seat) {
        Ok(())
    } else {
        Err(RuleError(format!("it is not seat {seat}'s turn")))
    }
}
