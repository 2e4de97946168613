use std::fmt;
use std::process::ExitCode;
use std::sync::Arc;

use turnstone_protocol as wire;

use crate::driver::{SeatDriver, WakeFn};
use crate::erased::{self, DynAgent};
use crate::threaded::ThreadedDriver;
use crate::{Agent, Budget, Error, Game, Start};

pub(crate) type Builder =
    Arc<dyn Fn(&wire::Start, &Budget, u64) -> serde_json::Result<Box<dyn DynAgent>> + Send + Sync>;

type DriverFactory = Arc<dyn Fn(WakeFn) -> Box<dyn SeatDriver> + Send + Sync>;

/// A whole `main` for one agent: [`Player::run`] for a player with this name.
pub fn run<A: Agent>(name: &str) -> ExitCode {
    Player::of::<A>(name).run()
}

/// A name, and an agent for each game that it plays.
///
/// ```
/// use turnstone_sdk::{Agent, Game, Player, Start, Turn, tsuro::Tsuro, ttt::Ttt};
/// # use std::marker::PhantomData;
///
/// struct First<G>(PhantomData<G>);
///
/// impl<G: Game> Agent for First<G> {
///     type Game = G;
///     fn new(_: &Start<G>) -> Self { First(PhantomData) }
///     fn choose(&mut self, turn: &Turn<G>) -> G::Move { turn.legal[0] }
/// }
///
/// let player = Player::of::<First<Tsuro>>("first").and::<First<Ttt>>();
/// assert_eq!(player.games(), ["tsuro", "ttt"]);
/// ```
#[derive(Clone)]
pub struct Player {
    name: String,
    builders: Vec<(&'static str, Builder)>,
    /// For a program, its games and how to reach it.
    external: Option<(&'static [&'static str], DriverFactory)>,
}

impl Player {
    /// A player that has no agent yet.
    pub fn new(name: &str) -> Self {
        Self { name: name.to_owned(), builders: Vec::new(), external: None }
    }

    /// A player of `games` that is not written on this SDK.
    #[doc(hidden)]
    pub fn external(
        name: &str,
        games: &'static [&'static str],
        driver: impl Fn(WakeFn) -> Box<dyn SeatDriver> + Send + Sync + 'static,
    ) -> Self {
        Self { external: Some((games, Arc::new(driver))), ..Self::new(name) }
    }

    /// Whether [`Player::external`] made it.
    #[doc(hidden)]
    pub fn is_external(&self) -> bool {
        self.external.is_some()
    }

    /// What answers for this player. A budget of `nodes` and a `seed` hold only for an [`Agent`].
    #[doc(hidden)]
    pub fn driver(
        &self,
        wake: WakeFn,
        nodes: Option<u64>,
        seed: Option<u64>,
    ) -> Box<dyn SeatDriver> {
        match &self.external {
            Some((_, driver)) => driver(wake),
            None => Box::new(ThreadedDriver::new(self.clone(), wake, nodes, seed)),
        }
    }

    /// A player of `A`'s game.
    pub fn of<A: Agent>(name: &str) -> Self {
        Self::new(name).and::<A>()
    }

    /// Also plays `A`'s game, with `A`.
    #[must_use]
    pub fn and<A: Agent>(self) -> Self {
        self.with(A::new)
    }

    /// Like [`Player::and`], but `make` builds the agent, so that it can be given settings.
    #[must_use]
    pub fn with<A: Agent>(
        mut self,
        make: impl Fn(&Start<A::Game>) -> A + Send + Sync + 'static,
    ) -> Self {
        self.builders.retain(|(game, _)| *game != A::Game::NAME);
        let builder: Builder =
            Arc::new(move |start, budget, seed| erased::build(&make, start, budget, seed));
        self.builders.push((A::Game::NAME, builder));
        self
    }

    /// The name that it asks for.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The games that it plays.
    pub fn games(&self) -> Vec<&'static str> {
        match &self.external {
            Some((games, _)) => games.to_vec(),
            None => self.builders.iter().map(|(game, _)| *game).collect(),
        }
    }

    /// Fails unless it plays `game`.
    #[doc(hidden)]
    pub fn check_plays(&self, game: &str) -> Result<(), Error> {
        if self.games().contains(&game) { Ok(()) } else { self.builder(game).map(drop) }
    }

    pub(crate) fn builder(&self, game: &str) -> Result<Builder, Error> {
        let found = self.builders.iter().find(|(played, _)| *played == game);
        found.map(|(_, builder)| Arc::clone(builder)).ok_or_else(|| {
            Error::Setup(format!(
                "{} plays {}, not {game:?}",
                self.name,
                self.games().join(" and ")
            ))
        })
    }
}

impl fmt::Debug for Player {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Player").field("name", &self.name).field("games", &self.games()).finish()
    }
}
