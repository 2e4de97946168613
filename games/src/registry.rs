//! The games that a program has.

use std::sync::{Arc, LazyLock};

use crate::tsuro::Tsuro;
use crate::ttt::{Simultaneous, Ttt};
use crate::{Game, GameType, ParamError, ParamMap, Params};

/// The games that a program has: the built-in ones, and any that it adds at start-up.
/// Clones share one list.
///
/// ```
/// use turnstone_games::{Games, ParamMap};
///
/// let games = Games::built_in();
/// let params = games.complete("ttt", &ParamMap::from([("size", 4)]))?;
/// assert_eq!(params.get("k"), Some(4));
/// assert_eq!(games.get("ttt")?.title, "Tic-tac-toe");
/// # Ok::<(), turnstone_games::ParamError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Games(Arc<Vec<GameType>>);

impl Games {
    /// Tsuro, tic-tac-toe and simultaneous tic-tac-toe.
    pub fn built_in() -> Self {
        static BUILT_IN: LazyLock<Games> = LazyLock::new(|| {
            Games(Arc::new(vec![
                GameType::of::<Tsuro>(),
                GameType::of::<Ttt>(),
                GameType::of::<Simultaneous>(),
            ]))
        });
        BUILT_IN.clone()
    }

    /// These games and one more, which takes the place of any that has its name.
    #[must_use]
    pub fn with(mut self, game: GameType) -> Self {
        let all = Arc::make_mut(&mut self.0);
        match all.iter_mut().find(|other| other.name == game.name) {
            Some(other) => *other = game,
            None => all.push(game),
        }
        self
    }

    /// The game called `name`. The error lists those that there are.
    pub fn get(&self, name: &str) -> Result<&GameType, ParamError> {
        self.iter().find(|game| game.name == name).ok_or_else(|| no_such_game(name, &self.names()))
    }

    /// Every game, in the order in which they were added.
    pub fn iter(&self) -> impl Iterator<Item = &GameType> {
        self.0.iter()
    }

    /// The name of every game.
    pub fn names(&self) -> Vec<&'static str> {
        self.iter().map(|game| game.name).collect()
    }

    /// The key of every parameter that any of the games has, each once, `seats` among them.
    pub fn param_keys(&self) -> Vec<&'static str> {
        let mut keys = Params::KEYS.to_vec();
        for param in self.iter().flat_map(|game| game.params) {
            if !keys.contains(&param.key) {
                keys.push(param.key);
            }
        }
        keys
    }

    /// Checks the parameters for the game called `name`, and fills in its defaults.
    /// Another game's key is refused. A key of no game is passed over, as the protocol promises.
    pub fn complete(&self, name: &str, asked: &ParamMap) -> Result<ParamMap, ParamError> {
        let game = self.get(name)?;
        asked.refuse_foreign(name, game.params, self.param_keys())?;
        game.complete_params(asked)
    }
}

fn no_such_game(name: &str, choices: &[&str]) -> ParamError {
    let choices = choices.join(", ");
    ParamError::new("game", format!("there is no game {name:?}; choose from {choices}"))
}

/// The name of every built-in game.
pub const GAMES: &[&str] = &[Tsuro::NAME, Ttt::NAME, Simultaneous::NAME];

/// Generic work to do with a built-in game that is known only by name. See [`visit`].
pub trait Visitor {
    /// What the work gives.
    type Output;

    /// Does the work for `G`.
    fn visit<G: Game>(self) -> Self::Output;
}

/// Calls `visitor` with the built-in game called `name`.
pub fn visit<V: Visitor>(name: &str, visitor: V) -> Result<V::Output, ParamError> {
    match name {
        Tsuro::NAME => Ok(visitor.visit::<Tsuro>()),
        Ttt::NAME => Ok(visitor.visit::<Ttt>()),
        Simultaneous::NAME => Ok(visitor.visit::<Simultaneous>()),
        _ => Err(no_such_game(name, GAMES)),
    }
}

/// [`Game::complete`] for the built-in game called `name`.
pub fn complete(name: &str, params: Params) -> Result<Params, ParamError> {
    Ok(Games::built_in().complete(name, &params.into())?.split().0)
}

/// [`Game::HAS_OPENINGS`] for the built-in game called `name`.
pub fn has_openings(name: &str) -> bool {
    Games::built_in().get(name).is_ok_and(|game| game.has_openings)
}
