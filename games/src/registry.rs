//! The games that a program has.

use std::sync::{Arc, LazyLock};

use crate::tsuro::Tsuro;
use crate::ttt::{Simultaneous, Ttt};
use crate::{GameType, ParamError, ParamMap};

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
        self.iter().find(|game| game.name == name).ok_or_else(|| {
            let choices = self.names().join(", ");
            ParamError::new("game", format!("there is no game {name:?}; choose from {choices}"))
        })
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
        let mut keys = vec!["seats"];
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
        let is_own = |key| key == "seats" || game.params.iter().any(|param| param.key == key);
        if let Some(key) = self.param_keys().into_iter().find(|key| asked.has(key) && !is_own(*key))
        {
            return Err(ParamError::new(key, format!("{name} has no `{key}`; leave it out")));
        }
        game.complete_params(asked)
    }
}
