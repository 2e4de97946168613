//! The trait that a student implements, and what it is given.

mod budget;
mod erased;
pub(crate) mod opponent;

use std::fmt;
use std::time::Duration;

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use turnstone_games::{Game, Seat};
use turnstone_protocol::End;

pub use budget::Budget;
pub(crate) use erased::{Builder, BuilderLookup, DynAgent, SearchError, SearchSlot, builder};

/// A player of one game. A new one is built for each match.
///
/// ```
/// use turnstone_sdk::rand::{rngs::StdRng, seq::IndexedRandom};
/// use turnstone_sdk::ttt::{Move, Ttt};
/// use turnstone_sdk::{Agent, LocalMatch, Player, Start, Table, Turn};
///
/// struct Dice(StdRng);
///
/// impl Agent for Dice {
///     type Game = Ttt;
///
///     fn new(start: &Start<Ttt>) -> Self {
///         Dice(start.rng())
///     }
///
///     fn choose(&mut self, turn: &Turn<Ttt>) -> Move {
///         *turn.legal.choose(&mut self.0).unwrap()
///     }
/// }
///
/// let dice = Player::of::<Dice>("dice");
/// let record = LocalMatch::new(Table::new("ttt")).play(&[dice.clone(), dice])?;
/// assert!(record.results.iter().all(|result| result.fault.is_none()));
/// # Ok::<(), turnstone_sdk::Error>(())
/// ```
pub trait Agent: Send + 'static {
    /// The game it plays.
    type Game: Game;

    /// Gets ready for a match. It may work until [`Start::budget`] is spent.
    fn new(start: &Start<Self::Game>) -> Self;

    /// Picks one of `turn.legal`.
    fn choose(&mut self, turn: &Turn<Self::Game>) -> <Self::Game as Game>::Move;

    /// Hears each event, its own moves and dealt tiles among them.
    fn observe(&mut self, _event: &<Self::Game as Game>::Event) {}

    /// Hears how the match ended.
    fn finish(&mut self, _end: &End) {}
}

/// What an agent is told before a match.
#[non_exhaustive]
pub struct Start<'a, G: Game> {
    /// The board's size, the whole deck, and so on.
    pub setup: &'a G::Setup,
    /// This agent's seat.
    pub seat: Seat,
    /// Each seat's name.
    pub players: &'a [String],
    /// The limit on getting ready.
    pub init_time: Duration,
    /// The limit on each move. With a clock for the whole game, an even share of that clock.
    pub turn_time: Duration,
    /// What may be spent in [`Agent::new`].
    pub budget: &'a Budget,
    pub(crate) seed: u64,
}

impl<G: Game> Start<'_, G> {
    /// A random generator. In a match with a seed it repeats, and so will an agent that uses only this one.
    pub fn rng(&self) -> StdRng {
        StdRng::seed_from_u64(self.seed)
    }
}

/// What an agent is told on its turn.
#[non_exhaustive]
pub struct Turn<'a, G: Game> {
    /// What is fixed for the match.
    pub setup: &'a G::Setup,
    /// This agent's seat.
    pub seat: Seat,
    /// All that this seat may know of the position.
    pub view: &'a G::View,
    /// The legal moves. There is at least one.
    pub legal: &'a [G::Move],
    /// Every event so far, oldest first.
    pub history: &'a [G::Event],
    /// What may be spent on this move. Its deadline already allows for the network.
    /// With a clock for the whole game, it is this move's share of that clock.
    pub budget: &'a Budget,
    /// This seat's clock for the whole game, if there is one.
    pub clock: Option<GameClock>,
    pub(crate) slot: &'a SearchSlot,
}

/// A seat's clock for the whole game, as its turn began.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GameClock {
    /// What is left, for this move and all the later ones.
    pub left: Duration,
    /// What is added after each move.
    pub increment: Duration,
    /// The share that the referee suggests for this move.
    pub share: Duration,
}

impl<G: Game> Turn<'_, G> {
    /// Whether it is time to return a move. Call it once for each position that you search.
    pub fn should_stop(&self) -> bool {
        self.budget.spend(1)
    }

    /// Adds `time` to this move's budget, as far as a clock for the whole game allows. With no such
    /// clock it does nothing. Call it before the budget is spent.
    pub fn think_longer(&self, time: Duration) {
        let extra = self.budget.extra().saturating_add(time);
        self.budget.set_extra(extra.min(self.slot.most_extra));
    }

    /// Sets the move that is sent if [`Agent::choose`] has not returned in time, or panics.
    /// Until you call this, that is the first legal move.
    pub fn propose(&self, choice: G::Move) {
        self.slot.propose(&choice);
    }

    /// Says what the search found, for `--verbose` to print. The replay shows its best value, depth and nodes.
    pub fn report(&self, analysis: &Analysis<G::Move>) {
        self.slot.report(analysis);
    }

    /// Gives the move a short note, which anyone can read in the replay.
    pub fn explain(&self, text: impl Into<String>) {
        self.slot.explain(text.into());
    }

    /// A full position that fits the view, with whatever is hidden drawn at random.
    pub fn sample(&self, rng: &mut dyn Rng) -> G {
        G::sample(self.setup, self.view, self.seat, rng)
    }

    /// A [`Turn::sample`] that is always the same, for when what is hidden does not matter.
    pub fn state(&self) -> G {
        self.sample(&mut StdRng::seed_from_u64(0))
    }

    /// The legal moves, less those that only repeat another, such as turns of a symmetric tile.
    pub fn distinct(&self) -> Vec<G::Move> {
        self.state().distinct(self.seat)
    }
}

/// How many moves are printed.
const SHOWN: usize = 12;

/// What a search made of a position.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Analysis<M> {
    /// The moves it weighed, best first, each with the mover's expected share of the win, 0 to 1.
    pub moves: Vec<(M, f64)>,
    /// How many moves ahead its longest line went.
    pub depth: usize,
    /// How many positions it looked at.
    pub nodes: u64,
    /// Whether the first move is proven best, and its value exact.
    pub proven: bool,
}

impl<M: Copy> Analysis<M> {
    /// An analysis that proves nothing. Moves of equal value keep their order.
    pub fn new(mut moves: Vec<(M, f64)>, depth: usize, nodes: u64) -> Self {
        moves.sort_by(|a, b| b.1.total_cmp(&a.1));
        Self { moves, depth, nodes, proven: false }
    }

    /// The best move, if any was weighed.
    pub fn best(&self) -> Option<M> {
        self.moves.first().map(|&(choice, _)| choice)
    }
}

impl<M: fmt::Display> fmt::Display for Analysis<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let proven = if self.proven { "proven" } else { "not proven" };
        write!(f, "depth {}, {} nodes, {proven}", self.depth, self.nodes)?;
        for (choice, value) in self.moves.iter().take(SHOWN) {
            write!(f, "\n  {:5.1}%  {choice}", 100.0 * value)?;
        }
        if self.moves.len() > SHOWN {
            write!(f, "\n  and {} more", self.moves.len() - SHOWN)?;
        }
        Ok(())
    }
}
