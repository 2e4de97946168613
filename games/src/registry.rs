//! The games that a program has.

use std::sync::{Arc, LazyLock, OnceLock};

use crate::program::{Loader, StoredRules};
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
pub struct Games {
    listed: Arc<Vec<GameType>>,
    /// The games that tournaments have brought. They are found by name, and are in no list.
    stored: Arc<Chain>,
    loader: Option<Arc<dyn Loader>>,
}

/// A list that only grows, so that it can lend its games while it is shared.
#[derive(Debug, Default)]
struct Chain(OnceLock<Box<(GameType, Chain)>>);

impl Games {
    /// Tsuro, tic-tac-toe and simultaneous tic-tac-toe.
    pub fn built_in() -> Self {
        static BUILT_IN: LazyLock<Games> = LazyLock::new(|| {
            let listed = vec![
                GameType::of::<Tsuro>(),
                GameType::of::<Ttt>(),
                GameType::of::<Simultaneous>(),
            ];
            Games { listed: listed.into(), stored: Arc::default(), loader: None }
        });
        BUILT_IN.clone()
    }

    /// These games and one more, which takes the place of any that has its name.
    #[must_use]
    pub fn with(mut self, game: GameType) -> Self {
        let all = Arc::make_mut(&mut self.listed);
        match all.iter_mut().find(|other| other.name == game.name) {
            Some(other) => *other = game,
            None => all.push(game),
        }
        self
    }

    /// These games, which can now be given more by [`Games::provide`].
    #[must_use]
    pub fn with_loader(self, loader: Arc<dyn Loader>) -> Self {
        Self { stored: Arc::default(), loader: Some(loader), ..self }
    }

    /// What makes programs from files, if this program can run any.
    pub fn loader(&self) -> Option<&dyn Loader> {
        self.loader.as_deref()
    }

    /// A copy that has none of the tournaments' games, and shares none that it is given later.
    /// A game has one list of tools at a time, so tournaments with different `tools` need separate copies.
    #[must_use]
    pub fn separate(&self) -> Self {
        Self { stored: Arc::default(), ..self.clone() }
    }

    /// [`Games::add`]. From now on, the game's processes have that tournament's `tools`.
    pub fn provide(&self, rules: &StoredRules, tools: &[String]) -> Result<(), ParamError> {
        self.add(rules)?;
        self.get(&rules.name)?.program.iter().for_each(|program| program.use_tools(tools));
        Ok(())
    }

    /// Adds a tournament's game, here and in every clone, unless it is already there.
    pub fn add(&self, rules: &StoredRules) -> Result<(), ParamError> {
        if self.get(&rules.name).is_ok() {
            return Ok(());
        }
        let refusal = |why: String| ParamError::new("game", format!("{}: {why}", rules.path));
        let loader =
            self.loader().ok_or_else(|| refusal("this program cannot run rules files".into()))?;
        let program = loader.program(rules).map_err(|why| refusal(why.to_string()))?;
        let mut new = Box::new((GameType::of_program(&rules.name, program), Chain::default()));
        let mut link = &*self.stored;
        while let Err(refused) = link.0.set(new) {
            (new, link) = (refused, &link.0.wait().1);
        }
        Ok(())
    }

    /// The listed games and the tournaments', where their rules are programs.
    pub fn programs(&self) -> impl Iterator<Item = &GameType> {
        self.iter().filter(|game| game.program.is_some()).chain(self.stored())
    }

    fn stored(&self) -> impl Iterator<Item = &GameType> {
        std::iter::successors(self.stored.0.get(), |link| link.1.0.get()).map(|link| &link.0)
    }

    /// The game called `name`. The error lists those that there are.
    pub fn get(&self, name: &str) -> Result<&GameType, ParamError> {
        self.iter().chain(self.stored()).find(|game| game.name == name).ok_or_else(|| {
            let choices = self.names().join(", ");
            ParamError::new("game", format!("there is no game {name:?}; choose from {choices}"))
        })
    }

    /// Every listed game, in the order in which they were added.
    pub fn iter(&self) -> impl Iterator<Item = &GameType> {
        self.listed.iter()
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
    /// Another game's key is refused. A key of no game is ignored, as the protocol promises.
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
