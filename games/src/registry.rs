//! The list of games. A new game is a folder beside `tsuro` and an entry at the foot of this file.

use crate::tsuro::Tsuro;
use crate::ttt::{Simultaneous, Ttt};
use crate::{Game, ParamError, Params};

/// Work to do with a game that is known only by name. See [`visit`].
pub trait Visitor {
    /// What the work gives.
    type Output;

    /// Does the work for `G`.
    fn visit<G: Game>(self) -> Self::Output;
}

/// [`Game::complete`] for the game called `name`.
pub fn complete(name: &str, params: Params) -> Result<Params, ParamError> {
    struct Complete(Params);
    impl Visitor for Complete {
        type Output = Result<Params, ParamError>;
        fn visit<G: Game>(self) -> Self::Output {
            G::complete(self.0)
        }
    }
    visit(name, Complete(params))?
}

macro_rules! registry {
    ($($game:ty),*) => {
        /// The name of every game.
        pub const GAMES: &[&str] = &[$(<$game>::NAME),*];

        /// [`Game::HAS_OPENINGS`] for the game called `name`.
        pub fn has_openings(name: &str) -> bool {
            $(name == <$game>::NAME && <$game>::HAS_OPENINGS)||*
        }

        /// Calls `visitor` with the game called `name`.
        pub fn visit<V: Visitor>(name: &str, visitor: V) -> Result<V::Output, ParamError> {
            $(if name == <$game>::NAME {
                return Ok(visitor.visit::<$game>());
            })*
            let choices = GAMES.join(", ");
            Err(ParamError::new("game", format!("there is no game {name:?}; choose from {choices}")))
        }
    };
}

registry!(Tsuro, Ttt, Simultaneous);
